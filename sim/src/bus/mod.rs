//! The speech devices on the core's bus: the audio port and the speech unit.

mod audio;
mod audio_port;
mod speech_unit;

pub use platform::board::CYCLE_COUNTER;
pub use rv32::devices::{MAX_UART_BYTES, decode_exit_code};

pub use self::audio::{ArrivalTimes, AudioFifo, AudioStream, Clip, FifoRead};
pub(crate) use self::audio_port::{AudioPort, AudioPortObserver};
pub(crate) use self::speech_unit::SpeechUnitDevice;
