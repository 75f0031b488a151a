// One dimension of a diagonal Gaussian: z = ((x - mean) * scale) >> 17, and z^2 a cycle later.
module scoring_lane (
    input  logic               clk_i,
    // An inactive lane outputs 0.
    input  logic               active_i,
    input  logic signed [15:0] feature_i,
    input  logic signed [15:0] mean_i,
    input  logic        [13:0] scale_i,
    output logic        [26:0] square_o
);
  logic signed [16:0] deviation;
  logic signed [13:0] z;
  logic [16:0] unused_fraction;
  logic [13:0] magnitude_q;

  assign deviation = 17'(feature_i) - 17'(mean_i);
  assign {z, unused_fraction} = deviation * $signed({1'b0, scale_i});

  always_ff @(posedge clk_i) magnitude_q <= !active_i ? '0 : z[13] ? -z : z;

  // Each cross term of a square occurs twice, so it needs half a multiplier's partial products.
  always_comb begin
    square_o = '0;
    for (int i = 0; i < 14; i++) begin
      square_o = square_o + ({27{magnitude_q[i]}} &
                             (27'(magnitude_q) >> (i + 1) << (2 * i + 2) | 27'd1 << (2 * i)));
    end
  end
endmodule
