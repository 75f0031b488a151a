//! Runs the recognizer on a board, over the protocol of [`platform::link`].

mod replay;
mod transport;

use std::io;
use std::time::Duration;

use platform::board::ExitCode;
use platform::link::{BoardInfo, MAX_PAYLOAD, VERSION, kind};
use sim::chip::{AccessLatency, Chip, MemoryConfig};
use sim::machine::Engine;
use sim::measure::{MeasureError, Measurement, RunTrace, Workload};

use self::replay::EventReplay;
use self::transport::SerialTransport;

/// The settings of a board's serial connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SerialConfig {
    /// A device, such as `/dev/ttyUSB0` or `COM3`.
    pub port: String,
    /// The baud rate; the framing is 8N1.
    pub baud: u32,
    /// The timeout of one request, including its retransmissions.
    pub timeout: Duration,
}

/// The progress of a run on a board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TransferProgress {
    /// The bytes of image and audio that the board has acknowledged.
    pub sent_bytes: u64,
    /// The total bytes of image and audio.
    pub total_bytes: u64,
    /// The number of retransmissions.
    pub retransmission_count: u64,
}

/// An error from [`measure_board`].
#[derive(Debug, thiserror::Error)]
pub enum SerialError {
    /// The connection or the board failed.
    #[error("board on {port}: {cause}")]
    Board {
        /// The serial device.
        port: String,
        /// The underlying error.
        cause: LinkError,
    },
    /// The chip that describes the board cannot run the image.
    #[error(transparent)]
    Measure(#[from] MeasureError),
}

/// A failure of the serial connection or the board.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its case")]
pub enum LinkError {
    #[error("cannot open the port: {0}")]
    Open(serialport::Error),
    #[error("the connection was lost: {0}")]
    Disconnected(io::Error),
    #[error("no reply in {timeout:?} while {}; {}", describe_request(*kind), describe_timeout(*unparsed_bytes))]
    Timeout { kind: u32, timeout: Duration, unparsed_bytes: usize },
    #[error(
        "its monitor uses version {0} of the protocol, and this release uses version {VERSION}"
    )]
    Version(u32),
    #[error(
        "the image and its workspace need {required_bytes} bytes of RAM, and it has {free_bytes} free"
    )]
    TooSmall { required_bytes: u64, free_bytes: u32 },
    #[error("it refused the image, which is too new for its firmware or was damaged in its RAM")]
    BadImage,
    #[error("it refused a request with code {0}; it may have been reset")]
    Refused(u32),
    #[error("its replies violate the protocol")]
    ProtocolViolation,
}

impl LinkError {
    fn from_refusal(code: u32) -> Self {
        if code == ExitCode::BadImage as u32 { Self::BadImage } else { Self::Refused(code) }
    }
}

fn describe_request(request: u32) -> &'static str {
    match request {
        kind::HELLO => "sending HELLO",
        kind::WRITE => "loading the image",
        kind::START => "starting the recognizer",
        _ => "streaming audio",
    }
}

fn describe_timeout(unparsed_bytes: usize) -> String {
    match unparsed_bytes {
        0 => "no bytes were received, so check the cable and that the monitor is running".into(),
        bytes => format!("{bytes} bytes were received but no valid reply, so check the baud rate"),
    }
}

/// Measures the board that `chip` describes. Results and cycles come from the board, which has no
/// other counters. Memory sizes come from simulating the same image on `chip`.
pub fn measure_board(
    config: &SerialConfig,
    setup: &Workload,
    chip: &Chip,
    on_progress: impl FnMut(TransferProgress),
) -> Result<Measurement, SerialError> {
    let simulated =
        setup.create_machine(chip)?.run(Engine::Translator).map_err(MeasureError::from)?;
    let recording = run_session(config, setup, chip, on_progress)
        .map_err(|cause| SerialError::Board { port: config.port.clone(), cause })?;
    // The board's wait states cannot be varied, so its minimum clock is computed with them fixed.
    let fix_wait_states = |memory: MemoryConfig| MemoryConfig {
        access: AccessLatency::WaitStates(memory.access.get_wait_states(chip.clock_hz)),
        ..memory
    };
    let (ram, rom, flash) =
        (fix_wait_states(chip.ram), chip.rom.map(fix_wait_states), chip.flash.map(fix_wait_states));
    Ok(setup.build_measurement(&Chip { ram, rom, flash, ..chip.clone() }, &simulated, recording)?)
}

fn run_session(
    config: &SerialConfig,
    setup: &Workload,
    chip: &Chip,
    mut on_progress: impl FnMut(TransferProgress),
) -> Result<RunTrace, LinkError> {
    let mut transport = SerialTransport::open(config)?;
    let (image, stream) = (setup.image(), setup.stream());
    check_board(
        &mut transport,
        image.len().next_multiple_of(4) as u64 + setup.workspace_bytes().0,
    )?;

    let (mut sent, total) = (0, (image.len() + 2 * stream.get_sample_count()) as u64);
    let mut request = |kind, argument, payload: &[u8]| {
        let reply = transport.send_request(kind, argument, payload)?;
        sent += payload.len() as u64;
        on_progress(TransferProgress {
            sent_bytes: sent,
            total_bytes: total,
            retransmission_count: transport.retransmission_count,
        });
        Ok(reply)
    };
    for (index, chunk) in image.chunks(MAX_PAYLOAD).enumerate() {
        request(kind::WRITE, (index * MAX_PAYLOAD) as u32, chunk)?;
    }

    let mut replay = EventReplay::new(stream.clone(), chip.clock_hz, setup.get_fifo_depth(chip));
    let mut send_audio = |kind, argument, payload: &[u8]| {
        let mut reply = request(kind, argument, payload)?;
        while reply.argument != 0 {
            replay.process_events(&reply.payload)?;
            reply = request(kind::CONTINUE, 0, &[])?;
        }
        replay.process_events(&reply.payload)
    };
    send_audio(kind::START, image.len() as u32, &[])?;
    let mut word_index = 0;
    while let Some(word) = stream.get(word_index) {
        let samples = stream.get_sample_run(word_index).iter().take(MAX_PAYLOAD / 2);
        let payload: Vec<u8> = samples.flat_map(|sample| sample.to_le_bytes()).collect();
        match payload.len() {
            0 => send_audio(kind::CONTROL, word.to_bits(), &[])?,
            _ => send_audio(kind::SAMPLES, 0, &payload)?,
        }
        word_index += (payload.len() / 2).max(1);
    }
    replay.finish()
}

fn check_board(transport: &mut SerialTransport, required_bytes: u64) -> Result<(), LinkError> {
    let hello = transport.send_request(kind::HELLO, 0, &[])?;
    if hello.argument != VERSION {
        return Err(LinkError::Version(hello.argument));
    }
    let info: BoardInfo =
        bytemuck::try_pod_read_unaligned(&hello.payload).or(Err(LinkError::ProtocolViolation))?;
    if required_bytes > u64::from(info.free_bytes) {
        return Err(LinkError::TooSmall { required_bytes, free_bytes: info.free_bytes });
    }
    Ok(())
}
