// The audio FIFO. At depth_i words it drops samples; control words use the spare slots.
module audio_fifo #(
    parameter int SlotBits = 12
) (
    input  logic              clk_i,
    input  logic              rst_ni,
    input  logic [SlotBits:0] depth_i,

    input  logic              push_i,
    // A sample, or a control word if bit 16 is set.
    input  logic [16:0]       word_i,
    output logic              dropped_o,
    // A control word found no spare slot.
    output logic              overflow_o,

    input  logic              req_i,
    output logic              gnt_o,
    output logic [31:0]       rdata_o
);
  (* macro *) logic [16:0] slots[2**SlotBits];
  logic [16:0] popped_q;
  logic [SlotBits:0] head_q, tail_q, staying;

  assign gnt_o      = req_i && head_q != tail_q;
  assign staying    = tail_q - head_q - (SlotBits + 1)'(gnt_o);
  assign dropped_o  = push_i && !word_i[16] && staying >= depth_i;
  assign overflow_o = push_i && word_i[16] && staying[SlotBits];
  assign rdata_o    = popped_q[16] ? 32'(popped_q) : {{16{popped_q[15]}}, popped_q[15:0]};

  always_ff @(posedge clk_i) begin
    if (gnt_o) begin
      popped_q <= slots[head_q[SlotBits-1:0]];
      head_q   <= head_q + 1'b1;
    end
    if (push_i && !dropped_o && !overflow_o) begin
      slots[tail_q[SlotBits-1:0]] <= word_i;
      tail_q <= tail_q + 1'b1;
    end
    if (!rst_ni) begin
      head_q <= '0;
      tail_q <= '0;
    end
  end
endmodule
