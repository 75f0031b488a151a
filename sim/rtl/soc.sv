// The speech ASIC: a core, its memories, the audio FIFO, a UART and the speech unit on one bus.
//
// The data bus has one access in flight. A slow target delays its grant, and the response comes in
// the cycle after the grant. An unmapped address gets an immediate bus error.
module soc #(
    // 0 omits the speech unit.
    parameter int Lanes     = 0,
    parameter int PortWords = 1,
    // The capacities of the memories, the cache and the FIFO, as log2 of the number of words.
    parameter int AddrBits  = 20,
    parameter int CacheBits = 12,
    parameter int FifoBits  = 12
) (
    input  logic        clk_i,
    // While low, the core is in reset and the host may load settings and memories.
    input  logic        run_i,
    input  logic        load_i,
    input  logic [31:2] load_addr_i,
    input  logic [31:0] load_data_i,

    input  logic        audio_push_i,
    input  logic [16:0] audio_word_i,
    output logic        audio_dropped_o,
    output logic        audio_overflow_o,

    input  logic        uart_rx_i,
    output logic        uart_tx_o,

    // The trace port. Stores to the exit, mark and answer addresses are visible only here.
    output logic        bus_req_o,
    output logic        bus_gnt_o,
    output logic        bus_we_o,
    output logic [ 3:0] bus_be_o,
    output logic [31:0] bus_addr_o,
    output logic [31:0] bus_wdata_o,
    // Valid in the cycle after the grant.
    output logic [31:0] bus_rdata_o,
    output logic        cache_filled_o,
    output logic        unit_read_o,
    // High for the last read of a state.
    output logic        unit_last_read_o,
    // One bit per active lane.
    output logic [ 7:0] unit_lanes_o,
    output logic        unit_err_o,
    output logic        retire_o,
    output logic        retire_trap_o,
    output logic [31:0] retire_pc_o,
    output logic [31:0] retire_insn_o,
    output logic [ 4:0] retire_rd_o,
    output logic [31:0] retire_value_o
);
  typedef enum logic [2:0] {
    Unmapped,
    Memory,
    Uart,
    Audio,
    Cycles,
    Unit,
    TraceOnly
  } target_e;

  // Inputs are registered at the pads.
  logic rst_nq, load_q, audio_push_q;
  logic [31:2] load_addr_q;
  logic [31:0] load_data_q;
  logic [16:0] audio_word_q;
  logic [32*soc_pkg::Settings-1:0] settings_q;

  always_ff @(posedge clk_i) begin
    rst_nq       <= run_i;
    load_q       <= load_i;
    load_addr_q  <= load_addr_i;
    load_data_q  <= load_data_i;
    audio_push_q <= audio_push_i;
    audio_word_q <= audio_word_i;
    for (int i = 0; i < soc_pkg::Settings; i++) begin
      if (load_q && load_addr_q == 30'(i)) settings_q[32*i+:32] <= load_data_q;
    end
  end

  logic fetch_req, fetch_valid, fetch_err;
  logic [31:0] fetch_addr, fetch_rdata;
  target_e target, target_q;
  logic valid_q;
  logic [31:0] memory_rdata, audio_rdata, unit_rdata, register_q, cycles_q;
  logic in_memory, in_unit, memory_gnt, audio_gnt, unit_gnt;
  logic [7:0] uart_received, uart_status;
  logic uart_data;

  always_comb begin
    case (bus_addr_o)
      soc_pkg::UartAddr, soc_pkg::UartAddr + 4: target = Uart;
      soc_pkg::AudioAddr: target = bus_we_o ? Unmapped : Audio;
      soc_pkg::CyclesAddr: target = bus_we_o ? Unmapped : Cycles;
      soc_pkg::ExitAddr, soc_pkg::MarkAddr, soc_pkg::AnswersAddr:
        target = bus_we_o ? TraceOnly : Unmapped;
      default: target = in_memory ? Memory : in_unit ? Unit : Unmapped;
    endcase
  end

  always_comb begin
    case (target)
      Memory:  bus_gnt_o = memory_gnt;
      Audio:   bus_gnt_o = audio_gnt;
      Unit:    bus_gnt_o = unit_gnt;
      default: bus_gnt_o = bus_req_o;
    endcase
  end

  always_comb begin
    case (target_q)
      Memory:  bus_rdata_o = memory_rdata;
      Audio:   bus_rdata_o = audio_rdata;
      Unit:    bus_rdata_o = unit_rdata;
      default: bus_rdata_o = register_q;
    endcase
  end

  assign uart_data = bus_req_o && bus_addr_o == soc_pkg::UartAddr && bus_be_o[0];

  always_ff @(posedge clk_i) begin
    valid_q  <= rst_nq && bus_gnt_o;
    target_q <= target;
    cycles_q <= rst_nq ? cycles_q + 32'd1 : settings_q[soc_pkg::FirstCycle+:32];
    if (target == Cycles) register_q <= cycles_q;
    else register_q <= bus_addr_o[2] ? {16'd0, uart_status, 8'd0} : {24'd0, uart_received};
  end

  // Ibex resets asynchronously, so the core has a reset flop of its own.
  logic core_rst_nq;
  always_ff @(posedge clk_i) core_rst_nq <= run_i;

  // From ibex/ or picorv32/, whichever is built.
  core #(.BootAddr(soc_pkg::BootAddr)) u_core (
      .clk_i,
      .rst_ni       (core_rst_nq),
      .fetch_req_o  (fetch_req),
      .fetch_addr_o (fetch_addr),
      .fetch_valid_i(fetch_valid),
      .fetch_rdata_i(fetch_rdata),
      .fetch_err_i  (fetch_err),
      .data_req_o   (bus_req_o),
      .data_we_o    (bus_we_o),
      .data_be_o    (bus_be_o),
      .data_addr_o  (bus_addr_o),
      .data_wdata_o (bus_wdata_o),
      .data_gnt_i   (bus_gnt_o),
      .data_valid_i (valid_q),
      .data_rdata_i (bus_rdata_o),
      .data_err_i   (target_q == Unmapped),
      .retire_o,
      .retire_trap_o,
      .retire_pc_o,
      .retire_insn_o,
      .retire_rd_o,
      .retire_value_o
  );

  logic unused_bits;
  assign unused_bits = ^{fetch_addr[1:0], settings_q};

  logic unit_paused, model_req;
  logic [31:2] model_addr;
  logic [32*PortWords-1:0] model_rdata;

  memories #(.AddrBits(AddrBits), .CacheBits(CacheBits), .PortWords(PortWords)) u_memories (
      .clk_i,
      .rst_ni       (rst_nq),
      .entry_i      (settings_q[soc_pkg::Entry+:32]),
      .words_i      (settings_q[soc_pkg::MemoryWords+:96]),
      .waits_i      (settings_q[soc_pkg::WaitStates+:96]),
      .cache_words_i(settings_q[soc_pkg::CacheWords+:CacheBits+1]),
      .line_bits_i  (settings_q[soc_pkg::CacheLineBits+:3]),
      .model_page_i (settings_q[soc_pkg::ModelIn+:2]),
      .load_i       (load_q),
      .load_addr_i  (load_addr_q),
      .load_data_i  (load_data_q),
      .fetch_req_i  (fetch_req),
      .fetch_addr_i (fetch_addr[31:2]),
      .fetch_valid_o(fetch_valid),
      .fetch_rdata_o(fetch_rdata),
      .fetch_err_o  (fetch_err),
      .req_i        (bus_req_o),
      .we_i         (bus_we_o),
      .be_i         (bus_be_o),
      .addr_i       (bus_addr_o[31:2]),
      .wdata_i      (bus_wdata_o),
      .mapped_o     (in_memory),
      .gnt_o        (memory_gnt),
      .rdata_o      (memory_rdata),
      .cache_filled_o,
      .unit_paused_o(unit_paused),
      .unit_req_i   (model_req),
      .unit_addr_i  (model_addr),
      .unit_gnt_o   (unit_read_o),
      .unit_err_o,
      .unit_rdata_o (model_rdata)
  );

  audio_fifo #(.SlotBits(FifoBits)) u_audio_fifo (
      .clk_i,
      .rst_ni    (rst_nq),
      .depth_i   (settings_q[soc_pkg::FifoDepth+:FifoBits+1]),
      .push_i    (audio_push_q),
      .word_i    (audio_word_q),
      .dropped_o (audio_dropped_o),
      .overflow_o(audio_overflow_o),
      .req_i     (bus_req_o && target == Audio),
      .gnt_o     (audio_gnt),
      .rdata_o   (audio_rdata)
  );

  uart u_uart (
      .clk_i,
      .rst_ni     (rst_nq),
      .divisor_i  (settings_q[soc_pkg::UartDivisor+:16]),
      .send_i     (uart_data && bus_we_o),
      .send_byte_i(bus_wdata_o[7:0]),
      .take_i     (uart_data && !bus_we_o),
      .received_o (uart_received),
      .status_o   (uart_status),
      .rx_i       (uart_rx_i),
      .tx_o       (uart_tx_o)
  );

  if (Lanes > 0) begin : g_speech_unit
    logic accepts;
    assign in_unit = bus_addr_o[31:9] == soc_pkg::UnitAddr[31:9] && bus_be_o == '1 && accepts;

    speech_unit #(.Lanes(Lanes), .PortWords(PortWords)) u_speech_unit (
        .clk_i,
        .rst_ni       (rst_nq),
        .req_i        (bus_req_o && target == Unit),
        .we_i         (bus_we_o),
        .register_i   (bus_addr_o[8:2]),
        .wdata_i      (bus_wdata_o),
        .accepts_o    (accepts),
        .gnt_o        (unit_gnt),
        .rdata_o      (unit_rdata),
        .paused_i     (unit_paused),
        .model_req_o  (model_req),
        .model_addr_o (model_addr),
        .model_gnt_i  (unit_read_o),
        .model_rdata_i(model_rdata),
        .last_read_o  (unit_last_read_o),
        .active_o     (unit_lanes_o)
    );
  end else begin : g_no_speech_unit
    logic unused_model;
    assign unused_model = ^{model_rdata, unit_paused};
    assign {in_unit, unit_gnt, unit_rdata, model_req, model_addr, unit_last_read_o, unit_lanes_o} = '0;
  end
endmodule
