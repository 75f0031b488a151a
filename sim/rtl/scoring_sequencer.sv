// Generates the model addresses for one state. It takes one cycle to locate the first Gaussian,
// then reads each Gaussian's terms, one beat at a time, and its constant.
module scoring_sequencer (
    input  logic        clk_i,
    input  logic        rst_ni,

    input  logic [ 5:0] last_dim_i,
    input  logic [ 3:0] dims_per_beat_i,
    input  logic        narrow_i,
    input  logic [31:2] parameters_i,
    input  logic [31:1] constants_i,

    input  logic        start_i,
    input  logic [15:0] first_i,
    input  logic [15:0] count_i,
    output logic        busy_o,

    // The current beat's request, valid while busy_o is high.
    output logic [31:1] addr_o,
    output logic [ 5:0] dim_o,
    output logic        constant_o,
    output logic        last_o,
    input  logic        gnt_i
);
  logic [15:0] gaussian_q, left_q;
  logic [22:0] offset_q;
  logic [6:0] words_per_gaussian, next_dim;

  assign words_per_gaussian = (7'(last_dim_i) >> narrow_i) + 7'd1;
  assign next_dim = 7'(dim_o) + 7'(dims_per_beat_i);
  assign last_o = constant_o && left_q == 16'd1;
  assign addr_o = (constant_o ? constants_i : {parameters_i, 1'b0}) +
      (constant_o ? 31'(gaussian_q) : {7'd0, offset_q, 1'b0} + (narrow_i ? 31'(dim_o) : 31'({dim_o, 1'b0})));

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      busy_o     <= 1'b1;
      gaussian_q <= first_i;
      left_q     <= count_i;
      offset_q   <= 23'(first_i) * 23'(words_per_gaussian);
    end else if (gnt_i && constant_o) begin
      busy_o     <= !last_o;
      gaussian_q <= gaussian_q + 16'd1;
      left_q     <= left_q - 16'd1;
      offset_q   <= offset_q + 23'(words_per_gaussian);
      constant_o <= 1'b0;
      dim_o      <= '0;
    end else if (gnt_i) begin
      constant_o <= next_dim > 7'(last_dim_i);
      dim_o      <= next_dim[5:0];
    end
    if (!rst_ni) begin
      busy_o     <= 1'b0;
      constant_o <= 1'b0;
      dim_o      <= '0;
    end
  end
endmodule
