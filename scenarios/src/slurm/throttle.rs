//! How large an array to submit, and when to try again after a failure.
//!
//! The limits are found by halving a refused array. They cannot be read reliably: they are spread
//! over the controller's configuration, associations and QOSs, and depend on other jobs.

use std::time::{Duration, Instant};

/// Indices 0 to 999 fit the default `MaxArraySize`.
const MAX_ARRAY_SPAN: usize = 1000;
const MAX_DELAY: Duration = Duration::from_secs(30);

/// Exponential backoff over consecutive failures: 1 s, 2 s, 4 s, up to [`MAX_DELAY`].
#[derive(Default)]
pub(super) struct Backoff {
    failure_count: u32,
    /// The times of the first and of the latest failure.
    failure_times: Option<(Instant, Instant)>,
}

impl Backoff {
    pub fn is_ready(&self) -> bool {
        self.failure_times.is_none_or(|(_, latest)| {
            let delay = Duration::from_secs(2u64.saturating_pow(self.failure_count - 1));
            latest.elapsed() >= delay.min(MAX_DELAY)
        })
    }

    /// Returns the time since the first of the consecutive failures.
    pub fn record_failure(&mut self) -> Duration {
        let now = Instant::now();
        let first = self.failure_times.map_or(now, |(first, _)| first);
        self.failure_count += 1;
        self.failure_times = Some((first, now));
        now - first
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }
}

/// The bounds on the next array.
pub(super) struct ArrayLimits {
    /// Indices stay below this. It only shrinks, as `MaxArraySize` and `max_array_tasks` are fixed.
    span: usize,
    /// The most elements. It grows again, as a submit limit frees up when jobs end.
    length: usize,
}

impl Default for ArrayLimits {
    fn default() -> Self {
        Self { span: MAX_ARRAY_SPAN, length: MAX_ARRAY_SPAN }
    }
}

impl ArrayLimits {
    /// The first of the ascending `tasks` that fit one array.
    pub fn select_tasks(&self, tasks: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut tasks = tasks.peekable();
        let end = tasks.peek().map_or(0, |first| first + self.span);
        tasks.take_while(|&task| task < end).take(self.length).collect()
    }

    pub fn record_accepted(&mut self) {
        self.length = (self.length * 2).min(MAX_ARRAY_SPAN);
    }

    /// After the array `refused`, of two tasks or more, was invalid.
    pub fn halve_span(&mut self, refused: &[usize]) {
        self.span = (refused[refused.len() - 1] - refused[0] + 1).div_ceil(2);
    }

    /// After the array `refused` exceeded a submit limit.
    pub fn halve_length(&mut self, refused: &[usize]) {
        self.length = refused.len().div_ceil(2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refused_arrays_shrink_and_only_their_length_recovers() {
        let tasks = [3, 4, 5, 9, 10, 2000];
        let select = |limits: &ArrayLimits| limits.select_tasks(tasks.into_iter());
        let mut limits = ArrayLimits::default();
        assert_eq!(select(&limits), [3, 4, 5, 9, 10]);
        limits.halve_span(&select(&limits));
        assert_eq!(select(&limits), [3, 4, 5]);
        limits.halve_length(&select(&limits));
        assert_eq!(select(&limits), [3, 4]);
        (0..20).for_each(|_| limits.record_accepted());
        assert_eq!(select(&limits), [3, 4, 5]);
    }
}
