// Grants a request once it has been asserted for waits_i cycles.
module wait_states (
    input  logic       clk_i,
    input  logic [7:0] waits_i,
    // Cycles in which this is high do not count.
    input  logic       paused_i,
    input  logic       req_i,
    output logic       gnt_o
);
  logic [7:0] waited_q;

  assign gnt_o = req_i && !paused_i && waited_q == waits_i;

  always_ff @(posedge clk_i) begin
    if (!req_i || gnt_o) waited_q <= '0;
    else if (!paused_i) waited_q <= waited_q + 8'd1;
  end
endmodule
