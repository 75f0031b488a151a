//! Loads the firmware, an image and audio onto a chip, and runs them.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use platform::board::{self, BootBlock};
use recognizer::Recognizer;
use recognizer::image::{Image, ImageError};

use super::{Deadlines, FifoReadTrace, Measurement, MemoryFootprint, Recorder, RunTrace};
use crate::bus::{AudioStream, Clip};
use crate::chip::{AccessLatency, Chip, MemoryRegion};
use crate::fault::Fault;
use crate::machine::{Engine, LoadError, Machine, RunResult};
use crate::program::Program;
use crate::units::{Bytes, Cycles, Hertz};

/// Options for a measurement.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The execution engine.
    pub engine: Engine,
    /// The maximum result latency in seconds that the minimum clock must also meet.
    pub latency_budget: Option<f64>,
    /// Use an unbounded FIFO, so that the work is that of a chip that meets real time.
    pub unbounded_fifo: bool,
    /// A firmware to run instead of the built-in one.
    pub firmware: Option<Arc<Program>>,
    /// The limit on busy cycles. The default is 10¹⁰ per second of audio, plus 2 × 10¹⁰.
    pub max_cycles: Option<Cycles>,
    /// Leave [`super::UtteranceMeasurement::frames`] empty. It takes about 500 bytes per frame.
    pub omit_frames: bool,
}

