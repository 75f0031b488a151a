//! Bindings to a Verilated SoC, through the functions of `rtl/harness.cpp`.

use std::ffi::{CString, c_char, c_void};
use std::path::Path;

use libloading::Library;
use platform::board::AUDIO_FIFO;
use sim::isa;

use crate::HardwareError;

/// The SoC's input ports, one word each.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Inputs {
    pub run: u32,
    pub load: u32,
    pub load_address: u32,
    pub load_data: u32,
    pub audio_push: u32,
    pub audio_word: u32,
    pub uart_rx: u32,
}

/// The SoC's output ports, one word each.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Outputs {
    pub audio_dropped: u32,
    pub audio_overflow: u32,
    pub uart_tx: u32,
    pub bus_request: u32,
    pub bus_grant: u32,
    pub bus_write: u32,
    pub bus_byte_enables: u32,
    pub bus_address: u32,
    pub bus_write_data: u32,
    pub bus_read_data: u32,
    pub cache_filled: u32,
    pub unit_read: u32,
    pub unit_last_read: u32,
    pub unit_lanes: u32,
    pub unit_error: u32,
    pub retire: u32,
    pub retire_trap: u32,
    pub retire_pc: u32,
    pub retire_bits: u32,
    pub retire_register: u32,
    pub retire_value: u32,
}

impl Outputs {
    pub fn is_reading_audio(&self) -> bool {
        self.bus_request != 0 && self.bus_write == 0 && self.bus_address == AUDIO_FIFO
    }

    /// The retiring instruction's encoding, with the upper half cleared if it is compressed.
    pub fn get_retired_bits(&self) -> u32 {
        self.retire_bits & u32::MAX >> (32 - 8 * isa::get_length(self.retire_bits))
    }
}

type TickFn = unsafe extern "C" fn(*mut c_void, &Inputs, &mut Outputs, i64);
type OpenWaveFn = unsafe extern "C" fn(*mut c_void, *const c_char) -> bool;

/// One instance of the SoC.
pub(super) struct VerilatedModel {
    pub inputs: Inputs,
    pub outputs: Outputs,
    harness: *mut c_void,
    tick: TickFn,
    open_wave: OpenWaveFn,
    delete: unsafe extern "C" fn(*mut c_void),
}

impl VerilatedModel {
    /// Loads `library`, which must come from `RtlBuildConfig::build_library`.
    pub fn new(library: &Path) -> Result<Self, HardwareError> {
        let to_error = |cause| HardwareError::Library { path: library.into(), cause };
        // SAFETY: the library's name contains a hash of the harness that it was built from, which
        // defines these functions with these types. It is never unloaded, because Verilator's
        // thread-local state has destructors that run when the thread ends.
        unsafe {
            let library = std::mem::ManuallyDrop::new(Library::new(library).map_err(to_error)?);
            let new = library.get::<unsafe extern "C" fn() -> *mut c_void>("soc_new");
            Ok(Self {
                inputs: Inputs { uart_rx: 1, ..Inputs::default() },
                outputs: Outputs::default(),
                tick: *library.get("soc_tick").map_err(to_error)?,
                open_wave: *library.get("soc_open_wave").map_err(to_error)?,
                delete: *library.get("soc_delete").map_err(to_error)?,
                harness: new.map_err(to_error)?(),
            })
        }
    }

    /// Opens a VCD file at `path`, and returns whether that succeeded.
    pub fn open_wave(&mut self, path: &Path) -> bool {
        let Ok(path) = CString::new(path.as_os_str().as_encoded_bytes()) else { return false };
        // SAFETY: `harness` is live until drop, and `path` is a C string that outlives the call.
        unsafe { (self.open_wave)(self.harness, path.as_ptr()) }
    }

    /// Writes a setting or a word of memory, while the core is in reset.
    pub fn load_word(&mut self, address: u32, word: u32) {
        (self.inputs.load, self.inputs.load_address, self.inputs.load_data) = (1, address, word);
        self.tick(None);
        self.inputs.load = 0;
    }

    /// Applies one clock edge to `inputs`, and updates `outputs` to those of the next cycle. With
    /// `wave_cycle`, also dumps that cycle to the waveform under this number.
    #[inline]
    pub fn tick(&mut self, wave_cycle: Option<i64>) {
        let wave_cycle = wave_cycle.unwrap_or(-1);
        // SAFETY: `harness` is live until drop, and the structs match those of the harness.
        unsafe { (self.tick)(self.harness, &self.inputs, &mut self.outputs, wave_cycle) }
    }
}

impl Drop for VerilatedModel {
    fn drop(&mut self) {
        // SAFETY: `harness` came from `soc_new`, and nothing uses it after this.
        unsafe { (self.delete)(self.harness) }
    }
}
