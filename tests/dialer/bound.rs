//! The static bound on a frame's cycles holds for any audio, image and chip.

use std::sync::Arc;

use corpus::synth::{self, Accent, Voice};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use recognizer::board::{MARK, RAM};
use recognizer::image::Image;
use sim::bus::Clip;
use sim::chip::{Chip, MemoryRegion};
use sim::measure::{FrameBound, Options, Workload, compute_frame_bound, measure};
use sim::program::Program;
use trainer::export::{ExportOptions, Switches, switched};

use crate::chip::IMAGES;
use crate::{MODEL, image_of, say};

const CHIPS: [&str; 8] = [
    "core: IbexSmall",
    "core: Picorv32",
    "core: IbexFast, speech_unit: (lanes: 4, port_bits: 128)",
    "core: IbexFast, model_in: Flash, flash: (bytes: 4194304, access: WaitStates(3))",
    "core: IbexSmall, model_in: Rom, rom: (bytes: 4194304, access: Nanoseconds(90)), speech_unit: (lanes: 1, port_bits: 32)",
    "core: IbexFast, model_in: Flash, flash: (bytes: 4194304, access: WaitStates(2), cache: (bytes: 1024, line_bytes: 32))",
    "core: Picorv32, model_in: Flash, flash: (bytes: 4194304, access: WaitStates(9), cache: (bytes: 8, line_bytes: 4))",
    "core: IbexFast, model_in: Flash, flash: (bytes: 4194304, access: WaitStates(4), cache: (bytes: 64, line_bytes: 16)), speech_unit: (lanes: 8, port_bits: 256)",
];

fn build_chip(index: usize, ram_wait_states: usize) -> Chip {
    let ram = format!("ram: (bytes: 4194304, access: WaitStates({ram_wait_states}))");
    Chip::from_ron(&format!("(clock_hz: 50000000, {ram}, {})", CHIPS[index]), "chip").unwrap()
}

/// Up to a second of speech, noise, a square wave, impulses or a constant.
fn generate_segment(random: &mut ChaCha8Rng) -> Vec<i16> {
    let (length, period) = (random.random_range(0..16_000), random.random_range(2..400));
    let amplitude = i16::MAX >> random.random_range(0..12);
    match random.random_range(0..7) {
        0 => (0..length).map(|_| random.random_range(-amplitude..=amplitude)).collect(),
        1 => {
            (0..length).map(|n| if n / period % 2 == 0 { amplitude } else { !amplitude }).collect()
        }
        2 => (0..length).map(|n| if n % period == 0 { i16::MIN } else { 0 }).collect(),
        3 => vec![!amplitude; length],
        _ => {
            let voice =
                Voice::new(random.random(), Accent::Standard, random.random_range(0.0..30.0));
            say(&voice, [random.random_range(0..crate::NAMES.len())]).remove(0)
        }
    }
}

/// The busy cycles of the longest frame, and the bound.
fn measure_worst_frame(image: &[u8], clips: &[Clip], chip: &Chip) -> (u64, u64) {
    let options = Options { unbounded_fifo: true, ..Options::default() };
    let run = measure(image, clips, chip, &options).unwrap();
    let loads = run.utterances.iter().flat_map(|utterance| &utterance.frame_loads);
    let bound = compute_frame_bound(image, chip, &options).unwrap().unwrap();
    (loads.map(|load| load.cycles.0).max().unwrap(), bound.0)
}

#[test]
fn no_random_audio_exceeds_the_bound() {
    IMAGES.par_iter().enumerate().for_each(|(index, (recipe, image))| {
        let random = &mut ChaCha8Rng::seed_from_u64(index as u64);
        for chip in
            [build_chip(index % CHIPS.len(), 0), build_chip((index / 2 + 3) % CHIPS.len(), 1)]
        {
            let recordings: Vec<Vec<i16>> =
                (0..3).map(|_| (0..2).flat_map(|_| generate_segment(random)).collect()).collect();
            let clips: Vec<_> = (recordings.iter())
                .map(|samples| Clip { samples, new_speaker: random.random_ratio(1, 3) })
                .collect();
            let (worst, bound) = measure_worst_frame(image, &clips, &chip);
            assert!(worst <= bound, "{worst} > {bound} on {chip:?} with {recipe:?}");
        }
    });
}

#[test]
fn continuous_speech_and_noise_stay_within_the_bound() {
    let speech = say(&Voice::new(7, Accent::Standard, 20.0), 20..32).concat();
    let noise = &synth::commotion(16_000, 1)[..160_000];
    let clips = [&speech[..], noise].map(|samples| Clip { samples, new_speaker: false });
    let options =
        ExportOptions { listen: true, adapt: true, threshold: -500.0, ..Default::default() };
    let image = image_of(&MODEL, &options);
    for chip in [0, 2, 5].map(|index| build_chip(index, 0)) {
        let (worst, bound) = measure_worst_frame(&image, &clips, &chip);
        assert!(worst <= bound, "{worst} > {bound} on {chip:?}");
    }
}

