// Adds two likelihoods given as costs: min(a, b) - ln(1 + e^-|a - b|), with 6 fraction bits.
module log_add (
    // Selects min(a, b) without the correction term.
    input  logic               best_only_i,
    input  logic signed [31:0] a_i,
    input  logic signed [31:0] b_i,
    output logic signed [31:0] cost_o
);
  localparam int Steps = 40;
  // The recognizer's LOG_ADD_TABLE, first entry leftmost.
  localparam logic [6*Steps-1:0] Gains = {
    6'd42, 6'd39, 6'd35, 6'd32, 6'd29, 6'd26, 6'd23, 6'd21, 6'd19, 6'd17,
    6'd15, 6'd14, 6'd12, 6'd11, 6'd10, 6'd9,  6'd8,  6'd7,  6'd6,  6'd5,
    6'd5,  6'd4,  6'd4,  6'd3,  6'd3,  6'd3,  6'd2,  6'd2,  6'd2,  6'd2,
    6'd1,  6'd1,  6'd1,  6'd1,  6'd1,  6'd1,  6'd1,  6'd1,  6'd1,  6'd0
  };

  logic [31:0] lower, higher;
  logic [28:0] step;
  logic [2:0] unused_within_step;
  logic [5:0] gain;

  assign {lower, higher} = a_i < b_i ? {a_i, b_i} : {b_i, a_i};
  assign {step, unused_within_step} = higher - lower;
  assign cost_o = lower - 32'(gain);

  always_comb begin
    gain = '0;
    for (int i = 0; i < Steps; i++) begin
      if (!best_only_i && step == 29'(i)) gain = Gains[6*(Steps-1-i)+:6];
    end
  end
endmodule
