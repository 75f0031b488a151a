//! `exec`, `run`, `profile` and `--gdb`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::bench::{Bench, document};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/firmware");

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn sum(rows: &Value, key: &str) -> u64 {
    rows.as_array().unwrap().iter().map(|row| number(&row[key])).sum()
}

impl Bench {
    /// Builds the example filter as `filter.elf`.
    fn compile_filter(&self, mac: u32) {
        let mut gcc = Command::new("riscv64-unknown-elf-gcc");
        gcc.args(
            "-march=rv32imc -mabi=ilp32 -O2 -g -ffreestanding -nostdlib -Tlink.ld filter.c"
                .split(' '),
        );
        gcc.arg(format!("-DMAC={mac}")).arg("-o").arg(self.0.path().join("filter.elf"));
        assert!(gcc.current_dir(EXAMPLES).status().unwrap().success());
    }

    /// What GDB prints for `script`, and what the command that it drives prints.
    fn debug(&self, arguments: &str, elf: &str, script: &[&str]) -> (String, std::process::Output) {
        let mut command = self.command(&format!("{arguments} --json --gdb 0"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        let connect = line.trim().strip_prefix("waiting for GDB: ").unwrap();
        assert!(connect.starts_with("target remote 127.0.0.1:"));
        let mut gdb = Command::new("gdb-multiarch");
        gdb.current_dir(self.0.path()).args(["-nx", "-batch", elf]);
        let said = gdb.args([connect].iter().chain(script).flat_map(|line| ["-ex", line])).output();
        let said = said.inspect_err(|_| child.kill().unwrap()).unwrap();
        (
            String::from_utf8([said.stdout, said.stderr].concat()).unwrap(),
            child.wait_with_output().unwrap(),
        )
    }
}

#[test]
fn both_engines_give_one_report_on_every_kind_of_chip() {
    let bench = Bench::new();
    bench.write(
        "flash.ron",
        "(core: IbexFast, clock_hz: 90_000_000, model_in: Flash, speech_unit: (lanes: 2, port_bits: 64),
          ram: (bytes: 131072, access: WaitStates(1)),
          flash: (bytes: 131072, access: Nanoseconds(30), cache: (bytes: 1024, line_bytes: 16)))",
    );
    for chip in ["ibex-small", "picorv32", "speech-asic", "flash.ron", "ibex-small --clock 1MHz"] {
        let run = format!("run small.img 0.wav 1.wav --frames --chip {chip}");
        let report = bench.json(&run);
        assert!(report == bench.json(&format!("{run} --target interp")), "{chip}");
        assert_eq!(report["passed"], !chip.contains("1MHz"), "{chip}");
    }
}

#[test]
fn the_lowest_clock_passes_and_the_one_below_fails() {
    let bench = Bench::new();
    let listening = "--model trained.model --list names.txt --listen 0.wav 1.wav";
    for arguments in ["small.img 0.wav 1.wav", "small.img 0.wav --max-latency-ms 3", listening] {
        let lowest = number(&bench.json(&format!("run {arguments}"))["min_clock_hz"]);
        let passes =
            |clock| bench.json(&format!("run {arguments} --clock {clock}"))["passed"] == true;
        assert!(passes(lowest) && !passes(lowest - 1), "{arguments}");
    }
}

#[test]
fn a_corpus_drops_nothing_at_the_lowest_clock_of_a_flash_with_an_access_time() {
    let bench = Bench::new();
    for fifo_steps in [2, 64] {
        let chip = format!(
            "(core: IbexFast, clock_hz: 1_000_000, ram: (bytes: 131072), fifo: Steps({fifo_steps}),
              model_in: Flash, flash: (bytes: 131072, access: Nanoseconds(250)))"
        );
        bench.write("flash.ron", chip);
        let run = "run small.img train --speakers synth1-000,synth1-002 --chip flash.ron";
        let lowest = number(&bench.json(run)["min_clock_hz"]);
        assert!(lowest > 4_000_000, "{lowest} Hz needs no wait state");
        let [at, below] = [lowest, lowest - 1].map(|hz| bench.json(&format!("{run} --clock {hz}")));
        assert_eq!((number(&at["overruns"]), number(&at["min_clock_hz"])), (0, lowest));
        assert_eq!(at["utterances"].as_array().unwrap().len(), 20);
        assert!(number(&below["overruns"]) > 0);
    }
    assert!(bench.refusal("run small.img train --speakers nobody").contains("no speaker `nobody`"));
}

