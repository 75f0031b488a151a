//! The committed builds of `recognizer/firmware`, so that users need no cross toolchain.

#[repr(C, align(8))]
struct Aligned<Bytes: ?Sized>(Bytes);

/// The recognizer, for a chip with an audio FIFO or preloaded audio.
pub static RECOGNIZER_ELF: &[u8] = &Aligned(*include_bytes!("../firmware/recognizer.elf")).0;

/// The recognizer behind the serial protocol, for a board.
pub static MONITOR_ELF: &[u8] = &Aligned(*include_bytes!("../firmware/monitor.elf")).0;

#[cfg(test)]
#[path = "../../recognizer/firmware/source_hash.rs"]
mod source_hash;

#[cfg(test)]
mod tests {
    use std::path::Path;

    use object::{Object, ObjectSection};

    #[test]
    fn committed_firmware_is_built_from_these_sources() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let hash = format!(
            "{:016x}",
            super::source_hash::compute_source_hash(&root.join("../recognizer/firmware")).unwrap()
        );
        let programs: Vec<_> = std::fs::read_dir(root.join("firmware"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        assert!(!programs.is_empty());
        for path in programs {
            let bytes = std::fs::read(&path).unwrap();
            let elf = object::File::parse(&*bytes).unwrap();
            let embedded_hash = elf.section_by_name(".uttersim.sources").unwrap().data().unwrap();
            assert!(
                embedded_hash == hash.as_bytes(),
                "{} is stale: run recognizer/firmware/rebuild",
                path.display()
            );
        }
    }
}
