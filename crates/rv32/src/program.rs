//! Executable programs: loadable segments, sections and symbols.

use std::collections::HashMap;
use std::ops::Range;

use addr2line::gimli::{Dwarf, EndianSlice};
use object::elf::{EM_RISCV, ET_EXEC, PT_LOAD, SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE};
use object::read::elf::{ElfFile32, FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::timing::Fetch;

/// A program's DWARF line tables.
pub type DebugInfo<'a> = addr2line::Context<EndianSlice<'a, addr2line::gimli::LittleEndian>>;

/// An RV32IMC executable.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The address of the first instruction.
    pub entry: u32,
    /// The segments that the loader writes to memory.
    pub segments: Vec<Segment>,
    /// The allocated sections, sorted by run-time address.
    pub sections: Vec<Section>,
    /// Sorted by address.
    functions: Vec<Function>,
    symbols: HashMap<String, u32>,
    /// The ELF file, for its debug information.
    pub elf: Vec<u8>,
}

/// Bytes to load, followed by zeros.
#[derive(Clone, Debug)]
pub struct Segment {
    /// The load address.
    pub address: u32,
    /// The initialized contents.
    pub bytes: Vec<u8>,
    /// The size in memory, including the zero fill.
    pub memory_bytes: u32,
}

/// An allocated ELF section.
#[derive(Clone, Debug)]
pub struct Section {
    /// The run-time address range.
    pub range: Range<u32>,
    /// Whether it contains instructions.
    pub executable: bool,
    /// Whether the program may write to it.
    pub writable: bool,
}

#[derive(Clone, Debug)]
struct Function {
    address: u32,
    /// The size; 0 for an assembly label, which extends to the next symbol.
    bytes: u32,
    name: String,
}

/// An error in reading an ELF file.
#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
    /// The file has no ELF header.
    #[error("not an ELF file")]
    NotElf,
    /// The file is for another architecture.
    #[error("not a 32-bit little-endian RISC-V ELF (build with -march=rv32imc -mabi=ilp32)")]
    WrongMachine,
    /// The file is an object file or a library, or has no loadable segment.
    #[error("not a linked, static executable")]
    NotExecutable,
    /// The file is truncated or inconsistent.
    #[error("damaged ELF file: {0}")]
    Damaged(String),
}

impl From<object::Error> for ProgramError {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

fn make_range(start: u32, bytes: u32) -> Range<u32> {
    start..start.saturating_add(bytes)
}

impl Program {
    /// Creates a program from machine code at `address`, which is also the entry point.
    pub fn from_code(address: u32, bytes: Vec<u8>) -> Self {
        let memory_bytes = bytes.len() as u32;
        let range = make_range(address, memory_bytes);
        Self {
            entry: address,
            segments: vec![Segment { address, bytes, memory_bytes }],
            sections: vec![Section { range, executable: true, writable: false }],
            ..Self::default()
        }
    }

    /// Creates a program from 32-bit instructions at the start of RAM.
    pub fn from_words(words: &[u32]) -> Self {
        Self::from_code(
            platform::board::RAM,
            words.iter().flat_map(|word| word.to_le_bytes()).collect(),
        )
    }

    /// Reads an ELF file.
    pub fn from_elf(bytes: &[u8]) -> Result<Self, ProgramError> {
        match bytes {
            [0x7f, b'E', b'L', b'F', 1, 1, ..] => {}
            [0x7f, b'E', b'L', b'F', ..] => return Err(ProgramError::WrongMachine),
            _ => return Err(ProgramError::NotElf),
        }
        let elf = ElfFile32::<LE>::parse(bytes)?;
        if elf.elf_header().e_machine(LE) != EM_RISCV {
            return Err(ProgramError::WrongMachine);
        }
        let mut program = Self { entry: elf.elf_header().e_entry(LE), ..Self::default() };
        program.read_sections(&elf);
        program.read_segments(&elf)?;
        if elf.elf_header().e_type(LE) != ET_EXEC || program.segments.is_empty() {
            return Err(ProgramError::NotExecutable);
        }
        if program.entry & 1 != 0 {
            return Err(ProgramError::Damaged("the entry point is an odd address".into()));
        }
        program.sections.sort_by_key(|section| section.range.start);
        program.read_symbols(&elf);
        program.elf = bytes.to_vec();
        Ok(program)
    }

    fn read_sections(&mut self, elf: &ElfFile32<LE>) {
        for section in elf.elf_section_table().iter() {
            let range = make_range(section.sh_addr(LE), section.sh_size(LE));
            let flags = section.sh_flags(LE);
            if flags.contains(SHF_ALLOC) && !range.is_empty() {
                let executable = flags.contains(SHF_EXECINSTR);
                self.sections.push(Section {
                    range,
                    executable,
                    writable: flags.contains(SHF_WRITE),
                });
            }
        }
    }