/// An error in measuring the firmware.
#[derive(Debug, thiserror::Error)]
pub enum MeasureError {
    /// The image is not valid.
    #[error(transparent)]
    Image(#[from] ImageError),
    /// The chip is not valid, or the firmware does not fit it.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// A memory is too small.
    #[error("{contents} need {required} bytes of {}, and chip {chip} has {available}", region.get_name())]
    TooSmall {
        /// A description of the contents.
        contents: &'static str,
        /// The memory's region.
        region: MemoryRegion,
        /// The size of the contents.
        required: Bytes,
        /// The chip's name.
        chip: String,
        /// The memory's size.
        available: Bytes,
    },
    /// The firmware has no boot block.
    #[error("the firmware has no symbol `{}` for the boot block", board::BOOT_SYMBOL)]
    NoBootBlock,
    /// The firmware faulted.
    #[error("the firmware failed: {0}")]
    Fault(#[from] Fault),
    /// The firmware exited with a nonzero code.
    #[error("the firmware exited with code {0}")]
    ExitCode(u32),
    /// The firmware left audio unread.
    #[error("the firmware exited before the end of the audio")]
    EndedEarly,
}

/// Runs the firmware with `image` on `chip`, over `clips` played back to back in real time.
pub fn measure(
    image: &[u8],
    clips: &[Clip],
    chip: &Chip,
    options: &Options,
) -> Result<Measurement, MeasureError> {
    Workload::new(image, clips, options)?.measure(chip)
}

/// A firmware, an image and audio that can be run on any chip.
pub struct Workload {
    firmware: Arc<Program>,
    /// The image, stored as words for alignment.
    image: Vec<u32>,
    image_bytes: u32,
    model_bytes: Bytes,
    workspace_bytes: u32,
    step_samples: u32,
    stream: Arc<AudioStream>,
    options: Options,
}

pub(super) static FIRMWARE: LazyLock<Arc<Program>> = LazyLock::new(|| {
    Arc::new(
        Program::from_elf(crate::firmware::RECOGNIZER_ELF)
            .expect("the built-in firmware is an ELF"),
    )
});

/// Copies `image` into 32-bit words, since parsing it in place requires alignment.
pub(super) fn align_image(image: &[u8]) -> Vec<u32> {
    let mut words = vec![0_u32; image.len().div_ceil(4)];
    bytemuck::cast_slice_mut(&mut words)[..image.len()].copy_from_slice(image);
    words
}

impl Workload {
    /// Checks the image and joins the clips into one stream.
    pub fn new(image: &[u8], clips: &[Clip], options: &Options) -> Result<Self, MeasureError> {
        let clips = clips.iter().map(|clip| (Cow::Borrowed(clip.samples), clip.new_speaker));
        Self::from_samples(image, clips.collect(), options)
    }

    /// Like `new`, for `(samples, new_speaker)` pairs as in [`AudioStream::concatenate`].
    pub fn from_samples(
        image: &[u8],
        clips: Vec<(Cow<[i16]>, bool)>,
        options: &Options,
    ) -> Result<Self, MeasureError> {
        let words = align_image(image);
        let parsed = Image::parse(&bytemuck::cast_slice(&words)[..image.len()])?;
        let mut stream = AudioStream::concatenate(clips, Hertz(parsed.sample_rate().into()));
        stream.endpointing_step = (parsed.mode.listen != 0).then(|| parsed.step_samples());
        Ok(Self {
            firmware: options.firmware.clone().unwrap_or_else(|| FIRMWARE.clone()),
            image_bytes: image.len() as u32,
            model_bytes: Bytes(parsed.model_bytes() as u64),
            workspace_bytes: Recognizer::compute_workspace_bytes(&parsed) as u32,
            step_samples: parsed.step_samples() as u32,
            stream: Arc::new(stream),
            options: options.clone(),
            image: words,
        })
    }

    /// Runs the firmware on the simulated `chip`.
    pub fn measure(&self, chip: &Chip) -> Result<Measurement, MeasureError> {
        let depth =
            if self.options.unbounded_fifo { usize::MAX } else { self.get_fifo_depth(chip) };
        self.measure_on(chip, self.create_machine_with_fifo(chip, depth)?)
    }

    /// Finishes the run of a `machine` from [`Workload::create_machine`], and measures it.
    pub fn measure_on(&self, chip: &Chip, machine: Machine) -> Result<Measurement, MeasureError> {
        let (exit, recording) = self.run_machine(machine)?;
        self.build_measurement(chip, &exit, recording)
    }

    /// Returns the start time of `frame` within its clip, in seconds.
    pub fn get_frame_start_seconds(&self, frame: u32) -> f64 {
        f64::from(frame) * f64::from(self.step_samples) / self.stream.rate.0 as f64
    }

    /// The image's bytes.
    pub fn image(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.image)[..self.image_bytes as usize]
    }

    /// The size of the recognizer's workspace.
    pub fn workspace_bytes(&self) -> Bytes {
        Bytes(self.workspace_bytes.into())
    }

    /// The audio stream that feeds the FIFO.
    pub fn stream(&self) -> &Arc<AudioStream> {
        &self.stream
    }

    /// Returns the depth of `chip`'s FIFO in words.
    pub fn get_fifo_depth(&self, chip: &Chip) -> usize {
        chip.fifo.to_words(self.step_samples) as usize
    }

    /// Returns the boot block for `chip`: the addresses of the image, the workspace and the
    /// devices.
    pub fn create_boot_block(&self, chip: &Chip) -> Result<BootBlock, MeasureError> {
        let find_end = |region: MemoryRegion| {
            let ends = self.firmware.sections.iter().map(|section| section.range.end);
            let ends = ends.chain(
                self.firmware.segments.iter().map(|segment| segment.address + segment.memory_bytes),
            );
            let inside = ends.filter(|end| end >> 28 == region.get_base_address() >> 28);
            u64::from(inside.fold(region.get_base_address(), u32::max)).next_multiple_of(32)
        };
        let check_fit = |contents, region: MemoryRegion, end: u64| {
            let required = Bytes(end - u64::from(region.get_base_address()));
            let available = chip.get_memory(region).map_or(Bytes(0), |memory| memory.bytes);
            let chip = chip.name.clone();
            (required <= available).then_some(()).ok_or(MeasureError::TooSmall {
                contents,
                region,
                required,
                chip,
                available,
            })
        };
        let image = find_end(chip.model_in);
        let image_end = image + u64::from(self.image_bytes);
        let (workspace, contents) = if chip.model_in == MemoryRegion::Ram {
            (image_end.next_multiple_of(4), "the firmware, the image and its workspace")
        } else {
            check_fit("the image's tables and model", chip.model_in, image_end)?;
            (find_end(MemoryRegion::Ram), "the firmware and the image's workspace")
        };
        check_fit(contents, MemoryRegion::Ram, workspace + u64::from(self.workspace_bytes))?;
        Ok(BootBlock {
            magic: BootBlock::MAGIC,
            image: image as u32,
            image_bytes: self.image_bytes,
            workspace: workspace as u32,
            workspace_bytes: self.workspace_bytes,
            audio: board::AUDIO_FIFO,
            audio_stride: 0,
            mark: board::MARK,
            answers: board::ANSWERS,
            speech_unit: chip.speech_unit.map_or(0, |_| board::SPEECH_UNIT),
        })
    }

    /// Creates `chip` with the firmware, image and boot block loaded and the audio attached.
    pub fn create_machine(&self, chip: &Chip) -> Result<Machine, MeasureError> {
        self.create_machine_with_fifo(chip, self.get_fifo_depth(chip))
    }

    fn create_machine_with_fifo(&self, chip: &Chip, depth: usize) -> Result<Machine, MeasureError> {
        let boot_address =
            self.firmware.find_symbol(board::BOOT_SYMBOL).ok_or(MeasureError::NoBootBlock)?;
        chip.validate().map_err(LoadError::from)?;
        let boot = self.create_boot_block(chip)?;
        let mut machine = Machine::new(chip, self.firmware.clone())?;
        machine.write_memory(boot.image, bytemuck::cast_slice(&self.image))?;
        machine.write_memory(boot_address, bytemuck::bytes_of(&boot))?;
        let mut recorder = Recorder::new(self.stream.clone(), chip.clock_hz);
        recorder.omit_frames = self.options.omit_frames;
        machine.attach_recorder(recorder, depth);
        let seconds = self.stream.get_word_count() as u64 / self.stream.rate.0 + 2;
        machine.set_max_cycles(self.options.max_cycles.unwrap_or(Cycles(seconds * 10_000_000_000)));
        Ok(machine)
    }

    fn run_machine(&self, mut machine: Machine) -> Result<(RunResult, RunTrace), MeasureError> {
        let exit = machine.run(self.options.engine)?;
        let recording = machine.take_recorder().expect("audio is attached").finish(&exit.counts);
        Ok((exit, recording))
    }

    /// Builds the measurement of a run on `chip` by any target. If the minimum clock needs further
    /// runs (with an unbounded FIFO, or with other wait states), they are simulated.
    pub fn build_measurement(
        &self,
        chip: &Chip,
        exit: &RunResult,
        recording: RunTrace,
    ) -> Result<Measurement, MeasureError> {
        check_exit(exit, &recording)?;
        let demand = recording.demand.map_or_else(|| self.record_read_trace(chip), Ok)?;
        let fifo_words = self.get_fifo_depth(chip);
        let deadlines = Deadlines { fifo_words, latency: self.options.latency_budget };
        Ok(Measurement {
            chip: chip.name.clone(),
            clock_hz: chip.clock_hz,
            overruns: recording.utterances.iter().map(|utterance| utterance.overruns).sum(),
            min_clock_hz: self.find_min_clock(chip, &demand, deadlines)?,
            sizes: self.compute_footprint(chip, exit.peak_stack_bytes)?.with_fifo(fifo_words),
            utterances: recording.utterances,
            start_up: recording.start_up,
            fifo_words,
            demand,
        })
    }

    fn record_read_trace(&self, chip: &Chip) -> Result<FifoReadTrace, MeasureError> {
        let (exit, recording) =
            self.run_machine(self.create_machine_with_fifo(chip, usize::MAX)?)?;
        check_exit(&exit, &recording)?;
        Ok(recording.demand.expect("an unbounded FIFO drops nothing"))
    }

    /// A memory with an access time has more wait states at a higher clock. Iterating from the
    /// fewest wait states finds the minimum clock that suffices for its own wait states.
    fn find_min_clock(
        &self,
        chip: &Chip,
        demand: &FifoReadTrace,
        deadlines: Deadlines,
    ) -> Result<Option<Hertz>, MeasureError> {
        let get_wait_states =
            |chip: &Chip| MemoryRegion::ALL.map(|region| chip.get_wait_states(region));
        let mut trial = Chip { clock_hz: Hertz(1), ..chip.clone() };
        loop {
            let wait_states = get_wait_states(&trial);
            let lowest = if wait_states == get_wait_states(chip) {
                demand.find_min_clock(trial.clock_hz, deadlines)
            } else {
                self.record_read_trace(&trial)?.find_min_clock(trial.clock_hz, deadlines)
            };
            let Some(lowest) = lowest else { return Ok(None) };
            trial.clock_hz = lowest;
            if get_wait_states(&trial) == wait_states {
                return Ok(Some(lowest));
            }
            if get_wait_states(&trial).iter().any(|&count| count > AccessLatency::MAX_WAIT_STATES) {
                return Ok(None);
            }
        }
    }

    /// Returns the memory footprint, excluding the FIFO.
    fn compute_footprint(
        &self,
        chip: &Chip,
        peak_stack_bytes: Bytes,
    ) -> Result<MemoryFootprint, MeasureError> {
        let symbol = |name| self.firmware.find_symbol(name).unwrap_or(0);
        let stack = symbol(board::STACK_LIMIT_SYMBOL)..symbol(board::STACK_TOP_SYMBOL);
        let bytes = |writable: bool| {
            let sections =
                self.firmware.sections.iter().filter(|section| section.writable == writable);
            let outside_stack = sections.map(|section| {
                let overlap =
                    section.range.start.max(stack.start)..section.range.end.min(stack.end);
                Bytes((section.range.len() - overlap.len()) as u64)
            });
            outside_stack.sum::<Bytes>()
        };
        let (data_bytes, workspace_bytes) = (bytes(true), Bytes(self.workspace_bytes.into()));
        // The workspace is last in RAM. A stack that no section reserves lies beyond it.
        let mut layout_bytes = Bytes(
            (self.create_boot_block(chip)?.workspace - MemoryRegion::Ram.get_base_address()).into(),
        ) + workspace_bytes;
        if MemoryRegion::from_address(stack.start) == Some(MemoryRegion::Ram) {
            layout_bytes = layout_bytes
                .max(Bytes(stack.end.saturating_sub(MemoryRegion::Ram.get_base_address()).into()));
        } else {
            layout_bytes += peak_stack_bytes;
        }
        Ok(MemoryFootprint {
            code_bytes: bytes(false),
            model_bytes: self.model_bytes,
            image_bytes: Bytes(self.image_bytes.into()),
            ram_bytes: Bytes(layout_bytes.0.next_multiple_of(4)),
            working_ram_bytes: data_bytes + workspace_bytes + peak_stack_bytes,
            data_bytes,
            workspace_bytes,
            peak_stack_bytes,
            fifo_bytes: Bytes(0),
        })
    }
}

fn check_exit(exit: &RunResult, recording: &RunTrace) -> Result<(), MeasureError> {
    match exit.exit_code {
        0 if recording.complete => Ok(()),
        0 => Err(MeasureError::EndedEarly),
        code => Err(MeasureError::ExitCode(code)),
    }
}
