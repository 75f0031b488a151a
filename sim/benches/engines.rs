//! Instructions per second on each engine. `cargo bench -p uttersim-sim`

use std::sync::Arc;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use sim::chip::Chip;
use sim::isa::Op::{self, *};
use sim::isa::encode::{self, branch, constant, immediate, registers};
use sim::machine::{Engine, Machine};
use sim::program::Program;
use sim::random::{self, GeneratorOptions};

/// The inner loop of Gaussian scoring, over 100,000 dimensions.
fn build_distance_loop() -> Program {
    let (features, terms, end, sum, x, y) = (10, 11, 12, 13, 14, 15);
    let load = |op: Op, rd, base, offset| immediate(op, rd, base, offset);
    let body = [
        load(Lh, x, features, 0),
        load(Lh, y, terms, 0),
        registers(Sub, x, x, y),
        load(Lh, y, terms, 2),
        registers(Mul, x, x, y),
        immediate(Sra, x, x, 17),
        registers(Mul, x, x, x),
        registers(Add, sum, sum, x),
        immediate(Add, features, features, 2),
        immediate(Add, terms, terms, 4),
        branch(Bne, terms, end, -40),
    ];
    let data = 0x8001_0000;
    let pointers = [constant(features, data), constant(terms, data), constant(end, data + 400_000)];
    Program::from_words(&[pointers.as_flattened(), &body, &encode::EXIT].concat())
}

fn bench_engines(criterion: &mut Criterion) {
    let chip = Chip::default();
    let random = random::generate_program(
        1,
        &chip,
        GeneratorOptions { fragment_count: 200, iteration_count: 5000 },
    );
    for (name, program) in [("distances", build_distance_loop()), ("random", random)] {
        let program = Arc::new(program);
        let load = || Machine::new(&chip, program.clone()).expect("it fits");
        let run = |engine| load().run(engine).expect("it exits");
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(run(Engine::Interpreter).counts.instructions));
        for (name, engine) in [
            ("interpreter", Engine::Interpreter),
            ("translator", Engine::Translator),
            ("translator, cold", Engine::EagerTranslator(100)),
        ] {
            group.bench_function(name, |bencher| bencher.iter(|| run(engine)));
        }
        group.bench_function("profiler, cold", |bencher| {
            bencher.iter(|| load().profile_run(Engine::Translator, None).expect("it exits"));
        });
        group.finish();
    }
}

criterion_group!(benches, bench_engines);
criterion_main!(benches);
