//! What the commands that build RTL share.

use std::path::PathBuf;

use hil::{RtlBuildCache, RtlProgress};
use indicatif::HumanCount;

use crate::output::Output;

#[derive(clap::Args)]
pub struct RtlArgs {
    /// Take the core's RTL from this folder instead of downloading the pinned package
    #[arg(long, value_name = "DIR")]
    core_rtl: Option<PathBuf>,
}

impl RtlArgs {
    /// The user's cache of built chips, which tells `out` of its progress.
    pub fn workshop<'a>(&self, out: &'a Output) -> anyhow::Result<RtlBuildCache<'a>> {
        let spinner = out.spinner("RTL");
        let announce = move |progress: RtlProgress| match progress {
            RtlProgress::Downloading(package) => out.note(format_args!("downloading {package}")),
            RtlProgress::Building => {
                out.note("building the chip with Verilator; later runs reuse it")
            }
            RtlProgress::Ran(cycles) => {
                spinner.set_message(format!("cycle {}", HumanCount(cycles.0)))
            }
        };
        Ok(RtlBuildCache {
            core_rtl: self.core_rtl.clone(),
            on_progress: Box::new(announce),
            ..RtlBuildCache::new()?
        })
    }
}
