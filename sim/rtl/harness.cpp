// The Verilated SoC as a shared library, which only copies values to and from its ports. The
// structs match those of crates/hil/src/verilator_ffi.rs.
#include <cstdint>
#include <memory>

#include "Vsoc.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

struct Inputs {
    uint32_t run, load, load_addr, load_data, audio_push, audio_word, uart_rx;
};

struct Outputs {
    uint32_t audio_dropped, audio_overflow, uart_tx;
    uint32_t bus_req, bus_gnt, bus_we, bus_be, bus_addr, bus_wdata, bus_rdata;
    uint32_t cache_filled, unit_read, unit_last_read, unit_lanes, unit_err;
    uint32_t retire, retire_trap, retire_pc, retire_insn, retire_rd, retire_value;
};

struct Harness {
    VerilatedContext context;
    std::unique_ptr<Vsoc> soc;
#if VM_TRACE
    VerilatedVcdC wave;
#endif
};

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT Harness* soc_new() {
    auto* harness = new Harness;
    harness->context.threads(1);
    harness->context.traceEverOn(VM_TRACE);
    harness->soc = std::make_unique<Vsoc>(&harness->context);
    harness->soc->eval();
    return harness;
}

EXPORT void soc_delete(Harness* harness) {
    harness->soc->final();
    delete harness;
}

// Returns whether the file is open. Only a build with tracing can write one.
EXPORT bool soc_open_wave([[maybe_unused]] Harness* harness, [[maybe_unused]] const char* path) {
#if VM_TRACE
    harness->soc->trace(&harness->wave, 99);
    harness->wave.open(path);
    return harness->wave.isOpen();
#else
    return false;
#endif
}

// Runs one clock cycle, and dumps it to the waveform unless `wave_cycle` < 0.
EXPORT void soc_tick(Harness* harness, const Inputs* in, Outputs* out,
                     [[maybe_unused]] int64_t wave_cycle) {
    Vsoc& soc = *harness->soc;
    soc.run_i = in->run;
    soc.load_i = in->load;
    soc.load_addr_i = in->load_addr >> 2;
    soc.load_data_i = in->load_data;
    soc.audio_push_i = in->audio_push;
    soc.audio_word_i = in->audio_word & 0x1ffff;
    soc.uart_rx_i = in->uart_rx;
    for (int half = 0; half < 2; half++) {
        soc.clk_i = !half;
        soc.eval();
#if VM_TRACE
        if (wave_cycle >= 0) harness->wave.dump(static_cast<uint64_t>(10 * wave_cycle + 5 * half));
#endif
    }
    *out = {soc.audio_dropped_o, soc.audio_overflow_o, soc.uart_tx_o,
            soc.bus_req_o, soc.bus_gnt_o, soc.bus_we_o, soc.bus_be_o, soc.bus_addr_o, soc.bus_wdata_o,
            soc.bus_rdata_o, soc.cache_filled_o,
            soc.unit_read_o, soc.unit_last_read_o, soc.unit_lanes_o, soc.unit_err_o,
            soc.retire_o, soc.retire_trap_o, soc.retire_pc_o, soc.retire_insn_o, soc.retire_rd_o,
            soc.retire_value_o};
}
