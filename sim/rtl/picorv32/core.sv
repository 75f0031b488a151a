// PicoRV32 on the SoC's two buses. Requests come from its look-ahead interface, so a memory with
// one cycle of latency adds no wait state.
module core #(
    parameter logic [31:0] BootAddr = 32'h1080
) (
    input  logic        clk_i,
    input  logic        rst_ni,

    output logic        fetch_req_o,
    output logic [31:0] fetch_addr_o,
    input  logic        fetch_valid_i,
    input  logic [31:0] fetch_rdata_i,
    input  logic        fetch_err_i,

    output logic        data_req_o,
    output logic        data_we_o,
    output logic [ 3:0] data_be_o,
    output logic [31:0] data_addr_o,
    output logic [31:0] data_wdata_o,
    input  logic        data_gnt_i,
    input  logic        data_valid_i,
    input  logic [31:0] data_rdata_i,
    input  logic        data_err_i,

    output logic        retire_o,
    output logic        retire_trap_o,
    output logic [31:0] retire_pc_o,
    output logic [31:0] retire_insn_o,
    output logic [ 4:0] retire_rd_o,
    output logic [31:0] retire_value_o
);
  logic ahead_read, ahead_write, ahead_fetch, is_fetch, trap;
  logic [31:0] ahead_addr, held_addr;
  logic [3:0] held_strobes;
  logic waiting_q, bus_fault_q;

  // The ports identify a fetch only a cycle later, so this reads the core's internal load flag.
  assign ahead_fetch  = !u_picorv32.mem_do_rdata;
  assign fetch_req_o  = ahead_read && ahead_fetch;
  assign fetch_addr_o = ahead_addr;
  assign data_req_o   = waiting_q || ahead_write || (ahead_read && !ahead_fetch);
  assign data_we_o    = waiting_q ? held_strobes != '0 : ahead_write;
  assign data_addr_o  = waiting_q ? held_addr : ahead_addr;

  // The core has no bus errors. A bad fetch reads as an illegal instruction, and a bad load or
  // store is reported as a trap when it retires.
  assign retire_trap_o = trap || bus_fault_q;

  always_ff @(posedge clk_i) begin
    waiting_q   <= rst_ni && data_req_o && !data_gnt_i;
    bus_fault_q <= rst_ni && (bus_fault_q || (data_valid_i && data_err_i));
  end

  // The unconnected outputs are the co-processor, interrupts and the rest of RVFI.
  /* verilator lint_off PINMISSING */
  picorv32 #(
      .COMPRESSED_ISA (1),
      .ENABLE_FAST_MUL(1),
      .ENABLE_DIV     (1),
      .BARREL_SHIFTER (1),
      .REGS_INIT_ZERO (1),
      .PROGADDR_RESET (BootAddr)
  ) u_picorv32 (
      .clk   (clk_i),
      .resetn(rst_ni),

      .mem_la_read (ahead_read),
      .mem_la_write(ahead_write),
      .mem_la_addr (ahead_addr),
      .mem_la_wdata(data_wdata_o),
      .mem_la_wstrb(data_be_o),
      .mem_instr   (is_fetch),
      .mem_addr    (held_addr),
      .mem_wstrb   (held_strobes),
      .mem_ready   (fetch_valid_i || data_valid_i),
      .mem_rdata   (!is_fetch ? data_rdata_i : fetch_err_i ? '0 : fetch_rdata_i),

      .pcpi_wr   (1'b0),
      .pcpi_rd   ('0),
      .pcpi_wait (1'b0),
      .pcpi_ready(1'b0),
      .irq       ('0),

      .rvfi_valid   (retire_o),
      .rvfi_trap    (trap),
      .rvfi_pc_rdata(retire_pc_o),
      .rvfi_insn    (retire_insn_o),
      .rvfi_rd_addr (retire_rd_o),
      .rvfi_rd_wdata(retire_value_o)
  );
  /* verilator lint_on PINMISSING */
endmodule