#[test]
fn a_chip_with_ram_bytes_of_ram_runs_the_design() {
    let bench = Bench::new();
    for memory in ["model_in: Ram", "model_in: Rom, rom: (bytes: 131072)"] {
        let write_chip = |ram_bytes: u64| {
            let common = "core: IbexSmall, clock_hz: 50_000_000, fifo: Words(777)";
            bench.write("chip.ron", format!("({common}, ram: (bytes: {ram_bytes}), {memory})"));
        };
        let run = "run small.img 0.wav --chip chip.ron";
        write_chip(1 << 20);
        let report = bench.json(run);
        let get = |key: &str| number(&report[key]);
        let parts = ["data_bytes", "workspace_bytes", "peak_stack_bytes", "fifo_bytes"];
        assert_eq!(get("working_ram_bytes"), parts.map(get).iter().sum::<u64>());
        write_chip(get("ram_bytes"));
        assert!(bench.json(run) == report && report["passed"] == true);
        // The FIFO is the only part that the loader does not put in `ram`.
        write_chip(get("ram_bytes") - get("fifo_bytes").next_multiple_of(4) - 4);
        assert!(bench.refusal(run).contains("bytes of ram"));

        let image_bytes = if memory.contains("Rom") { 0 } else { get("image_bytes") };
        let sram_bits = 8 * (get("code_bytes") + get("working_ram_bytes") + image_bytes);
        let sram_mm2 = report["area_mm2"]["sram"].as_f64().unwrap();
        assert!((sram_mm2 - sram_bits as f64 * 0.494e-6).abs() < 1e-9, "{sram_mm2}");
    }
}

#[test]
fn run_prices_energy_with_the_chips_technology_table() {
    let bench = Bench::new();
    let table = include_str!("../../scenarios/technology/45nm.ron");
    bench.write("table.ron", table.replace("multiply_pj: 3.1", "multiply_pj: 13.1"));
    let chip = sim::chip::Chip { technology: Some("table.ron".into()), ..Default::default() };
    bench.write("chip.ron", files::to_ron(&chip));
    let [built_in, own] = ["ibex-small", "chip.ron"]
        .map(|chip| bench.json(&format!("run small.img 0.wav --chip {chip}")));
    let get_energy = |report: &Value| report["energy"]["utterance_uj"]["total"].as_f64().unwrap();
    let expected = 10e-6 * sum(&own["utterances"], "multiplies") as f64;
    assert!((get_energy(&own) - get_energy(&built_in) - expected).abs() < 1e-6);

    let text = bench.command("run small.img 0.wav").output().unwrap().stdout;
    let text = String::from_utf8(text).unwrap();
    let energy = format!("{:.1} µJ a clip", get_energy(&built_in));
    assert!(
        ["confidence", &energy, "mm² (estimate)"].iter().all(|part| text.contains(part)),
        "{text}"
    );
}

#[test]
fn a_listening_chip_is_timed_from_the_end_of_the_speech() {
    let bench = Bench::new();
    let mut samples = vec![0; 16_000];
    samples.extend(corpus::audio::read(bench.0.path().join("0.wav"), 16_000).unwrap());
    samples.extend([0; 32_000]);
    corpus::audio::write_wav(bench.0.path().join("padded.wav"), &samples, 16_000).unwrap();
    let run = "run --model trained.model --list names.txt --listen 1.wav padded.wav";
    let report = bench.json(run);
    let heard = &report["utterances"][1];
    let [start, end, latency] =
        ["start_seconds", "end_seconds", "latency_ms"].map(|key| heard[key].as_f64().unwrap());
    assert!(0.9 < start && start < end && end < samples.len() as f64 / 16e3 - 1.9, "{heard}");
    assert!((50.0..1000.0).contains(&latency), "{latency}");
    let worst = |key: &str| number(&report[key]["worst"]);
    assert!(worst("cycles_per_listening_frame") < worst("cycles_per_frame"));
    assert_eq!(bench.json(&format!("{run} --max-latency-ms 20"))["min_clock_hz"], Value::Null);
}

#[test]
fn profiles_add_up_to_the_run_and_to_its_frames() {
    let bench = Bench::new();
    let files = "small.img 0.wav 1.wav --chip speech-asic";
    let run = bench.json(&format!("run {files} --frames"));
    let whole = bench.json(&format!("profile {files} --flame flame.svg --trace trace.json"));
    for table in ["functions", "source_functions", "lines", "classes", "stalls"] {
        assert_eq!(sum(&whole[table], "cycles"), number(&whole["cycles"]), "{table}");
    }
    let read = |name: &str| std::fs::read_to_string(bench.0.path().join(name)).unwrap();
    assert!(read("flame.svg").contains("recognizer::search"));
    assert!(whole["lines"].to_string().contains("recognizer/src/frontend/"));

    let trace: Value = serde_json::from_str(&read("trace.json")).unwrap();
    let traced = |name: &str| {
        let mut events = trace["traceEvents"].as_array().unwrap().iter();
        number(&events.find(|event| event["name"] == name).unwrap()["args"]["cycles"])
    };
    let last = traced(&format!("frame {}", number(&whole["frames"]) - 1));
    let parts = number(&run["start_up"]["cycles"]) + sum(&run["utterances"], "cycles") + last;
    assert_eq!(number(&whole["cycles"]), parts);

    let worst = &run["cycles_per_frame"];
    let frame = bench.json(&format!("profile {files} --frame {}", worst["worst_frame"]));
    assert_eq!(frame["cycles"], worst["worst"]);
    assert_eq!(traced(&format!("frame {}", worst["worst_frame"])), number(&worst["worst"]));
    assert!(bench.refusal(&format!("profile {files} --frame 9999")).contains("has frames 0 to"));
}