    fn read_segments(&mut self, elf: &ElfFile32<LE>) -> Result<(), ProgramError> {
        let is_stripped = self.sections.is_empty();
        for header in elf.elf_program_headers() {
            let range = make_range(header.p_vaddr(LE), header.p_memsz(LE));
            if header.p_type(LE) != PT_LOAD || range.is_empty() {
                continue;
            }
            let bytes = header.data(LE, elf.data()).ok().filter(|bytes| bytes.len() <= range.len());
            let bytes = bytes.ok_or(ProgramError::Damaged("a segment is truncated".into()))?;
            if is_stripped {
                let executable = range.contains(&self.entry);
                self.sections.push(Section {
                    range: range.clone(),
                    executable,
                    writable: !executable,
                });
            }
            // With -Ttext, the linker maps the file's own headers just below the first section.
            let starts = self.sections.iter().map(|section| section.range.start);
            let Some(first) = starts.filter(|start| range.contains(start)).min() else { continue };
            let skipped = first - range.start;
            self.segments.push(Segment {
                address: header.p_paddr(LE).wrapping_add(skipped),
                bytes: bytes.get(skipped as usize..).unwrap_or_default().to_vec(),
                memory_bytes: range.end - first,
            });
        }
        Ok(())
    }

    fn read_symbols(&mut self, elf: &ElfFile32<LE>) {
        for symbol in elf.symbols().filter(|symbol| !symbol.is_undefined()) {
            let Ok(name) = symbol.name() else { continue };
            let (address, bytes) = (symbol.address() as u32, symbol.size() as u32);
            if name.is_empty() || name.starts_with(['$', '.']) {
                continue;
            }
            self.symbols.insert(name.into(), address);
            let is_callable =
                !matches!(symbol.kind(), SymbolKind::Data | SymbolKind::File | SymbolKind::Section);
            if is_callable && self.is_code(address) {
                self.functions.push(Function { address, bytes, name: name.into() });
            }
        }
        // A sized function symbol takes precedence over labels at its start or inside it.
        self.functions.sort_by_key(|function| (function.address, u32::MAX - function.bytes));
        self.functions
            .dedup_by(|later, previous| later.address - previous.address < previous.bytes.max(1));
    }

    fn is_code(&self, address: u32) -> bool {
        self.sections.iter().any(|section| section.executable && section.range.contains(&address))
    }

    /// Returns the address ranges of code that contain no writable data, longest first.
    pub(crate) fn find_code_ranges(&self) -> Vec<Range<u32>> {
        let relevant =
            self.sections.iter().filter(|section| section.executable || section.writable);
        let code: Vec<Option<Range<u32>>> =
            relevant.map(|section| self.find_code_in_section(section)).collect();
        let are_adjacent = |first: &Option<Range<u32>>, second: &Option<Range<u32>>| {
            let pair = first.as_ref().zip(second.as_ref());
            pair.is_some_and(|(first, second)| second.start.saturating_sub(first.end) <= 1 << 16)
        };
        let merge_run = |run: &[Option<Range<u32>>]| {
            Some(run.first()?.as_ref()?.start..run.last()?.as_ref()?.end)
        };
        let mut runs: Vec<_> = code.chunk_by(are_adjacent).filter_map(merge_run).collect();
        runs.retain(|run| !run.is_empty());
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        runs
    }

    /// Returns the code in `section`. RAM functions often share a writable section with data, so
    /// only the range of the function symbols counts there.
    fn find_code_in_section(&self, section: &Section) -> Option<Range<u32>> {
        let Section { range, executable, writable } = section;
        if !executable {
            return None;
        }
        if !writable || range.contains(&self.entry) {
            return Some(range.clone());
        }
        let find_index =
            |address: u32| self.functions.partition_point(|function| function.address < address);
        let inside = &self.functions[find_index(range.start)..find_index(range.end)];
        let mut sized = inside.iter().filter(|function| function.bytes > 0);
        let Some(first) = sized.next() else { return Some(range.clone()) };
        let last = sized.next_back().unwrap_or(first);
        Some(first.address..last.address.saturating_add(last.bytes).min(range.end))
    }

    /// Parses the DWARF information. Returns `None` if it is malformed.
    pub fn load_debug_info(&self) -> Option<DebugInfo<'_>> {
        let elf = object::File::parse(&*self.elf).ok()?;
        let section = |name| elf.section_by_name(name).and_then(|found| found.data().ok());
        let dwarf = Dwarf::load(|id| {
            Ok::<_, ()>(EndianSlice::new(
                section(id.name()).unwrap_or_default(),
                Default::default(),
            ))
        });
        addr2line::Context::from_dwarf(dwarf.ok()?).ok()
    }

    /// Returns the address of the symbol `name`.
    pub fn find_symbol(&self, name: &str) -> Option<u32> {
        self.symbols.get(name).copied()
    }

    /// Returns the demangled name of the function that contains `pc`.
    pub fn find_function_name(&self, pc: u32) -> Option<String> {
        self.find_function(pc)
            .map(|function| format!("{:#}", rustc_demangle::demangle(&function.name)))
    }

    /// Returns the start address of the function that contains `pc`.
    pub fn find_function_start(&self, pc: u32) -> Option<u32> {
        self.find_function(pc).map(|function| function.address)
    }

    fn find_function(&self, pc: u32) -> Option<&Function> {
        let after = self.functions.partition_point(|function| function.address <= pc);
        let function = self.functions[..after].last()?;
        let inside = match function.bytes {
            0 => self.is_code(pc),
            bytes => pc - function.address < bytes,
        };
        inside.then_some(function)
    }
}

impl Fetch for Program {
    fn read_halfword(&self, address: u32) -> Option<u16> {
        self.segments.iter().find_map(|segment| {
            let bytes = segment.bytes.get(address.checked_sub(segment.address)? as usize..)?;
            bytes.first_chunk().copied().map(u16::from_le_bytes)
        })
    }
}
