//! `uttersim init`.

use std::path::PathBuf;

use serde_json::json;

use crate::output::{Output, Verdict};

const FILES: [(&str, &str); 3] = [
    ("scenario.ron", include_str!("../starter/scenario.ron")),
    ("chip.ron", include_str!("../starter/chip.ron")),
    ("names.txt", include_str!("../starter/names.txt")),
];

/// Write a commented scenario, chip and word list to start from
#[derive(clap::Args)]
#[command(after_help = "Example:\n  uttersim init\n  uttersim sweep scenario.ron")]
pub struct Args {
    /// Where to write them [default: here]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let folder = args.folder.unwrap_or_default();
    let paths = FILES.map(|(name, _)| folder.join(name));
    for (path, (_, text)) in paths.iter().zip(FILES) {
        anyhow::ensure!(
            !path.exists() || files::read_text(path).is_ok_and(|old| old == text),
            "{} exists already, so nothing was written; name another folder",
            path.display()
        );
    }
    for (path, (_, text)) in paths.iter().zip(FILES).filter(|(path, _)| !path.exists()) {
        files::write_atomic(path, text)?;
    }
    let names = paths.map(|path| path.display().to_string());
    out.result(&json!({ "files": names }), || {
        format!("Wrote {}. Next:\n  uttersim sweep {}", names.join(", "), names[0])
    })?;
    Ok(Verdict::Passed)
}
