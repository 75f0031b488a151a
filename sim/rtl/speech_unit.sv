// Scores diagonal Gaussian mixtures from the model memory, in parallel with the core.
//
// The core queues up to four states and reads their costs in the same order. The registers are
// described in crates/platform/src/speech_unit.rs.
module speech_unit #(
    parameter int Lanes     = 4,
    parameter int PortWords = 4
) (
    input  logic                    clk_i,
    input  logic                    rst_ni,

    input  logic                    req_i,
    input  logic                    we_i,
    input  logic [6:0]              register_i,
    input  logic [31:0]             wdata_i,
    // Low for an access that gets a bus error.
    output logic                    accepts_o,
    output logic                    gnt_o,
    output logic [31:0]             rdata_o,

    // The core is using the model memory in this cycle, so the unit stalls.
    input  logic                    paused_i,
    output logic                    model_req_o,
    output logic [31:2]             model_addr_o,
    input  logic                    model_gnt_i,
    input  logic [32*PortWords-1:0] model_rdata_i,

    // For the trace port.
    output logic                    last_read_o,
    output logic [7:0]              active_o
);
  localparam logic [6:0] Score = 0, Result = 1, Shape = 2, Parameters = 3, Constants = 4, Ceiling = 5;
  // A port narrower than the lanes feeds only some of them in each beat.
  localparam int WideDims = Lanes < PortWords ? Lanes : PortWords;
  localparam int NarrowDims = Lanes < 2 * PortWords ? Lanes : 2 * PortWords;

  logic [5:0] last_dim_q;
  logic narrow_q, best_only_q;
  logic [31:2] parameters_q;
  logic [31:1] constants_q;
  logic [31:0] ceiling_q;

  // A slot stores a command until its cost replaces it. Each counter trails the one before it.
  logic [31:0] slots[4];
  logic [2:0] queued_q, started_q, published_q, read_q, outstanding;
  logic [1:0] scored_q;
  logic write;

  assign outstanding = queued_q - read_q;
  assign write = req_i && we_i;
  assign gnt_o = req_i && (we_i || published_q != read_q);

  always_comb begin
    if (!we_i) accepts_o = register_i == Result && outstanding != '0;
    else if (register_i == Score) accepts_o = outstanding != 3'd4 && wdata_i[31:16] != '0;
    else accepts_o = outstanding == '0 && (register_i[6] || (register_i >= Shape && register_i <= Ceiling));
  end

  always_ff @(posedge clk_i) begin
    if (write && register_i == Shape) {best_only_q, narrow_q, last_dim_q} <= wdata_i[7:0];
    if (write && register_i == Parameters) parameters_q <= wdata_i[31:2];
    if (write && register_i == Constants) constants_q <= wdata_i[31:1];
    if (write && register_i == Ceiling) ceiling_q <= wdata_i;
  end

  // Stage 0: request a beat.
  logic start, constant, last;
  logic [31:0] command;
  logic [31:1] addr;
  logic [5:0] dim;

  assign start = !paused_i && !model_req_o && started_q != queued_q;
  assign command = slots[started_q[1:0]];
  assign model_addr_o = addr[31:2];
  assign last_read_o = model_gnt_i && last;

  scoring_sequencer u_sequencer (
      .clk_i,
      .rst_ni,
      .last_dim_i     (last_dim_q),
      .dims_per_beat_i(narrow_q ? 4'(NarrowDims) : 4'(WideDims)),
      .narrow_i       (narrow_q),
      .parameters_i   (parameters_q),
      .constants_i    (constants_q),
      .start_i        (start),
      .first_i        (command[15:0]),
      .count_i        (command[31:16]),
      .busy_o         (model_req_o),
      .addr_o         (addr),
      .dim_o          (dim),
      .constant_o     (constant),
      .last_o         (last),
      .gnt_i          (model_gnt_i)
  );

  // Stage 1: the beat arrives. Lane i stores and scores the dimensions equal to i modulo Lanes.
  logic terms_q, upper_half_q;
  logic [1:0] constant_q, last_q;
  logic [5:0] dim_q;
  logic [15:0] constant_value_q, first_half;
  logic [27*Lanes-1:0] squares;
  logic [Lanes-1:0] active;
  logic unused_port;

  assign first_half  = upper_half_q ? model_rdata_i[31:16] : model_rdata_i[15:0];
  assign active_o    = 8'(active);
  assign unused_port = ^model_rdata_i;

  always_ff @(posedge clk_i) begin
    terms_q          <= model_gnt_i && !constant;
    constant_q       <= {constant_q[0], model_gnt_i && constant};
    last_q           <= {last_q[0], last_read_o};
    dim_q            <= dim;
    upper_half_q     <= addr[1];
    constant_value_q <= first_half;
  end

  for (genvar i = 0; i < Lanes; i++) begin : g_lanes
    localparam int RowBits = 6 - $clog2(Lanes);
    logic [15:0] features[2**RowBits];
    logic [15:0] pair;
    logic [5:0] own_dim, beat_mask;

    assign own_dim   = dim_q & ~6'(Lanes - 1) | 6'(i);
    assign beat_mask = narrow_q ? ~6'(NarrowDims - 1) : ~6'(WideDims - 1);
    assign active[i] = terms_q && own_dim <= last_dim_q && (own_dim & beat_mask) == dim_q;
    assign pair      = Lanes == 1 ? first_half : model_rdata_i[16*(i%NarrowDims)+:16];

    always_ff @(posedge clk_i) begin
      if (write && register_i[6] && (register_i[5:0] & 6'(Lanes - 1)) == 6'(i)) begin
        features[register_i[5-:RowBits]] <= wdata_i[15:0];
      end
    end

    scoring_lane u_lane (
        .clk_i,
        .active_i (active[i]),
        .feature_i(features[dim_q[5-:RowBits]]),
        .mean_i   (narrow_q ? {pair[7], pair[7:0], 7'd0} : model_rdata_i[32*(i%WideDims)+:16]),
        .scale_i  (narrow_q ? {pair[15:8], 6'd0} : model_rdata_i[32*(i%WideDims)+16+:14]),
        .square_o (squares[27*i+:27])
    );
  end

  // Stage 2: sum the squares; at a constant, accumulate the Gaussian into the state's cost.
  logic [31:0] distance_q, distance, cost_q, cost;
  logic fresh_q;

  always_comb begin
    distance = distance_q;
    for (int i = 0; i < Lanes; i++) distance = distance + 32'(squares[27*i+:27]);
  end

  log_add u_log_add (
      .best_only_i(best_only_q),
      .a_i        (fresh_q ? ceiling_q : cost_q),
      .b_i        ({{16{constant_value_q[15]}}, constant_value_q} + (distance_q >> 6)),
      .cost_o     (cost)
  );

  // Beats in flight complete during a stall, because read data is valid for one cycle only. The
  // ready signal does stall, so that the timing depends only on unstalled cycles.
  logic [1:0] finishing_q;

  always_ff @(posedge clk_i) begin
    distance_q <= constant_q[1] ? '0 : distance;
    if (constant_q[1]) begin
      cost_q  <= cost;
      fresh_q <= last_q[1];
    end
    if (last_q[1]) begin
      slots[scored_q] <= cost;
      scored_q        <= scored_q + 2'd1;
    end
    if (!paused_i) begin
      finishing_q <= {finishing_q[0], last_read_o};
      published_q <= published_q + 3'(finishing_q[1]);
    end
    if (start) started_q <= started_q + 3'd1;
    if (write && register_i == Score) begin
      slots[queued_q[1:0]] <= wdata_i;
      queued_q             <= queued_q + 3'd1;
    end
    if (gnt_o && !we_i) read_q <= read_q + 3'd1;
    if (!rst_ni) begin
      {queued_q, started_q, scored_q, published_q, read_q, finishing_q, distance_q} <= '0;
      fresh_q <= 1'b1;
    end
  end

  // Read data is due in the cycle after the grant, when the read counter has already advanced.
  logic [1:0] answered;
  assign answered = read_q[1:0] - 2'd1;
  assign rdata_o  = slots[answered];
endmodule
