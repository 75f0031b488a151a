//! Cranelift's configuration, and ownership of executable memory.

use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use cranelift_codegen::ir::{AbiParam, Endianness, Signature, types};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::verifier::VerifierErrors;
use cranelift_codegen::{Context, verify_function};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, default_libcall_names};

use super::emit::ExitToken;
use super::packed_counters::PackedCounters;
use super::runtime::Runtime;
use crate::devices::get_panic_message;

/// `None` unless Cranelift supports the host and it is 64-bit little-endian.
static HOST_ISA: LazyLock<Option<OwnedTargetIsa>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    // The guest's compiler has already optimized the code. `compile` runs the verifier itself.
    for (name, value) in
        [("opt_level", "none"), ("enable_verifier", "false"), ("unwind_info", "false")]
    {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    let host = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
    (host.pointer_bits() == 64 && host.endianness() == Endianness::Little).then_some(host)
});

/// A failure to compile a region.
#[derive(Debug, thiserror::Error)]
pub(super) enum CompileError {
    #[error("invalid IR: {0}")]
    Verifier(#[from] VerifierErrors),
    /// Code generation failed, or the system refused executable memory.
    #[error(transparent)]
    Module(#[from] Box<ModuleError>),
    #[error("panic in Cranelift: {0}")]
    Panic(String),
}

/// Takes the hart's address, an entry index and an increment of counter lane 0.
type RawEntryFn = unsafe extern "C" fn(*mut u8, u32, u64) -> ExitToken;

/// The function of a [`CompiledCode`].
#[derive(Clone, Copy)]
pub(super) struct EntryFn(RawEntryFn);

impl EntryFn {
    /// Runs the region from entry point `entry` until it exits, after adding `fetch_penalty` cycles.
    ///
    /// # Safety
    /// The machine must have the memory layout that the code was translated for. The code and all
    /// that it points to (jump tables, path counters) must be alive and not borrowed.
    #[inline(always)]
    pub unsafe fn call(self, runtime: &mut Runtime, entry: u16, fetch_penalty: u16) -> ExitToken {
        let hart = runtime.machine.hart.as_raw();
        let runtime_field = &raw mut runtime.get_context().runtime;
        // SAFETY: the field is in the hart's mapping, not in `runtime`, which is not used again
        // until the code returns. The code accesses the hart, and guest memory within the layout.
        unsafe {
            runtime_field.write(std::ptr::from_mut(runtime).expose_provenance() as u64);
            (self.0)(hart, entry.into(), PackedCounters::from_cycles(fetch_penalty).lanes[0])
        }
    }
}

/// Returns the signature of [`RawEntryFn`], or `None` on an unsupported host.
pub(super) fn create_signature() -> Option<Signature> {
    let mut signature = Signature::new(HOST_ISA.as_ref()?.default_call_conv());
    signature.params.extend([types::I64, types::I32, types::I64].map(AbiParam::new));
    signature.returns.push(AbiParam::new(types::I64));
    Some(signature)
}

/// The host code of a region. Dropping it frees the executable memory.
pub(super) struct CompiledCode {
    pub function: EntryFn,
    module: ManuallyDrop<Box<JITModule>>,
}

impl CompiledCode {
    /// Compiles `context.func`, which must have the signature of [`create_signature`].
    pub fn compile(context: &mut Context, verify_ir: bool) -> Result<Self, CompileError> {
        let isa = HOST_ISA.clone().expect("a signature exists only on a supported host");
        if verify_ir {
            verify_function(&context.func, &*isa)?;
        }
        let mut module =
            Box::new(JITModule::new(JITBuilder::with_isa(isa, default_libcall_names())));
        let address = catch_unwind(AssertUnwindSafe(|| {
            let id = module.declare_anonymous_function(&context.func.signature)?;
            module.define_function(id, context)?;
            module.finalize_definitions()?;
            Ok::<_, Box<ModuleError>>(module.get_finalized_function(id))
        }));
        let address =
            address.map_err(|payload| CompileError::Panic(get_panic_message(&*payload)))??;
        // SAFETY: the function was compiled with the signature of `RawEntryFn`.
        let function = unsafe { std::mem::transmute::<*const u8, RawEntryFn>(address) };
        Ok(Self { function: EntryFn(function), module: ManuallyDrop::new(module) })
    }
}

impl Drop for CompiledCode {
    fn drop(&mut self) {
        // SAFETY: the module is not used again, and the code cache has removed its entry points.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}
