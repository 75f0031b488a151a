//! The board's side of the serial protocol: receives an image, then decodes audio from the host.

use platform::board::{Answer, AudioWord, ExitCode, Mark};
use platform::link::{BoardInfo, Event, Frame, Header, MAX_PAYLOAD, Receiver, VERSION, kind};

use crate::image::Image;
use crate::scoring::Scorer;
use crate::{Board, Recognizer};

/// The serial port and cycle counter that a port of the monitor implements.
pub trait Wire {
    /// Blocks until a byte arrives. Returns `None` once the connection is closed.
    fn receive(&mut self) -> Option<u8>;
    /// Transmits `bytes`.
    fn send(&mut self, bytes: &[u8]);
    /// Reads a counter of clock cycles, which may wrap.
    fn cycles(&mut self) -> u32;
}

/// Serves requests until `wire` closes. `ram` stores the image and the recognizer's workspace.
pub fn serve(wire: impl Wire, ram: &mut [u32], scorer: &mut impl Scorer) {
    let mut link = Link {
        wire,
        info: BoardInfo { free_bytes: size_of_val(ram) as u32 },
        receiver: Receiver::default(),
        request: None,
        reply: Frame::new(Header::default(), &[]),
    };
    while let Some(request) = link.receive_request() {
        let argument = request.argument as usize;
        match request.kind {
            kind::HELLO => {}
            kind::WRITE => {
                let (bytes, payload) = (bytemuck::cast_slice_mut(ram), link.receiver.payload());
                match bytes.get_mut(argument..).and_then(|rest| rest.get_mut(..payload.len())) {
                    Some(destination) => {
                        destination.copy_from_slice(payload);
                        link.send_reply(kind::WRITE, 0, &[]);
                    }
                    None => link.send_reply(kind::REFUSED, ExitCode::WorkspaceTooSmall as u32, &[]),
                }
            }
            kind::START => {
                if let Err(reason) = run_session(&mut link, ram, argument, scorer) {
                    link.send_reply(kind::REFUSED, reason as u32, &[]);
                }
            }
            _ => link.send_reply(kind::REFUSED, 0, &[]),
        }
    }
}

fn run_session<W: Wire>(
    link: &mut Link<W>,
    ram: &mut [u32],
    image_bytes: usize,
    scorer: &mut impl Scorer,
) -> Result<(), ExitCode> {
    let link_cycles = link.wire.cycles();
    let (image, workspace) =
        ram.split_at_mut_checked(image_bytes.div_ceil(4)).ok_or(ExitCode::BadImage)?;
    let image = Image::parse(&bytemuck::cast_slice(image)[..image_bytes])
        .map_err(|_| ExitCode::BadImage)?;
    let mut recognizer =
        Recognizer::new(&image, workspace).map_err(|_| ExitCode::WorkspaceTooSmall)?;
    let mut session = Session {
        link_cycles,
        link,
        samples: [0; MAX_PAYLOAD / 2],
        unread: 0..0,
        words_received: 0,
        events: [0; MAX_PAYLOAD],
        event_bytes: 0,
        is_aborted: false,
    };
    recognizer.run(&mut session, scorer);
    session.record_event(Event::END, &[]);
    if !session.is_aborted {
        session.send_events(false);
    }
    Ok(())
}

/// Provides exactly-once delivery of requests over a lossy transport.
struct Link<W> {
    wire: W,
    info: BoardInfo,
    receiver: Receiver,
    request: Option<Header>,
    reply: Frame,
}

impl<W: Wire> Link<W> {
    /// Returns the next request that is not a retransmission, after replying if it is `HELLO`.
    fn receive_request(&mut self) -> Option<Header> {
        loop {
            let Some(request) = self.receiver.push(self.wire.receive()?) else { continue };
            if self.request.replace(request) == Some(request) {
                self.wire.send(self.reply.as_bytes());
                continue;
            }
            if request.kind == kind::HELLO {
                let info = self.info;
                self.send_reply(kind::HELLO, VERSION, bytemuck::bytes_of(&info));
            }
            return Some(request);
        }
    }

