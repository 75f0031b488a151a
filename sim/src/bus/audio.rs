//! The stream of audio words, the cycle at which each arrives, and the FIFO that holds them.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use platform::board::{Answer, AudioWord};

use crate::units::{Cycles, Hertz};

/// One audio clip.
#[derive(Clone, Copy, Debug)]
pub struct Clip<'a> {
    /// The samples, at the image's sample rate.
    pub samples: &'a [i16],
    /// Whether the recognizer resets its speaker state before this clip.
    pub new_speaker: bool,
}

/// The placeholder for a control word in the sample buffer. A sample may have the same value.
const CONTROL_PLACEHOLDER: i16 = i16::MIN;

/// Concatenated clips as the sequence of words that the firmware reads, stored in 16 bits each.
#[derive(Clone, Debug)]
pub struct AudioStream {
    /// One entry per word.
    samples: Vec<i16>,
    /// Each control word with its index, in order. The last is `EndOfStream`.
    controls: Vec<(usize, AudioWord)>,
    /// Words per second. A control word takes one sample period.
    pub rate: Hertz,
    /// The index of each clip's `EndOfClip`.
    pub clip_ends: Vec<usize>,
    /// The frame step in samples, if the firmware does its own endpointing.
    pub endpointing_step: Option<usize>,
}

impl AudioStream {
    /// Creates the stream of `clips`, sampled at `rate`.
    pub fn new(clips: &[Clip], rate: Hertz) -> Self {
        let clips = clips.iter().map(|clip| (Cow::Borrowed(clip.samples), clip.new_speaker));
        Self::concatenate(clips.collect(), rate)
    }

    /// Creates the stream of `(samples, new_speaker)` pairs. An owned first clip becomes the
    /// stream's buffer and the others are freed as they are appended, so long audio is not held
    /// twice.
    pub fn concatenate(clips: Vec<(Cow<[i16]>, bool)>, rate: Hertz) -> Self {
        let capacity = clips.iter().map(|(samples, _)| samples.len() + 2).sum::<usize>() + 1;
        let (samples, controls, clip_ends) = Default::default();
        let mut stream = Self { samples, controls, rate, clip_ends, endpointing_step: None };
        for (samples, new_speaker) in clips {
            if new_speaker {
                stream.push_control(AudioWord::NewSpeaker);
            }
            let remaining: Cow<[i16]> = match samples {
                Cow::Owned(samples) if stream.samples.is_empty() => {
                    stream.samples = samples;
                    Cow::default()
                }
                samples => samples,
            };
            stream.samples.reserve_exact(capacity - stream.samples.len());
            stream.samples.extend_from_slice(&remaining);
            stream.clip_ends.push(stream.samples.len());
            stream.push_control(AudioWord::EndOfClip);
        }
        stream.push_control(AudioWord::EndOfStream);
        stream
    }

    fn push_control(&mut self, word: AudioWord) {
        self.controls.push((self.samples.len(), word));
        self.samples.push(CONTROL_PLACEHOLDER);
    }

    /// The number of words, control words included.
    pub fn get_word_count(&self) -> usize {
        self.samples.len()
    }

    /// The number of samples.
    pub fn get_sample_count(&self) -> usize {
        self.samples.len() - self.controls.len()
    }

    /// The word at `index`, or `None` past the end.
    #[inline]
    pub fn get(&self, index: usize) -> Option<AudioWord> {
        let sample = *self.samples.get(index)?;
        if sample == CONTROL_PLACEHOLDER
            && let Ok(found) = self.controls.binary_search_by_key(&index, |control| control.0)
        {
            return Some(self.controls[found].1);
        }
        Some(AudioWord::Sample(sample))
    }

    /// The samples from the word at `index` up to the next control word.
    pub fn get_sample_run(&self, index: usize) -> &[i16] {
        let next = self.controls.partition_point(|control| control.0 < index);
        self.controls.get(next).map_or(&[], |control| &self.samples[index..control.0])
    }

    /// The bits of every [`AudioWord`], in order.
    pub fn to_bits(&self) -> Vec<u32> {
        (0..).map_while(|index| self.get(index)).map(AudioWord::to_bits).collect()
    }

    /// Returns the index of the first word after the speech of `answer`, if the firmware does
    /// endpointing.
    pub(crate) fn find_speech_end(&self, clip: usize, answer: &Answer) -> Option<usize> {
        let step = self.endpointing_step.filter(|_| answer.count > 0)?;
        let clip_start = clip.checked_sub(1).map_or(0, |before| self.clip_ends[before] + 1);
        Some(
            clip_start
                + usize::from(!self.is_sample(clip_start))
                + answer.end_frame as usize * step,
        )
    }

    /// The indices of the words that are not samples, in order.
    pub(crate) fn iter_control_indices(&self) -> impl Iterator<Item = usize> {
        self.controls.iter().map(|control| control.0)
    }

    /// Whether the word at `index` is a sample, which a full FIFO drops.
    pub fn is_sample(&self, index: usize) -> bool {
        matches!(self.get(index), Some(AudioWord::Sample(_)))
    }
}

