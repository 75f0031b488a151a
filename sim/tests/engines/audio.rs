//! FIFO reads at irregular times: batched, individually, and replayed at other clocks.

use std::sync::Arc;

use platform::board::AUDIO_FIFO;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sim::bus::{AudioStream, Clip};
use sim::isa::Op::*;
use sim::isa::encode::{branch, constant, immediate, registers};
use sim::measure::{Deadlines, RunTrace};
use sim::units::Hertz;

use super::*;

const SUM: Register = 13;
const FLASH: Register = 14;
const RATE: Hertz = Hertz(1000);

/// Creates a stream in which each sample's low byte is the program's delay after reading it.
fn create_stream(seed: u64) -> Arc<AudioStream> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut clip = || -> Vec<i16> {
        let length = random.random_range(300..1500);
        let mut pause = || match random.random_range(0..100) {
            0 => random.random_range(0..200),
            1..10 => random.random_range(0..8),
            _ => 0,
        };
        (0..length).map(|index| index % 64 * 256 + pause()).collect()
    };
    let clips = [clip(), Vec::new(), clip(), clip()];
    let clips = clips.iter().map(|samples| Clip { samples, new_speaker: samples.len() % 2 == 0 });
    Arc::new(AudioStream::new(&clips.collect::<Vec<_>>(), RATE))
}

/// Creates a machine that reads until the end of the stream.
fn create_reader(chip: &Chip, clock: Hertz, stream: &Arc<AudioStream>, depth: usize) -> Machine {
    let slow = if chip.flash.is_some() { MemoryRegion::Flash.get_base_address() } else { DATA };
    let body = [
        immediate(Lw, A1, A0, 0),
        registers(Add, SUM, SUM, A1),
        registers(Xor, SUM, SUM, LOOP_COUNTER),
        immediate(And, A1, A1, 255),
        registers(Add, A2, FLASH, A1),
        immediate(Lb, A2, A2, 0),
        immediate(Add, A1, A1, -1),
        branch(Bge, A1, 0, -12),
    ];
    let program =
        build_loop(&[constant(A0, AUDIO_FIFO), constant(FLASH, slow)].concat(), &body, 9999);
    let mut machine = Machine::new(&Chip { clock_hz: clock, ..chip.clone() }, program).unwrap();
    machine.attach_audio(stream.clone(), depth);
    machine
}

fn record_run(mut machine: Machine, engine: Engine) -> RunTrace {
    assert_eq!(machine.run(engine).unwrap_err().cause, sim::fault::FaultCause::InputExhausted);
    machine.take_recorder().unwrap().finish(machine.counts())
}

#[test]
fn every_engine_reads_the_same_words_at_the_same_cycles() {
    let mut lossy_count = 0;
    for (seed, chip) in (0..).zip(create_chips()) {
        for (clock, depth) in [(9_500, 40), (31_700, 1), (31_700, 7), (64_300, 90), (900_001, 600)]
        {
            let stream = create_stream(seed);
            let load = || create_reader(&chip, Hertz(clock), &stream, depth);
            let _ = run_everywhere(load);
            let unbatched = record_run(load(), Engine::Interpreter);
            assert_eq!(record_run(load(), Engine::EagerTranslator(1)), unbatched);
            lossy_count += usize::from(unbatched.demand.is_none());
        }
    }
    assert!((12..=48).contains(&lossy_count), "{lossy_count} runs dropped samples");
}

#[test]
fn the_lowest_clock_of_a_replay_is_that_of_a_run() {
    for (seed, chip) in (0..).zip(create_chips()) {
        let stream = create_stream(seed);
        let run = |clock, depth| {
            record_run(create_reader(&chip, clock, &stream, depth), Engine::Translator)
        };
        let demand = run(Hertz(1_000_000), usize::MAX).demand.unwrap();
        for fifo_words in [1, 5, 64, 700] {
            let deadlines = Deadlines { fifo_words, latency: None };
            let lowest = demand.find_min_clock(Hertz(1), deadlines).unwrap();
            assert!(run(lowest, fifo_words).demand.is_some(), "{seed}, {fifo_words}");
            assert!(run(Hertz(lowest.0 - 1), fifo_words).demand.is_none(), "{seed}, {fifo_words}");
        }
    }
}
