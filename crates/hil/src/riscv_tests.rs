//! The riscv-tests programs that ship in the Ibex package.

use std::fs;
use std::path::Path;

use crate::cores::IBEX;
use crate::error::IoResultExt;
use crate::external_tool::ExternalTool;
use crate::sources::{TEST_ENVIRONMENT, stage_sources};
use crate::{HardwareError, RtlBuildCache};

/// Each suite and its `-march`. Only the last is assembled with compressed instructions.
const SUITES: [(&str, &str); 3] =
    [("rv32ui", "rv32im_zifencei"), ("rv32um", "rv32im"), ("rv32uc", "rv32imc")];

/// Builds the rv32ui, rv32um and rv32uc programs, and returns their names and ELF files.
/// A program exits with 0, or with the number of the case that failed.
pub fn build_riscv_tests(cache: &RtlBuildCache) -> Result<Vec<(String, Vec<u8>)>, HardwareError> {
    let root = IBEX.locate_repository(cache)?.join("vendor/riscv-tests/isa");
    let root = std::path::absolute(&root).with_path(&root)?;
    let macros = root.join("macros/scalar");
    let directory = stage_sources(TEST_ENVIRONMENT.iter().copied())?;
    let mut programs = Vec::new();
    for (suite, architecture) in SUITES {
        let suite_directory = root.join(suite);
        for entry in fs::read_dir(&suite_directory).with_path(&suite_directory)? {
            let source = entry.with_path(&suite_directory)?.path();
            if source.extension().is_none_or(|extension| extension != "S") {
                continue;
            }
            let options = format!(
                "-march={architecture} -mabi=ilp32 -mno-relax -nostdlib \
                 -Wl,-N,-Ttext=0x80000000 -o test.elf -I. -I"
            );
            let arguments = options.split(' ').map(Path::new).chain([&*macros, &*source]);
            ExternalTool::RISCV_GCC.run(directory.path(), arguments)?;
            let name = format!("{suite}-{}", source.file_stem().unwrap_or_default().display());
            programs.push((name, files::read_bytes(directory.path().join("test.elf"))?));
        }
    }
    programs.sort();
    Ok(programs)
}
