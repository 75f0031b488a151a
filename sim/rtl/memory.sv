// A synchronous memory with one cycle of latency, which models the SRAM macros of a real chip. It
// has a fetch port, and a data port that reads consecutive words from any word address, as
// word-interleaved banks do.
module memory #(
    parameter int AddrBits  = 20,
    parameter int PortWords = 1
) (
    input  logic                    clk_i,

    input  logic                    fetch_i,
    input  logic [AddrBits-1:0]     fetch_word_i,
    output logic [31:0]             fetch_rdata_o,

    input  logic                    read_i,
    input  logic [3:0]              write_bytes_i,
    input  logic [AddrBits-1:0]     word_i,
    input  logic [31:0]             wdata_i,
    output logic [32*PortWords-1:0] rdata_o
);
  (* macro *) logic [31:0] words[2**AddrBits];

  always_ff @(posedge clk_i) begin
    if (fetch_i) fetch_rdata_o <= words[fetch_word_i];
    if (read_i) begin
      for (int i = 0; i < PortWords; i++) rdata_o[32*i+:32] <= words[word_i+AddrBits'(i)];
    end
    for (int i = 0; i < 4; i++) begin
      if (write_bytes_i[i]) words[word_i][8*i+:8] <= wdata_i[8*i+:8];
    end
  end
endmodule
