//! Any requests, with any noise between them, to a board's monitor that holds a good image.
#![no_main]

use platform::link::{Frame, Header, MAX_PAYLOAD, Receiver};
use recognizer::link::{Wire, serve};
use recognizer::scoring::Software;

const IMAGE: &[u8] = include_bytes!("../../tests/formats/v1.img");

struct Script {
    incoming: std::vec::IntoIter<u8>,
    cycles: u32,
}

impl Wire for Script {
    fn receive(&mut self) -> Option<u8> {
        self.incoming.next()
    }

    fn send(&mut self, bytes: &[u8]) {
        let mut host = Receiver::default();
        assert_eq!(bytes.iter().filter_map(|&byte| host.push(byte)).count(), 1);
    }

    fn cycles(&mut self) -> u32 {
        self.cycles = self.cycles.wrapping_add(0x1234_5678);
        self.cycles
    }
}

/// A sequence number, a kind, an argument (or else the image's length), a payload, and noise.
type Request<'a> = (u8, u8, Option<u32>, &'a [u8], &'a [u8]);

libfuzzer_sys::fuzz_target!(|requests: Vec<Request>| {
    let mut bytes = Vec::new();
    for (sequence, kind, argument, payload, noise) in requests {
        let argument = argument.unwrap_or(IMAGE.len() as u32);
        let header = Header { sequence: sequence.into(), kind: (kind % 8).into(), argument };
        bytes.extend(Frame::new(header, &payload[..payload.len().min(MAX_PAYLOAD)]).as_bytes());
        bytes.extend(noise);
    }
    let mut ram = vec![0_u32; 1 << 15];
    bytemuck::cast_slice_mut(&mut ram)[..IMAGE.len()].copy_from_slice(IMAGE);
    serve(Script { incoming: bytes.into_iter(), cycles: 0 }, &mut ram, &mut Software);
});
