//! `--target serial`, over pseudo-terminals: against the monitor built for the host, and against
//! the Verilated SoC's UART.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use recognizer::link::{Wire, serve};
use recognizer::scoring::Software;
use serde_json::Value;
use serialport::{SerialPort, TTYPort};

use super::{Bench, candidates};

/// Loses, corrupts or adds a byte once in a while, and counts how often.
struct Noise<'a> {
    period: u32,
    passed: u32,
    faults: &'a AtomicU32,
}

impl Noise<'_> {
    fn pass(&mut self, byte: u8) -> Vec<u8> {
        self.passed += 1;
        if !self.passed.is_multiple_of(self.period) {
            return vec![byte];
        }
        self.faults.fetch_add(1, Ordering::Relaxed);
        match self.passed / self.period % 4 {
            0 => vec![],
            1 => vec![byte ^ 0x10],
            2 => vec![0],
            _ => vec![byte, byte],
        }
    }
}

/// The board's end of a bad line.
struct Line<'a> {
    port: TTYPort,
    closed: &'a AtomicBool,
    incoming: Noise<'a>,
    outgoing: Noise<'a>,
    unread: Vec<u8>,
    cycles: u32,
}

impl Line<'_> {
    fn poll(&mut self) -> Vec<u8> {
        poll(&mut self.port).into_iter().flat_map(|byte| self.incoming.pass(byte)).collect()
    }
}

fn poll(port: &mut TTYPort) -> Vec<u8> {
    let mut bytes = [0; 1024];
    match port.read(&mut bytes) {
        Err(error) if error.kind() == ErrorKind::TimedOut => Vec::new(),
        count => bytes[..count.unwrap()].to_vec(),
    }
}

impl Wire for Line<'_> {
    fn receive(&mut self) -> Option<u8> {
        while self.unread.is_empty() && !self.closed.load(Ordering::Relaxed) {
            self.unread = self.poll().into_iter().rev().collect();
        }
        self.unread.pop()
    }

    fn send(&mut self, bytes: &[u8]) {
        let bytes: Vec<u8> = bytes.iter().flat_map(|&byte| self.outgoing.pass(byte)).collect();
        let _ = self.port.write_all(&bytes);
    }

    /// Fast enough to wrap several times in a clip.
    fn cycles(&mut self) -> u32 {
        self.cycles = self.cycles.wrapping_add(1 << 26);
        self.cycles
    }
}

struct CloseOnDrop<'a>(&'a AtomicBool);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Runs `board` and `host` at the ends of a bad line. `host` gets its `--target` option. Returns
/// how many faults there were on the way to the board, and on the way back.
fn connect(board: impl FnOnce(Line) + Send, host: impl FnOnce(&str)) -> [u32; 2] {
    let (mut port, far_end) = TTYPort::pair().unwrap();
    port.set_timeout(Duration::from_millis(1)).unwrap();
    let (closed, faults) = (AtomicBool::new(false), [AtomicU32::new(0), AtomicU32::new(0)]);
    let [incoming, outgoing] = [(9001, &faults[0]), (1009, &faults[1])]
        .map(|(period, faults)| Noise { period, passed: 0, faults });
    let line = Line { port, closed: &closed, incoming, outgoing, unread: Vec::new(), cycles: 0 };
    std::thread::scope(|scope| {
        let _close = CloseOnDrop(&closed);
        scope.spawn(|| board(line));
        host(&format!("--target serial:{}@4000000", far_end.name().unwrap()));
    });
    faults.map(AtomicU32::into_inner)
}

fn frames(report: &Value) -> &Value {
    &report["cycles_per_frame"]["frames"]
}

#[test]
fn a_board_is_heard_through_lost_and_corrupted_bytes() {
    let bench = Bench::new();
    let faults = connect(
        |line| serve(line, &mut vec![0; 1 << 16], &mut Software),
        |target| {
            for run in ["run small.img 0.wav 1.wav", "run small.img 1.wav"] {
                let (report, simulated) = (bench.json(&format!("{run} {target}")), bench.json(run));
                assert_eq!(candidates(&report), candidates(&simulated));
                assert_eq!(frames(&report), frames(&simulated));
                // Each stretch between two readings of this board's counter is 2^26 cycles.
                let cycles = report["utterances"][0]["cycles"].as_u64().unwrap();
                assert!(cycles > 1 << 32 && cycles.is_multiple_of(1 << 26));
                assert!(
                    report["passed"] == false && report["utterances"][0]["instructions"].is_null()
                );
            }
        },
    );
    assert!(faults.iter().all(|&count| count >= 4), "{faults:?}");
}

#[test]
fn trouble_with_a_board_is_named() {
    let bench = Bench::new();
    let expect = |target: &str, cause: &str| {
        let message = bench.refusal(&format!("run small.img 0.wav {target}"));
        assert!(message.contains(cause), "{message}");
    };
    let hasty = |target: &str| format!("{target} --serial-timeout 1");
    expect("--target serial:no-such-port", "no-such-port: cannot open");
    connect(
        |mut line| while line.receive().is_some() {},
        |target| {
            expect(&hasty(target), "no reply in 1s while sending HELLO; no bytes were received")
        },
    );
    connect(
        |mut line| {
            while line.receive().is_some() {
                line.send(b"?");
            }
        },
        |target| expect(&hasty(target), "check the baud rate"),
    );
    connect(
        |line| serve(line, &mut [0; 256], &mut Software),
        |target| expect(target, "it has 1024 free"),
    );
}

struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs Verilator"]
fn the_verilated_soc_serves_as_a_board() {
    let bench = Bench::new();
    for chip in ["speech-asic", "picorv32"] {
        let board = bench.command(&format!("board --chip {chip}")).stdout(Stdio::piped()).spawn();
        let mut board = KillOnDrop(board.unwrap());
        let path = BufReader::new(board.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let mut uart = serialport::new(&path, 115_200)
            .timeout(Duration::from_millis(1))
            .open_native()
            .unwrap();
        let relay = |mut line: Line| {
            while !line.closed.load(Ordering::Relaxed) {
                let _ = uart.write_all(&line.poll());
                line.send(&poll(&mut uart));
            }
        };
        let faults = connect(relay, |target| {
            let run = format!("run small.img 0.wav --chip {chip}");
            let report = bench.json(&format!("{run} {target} --serial-timeout 60"));
            let simulated = bench.json(&run);
            assert_eq!(candidates(&report), candidates(&simulated));
            assert_eq!(
                (frames(&report), &report["passed"]),
                (frames(&simulated), &simulated["passed"])
            );
            // The monitor is another build of the recognizer, and reads its samples from a buffer.
            for figure in ["/utterances/0/cycles", "/min_clock_hz"] {
                let [board, chip] = [&report, &simulated]
                    .map(|report| report.pointer(figure).unwrap().as_f64().unwrap());
                println!("{figure}: {board} on the board, {chip} simulated");
                assert!((board / chip - 1.0).abs() < 0.1);
            }
        });
        assert!(faults.iter().all(|&count| count >= 1), "{faults:?}");

        drop(uart);
        let mut host = bench.command(&format!("run small.img 0.wav --target serial:{path}"));
        let host = host.stderr(Stdio::piped()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(500));
        drop(board);
        let message = String::from_utf8(host.wait_with_output().unwrap().stderr).unwrap();
        assert!(
            message.contains("connection was lost") || message.contains("cannot open"),
            "{message}"
        );
    }
}
