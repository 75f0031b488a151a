//! Random requests to the speech unit, while the core contends for the model's memory.

use hil::lockstep::StopReason;
use platform::board::{RAM, SPEECH_UNIT};
use platform::speech_unit::{
    CEILING, CONSTANTS, FEATURE_SLOTS, FEATURES, PARAMETERS, QUEUE_DEPTH, RESULT, SCORE, SHAPE,
};
use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt, SeedableRng};
use sim::chip::{Chip, SpeechUnitConfig};
use sim::fault::FaultCause;
use sim::isa::encode::{constant, immediate, registers, store};
use sim::isa::{Op, Register};
use sim::machine::{Engine, Machine};
use sim::program::{Program, Segment};

use crate::chips::build_memory_variants;
use crate::{assemble_program, assert_match, select_size};

const UNIT: Register = 8;
const MODEL: Register = 9;
const SCRATCH: Register = 18;
const VALUE: Register = 10;
/// The model's offset in its memory, beyond the code.
const MODEL_OFFSET: u32 = 0x8_0000;
const MODEL_BYTES: u32 = 0x4000;

fn encode_write(offset: u32, value: u32) -> [u32; 3] {
    let [upper, lower] = constant(VALUE, value);
    [upper, lower, store(Op::Sw, VALUE, UNIT, offset as i32)]
}

fn encode_read(offset: u32) -> u32 {
    immediate(Op::Lw, VALUE, UNIT, offset as i32)
}

fn generate_frame(random: &mut ChaCha8Rng, model: u32, feature_bits: u32, code: &mut Vec<u32>) {
    let random_bits = random.random();
    code.extend(encode_write(SHAPE, random.random()));
    code.extend(encode_write(PARAMETERS, model + random.random_range(0..1024)));
    code.extend(encode_write(CONSTANTS, model + random.random_range(0..1024)));
    code.extend(encode_write(
        CEILING,
        [random_bits, random_bits >> 22, 1 << 24, 1 << 24][random.random_range(0..4_u32) as usize],
    ));
    for slot in 0..FEATURE_SLOTS as u32 {
        code.extend(encode_write(
            FEATURES + 4 * slot,
            (random.random::<i32>() >> (32 - feature_bits)) as u32,
        ));
    }
    let mut outstanding = 0;
    for _ in 0..150 {
        let offset = 4 * random.random_range(0..512);
        match random.random_range(0..8) {
            0 | 1 if outstanding < QUEUE_DEPTH => {
                code.extend(encode_write(
                    SCORE,
                    random.random_range(1..5) << 16 | random.random_range(0..40),
                ));
                outstanding += 1;
            }
            2 | 3 if outstanding > 0 => {
                code.push(encode_read(RESULT));
                outstanding -= 1;
            }
            4 => code.push(store(Op::Sw, VALUE, SCRATCH, offset)),
            5 => code.push(
                [0x0001, registers(Op::Mul, 11, 11, VALUE), registers(Op::Div, 11, VALUE, UNIT)]
                    [offset as usize % 3],
            ),
            _ => code.push(immediate(Op::Lw, 11, MODEL, offset)),
        }
    }
    code.extend(std::iter::repeat_n(encode_read(RESULT), outstanding));
}

/// Odd seeds fill the model with random bits. Even seeds give similar costs, to exercise log-add.
fn generate_program(seed: u64, chip: &Chip) -> Program {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let (model, is_small_valued) =
        (chip.model_in.get_base_address() + MODEL_OFFSET, seed.is_multiple_of(2));
    let pointers =
        [(UNIT, SPEECH_UNIT), (MODEL, model), (SCRATCH, RAM + MODEL_OFFSET + MODEL_BYTES)];
    let mut code: Vec<u32> =
        pointers.into_iter().flat_map(|(register, value)| constant(register, value)).collect();
    (0..8).for_each(|_| {
        generate_frame(&mut random, model, if is_small_valued { 13 } else { 32 }, &mut code)
    });
    let mut bytes = vec![0; MODEL_BYTES as usize];
    random.fill_bytes(&mut bytes);
    if is_small_valued {
        bytes.iter_mut().skip(1).step_by(2).for_each(|high| *high &= 1);
    }
    let mut program = assemble_program(code);
    program.segments.push(Segment { address: model, bytes, memory_bytes: MODEL_BYTES });
    program
}

