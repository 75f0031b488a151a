//! A GDB remote protocol stub. Breakpoints and watchpoints are kept here, not in guest memory, so
//! debugging changes no cycle count.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::io;
use std::marker::PhantomData;
use std::net::TcpStream;
use std::ops::Range;

use gdbstub::common::Signal;
use gdbstub::conn::ConnectionExt;
use gdbstub::stub::run_blocking::{BlockingEventLoop, Event, WaitForStopReasonError};
use gdbstub::stub::{DisconnectReason, GdbStub, SingleThreadStopReason};
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::singlethread::{
    SingleThreadBase, SingleThreadResume, SingleThreadResumeOps, SingleThreadSingleStep,
    SingleThreadSingleStepOps,
};
use gdbstub::target::ext::breakpoints::{
    Breakpoints, BreakpointsOps, HwBreakpoint, HwBreakpointOps, HwWatchpoint, HwWatchpointOps,
    SwBreakpoint, SwBreakpointOps, WatchKind,
};
use gdbstub::target::ext::monitor_cmd::{ConsoleOutput, MonitorCmd, MonitorCmdOps, outputln};
use gdbstub::target::{Target, TargetError, TargetResult};
use gdbstub_arch::riscv::Riscv32;
use gdbstub_arch::riscv::reg::RiscvCoreRegs;

use crate::fault::FaultCause;
use crate::isa::Class;
use crate::machine::Machine;
use crate::timing::Fetch;

/// The number of instructions between polls for Ctrl-C.
const POLL_INTERVAL: usize = 100_000;

/// An error that ends a debugging session.
#[derive(Debug, thiserror::Error)]
pub enum DebugError {
    /// The user killed the program.
    #[error("GDB killed the program")]
    Killed,
    /// The connection closed, or GDB violated the protocol.
    #[error("the connection to GDB failed: {0}")]
    Connection(String),
}

/// Serves GDB on `connection` until it detaches or the program exits. [`Machine::run`] can then
/// finish the run.
pub fn serve(machine: &mut Machine, connection: TcpStream) -> Result<(), DebugError> {
    let mut target = GdbTarget {
        machine,
        breakpoints: Default::default(),
        watchpoints: Vec::new(),
        stepping: false,
    };
    match GdbStub::new(connection).run_blocking::<GdbEventLoop>(&mut target) {
        _ if target.machine.has_exited() => Ok(()),
        Ok(DisconnectReason::Kill) => Err(DebugError::Killed),
        Ok(_) => Ok(()),
        Err(error) => Err(DebugError::Connection(error.to_string())),
    }
}

type Stop = SingleThreadStopReason<u32>;

struct GdbTarget<'a> {
    machine: &'a mut Machine,
    /// The addresses of software breakpoints and of hardware breakpoints.
    breakpoints: [BTreeSet<u32>; 2],
    watchpoints: Vec<(Range<u64>, WatchKind)>,
    stepping: bool,
}

fn make_range(address: u32, bytes: u32) -> Range<u64> {
    address.into()..u64::from(address) + u64::from(bytes)
}

impl GdbTarget<'_> {
    /// Executes one instruction, unless a breakpoint or watchpoint hits first.
    fn step_instruction(&mut self) -> Option<Stop> {
        let hit = self.breakpoints.iter().position(|set| set.contains(&self.machine.pc()));
        match hit.filter(|_| !self.stepping) {
            Some(0) => return Some(Stop::SwBreak(())),
            Some(_) => return Some(Stop::HwBreak(())),
            None => {}
        }
        if let Some(stop) = self.check_watchpoints() {
            return Some(stop);
        }
        if let Err(fault) = self.machine.step() {
            return Some(Stop::Signal(get_signal(fault.cause)));
        }
        let exited =
            self.machine.get_result().map(|exit| Stop::Exited(exit.exit_code.min(255) as u8));
        exited.or(self.stepping.then_some(Stop::DoneStep))
    }

    /// On RISC-V, GDB expects a watchpoint to be reported before the access.
    fn check_watchpoints(&self) -> Option<Stop> {
        self.watchpoints.first()?;
        let machine = &*self.machine;
        let instruction = machine.memory().decode_at(machine.pc(), &machine.timing)?.instruction;
        let base = machine.registers()[usize::from(instruction.rs1)];
        let accessed = make_range(
            base.wrapping_add_signed(instruction.imm),
            instruction.op.get_access_size()?,
        );
        let ignored_kind = if instruction.op.get_class() == Class::Store {
            WatchKind::Read
        } else {
            WatchKind::Write
        };
        let (watched, kind) = self.watchpoints.iter().find(|(watched, kind)| {
            *kind != ignored_kind && watched.start < accessed.end && accessed.start < watched.end
        })?;
        Some(Stop::Watch { tid: (), kind: *kind, addr: watched.start.max(accessed.start) as u32 })
    }
}

fn get_signal(cause: FaultCause) -> Signal {
    match cause {
        FaultCause::Illegal(_) => Signal::SIGILL,
        FaultCause::Misaligned(_) => Signal::SIGBUS,
        FaultCause::Ecall => Signal::SIGSYS,
        FaultCause::Ebreak => Signal::SIGTRAP,
        FaultCause::CycleLimit(_) | FaultCause::Deadlock | FaultCause::InputExhausted => {
            Signal::SIGXCPU
        }
        _ => Signal::SIGSEGV,
    }
}

