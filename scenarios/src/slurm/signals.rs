//! Termination signals, deferred while jobs are queued so that those can be cancelled.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::TERM_SIGNALS;
use signal_hook::flag;

/// While one exists, a termination signal sets a flag instead of ending the process.
pub(super) struct SignalGuard(&'static Flags);

#[derive(Default)]
struct Flags {
    received: Arc<AtomicBool>,
    use_default_action: Arc<AtomicBool>,
}

/// SIGHUP, unless the process was started with it ignored, as by `nohup`.
fn get_hangup_signal() -> Option<i32> {
    const SIGHUP: i32 = 1;
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    let ignored = u128::from_str_radix(mask.trim(), 16).ok()?;
    (ignored & (1 << (SIGHUP - 1)) == 0).then_some(SIGHUP)
}

impl SignalGuard {
    pub fn install() -> io::Result<Self> {
        // Handlers cannot be uninstalled, so all guards share one set.
        static FLAGS: LazyLock<io::Result<Flags>> = LazyLock::new(|| {
            let flags = Flags::default();
            for signal in TERM_SIGNALS.iter().copied().chain(get_hangup_signal()) {
                flag::register_conditional_default(signal, flags.use_default_action.clone())?;
                flag::register(signal, flags.received.clone())?;
            }
            Ok(flags)
        });
        let flags = FLAGS.as_ref().map_err(io::Error::kind)?;
        flags.received.store(false, Ordering::SeqCst);
        flags.use_default_action.store(false, Ordering::SeqCst);
        Ok(Self(flags))
    }

    pub fn is_interrupted(&self) -> bool {
        self.0.received.load(Ordering::SeqCst)
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        self.0.use_default_action.store(true, Ordering::SeqCst);
    }
}
