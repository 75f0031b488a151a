//! The external programs that this crate runs.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::HardwareError;

/// The number of lines of a failed program's stderr that the error quotes.
const QUOTED_LINES: usize = 20;

/// A program on the `PATH`.
#[derive(Clone, Copy, Debug)]
pub(super) struct ExternalTool {
    program: &'static str,
    debian_packages: &'static str,
}

impl ExternalTool {
    pub const VERILATOR: Self =
        Self { program: "verilator", debian_packages: "verilator g++ make" };
    pub const YOSYS: Self = Self { program: "yosys", debian_packages: "yosys" };
    pub const PYTHON: Self = Self { program: "python3", debian_packages: "python3-pip" };
    pub const RISCV_GCC: Self =
        Self { program: "riscv64-unknown-elf-gcc", debian_packages: "gcc-riscv64-unknown-elf" };

    /// Runs the program in `directory` and returns its stdout.
    pub fn run(
        self,
        directory: &Path,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<String, HardwareError> {
        let Self { program, debian_packages } = self;
        let output = Command::new(program)
            .current_dir(directory)
            .args(arguments)
            .stdin(Stdio::null())
            .output()
            .map_err(|cause| HardwareError::MissingTool { program, debian_packages, cause })?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into());
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let output = stderr.lines().take(QUOTED_LINES).collect::<Vec<_>>().join("\n");
        Err(HardwareError::ToolFailed { program, debian_packages, output })
    }
}
