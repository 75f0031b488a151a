//! Training and decoding against Kaldi's GMM programs, at the same features and sizes.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;

use crate::{Timed, report, uttersim};

#[derive(clap::Args)]
#[group(id = "kaldi-peer")]
pub struct Args {
    /// Compare with this driver of Kaldi, whose commands docs/speed.md gives; needs --data
    #[arg(long, value_name = "PROGRAM", requires = "data")]
    kaldi: Option<PathBuf>,
    /// Also train and decode English, which takes Kaldi about ten minutes
    #[arg(long, requires = "kaldi")]
    english: bool,
}

const ENGLISH: &str = "--lexicon lang/en-51k.lexicon en-us-train en-l2-train";

pub fn compare(args: &crate::Args) -> anyhow::Result<()> {
    let Some((kaldi, data)) = args.kaldi.kaldi.as_ref().zip(args.data.as_ref()) else {
        return Ok(());
    };
    let (kaldi, folder) = (std::path::absolute(kaldi)?, tempfile::tempdir()?);
    let (theirs, ours) = (folder.path().join("kaldi"), folder.path().join("model"));
    let peer = |verb: &str, rest: &str| {
        let mut command = Command::new(&kaldi);
        Timed::once(command.current_dir(data).arg(verb).arg(&theirs).args(rest.split(' ')))
    };
    let train = |recipe: &Path, rest: &str| {
        let mut command = uttersim();
        command.current_dir(data).arg("train").arg(recipe).args(rest.split(' '));
        Timed::once(command.arg("--out").arg(&ours))
    };
    let seconds =
        peer("train", "--lexicon pinyin --leaves 358 --gaussians 1074 --chip zh-train")?.seconds;
    report(
        "training reference",
        "Kaldi",
        seconds,
        train("reference".as_ref(), "zh-train")?.seconds,
    );
    if !args.kaldi.english {
        return Ok(());
    }

    std::fs::remove_dir_all(&theirs)?;
    let seconds = peer("train", &format!("--leaves 2000 --gaussians 16000 {ENGLISH}"))?.seconds;
    report("training triphones", "Kaldi", seconds, train("triphones".as_ref(), ENGLISH)?.seconds);
    let decoded = peer("decode", "--lm lang/en-51k.arpa en-us-test")?;
    let mut command = uttersim();
    command.current_dir(data).args(["decode", "--json", "--lm", "lang/en-51k.arpa"]);
    let own = Timed::once(command.arg(&ours).arg("en-us-test"))?;
    report("decoding en-us-test, with any graph", "Kaldi", decoded.seconds, own.seconds);
    let error = own.json()?["wer"].as_f64().context("decode gave no error rate")?;
    let account = String::from_utf8_lossy(&decoded.stdout);
    println!(
        "  our word error is {:.1}%; Kaldi says: {}",
        100.0 * error,
        account.trim().replace('\n', "; ")
    );
    Ok(())
}
