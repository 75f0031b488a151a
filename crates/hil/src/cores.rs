//! The third-party RTL of the cores: pinned packages from PyPI, or a copy that the user supplies.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::IoResultExt;
use crate::external_tool::ExternalTool;
use crate::{HardwareError, RtlBuildCache, RtlProgress};

/// A core's source, as LiteX packages it.
#[derive(Debug)]
pub(super) struct CoreRtlPackage {
    name: &'static str,
    version: &'static str,
    sha256: &'static str,
    /// The path of the core's repository within the package.
    root: &'static str,
    /// A file whose presence identifies a directory as that repository.
    top_file: &'static str,
    /// The source directories for Verilator. If two contain the same file name, the first wins.
    directories: &'static [&'static str],
    /// Verilator arguments: the wrapper's directory, macros, and files not found by module name.
    pub arguments: &'static [&'static str],
    /// Cycles from the end of reset to the start of an entry instruction that spans only one word.
    pub boot_cycles: i64,
    /// Cycles from the grant of a load or store to its retirement.
    pub grant_to_retirement: i64,
}

pub(super) const IBEX: CoreRtlPackage = CoreRtlPackage {
    name: "pythondata_cpu_ibex",
    version: "0.0.post2937",
    sha256: "bcb32ffccc75097248a11b3e52031eca92d21c6c6161a29151c8c79d6157e1c9",
    root: "system_verilog",
    top_file: "rtl/ibex_top.sv",
    directories: &[
        "rtl",
        "dv/uvm/core_ibex/common/prim",
        "vendor/lowrisc_ip/ip/prim/rtl",
        "vendor/lowrisc_ip/ip/prim_generic/rtl",
        "vendor/lowrisc_ip/dv/sv/dv_utils",
    ],
    arguments: &[
        "-Iibex",
        "-DRVFI",
        "third_party/prim_pkg.sv",
        "third_party/prim_util_pkg.sv",
        "third_party/prim_count_pkg.sv",
        "third_party/prim_secded_pkg.sv",
        "third_party/prim_ram_1p_pkg.sv",
        "third_party/prim_mubi_pkg.sv",
        "third_party/prim_cipher_pkg.sv",
        "third_party/ibex_pkg.sv",
    ],
    boot_cycles: 8,
    grant_to_retirement: 2,
};

pub(super) const PICORV32: CoreRtlPackage = CoreRtlPackage {
    name: "pythondata_cpu_picorv32",
    version: "1.0.post218",
    sha256: "c6d3e405a50c54f86a436a49cc24ea2f0c00d9cc07c96e7ee12e65736d75eabd",
    root: "verilog",
    top_file: "picorv32.v",
    directories: &["."],
    arguments: &["-Ipicorv32", "-DRISCV_FORMAL", "third_party/picorv32.v"],
    boot_cycles: 16,
    grant_to_retirement: 3,
};

impl CoreRtlPackage {
    /// Returns the path of the core's repository, downloading it if it is not cached.
    pub fn locate_repository(&self, cache: &RtlBuildCache) -> Result<PathBuf, HardwareError> {
        let Some(directory) = &cache.core_rtl else {
            let name = format!("{}-{}", self.name, self.version);
            let unpacked = cache.get_or_create(&name, |path| self.download_package(cache, path))?;
            return Ok(unpacked.join(self.root));
        };
        [directory.clone(), directory.join(self.root), directory.join(self.name).join(self.root)]
            .into_iter()
            .find(|root| root.join(self.top_file).is_file())
            .ok_or_else(|| HardwareError::NoCore {
                directory: directory.clone(),
                top_file: self.top_file,
            })
    }

    /// Reads the core's Verilog files, keyed by their path in a build directory.
    pub fn read_sources(
        &self,
        cache: &RtlBuildCache,
    ) -> Result<BTreeMap<PathBuf, Vec<u8>>, HardwareError> {
        let root = self.locate_repository(cache)?;
        let mut sources = BTreeMap::new();
        for directory in self.directories.iter().rev().map(|directory| root.join(directory)) {
            for entry in fs::read_dir(&directory).with_path(&directory)? {
                let entry = entry.with_path(&directory)?;
                let path = entry.path();
                if path.extension().is_some_and(|extension| {
                    extension == "sv" || extension == "svh" || extension == "v"
                }) {
                    let name = Path::new("third_party").join(entry.file_name());
                    sources.insert(name, fs::read(&path).with_path(&path)?);
                }
            }
        }
        Ok(sources)
    }

    fn download_package(
        &self,
        cache: &RtlBuildCache,
        destination: &Path,
    ) -> Result<(), HardwareError> {
        let Self { name, version, sha256, .. } = self;
        let package = format!("{name}=={version}");
        (cache.on_progress)(RtlProgress::Downloading(&package));
        let scratch = tempfile::tempdir_in(&cache.directory).with_path(&cache.directory)?;
        let directory = scratch.path();
        let requirement = format!("{package} --hash=sha256:{sha256}\n");
        fs::write(directory.join("requirements.txt"), requirement).with_path(directory)?;
        let download = "-m pip download --require-hashes --no-deps --only-binary :all: \
                        --requirement requirements.txt --dest .";
        ExternalTool::PYTHON
            .run(directory, download.split(' '))
            .map_err(|cause| HardwareError::Download { package, cause: cause.into() })?;
        let wheel = format!("{name}-{version}-py3-none-any.whl");
        ExternalTool::PYTHON.run(directory, ["-m", "zipfile", "--extract", &wheel, "."])?;
        fs::rename(directory.join(name), destination).with_path(destination)
    }
}