    fn send_reply(&mut self, kind: u32, argument: u32, payload: &[u8]) {
        let sequence = self.request.unwrap_or_default().sequence;
        self.reply = Frame::new(Header { sequence, kind, argument }, payload);
        self.wire.send(self.reply.as_bytes());
    }
}

/// The [`Board`] implementation for one run over the link.
struct Session<'a, W> {
    link: &'a mut Link<W>,
    /// The cycles spent outside the recognizer, which are subtracted from the cycle counter.
    link_cycles: u32,
    samples: [i16; MAX_PAYLOAD / 2],
    unread: core::ops::Range<usize>,
    words_received: u32,
    events: [u8; MAX_PAYLOAD],
    event_bytes: usize,
    /// Whether the host has restarted the protocol or disconnected.
    is_aborted: bool,
}

impl<W: Wire> Session<'_, W> {
    /// Runs `operation`, excluding its time from the recognizer's cycle count, which it is passed.
    #[inline(always)]
    fn run_untimed<T>(&mut self, operation: impl FnOnce(&mut Self, u32) -> T) -> T {
        let cycle = self.link.wire.cycles().wrapping_sub(self.link_cycles);
        let result = operation(self, cycle);
        self.link_cycles = self.link.wire.cycles().wrapping_sub(cycle);
        result
    }

    fn send_events(&mut self, has_more: bool) {
        let events = &self.events[..core::mem::take(&mut self.event_bytes)];
        self.link.send_reply(self.link.request.unwrap_or_default().kind, has_more.into(), events);
    }

    /// Replies to the current request, then waits for `CONTINUE` if `has_more`, or else for audio.
    /// Returns the control word received, if any.
    #[inline(never)]
    fn exchange_packets(&mut self, has_more: bool) -> Option<AudioWord> {
        if !self.is_aborted {
            self.send_events(has_more);
        }
        loop {
            let request = if self.is_aborted { None } else { self.link.receive_request() };
            match request.map(|request| (request.kind, request.argument)) {
                None | Some((kind::HELLO, _)) => {
                    (self.is_aborted, self.event_bytes) = (true, 0);
                    break Some(AudioWord::EndOfStream);
                }
                Some((kind::CONTINUE, _)) if has_more => break None,
                Some((kind::CONTROL, word)) if !has_more => {
                    self.words_received = self.words_received.wrapping_add(1);
                    break Some(AudioWord::from_bits(word));
                }
                Some((kind::SAMPLES, _)) if !has_more => {
                    let payload = self.link.receiver.payload();
                    bytemuck::bytes_of_mut(&mut self.samples)[..payload.len()]
                        .copy_from_slice(payload);
                    self.unread = 0..payload.len() / 2;
                    self.words_received = self.words_received.wrapping_add(self.unread.end as u32);
                    break None;
                }
                Some(_) => self.link.send_reply(kind::REFUSED, 0, &[]),
            }
        }
    }

    #[inline(always)]
    fn record_event(&mut self, event_kind: u32, payload: &[u8]) {
        self.run_untimed(|session, cycle| session.append_event(event_kind, cycle, payload));
    }

    #[inline(never)]
    fn append_event(&mut self, event_kind: u32, cycle: u32, payload: &[u8]) {
        let word_count = self.words_received.wrapping_sub(self.unread.len() as u32);
        if self.event_bytes + size_of::<Event>() + payload.len() > MAX_PAYLOAD {
            self.exchange_packets(true);
        }
        for part in [bytemuck::bytes_of(&Event { kind: event_kind, cycle, word_count }), payload] {
            self.events[self.event_bytes..][..part.len()].copy_from_slice(part);
            self.event_bytes += part.len();
        }
    }
}

impl<W: Wire> Board for Session<'_, W> {
    #[inline(always)]
    fn audio(&mut self) -> AudioWord {
        loop {
            if let Some(index) = self.unread.next() {
                return AudioWord::Sample(self.samples[index % self.samples.len()]);
            }
            if let Some(control) = self.run_untimed(|session, _| session.exchange_packets(false)) {
                return control;
            }
        }
    }

    fn mark(&mut self, mark: Mark) {
        self.record_event(mark as u32, &[]);
    }

    fn answer(&mut self, answer: &Answer) {
        self.record_event(Event::ANSWER, bytemuck::bytes_of(answer));
    }
}