#[test]
fn another_build_of_the_firmware_can_be_run() {
    let bench = Bench::new();
    bench.write("own.elf", sim::firmware::RECOGNIZER_ELF);
    let run = "run small.img 0.wav";
    assert_eq!(bench.json(&format!("{run} --firmware own.elf")), bench.json(run));
    // Alone, it finds no boot block.
    let alone = bench.json("exec own.elf");
    assert_eq!((&alone["exit_code"], &alone["uart"]), (&1.into(), &"".into()));
    assert!(number(&alone["cycles"]) > number(&alone["instructions"]));

    bench.write("cut.elf", &sim::firmware::RECOGNIZER_ELF[..5000]);
    for (arguments, problem) in [
        ("exec names.txt", "names.txt: not an ELF file"),
        ("exec cut.elf", "damaged ELF"),
        ("exec own.elf --max-cycles 10", "past the limit of 10 cycles at pc 0x8"),
        ("exec own.elf --target rtl --gdb 0", "--gdb needs"),
        ("run small.img", "one or more recordings"),
        ("run small.img 0.wav --beam 50", "export it again"),
        ("profile small.img", "must be a program"),
    ] {
        let message = bench.refusal(arguments);
        assert!(message.contains(problem), "{arguments}: {message}");
    }
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc"]
fn multiply_accumulates_shorten_the_example_filter() {
    let bench = Bench::empty();
    let [plain, single, packed] = [0, 1, 2].map(|mac| {
        bench.compile_filter(mac);
        let mut exec = bench.command("exec filter.elf --chip");
        exec.arg(format!("{EXAMPLES}/mac.ron"));
        document(exec)
    });
    assert!(plain["uart"] == single["uart"] && plain["uart"] == packed["uart"]);
    // One addition less for each tap of each sample of each frame.
    assert_eq!(number(&plain["cycles"]) - number(&single["cycles"]), 32 * 256 * 10);
    assert!(number(&packed["cycles"]) < number(&plain["cycles"]) * 6 / 10);
    assert_eq!(packed["rtl_verified"], false);
    assert!(bench.refusal("exec filter.elf").contains("no such custom instruction"));

    bench.compile_filter(0);
    let profile = bench.json("profile filter.elf --frame 3");
    assert_eq!(profile["functions"][0]["name"], "filter");
    assert_eq!(profile["source_functions"][0]["name"], "accumulate (filter.c)");
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc and gdb-multiarch"]
fn gdb_stops_steps_and_watches_without_changing_a_count() {
    let bench = Bench::new();
    bench.compile_filter(0);
    let script = [
        "break filter",
        "continue",
        "backtrace",
        "stepi",
        "next",
        "monitor cycles",
        "delete",
        "watch window[5].both",
        "continue",
        "delete",
        "rwatch taps[1].half[0]",
        "continue",
        "delete",
        "print *(int *)0x10010000",
        "continue",
    ];
    let (said, ended) = bench.debug("exec filter.elf", "filter.elf", &script);
    for part in [
        "Breakpoint 1, ",
        "in main ()",
        " idle cycles, ",
        "New value = ",
        "\nValue = ",
        "Cannot access",
        "exited normally",
    ] {
        assert!(said.contains(part), "no `{part}` in:\n{said}");
    }
    assert_eq!(
        serde_json::from_slice::<Value>(&ended.stdout).unwrap(),
        bench.json("exec filter.elf")
    );

    let (said, ended) =
        bench.debug("exec filter.elf", "filter.elf", &["set $pc = 16", "continue", "kill"]);
    assert!(said.contains("SIGSEGV"), "{said}");
    assert_eq!(ended.status.code(), Some(2));

    bench.write("own.elf", sim::firmware::RECOGNIZER_ELF);
    let run = "run small.img 0.wav --chip speech-asic --frames";
    let (said, ended) =
        bench.debug(run, "own.elf", &["break *main", "continue", "stepi 50", "detach"]);
    assert!(said.contains("Breakpoint 1, "), "{said}");
    assert!(serde_json::from_slice::<Value>(&ended.stdout).unwrap() == bench.json(run));
}