struct GdbEventLoop<'a>(PhantomData<GdbTarget<'a>>);

impl<'a> BlockingEventLoop for GdbEventLoop<'a> {
    type Target = GdbTarget<'a>;
    type Connection = TcpStream;
    type StopReason = Stop;

    fn wait_for_stop_reason(
        target: &mut GdbTarget<'a>,
        connection: &mut TcpStream,
    ) -> Result<Event<Stop>, WaitForStopReasonError<Infallible, io::Error>> {
        loop {
            if let Some(stop) = (0..POLL_INTERVAL).find_map(|_| target.step_instruction()) {
                return Ok(Event::TargetStopped(stop));
            }
            if ConnectionExt::peek(connection)
                .map_err(WaitForStopReasonError::Connection)?
                .is_some()
            {
                return connection
                    .read()
                    .map(Event::IncomingData)
                    .map_err(WaitForStopReasonError::Connection);
            }
        }
    }

    fn on_interrupt(_: &mut GdbTarget<'a>) -> Result<Option<Stop>, Infallible> {
        Ok(Some(Stop::Signal(Signal::SIGINT)))
    }
}

impl Target for GdbTarget<'_> {
    type Arch = Riscv32;
    type Error = Infallible;

    fn base_ops(&mut self) -> BaseOps<'_, Riscv32, Infallible> {
        BaseOps::SingleThread(self)
    }

    fn support_breakpoints(&mut self) -> Option<BreakpointsOps<'_, Self>> {
        Some(self)
    }

    fn support_monitor_cmd(&mut self) -> Option<MonitorCmdOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadBase for GdbTarget<'_> {
    fn read_registers(&mut self, registers: &mut RiscvCoreRegs<u32>) -> TargetResult<(), Self> {
        (registers.x, registers.pc) = (*self.machine.registers(), self.machine.pc());
        Ok(())
    }

    fn write_registers(&mut self, registers: &RiscvCoreRegs<u32>) -> TargetResult<(), Self> {
        let hart = &mut self.machine.hart;
        hart.x[1..].copy_from_slice(&registers.x[1..]);
        hart.pc = registers.pc & !1;
        Ok(())
    }

    /// Devices are not readable, because a read may have side effects, such as popping a FIFO.
    fn read_addrs(&mut self, address: u32, bytes: &mut [u8]) -> TargetResult<usize, Self> {
        let memories = self.machine.memory();
        let contents = (1..=bytes.len()).rev().find_map(|length| memories.read(address, length));
        let contents = contents.ok_or(TargetError::NonFatal)?;
        bytes[..contents.len()].copy_from_slice(contents);
        Ok(contents.len())
    }

    fn write_addrs(&mut self, address: u32, bytes: &[u8]) -> TargetResult<(), Self> {
        self.machine.write_memory(address, bytes).map_err(|_| TargetError::NonFatal)
    }

    fn support_resume(&mut self) -> Option<SingleThreadResumeOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadResume for GdbTarget<'_> {
    fn resume(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.stepping = false;
        Ok(())
    }

    fn support_single_step(&mut self) -> Option<SingleThreadSingleStepOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadSingleStep for GdbTarget<'_> {
    fn step(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.stepping = true;
        Ok(())
    }
}

impl Breakpoints for GdbTarget<'_> {
    fn support_sw_breakpoint(&mut self) -> Option<SwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_breakpoint(&mut self) -> Option<HwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_watchpoint(&mut self) -> Option<HwWatchpointOps<'_, Self>> {
        Some(self)
    }
}

impl SwBreakpoint for GdbTarget<'_> {
    fn add_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        self.breakpoints[0].insert(address);
        Ok(true)
    }

    fn remove_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        Ok(self.breakpoints[0].remove(&address))
    }
}

impl HwBreakpoint for GdbTarget<'_> {
    fn add_hw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        self.breakpoints[1].insert(address);
        Ok(true)
    }

    fn remove_hw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        Ok(self.breakpoints[1].remove(&address))
    }
}

impl HwWatchpoint for GdbTarget<'_> {
    fn add_hw_watchpoint(
        &mut self,
        address: u32,
        bytes: u32,
        kind: WatchKind,
    ) -> TargetResult<bool, Self> {
        self.watchpoints.push((make_range(address, bytes), kind));
        Ok(true)
    }

    fn remove_hw_watchpoint(
        &mut self,
        address: u32,
        bytes: u32,
        kind: WatchKind,
    ) -> TargetResult<bool, Self> {
        let index = self
            .watchpoints
            .iter()
            .position(|watchpoint| *watchpoint == (make_range(address, bytes), kind));
        Ok(index.map(|index| self.watchpoints.remove(index)).is_some())
    }
}

impl MonitorCmd for GdbTarget<'_> {
    fn handle_monitor_cmd(
        &mut self,
        command: &[u8],
        mut out: ConsoleOutput,
    ) -> Result<(), Infallible> {
        let counts = self.machine.counts();
        match command {
            b"cycles" => outputln!(
                out,
                "{} cycles, {} idle cycles, {} instructions",
                counts.cycles,
                counts.idle_cycles,
                counts.instructions
            ),
            _ => outputln!(out, "the only command is `monitor cycles`"),
        }
        Ok(())
    }
}
