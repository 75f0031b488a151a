//! 95% intervals for accuracy, and for the difference between two designs on the same speech.
//!
//! One speaker's utterances succeed or fail together, so the bootstrap resamples whole groups:
//! speakers, or words where a set has one speaker. A bootstrap is too sure of itself when it sees
//! few errors, so each interval is widened to hold the one for independent utterances as well.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

const RESAMPLES: usize = 2000;
/// The normal distribution's 97.5th percentile.
const Z: f64 = 1.959964;

/// One utterance's outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trial {
    /// Its number within its set.
    pub utterance: usize,
    /// Utterances that share a group are resampled together.
    pub group: usize,
    /// Whether the first choice was right.
    pub right: bool,
}

/// A share, or a difference of shares, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// As measured.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Estimate {
    /// The difference between a recognizer and itself.
    pub const ZERO: Self = Self { value: 0.0, low: 0.0, high: 0.0 };

    /// The share of right answers over `sets` pooled, which hold at least one trial.
    pub fn accuracy(sets: &[&[Trial]]) -> Self {
        let scores =
            |set: &&[Trial]| set.iter().map(|trial| (trial.group, trial.right.into())).collect();
        let (estimate, n) = bootstrap(&sets.iter().map(scores).collect::<Vec<_>>());
        estimate.widen_to_wilson_interval(n)
    }

    /// The accuracy of `ours` less that of `theirs`, over the utterances that both heard, if any.
    /// Each set's trials are in the order of their utterances.
    pub fn difference(ours: &[&[Trial]], theirs: &[&[Trial]]) -> Option<Self> {
        let pair = |(ours, theirs): (&&[Trial], &&[Trial])| {
            let gain = |our: &Trial| {
                let at =
                    theirs.binary_search_by_key(&our.utterance, |their| their.utterance).ok()?;
                Some((our.group, i64::from(our.right) - i64::from(theirs[at].right)))
            };
            ours.iter().filter_map(gain).collect()
        };
        let gains: Vec<Vec<(usize, i64)>> = ours.iter().zip(theirs).map(pair).collect();
        gains.iter().flatten().next()?;
        let (estimate, n) = bootstrap(&gains);
        // Bonett and Price's interval for paired shares.
        let share = |gain| {
            (gains.iter().flatten().filter(|pair| pair.1 == gain).count() + 1) as f64 / (n + 2.0)
        };
        let (won, lost) = (share(1), share(-1));
        let variance = (won + lost - (won - lost) * (won - lost)) / (n + 2.0);
        Some(estimate.widened(won - lost, Z * variance.sqrt(), -1.0))
    }

    /// The ratio of the totals of `groups`, each a count and what it is a count out of. There is at
    /// least one group, and no count is negative.
    ///
    /// Resampling shows no variance where there is one group, or all have the same ratio. The
    /// interval is then Wilson's with each group as one trial.
    pub fn ratio(groups: Vec<(i64, i64)>) -> Self {
        let group_count = groups.len() as f64;
        let estimate = resampled(&[groups]).0;
        if estimate.low < estimate.high {
            return estimate;
        }
        // Insertions can take an error rate above 1.
        let scale = estimate.value.max(1.0);
        let share = estimate.value / scale;
        let Self { low, high, .. } =
            Self { value: share, low: share, high: share }.widen_to_wilson_interval(group_count);
        Self { low: low * scale, high: high * scale, ..estimate }
    }

    /// The same where each count is a difference between two systems, and so may be negative.
    /// Without variance, the radius is Wilson's bound on the share of groups that could differ.
    pub fn paired_ratio(groups: Vec<(i64, i64)>) -> Self {
        let radius = Z * Z / (groups.len() as f64 + Z * Z);
        let estimate = resampled(&[groups]).0;
        if estimate.low < estimate.high {
            return estimate;
        }
        // Those groups may have any difference from -1 to 1, or to the observed one beyond that.
        let (value, limit) = (estimate.value, estimate.value.abs().max(1.0));
        Self {
            value,
            low: value - radius * (limit + value),
            high: value + radius * (limit - value),
        }
    }

    /// Whether a difference could well be 0.
    pub fn within_noise(&self) -> bool {
        self.low <= 0.0 && 0.0 <= self.high
    }

    /// Widens it to hold Wilson's score interval for `n` independent trials.
    fn widen_to_wilson_interval(self, n: f64) -> Self {
        let (p, zz) = (self.value, Z * Z);
        let centre = (n * p + zz / 2.0) / (n + zz);
        self.widened(centre, Z * (n * p * (1.0 - p) + zz / 4.0).sqrt() / (n + zz), 0.0)
    }

    fn widened(self, centre: f64, radius: f64, floor: f64) -> Self {
        let low = self.low.min(centre - radius).max(floor);
        Self { value: self.value, low, high: self.high.max(centre + radius).min(1.0) }
    }
}

