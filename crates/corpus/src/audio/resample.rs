//! Sample rate conversion.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};

/// Converts `samples` from `from_hz` to `to_hz`, band-limited and delayed by under a sample.
///
/// # Panics
/// If a rate is 0.
pub fn resample(samples: &[i16], from_hz: u32, to_hz: u32) -> Vec<i16> {
    if from_hz == to_hz {
        return samples.to_vec();
    }
    let mut resampler = StreamResampler::new(from_hz, to_hz);
    let mut output = Vec::with_capacity(resampler.get_output_length(samples.len() as u64) as usize);
    let mut append = |block: &[i16]| output.extend_from_slice(block);
    resampler.process(samples, &mut append);
    resampler.finish(&mut append);
    output
}

/// [`resample`] for input that arrives in blocks. The output does not depend on their sizes.
pub(super) struct StreamResampler {
    // The FFT's last bits depend on the CPU. In f64 they are ten digits below what rounding keeps.
    fft: Fft<f64>,
    /// Less than one chunk.
    input: Vec<f64>,
    output: Vec<f64>,
    /// Output samples of the filter's delay that are still to be discarded.
    remaining_delay: usize,
    input_count: u64,
    output_count: u64,
}

impl StreamResampler {
    pub fn new(from_hz: u32, to_hz: u32) -> Self {
        let fft = Fft::new(from_hz as usize, to_hz as usize, 1024, 1, FixedSync::Both)
            .expect("sample rates are positive");
        Self {
            input: Vec::with_capacity(fft.input_frames_next()),
            output: vec![0.0; fft.output_frames_next()],
            remaining_delay: fft.output_delay(),
            input_count: 0,
            output_count: 0,
            fft,
        }
    }

    fn get_output_length(&self, input_count: u64) -> u64 {
        (self.fft.resample_ratio() * input_count as f64).ceil() as u64
    }

    pub fn process(&mut self, mut samples: &[i16], consume: &mut impl FnMut(&[i16])) {
        self.input_count += samples.len() as u64;
        let chunk_length = self.fft.input_frames_next();
        while let Some(head) = samples.split_off(..chunk_length - self.input.len()) {
            self.input.extend(head.iter().copied().map(f64::from));
            self.process_chunk(consume);
        }
        self.input.extend(samples.iter().copied().map(f64::from));
    }

    /// Flushes the filter with zeros.
    pub fn finish(mut self, consume: &mut impl FnMut(&[i16])) {
        while self.output_count < self.get_output_length(self.input_count) {
            self.input.resize(self.fft.input_frames_next(), 0.0);
            self.process_chunk(consume);
        }
    }

    fn process_chunk(&mut self, consume: &mut impl FnMut(&[i16])) {
        let output_length = self.output.len();
        let input = InterleavedSlice::new(&self.input, 1, self.input.len()).expect("one channel");
        let mut output =
            InterleavedSlice::new_mut(&mut self.output, 1, output_length).expect("one channel");
        self.fft.process_into_buffer(&input, &mut output, None).expect("buffers hold one chunk");
        self.input.clear();
        let delay = self.remaining_delay.min(output_length);
        self.remaining_delay -= delay;
        let limit = (self.get_output_length(self.input_count) - self.output_count) as usize;
        let valid = self.output[delay..].iter().take(limit);
        let block: Vec<i16> = valid.map(|sample| sample.round() as i16).collect();
        self.output_count += block.len() as u64;
        consume(&block);
    }
}
