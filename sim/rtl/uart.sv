// An 8N1 UART with the data and line status registers of a 16550, and a 16-byte receive FIFO.
// With a divisor of 0 it is disabled: the transmitter is always ready, and nothing is received.
module uart (
    input  logic        clk_i,
    input  logic        rst_ni,
    // Cycles per bit: 0, or at least 4.
    input  logic [15:0] divisor_i,

    input  logic        send_i,
    input  logic [ 7:0] send_byte_i,
    input  logic        take_i,
    // The oldest byte received, or 0.
    output logic [ 7:0] received_o,
    output logic [ 7:0] status_o,

    input  logic        rx_i,
    output logic        tx_o
);
  logic [8:0] tx_shift_q;
  logic [3:0] tx_bits_q, rx_bits_q;
  logic [15:0] tx_timer_q, rx_timer_q;
  logic [7:0] rx_shift_q;
  logic [7:0] fifo[16];
  logic [4:0] head_q, tail_q;
  logic [1:0] rx_sync_q;
  logic tx_idle, rx_ready, rx;

  assign rx         = rx_sync_q[1];
  assign tx_idle    = tx_bits_q == '0;
  assign rx_ready   = head_q != tail_q;
  assign tx_o       = tx_shift_q[0];
  assign status_o   = {1'b0, tx_idle, tx_idle, 4'b0, rx_ready};
  assign received_o = rx_ready ? fifo[head_q[3:0]] : '0;

  always_ff @(posedge clk_i) begin : transmit
    if (!rst_ni) begin
      tx_shift_q <= '1;
      tx_bits_q  <= '0;
    end else if (tx_idle) begin
      if (send_i && divisor_i != '0) begin
        tx_shift_q <= {send_byte_i, 1'b0};
        tx_bits_q  <= 4'd10;
        tx_timer_q <= divisor_i;
      end
    end else if (tx_timer_q == 16'd1) begin
      tx_shift_q <= {1'b1, tx_shift_q[8:1]};
      tx_bits_q  <= tx_bits_q - 4'd1;
      tx_timer_q <= divisor_i;
    end else begin
      tx_timer_q <= tx_timer_q - 16'd1;
    end
  end

  // Samples each bit at its midpoint. A framing error or a full FIFO drops the byte.
  always_ff @(posedge clk_i) begin : receive
    rx_sync_q <= {rx_sync_q[0], rx_i};
    if (take_i && rx_ready) head_q <= head_q + 5'd1;
    if (!rst_ni) begin
      rx_sync_q <= '1;
      rx_bits_q <= '0;
      head_q    <= '0;
      tail_q    <= '0;
    end else if (rx_bits_q == '0) begin
      if (!rx && divisor_i != '0) begin
        rx_bits_q  <= 4'd10;
        rx_timer_q <= divisor_i >> 1;
      end
    end else if (rx_timer_q == 16'd1) begin
      rx_shift_q <= {rx, rx_shift_q[7:1]};
      rx_bits_q  <= rx_bits_q == 4'd10 && rx ? '0 : rx_bits_q - 4'd1;
      rx_timer_q <= divisor_i;
      if (rx_bits_q == 4'd1 && rx && tail_q - head_q != 5'd16) begin
        fifo[tail_q[3:0]] <= rx_shift_q;
        tail_q <= tail_q + 5'd1;
      end
    end else begin
      rx_timer_q <= rx_timer_q - 16'd1;
    end
  end
endmodule
