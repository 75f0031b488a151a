//! `lockstep` and `--target rtl`.

use sim::chip::{Chip, Core};
use sim::hardware::{Workshop, riscv_tests};

use super::{Bench, refusal};

#[test]
fn without_verilator_it_says_what_to_install() {
    let mut command = Bench::empty().command("lockstep --random 1");
    command.current_dir(".").env("PATH", "");
    assert!(refusal(command).contains("apt-get install verilator"));
}

#[test]
fn bad_requests_are_refused_before_any_build() {
    let bench = Bench::empty();
    write_slow_loads(&bench);
    bench.write("text.elf", "hello");
    for (arguments, cause) in [
        ("lockstep", "required"),
        ("lockstep text.elf", "text.elf: not an ELF file"),
        ("lockstep --random 1 --chip slow.ron", "--against"),
        ("lockstep --random 1 --wave w.vcd --wave-cycles 9..2", "500..2000"),
        ("lockstep --random 1 --wave .", "is a directory"),
        ("run any.img 0.wav --target serial:", "serial:PORT"),
        ("run any.img 0.wav --target serial:port@fast", "baud rate"),
    ] {
        let message = bench.refusal(arguments);
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}

/// `slow.ron` is the small Ibex, but for one cost.
fn write_slow_loads(bench: &Bench) {
    let mut costs = Core::IbexSmall.costs();
    costs.load += 1;
    bench.write("slow.ron", files::to_ron(&Chip { core: Core::Custom(costs), ..Chip::default() }));
}

#[test]
#[ignore = "needs Verilator and GCC for RISC-V"]
fn the_rtl_gives_the_simulators_report() {
    let bench = Bench::new();
    let programs = riscv_tests(&Workshop::new().unwrap()).unwrap();
    bench.write("program.elf", &programs.last().unwrap().1);
    let runs = [
        ("run small.img 0.wav 1.wav --frames --chip speech-asic", Some(false)),
        ("run small.img 0.wav --frames --chip picorv32 --clock 4000003", Some(true)),
        ("exec program.elf", None),
    ];
    for (arguments, drops) in runs {
        let report = bench.json(&format!("{arguments} --target rtl"));
        assert_eq!(report, bench.json(arguments), "{arguments}");
        assert_eq!(report["overruns"].as_u64().map(|count| count > 0), drops, "{arguments}");
    }
    assert!(
        bench.refusal("exec program.elf --target rtl --core-rtl train").contains("ibex_top.sv")
    );
}

#[test]
#[ignore = "needs Verilator"]
fn a_difference_is_shown_with_its_history() {
    let bench = Bench::new();
    write_slow_loads(&bench);
    let arguments = "lockstep small.img 0.wav --chip slow.ron --against ibex-small";
    let report = bench.json(arguments);
    let [.., before, simulator, rtl] = &report["difference"]["trace"].as_array().unwrap()[..]
    else {
        panic!("{report}")
    };
    assert!(before["function"].is_string() && rtl["effects"].as_str().unwrap().contains("loads"));
    assert_eq!(simulator["cycle"], rtl["cycle"].as_u64().unwrap() + 1);

    let output = bench.command(arguments).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        text.contains(rtl["instruction"].as_str().unwrap()) && text.contains("cycle of retirement")
    );
}

#[test]
#[ignore = "needs Verilator"]
fn a_waveform_covers_the_chosen_cycles() {
    let bench = Bench::empty();
    let report =
        bench.json("lockstep --random 1 --chip picorv32 --wave w.vcd --wave-cycles 100..120");
    assert_eq!(report["agrees"], true);
    let wave = std::fs::read_to_string(bench.0.path().join("w.vcd")).unwrap();
    let times = wave.lines().filter_map(|line| line.strip_prefix('#')?.parse::<u64>().ok());
    assert!(times.eq((1000..1200).step_by(5)) && wave.contains("retire_pc_o"));
    assert_eq!(std::fs::read_dir(bench.0.path()).unwrap().count(), 1);
}

#[test]
#[ignore = "needs Verilator"]
fn lockstep_fails_when_it_is_cut_short() {
    let arguments = "lockstep --random 1 --chip picorv32 --max-cycles 100";
    let bench = Bench::empty();
    let output = bench.command(arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stdout).unwrap().contains("cut short"));
    assert_eq!(bench.json(arguments)["complete"], false);
}
