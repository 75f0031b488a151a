//! Links the firmware with its own memory layout, and stamps it with the hash of its sources.

mod source_hash;

fn main() -> std::io::Result<()> {
    let directory = env!("CARGO_MANIFEST_DIR");
    for source in source_hash::SOURCES {
        println!("cargo::rerun-if-changed={source}");
    }
    // The monitor's packet buffers are on the stack, and it is never profiled.
    println!("cargo::rustc-link-arg-bin=monitor=--defsym=__stack_bytes=12288");
    println!("cargo::rustc-link-arg-bin=monitor=--strip-debug");
    println!("cargo::rustc-link-arg-bins=-T{directory}/link.ld");
    println!(
        "cargo::rustc-env=SOURCE_HASH={:016x}",
        source_hash::compute_source_hash(directory.as_ref())?
    );
    Ok(())
}
