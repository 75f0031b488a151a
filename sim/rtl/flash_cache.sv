// A direct-mapped read cache. A miss fetches its whole line, first word first, and then hits.
module flash_cache #(
    parameter int AddrBits  = 20,
    // The arrays hold 2^IndexBits words, of which the settings may use fewer.
    parameter int IndexBits = 12
) (
    input  logic                 clk_i,
    // Must last 2^IndexBits cycles, one to invalidate each tag.
    input  logic                 clear_i,
    // The capacity in words, minus 1.
    input  logic [IndexBits-1:0] index_mask_i,
    // A line holds 2^line_bits_i words.
    input  logic [2:0]           line_bits_i,

    input  logic                 req_i,
    input  logic [AddrBits-1:0]  word_i,
    output logic                 gnt_o,
    output logic [31:0]          rdata_o,
    // High when a line fill has just completed.
    output logic                 filled_o,

    output logic                 fill_req_o,
    output logic [AddrBits-1:0]  fill_word_o,
    input  logic                 fill_gnt_i,
    input  logic [31:0]          fill_rdata_i
);
  (* macro *) logic [31:0] words[2**IndexBits];
  // A tag is a valid bit followed by the line number.
  (* macro *) logic [AddrBits:0] tags[2**IndexBits];

  logic [AddrBits-1:0] line;
  logic [IndexBits-1:0] set, clear_q, arriving_index_q;
  logic [5:0] offset_q;
  logic hit, last, arriving_q;

  assign line        = word_i >> line_bits_i;
  assign set         = (word_i[IndexBits-1:0] & index_mask_i) >> line_bits_i;
  assign hit         = tags[set] == {1'b1, line};
  assign gnt_o       = req_i && hit;
  assign fill_req_o  = req_i && !hit && !filled_o;
  assign fill_word_o = line << line_bits_i | AddrBits'(offset_q);
  assign last        = offset_q == ~(6'h3f << line_bits_i);

  always_ff @(posedge clk_i) begin
    arriving_q       <= fill_gnt_i;
    filled_o         <= fill_gnt_i && last;
    arriving_index_q <= fill_word_o[IndexBits-1:0] & index_mask_i;
    if (arriving_q) words[arriving_index_q] <= fill_rdata_i;
    if (gnt_o) rdata_o <= words[word_i[IndexBits-1:0]&index_mask_i];

    if (clear_i) begin
      clear_q       <= clear_q + 1'b1;
      offset_q      <= '0;
      tags[clear_q] <= '0;
    end else begin
      if (fill_gnt_i) offset_q <= last ? '0 : offset_q + 6'd1;
      if (filled_o) tags[set] <= {1'b1, line};
    end
  end
endmodule
