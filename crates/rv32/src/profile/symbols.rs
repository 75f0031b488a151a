//! Maps addresses to functions and source lines, using the program's debug information.

use std::path::Path;

use crate::program::{DebugInfo, Program};

/// The path prefix of Rust's standard library in debug information.
const STANDARD_LIBRARY: &str = "/rustc/";

/// The source location of an instruction.
pub(super) struct SourceLocation {
    /// The linked function, then the functions inlined into it, outermost first.
    pub functions: Vec<String>,
    /// `FILE:LINE` in the innermost function.
    pub line: Option<String>,
}

/// Strips the generic arguments from an unqualified inlined function's `name`, and adds its file.
fn shorten_name(name: &str, line: Option<(&str, u32)>) -> String {
    let bare = name.split_once('<').map_or(name, |(bare, _)| bare);
    match line.and_then(|(file, _)| Path::new(file).file_name()) {
        _ if bare.is_empty() || bare.contains("::") => name.into(),
        Some(file) => format!("{bare} ({})", file.display()),
        None => bare.into(),
    }
}

pub(super) struct Symbols<'a> {
    program: &'a Program,
    dwarf: Option<DebugInfo<'a>>,
}

impl<'a> Symbols<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, dwarf: program.load_debug_info() }
    }

    /// Returns the location of `pc`. Inlined standard library code is attributed to its caller.
    pub fn find_location(&self, pc: u32) -> SourceLocation {
        let mut levels = Vec::new();
        let lookup = self.dwarf.as_ref().map(|dwarf| dwarf.find_frames(pc.into()).skip_all_loads());
        if let Some(Ok(mut frames)) = lookup {
            while let Ok(Some(frame)) = frames.next() {
                let name = frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned()));
                levels.push((
                    name,
                    frame.location.and_then(|location| location.file.zip(location.line)),
                ));
            }
        }
        let (name, outer_line) = levels.pop().unwrap_or_default();
        levels
            .retain(|(_, line)| !line.is_some_and(|(file, _)| file.starts_with(STANDARD_LIBRARY)));
        let line = levels.iter().find_map(|(_, line)| *line).or(outer_line);
        let linked =
            self.program.find_function_name(pc).or(name).unwrap_or_else(|| "(no symbol)".into());
        let inlined =
            levels.into_iter().rev().filter_map(|(name, line)| Some(shorten_name(&name?, line)));
        SourceLocation {
            functions: [linked].into_iter().chain(inlined).collect(),
            line: line.map(|(file, line)| format!("{file}:{line}")),
        }
    }
}