/// An incremental computation of word arrival times, in cycles since the first FIFO read.
#[derive(Clone, Copy, Debug)]
pub struct ArrivalTimes {
    /// The arrival cycle of the current word.
    pub cycle: u64,
    /// (index + 1) × clock + rate − 1, modulo the rate.
    remainder: u64,
    period_quotient: u64,
    period_remainder: u64,
    rate: u64,
}

impl ArrivalTimes {
    /// Starts at the word `index`, which arrives at ⌈(index + 1) × clock / rate⌉.
    pub fn starting_at(index: usize, clock: Hertz, Hertz(rate): Hertz) -> Self {
        let scaled = (index as u128 + 1) * u128::from(clock.0) + u128::from(rate - 1);
        Self {
            cycle: (scaled / u128::from(rate)) as u64,
            remainder: (scaled % u128::from(rate)) as u64,
            period_quotient: clock.0 / rate,
            period_remainder: clock.0 % rate,
            rate,
        }
    }

    /// Whether word `index` has arrived by `cycle`, computed without a division.
    #[inline]
    pub fn has_arrived(cycle: u64, index: usize, clock: Hertz, rate: Hertz) -> bool {
        (index as u128 + 1) * u128::from(clock.0) <= u128::from(cycle) * u128::from(rate.0)
    }

    /// Advances to the next word.
    #[inline]
    pub fn advance(&mut self) {
        let remainder = self.remainder + self.period_remainder;
        let carry = remainder >= self.rate;
        self.remainder = if carry { remainder - self.rate } else { remainder };
        self.cycle += self.period_quotient + u64::from(carry);
    }
}

/// The audio FIFO. Its state is updated lazily, on each read.
pub struct AudioFifo {
    /// The input stream.
    pub stream: Arc<AudioStream>,
    /// The capacity in words.
    pub depth: usize,
    clock: Hertz,
    /// The cycle of the first read, which starts the audio input.
    start: Option<u64>,
    /// The index of the word that arrives next, and its cycle.
    next: usize,
    arrivals: ArrivalTimes,
    /// The index of the oldest buffered word, or of the next to arrive if the FIFO is empty.
    oldest: usize,
    occupancy: usize,
    /// The index ranges after `oldest` that were dropped on overflow.
    dropped: VecDeque<Range<usize>>,
}

/// The result of a FIFO read.
pub struct FifoRead {
    /// The word's index in the stream.
    pub index: usize,
    /// The word's bits.
    pub word: u32,
    /// The cycles that the read waited for the word.
    pub wait: u64,
}

impl AudioFifo {
    /// Creates an empty FIFO of `depth` words on a chip that runs at `clock`.
    pub fn new(stream: Arc<AudioStream>, depth: usize, clock: Hertz) -> Self {
        let arrivals = ArrivalTimes::starting_at(0, clock, stream.rate);
        Self {
            stream,
            depth,
            clock,
            start: None,
            next: 0,
            arrivals,
            oldest: 0,
            occupancy: 0,
            dropped: VecDeque::new(),
        }
    }

    /// Returns the samples of the next reads. None can be dropped, since each is within `depth`
    /// words of the oldest.
    pub(crate) fn peek_samples(&self) -> &[i16] {
        let before_gap = self.dropped.front().map_or(usize::MAX, |gap| gap.start - self.oldest);
        let samples = self.stream.get_sample_run(self.oldest);
        &samples[..samples.len().min(before_gap).min(self.depth)]
    }

    /// Returns the maximum gap between reads in a burst. Within a burst nothing is dropped, and the
    /// last read completes at the same cycle whether or not the others waited.
    pub(crate) fn get_max_burst_gap(&self) -> Cycles {
        Cycles(if self.occupancy < self.depth { self.arrivals.period_quotient } else { 0 })
    }

    /// Consumes `count` peeked samples of a burst. The burst's last read must follow as a `pop`.
    pub(crate) fn skip_samples(&mut self, count: usize) {
        self.oldest += count;
        if count > self.occupancy {
            self.next = self.oldest;
            self.arrivals = ArrivalTimes::starting_at(self.next, self.clock, self.stream.rate);
        }
        self.occupancy = self.occupancy.saturating_sub(count);
    }

    /// Reads a word at cycle `now`. Returns `None` after the end of the stream.
    pub fn pop(&mut self, now: u64) -> Option<FifoRead> {
        let now = now - *self.start.get_or_insert(now);
        let until = if self.occupancy == 0 { now.max(self.arrivals.cycle) } else { now };
        while self.arrivals.cycle <= until && self.next < self.stream.get_word_count() {
            if self.occupancy < self.depth || !self.stream.is_sample(self.next) {
                self.occupancy += 1;
            } else {
                self.drop_next_word();
            }
            self.next += 1;
            self.arrivals.advance();
        }
        self.occupancy = self.occupancy.checked_sub(1)?;
        let index = self.oldest;
        self.oldest += 1;
        if let Some(gap) = self.dropped.pop_front_if(|gap| gap.start == self.oldest) {
            self.oldest = gap.end;
        }
        Some(FifoRead { index, word: self.stream.get(index)?.to_bits(), wait: until - now })
    }

    #[cold]
    fn drop_next_word(&mut self) {
        match self.dropped.back_mut() {
            Some(gap) if gap.end == self.next => gap.end += 1,
            _ => self.dropped.push_back(self.next..self.next + 1),
        }
    }
}