fn assert_random_requests_match(chip: &Chip) {
    for chip in build_memory_variants(chip) {
        for seed in 0..select_size(2, 12) {
            let result = assert_match(
                &chip,
                &generate_program(seed, &chip),
                &format!("{:?}, seed {seed}", chip.speech_unit),
            );
            assert_eq!(result.stop_reason, StopReason::Exited(0));
            assert!(result.counts.unit_operations > 0);
        }
    }
}

#[test]
#[ignore = "needs Verilator"]
fn random_requests_match_on_speech_asic() {
    assert_random_requests_match(&Chip::from_preset("speech-asic").unwrap());
}

/// Uses PicoRV32, which has the shortest build time.
#[test]
#[ignore = "needs Verilator"]
fn random_requests_match_at_other_unit_sizes() {
    let full = [(1, 32), (8, 64), (2, 32), (2, 128), (4, 32), (4, 64), (8, 32), (8, 128), (8, 256)];
    for &(lanes, port_bits) in select_size(&full[..2], &full[..]) {
        let speech_unit = Some(SpeechUnitConfig { lanes, port_bits });
        assert_random_requests_match(&Chip {
            speech_unit,
            ..Chip::from_preset("picorv32").unwrap()
        });
    }
}

fn list_invalid_accesses() -> Vec<(Program, FaultCause)> {
    let setup = [
        &constant(UNIT, SPEECH_UNIT)[..],
        &encode_write(PARAMETERS, RAM),
        &encode_write(CONSTANTS, RAM),
    ]
    .concat();
    let score = encode_write(SCORE, 1 << 16);
    let bad_store = |offset| FaultCause::StoreAccessFault(SPEECH_UNIT + offset);
    let cases = [
        (vec![encode_read(RESULT)], FaultCause::LoadAccessFault(SPEECH_UNIT + RESULT)),
        (vec![encode_read(SHAPE)], FaultCause::LoadAccessFault(SPEECH_UNIT + SHAPE)),
        (encode_write(SCORE, 5).to_vec(), bad_store(SCORE)),
        (encode_write(CEILING + 4, 0).to_vec(), bad_store(CEILING + 4)),
        (score.repeat(QUEUE_DEPTH + 1), bad_store(SCORE)),
        ([score, encode_write(FEATURES, 0)].concat(), bad_store(FEATURES)),
        (vec![store(Op::Sh, 0, UNIT, SHAPE as i32)], bad_store(SHAPE)),
    ];
    cases
        .into_iter()
        .map(|(code, cause)| (assemble_program([setup.clone(), code].concat()), cause))
        .collect()
}

#[test]
#[ignore = "needs Verilator"]
fn invalid_access_is_bus_error_on_simulator_and_rtl() {
    for (program, cause) in list_invalid_accesses() {
        let ending = assert_match(&Chip::from_preset("speech-asic").unwrap(), &program, "misuse")
            .stop_reason;
        std::assert_matches!(&ending, StopReason::Trapped(fault) if fault.cause == cause);
    }
}

#[test]
fn invalid_access_faults_in_simulator() {
    let out_of_range = assemble_program(
        [&constant(UNIT, SPEECH_UNIT)[..], &encode_write(SCORE, 1 << 16)].concat(),
    );
    for (program, cause) in list_invalid_accesses()
        .into_iter()
        .chain([(out_of_range, FaultCause::AcceleratorAddressOutOfRange)])
    {
        let mut machine =
            Machine::new(&Chip::from_preset("speech-asic").unwrap(), program).unwrap();
        assert_eq!(machine.run(Engine::Interpreter).unwrap_err().cause, cause);
    }
}