/// The mean of each set's (group, score) pairs pooled, with its percentile interval, and how many
/// there are. Groups are resampled within their own set.
fn bootstrap(sets: &[Vec<(usize, i64)>]) -> (Estimate, f64) {
    let totals = |set: &Vec<(usize, i64)>| {
        let mut groups = std::collections::BTreeMap::new();
        for &(group, score) in set {
            let total = groups.entry(group).or_default();
            *total = add(*total, (score, 1));
        }
        groups.into_values().collect()
    };
    resampled(&sets.iter().map(totals).collect::<Vec<_>>())
}

fn add(a: (i64, i64), b: (i64, i64)) -> (i64, i64) {
    (a.0 + b.0, a.1 + b.1)
}

/// The same from each group's sum and count.
fn resampled(sets: &[Vec<(i64, i64)>]) -> (Estimate, f64) {
    let mean = |(sum, count): (i64, i64)| sum as f64 / count.max(1) as f64;
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut resample = |_| {
        let slots = sets.iter().flat_map(|groups| std::iter::repeat_n(groups, groups.len()));
        let draws =
            slots.map(|groups| groups[random.random_range(0..groups.len() as u32) as usize]);
        mean(draws.fold((0, 0), add))
    };
    let mut means: Vec<f64> = (0..RESAMPLES).map(&mut resample).collect();
    means.sort_by(f64::total_cmp);
    let whole = sets.iter().flatten().copied().fold((0, 0), add);
    let (low, high) = (means[RESAMPLES / 40], means[RESAMPLES - 1 - RESAMPLES / 40]);
    (Estimate { value: mean(whole), low, high }, whole.1 as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trials(group: impl Fn(usize) -> usize, right: impl Fn(usize) -> bool) -> Vec<Trial> {
        (0..200).map(|n| Trial { utterance: n, group: group(n), right: right(n) }).collect()
    }

    #[test]
    fn a_perfect_score_is_not_a_certainty() {
        let estimate = Estimate::accuracy(&[&trials(|n| n, |_| true)]);
        assert_eq!((estimate.value, estimate.high), (1.0, 1.0));
        assert!((estimate.low - 0.9812).abs() < 1e-4, "{estimate:?}");
    }

    #[test]
    fn an_interval_from_one_utterance_is_wide() {
        let trial = |right| [Trial { utterance: 0, group: 0, right }];
        let mut estimates = vec![Estimate::accuracy(&[&trial(true)])];
        estimates.extend([0, 1, 4, 9].map(|errors| Estimate::ratio(vec![(errors, 4)])));
        let mut differences =
            [-9, -1, 0, 4].map(|gain| Estimate::paired_ratio(vec![(gain, 4)])).to_vec();
        differences.extend(Estimate::difference(&[&trial(true)], &[&trial(false)]));
        assert!(differences.iter().all(Estimate::within_noise), "{differences:?}");
        for Estimate { value, low, high } in estimates.into_iter().chain(differences) {
            assert!(low <= value && value <= high && high - low > 0.7, "{value} in {low}..{high}");
        }
        let no_errors = Estimate::ratio(vec![(0, 10); 200]);
        assert!((no_errors.high - 0.0188).abs() < 1e-4, "{no_errors:?}");
    }

    #[test]
    fn errors_that_belong_to_few_speakers_widen_the_interval() {
        let width = |estimate: Estimate| estimate.high - estimate.low;
        let spread = Estimate::accuracy(&[&trials(|n| n % 10, |n| n >= 40)]);
        let bunched = Estimate::accuracy(&[&trials(|n| n / 20, |n| n >= 40)]);
        assert_eq!(spread.value, bunched.value);
        assert!(width(bunched) > 3.0 * width(spread), "{bunched:?} {spread:?}");
    }

    #[test]
    fn pairing_finds_a_gain_that_two_intervals_would_hide() {
        let (old, new) = (trials(|n| n, |n| n >= 60), trials(|n| n, |n| n >= 48));
        assert!(Estimate::accuracy(&[&new]).low < Estimate::accuracy(&[&old]).value);
        let gain = Estimate::difference(&[&new], &[&old]).unwrap();
        assert_eq!(gain.value, 0.06);
        assert!(!gain.within_noise());
        let slight = Estimate::difference(&[&trials(|n| n, |n| n >= 56)], &[&old]).unwrap();
        assert!(slight.within_noise(), "{slight:?}");
        assert_eq!(Estimate::difference(&[&new[..10]], &[&old[10..]]), None);
    }

    #[test]
    fn intervals_hold_the_truth_about_95_times_in_100() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut covers = || {
            let skills: Vec<f64> = (0..20).map(|_| random.random_range(0.6..1.0)).collect();
            let luck: Vec<f64> = (0..200).map(|_| random.random()).collect();
            let estimate = Estimate::accuracy(&[&trials(|n| n / 10, |n| luck[n] < skills[n / 10])]);
            (estimate.low..=estimate.high).contains(&0.8)
        };
        let covered = (0..400).filter(|_| covers()).count();
        assert!((364..=394).contains(&covered), "{covered} of 400");
    }
}