#[test]
fn the_bound_is_under_twice_the_worst_frame_without_pruning() {
    let options = ExportOptions { ceiling: 480.0, ..ExportOptions::default().unpruned() };
    let image = image_of(&MODEL, &options);
    let speech = say(&Voice::new(7, Accent::Standard, 20.0), 0..2).concat();
    for chip in [0, 1, 2, 3].map(|index| build_chip(index, 0)) {
        let clips = [Clip { samples: &speech, new_speaker: false }];
        let (worst, bound) = measure_worst_frame(&image, &clips, &chip);
        assert!((worst..2 * worst).contains(&bound), "{worst} and {bound} on {chip:?}");
    }
}

#[test]
fn only_the_built_in_firmware_has_a_bound() {
    let image = image_of(&MODEL, &ExportOptions::default());
    let compute = |elf| {
        let firmware = Some(Arc::new(Program::from_elf(elf).unwrap()));
        let options = Options { firmware, ..Options::default() };
        compute_frame_bound(&image, &Chip::default(), &options).unwrap()
    };
    assert!(compute(sim::firmware::RECOGNIZER_ELF).is_some());
    assert_eq!(compute(sim::firmware::MONITOR_ELF), None);
}

/// Interprets a run, and returns each assumption of the bound that a loop breaks.
fn find_broken_loop_limits(image: &[u8], clips: &[Clip], chip: &Chip) -> Vec<String> {
    let loops = FrameBound::analyze(&Image::parse(image).unwrap(), chip).loops;
    // By halfword of code: the loops that start there, and those that load there.
    let to_index = |pc: u32| (pc - RAM) as usize / 2;
    let (mut entered, mut loading) = (vec![Vec::new(); 1 << 16], vec![Vec::new(); 1 << 16]);
    for (index, limit) in loops.iter().enumerate() {
        let mut headers: Vec<u32> = limit.back_edges.iter().map(|edge| edge.1).collect();
        headers.dedup();
        headers.into_iter().for_each(|pc| entered[to_index(pc)].push(index));
        limit.load_pcs.iter().for_each(|&pc| loading[to_index(pc)].push(index));
    }
    let options = Options { unbounded_fifo: true, ..Options::default() };
    let chip = Chip { fifo: sim::chip::FifoDepth::Steps(1024), ..chip.clone() };
    let mut machine = Workload::new(image, clips, &options).unwrap().create_machine(&chip).unwrap();
    while machine.step().unwrap().access.is_none_or(|access| access.address != MARK) {}
    // For each loop: its iterations since it was entered, and its image loads in this iteration.
    let (mut counts, mut peaks) = (vec![(0, 0); loops.len()], vec![(0, 0); loops.len()]);
    while !machine.has_exited() {
        let step = machine.step().unwrap();
        if step
            .access
            .is_some_and(|access| MemoryRegion::from_address(access.address) == Some(chip.model_in))
        {
            for &index in &loading[to_index(step.pc)] {
                counts[index].1 += 1;
                peaks[index].1 = counts[index].1.max(peaks[index].1);
            }
        }
        for &index in &entered[to_index(step.next_pc)] {
            if loops[index].back_edges.contains(&(step.pc, step.next_pc)) {
                counts[index] = (counts[index].0 + 1, 0);
            } else if step.next_pc == loops[index].header_pc {
                counts[index] = (1, 0);
            }
            peaks[index].0 = counts[index].0.max(peaks[index].0);
        }
    }
    assert!(peaks.iter().filter(|peak| peak.0 > 0).count() > 20);
    let broken = loops.iter().zip(peaks).filter(|(limit, (iterations, image_loads))| {
        *iterations > limit.max_iterations
            || limit.max_image_loads.is_some_and(|max| *image_loads > max)
    });
    broken.map(|(limit, peak)| format!("{peak:?} exceeds {limit:x?}")).collect()
}

#[test]
fn every_loop_stays_within_its_limits() {
    let recordings = say(&Voice::new(3, Accent::Standard, 20.0), [1, 2]);
    let check = |(index, (_, image)): (usize, &(_, Vec<u8>))| {
        let parsed = Image::parse(image).unwrap();
        let switches = Switches { listen: false, adapt: index % 4 != 3, threshold: Some(-500.0) };
        let image = switched(&parsed, switches).unwrap();
        let resample =
            |samples| corpus::audio::resample(samples, synth::RATE, parsed.sample_rate());
        // The first word is accepted, and adaptation then works through the second.
        let [first, second] = [&recordings[0], &recordings[1]].map(|samples| resample(samples));
        let clips = [(&first[..], false), (&second[..second.len() / 2], false), (&[], true)];
        let clips = clips.map(|(samples, new_speaker)| Clip { samples, new_speaker });
        find_broken_loop_limits(&image, &clips, &build_chip(if index % 3 == 2 { 4 } else { 3 }, 0))
    };
    let broken: Vec<String> = IMAGES.par_iter().enumerate().flat_map_iter(check).collect();
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}
