// Ibex on the SoC's two buses, with interrupts and debug tied off.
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
  // The fast core has the single-cycle multiplier and the branch-target ALU.
`ifdef IBEX_FAST
  localparam bit Fast = 1'b1;
`else
  localparam bit Fast = 1'b0;
`endif

  // The unconnected outputs are alerts, integrity bits and the rest of RVFI.
  /* verilator lint_off PINMISSING */
  ibex_top #(
      .RV32M          (Fast ? ibex_pkg::RV32MSingleCycle : ibex_pkg::RV32MFast),
      .BranchTargetALU(Fast)
  ) u_ibex (
      .clk_i,
      .rst_ni,
      .test_en_i  (1'b0),
      .scan_rst_ni(1'b1),
      .ram_cfg_i  ('0),
      .hart_id_i  ('0),
      // Ibex starts 0x80 past this address, and traps to it until mtvec is written.
      .boot_addr_i(BootAddr - 32'h80),

      .instr_req_o       (fetch_req_o),
      .instr_gnt_i       (1'b1),
      .instr_rvalid_i    (fetch_valid_i),
      .instr_addr_o      (fetch_addr_o),
      .instr_rdata_i     (fetch_rdata_i),
      .instr_rdata_intg_i('0),
      .instr_err_i       (fetch_err_i),

      .data_req_o,
      .data_gnt_i,
      .data_rvalid_i    (data_valid_i),
      .data_we_o,
      .data_be_o,
      .data_addr_o,
      .data_wdata_o,
      .data_rdata_i,
      .data_rdata_intg_i('0),
      .data_err_i,

      .irq_software_i      (1'b0),
      .irq_timer_i         (1'b0),
      .irq_external_i      (1'b0),
      .irq_fast_i          ('0),
      .irq_nm_i            (1'b0),
      .scramble_key_valid_i(1'b0),
      .scramble_key_i      ('0),
      .scramble_nonce_i    ('0),
      .debug_req_i         (1'b0),
      .fetch_enable_i      (ibex_pkg::IbexMuBiOn),

      .rvfi_valid   (retire_o),
      .rvfi_trap    (retire_trap_o),
      .rvfi_pc_rdata(retire_pc_o),
      .rvfi_insn    (retire_insn_o),
      .rvfi_rd_addr (retire_rd_o),
      .rvfi_rd_wdata(retire_value_o)
  );
  /* verilator lint_on PINMISSING */
endmodule
