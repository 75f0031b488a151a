//! The host's transport layer: retransmits each request until its reply arrives.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use platform::link::{Frame, Header, MAX_PAYLOAD, Receiver, kind};
use serialport::{ClearBuffer, SerialPort};

use super::{LinkError, SerialConfig};

/// The part of the retry timeout that covers a USB adapter's buffering.
const ADAPTER_LATENCY: Duration = Duration::from_millis(50);
/// The retry timeout is capped so that a request is sent this many times before it fails.
const MIN_ATTEMPTS: u32 = 8;

/// A reply other than `REFUSED`.
pub(super) struct Reply {
    pub argument: u32,
    pub payload: Vec<u8>,
}

pub(super) struct SerialTransport {
    port: Box<dyn SerialPort>,
    receiver: Receiver,
    sequence: u32,
    timeout: Duration,
    /// The transmission time of the longest request and reply, plus [`ADAPTER_LATENCY`].
    min_retry_timeout: Duration,
    /// The wait before a retransmission. It adapts to the measured round-trip time.
    retry_timeout: Duration,
    /// The bytes received since the last valid reply.
    unparsed_bytes: usize,
    /// The number of retransmissions.
    pub retransmission_count: u64,
}

impl SerialTransport {
    pub fn open(config: &SerialConfig) -> Result<Self, LinkError> {
        let port = serialport::new(&config.port, config.baud).open().map_err(LinkError::Open)?;
        port.clear(ClearBuffer::All).map_err(LinkError::Open)?;
        // Ten bits per byte, in both directions, with 32 bytes for framing.
        let bits = 2 * 10 * (MAX_PAYLOAD as u32 + 32);
        let retry_timeout = ADAPTER_LATENCY + Duration::from_secs(bits.into()) / config.baud.max(1);
        Ok(Self {
            port,
            receiver: Receiver::default(),
            // A random start, so that late replies to an earlier run do not match.
            sequence: RandomState::new().hash_one(()) as u32,
            timeout: config.timeout,
            min_retry_timeout: retry_timeout,
            retry_timeout,
            unparsed_bytes: 0,
            retransmission_count: 0,
        })
    }

    pub fn send_request(
        &mut self,
        kind: u32,
        argument: u32,
        payload: &[u8],
    ) -> Result<Reply, LinkError> {
        self.sequence = self.sequence.wrapping_add(1);
        let frame = Frame::new(Header { sequence: self.sequence, kind, argument }, payload);
        let started = Instant::now();
        let max_retry_timeout = (self.timeout / MIN_ATTEMPTS).max(self.min_retry_timeout);
        let mut is_retransmission = false;
        let header = loop {
            let remaining = self.timeout.saturating_sub(started.elapsed());
            if remaining.is_zero() {
                let (timeout, unparsed_bytes) = (self.timeout, self.unparsed_bytes);
                return Err(LinkError::Timeout { kind, timeout, unparsed_bytes });
            }
            self.retransmission_count += u64::from(is_retransmission);
            match self.exchange_frame(&frame, self.retry_timeout.min(remaining)) {
                Ok(header) => break header,
                Err(error)
                    if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) =>
                {
                    (self.retry_timeout, is_retransmission) =
                        ((2 * self.retry_timeout).min(max_retry_timeout), true);
                }
                Err(error) => return Err(LinkError::Disconnected(error)),
            }
        };
        // Karn's rule: a retransmitted request's round-trip time is ambiguous, so it is not used.
        if !is_retransmission {
            self.retry_timeout = (self.retry_timeout / 2 + started.elapsed())
                .clamp(self.min_retry_timeout, max_retry_timeout);
        }
        self.unparsed_bytes = 0;
        match header.kind {
            kind::REFUSED => Err(LinkError::from_refusal(header.argument)),
            _ => Ok(Reply { argument: header.argument, payload: self.receiver.payload().to_vec() }),
        }
    }

    fn exchange_frame(&mut self, frame: &Frame, retry_timeout: Duration) -> io::Result<Header> {
        let started = Instant::now();
        self.port.set_timeout(retry_timeout)?;
        self.port.write_all(frame.as_bytes())?;
        let mut bytes = [0; 1024];
        loop {
            let remaining =
                retry_timeout.checked_sub(started.elapsed()).ok_or(ErrorKind::TimedOut)?;
            self.port.set_timeout(remaining)?;
            let count = self.port.read(&mut bytes)?;
            if count == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            self.unparsed_bytes += count;
            // Any bytes after the reply can only be a duplicate of it.
            let mut headers = bytes[..count].iter().filter_map(|&byte| self.receiver.push(byte));
            if let Some(header) = headers.find(|header| header.sequence == self.sequence) {
                return Ok(header);
            }
        }
    }
}
