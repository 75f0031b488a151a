//! From decoded blocks of any format to mono samples at one rate.

use super::DecodeError;
use super::downmix::{Downmixer, quantize_sample};
use super::resample::StreamResampler;
use super::sink::{Sink, Spec};

/// Interleaved samples that are downmixed at once: 2.7 s of 48 kHz stereo.
const DOWNMIX_BLOCK_SAMPLES: usize = 1 << 18;

/// Selects or downmixes channels, resamples to `rate_hz`, and passes blocks to `consume`.
pub(super) struct Converter<F> {
    rate_hz: u32,
    channel: Option<usize>,
    consume: F,
    state: Option<State>,
}

/// The state for one [`Spec`].
struct State {
    spec: Spec,
    /// Interleaved samples that are not yet downmixed.
    pending: Vec<f32>,
    downmixer: Downmixer,
    resampler: Option<StreamResampler>,
}

impl State {
    fn write_mono(&mut self, samples: &[i16], consume: &mut impl FnMut(&[i16])) {
        match &mut self.resampler {
            Some(resampler) => resampler.process(samples, consume),
            None => consume(samples),
        }
    }

    fn flush_pending(&mut self, consume: &mut impl FnMut(&[i16])) {
        if !self.pending.is_empty() {
            let samples = self.downmixer.mix_block(&self.pending);
            self.pending.clear();
            self.write_mono(&samples, consume);
        }
    }
}

impl<F: FnMut(&[i16])> Converter<F> {
    pub fn new(rate_hz: u32, channel: Option<usize>, consume: F) -> Self {
        Self { rate_hz, channel, consume, state: None }
    }

    /// Flushes the buffered samples. It fails if there were none at all.
    pub fn finish(mut self) -> Result<(), DecodeError> {
        self.state.as_ref().ok_or(DecodeError::Empty)?;
        self.flush_state();
        Ok(())
    }

    fn flush_state(&mut self) {
        if let Some(mut state) = self.state.take() {
            state.flush_pending(&mut self.consume);
            if let Some(resampler) = state.resampler {
                resampler.finish(&mut self.consume);
            }
        }
    }

    fn select_spec(&mut self, spec: Spec) -> Result<(&mut State, &mut F), DecodeError> {
        let Spec { rate_hz, channel_count } = spec;
        if let Some(channel) = self.channel.filter(|&channel| channel >= channel_count) {
            return Err(DecodeError::MissingChannel { channel, channel_count });
        }
        if self.state.as_ref().is_some_and(|state| state.spec != spec) {
            self.flush_state();
        }
        let state = self.state.get_or_insert_with(|| State {
            spec,
            pending: Vec::new(),
            downmixer: Downmixer::new(channel_count),
            resampler: (rate_hz != self.rate_hz)
                .then(|| StreamResampler::new(rate_hz, self.rate_hz)),
        });
        Ok((state, &mut self.consume))
    }
}

impl<F: FnMut(&[i16])> Sink for Converter<F> {
    fn write_interleaved(&mut self, spec: Spec, samples: &[f32]) -> Result<(), DecodeError> {
        if samples.is_empty() {
            return Ok(());
        }
        if let Some(channel) = self.channel.or((spec.channel_count == 1).then_some(0)) {
            let selected = samples.iter().skip(channel).step_by(spec.channel_count);
            let selected: Vec<i16> = selected.copied().map(quantize_sample).collect();
            return self.write_mono(spec, &selected);
        }
        let (state, consume) = self.select_spec(spec)?;
        state.pending.extend_from_slice(samples);
        if state.pending.len() >= DOWNMIX_BLOCK_SAMPLES {
            state.flush_pending(consume);
        }
        Ok(())
    }

    fn write_mono(&mut self, spec: Spec, samples: &[i16]) -> Result<(), DecodeError> {
        let (state, consume) = self.select_spec(spec)?;
        state.write_mono(samples, consume);
        Ok(())
    }
}
