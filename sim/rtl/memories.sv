// RAM, ROM and flash with their wait states, the flash cache, and the boot stub.
//
// Fetches have no wait states. The core has priority at the model's memory, and stalls the speech
// unit while it uses it. The unit's reads bypass the cache.
module memories #(
    parameter int AddrBits  = 20,
    parameter int CacheBits = 12,
    parameter int PortWords = 1
) (
    input  logic                    clk_i,
    input  logic                    rst_ni,

    // The settings of soc_pkg.
    input  logic [31:0]             entry_i,
    input  logic [95:0]             words_i,
    input  logic [95:0]             waits_i,
    input  logic [CacheBits:0]      cache_words_i,
    input  logic [2:0]              line_bits_i,
    input  logic [1:0]              model_page_i,

    // The host fills the memories through this port while the core is in reset.
    input  logic                    load_i,
    input  logic [31:2]             load_addr_i,
    input  logic [31:0]             load_data_i,

    input  logic                    fetch_req_i,
    input  logic [31:2]             fetch_addr_i,
    output logic                    fetch_valid_o,
    output logic [31:0]             fetch_rdata_o,
    output logic                    fetch_err_o,

    input  logic                    req_i,
    input  logic                    we_i,
    input  logic [3:0]              be_i,
    input  logic [31:2]             addr_i,
    input  logic [31:0]             wdata_i,
    // The address is mapped to a memory that permits this access.
    output logic                    mapped_o,
    output logic                    gnt_o,
    output logic [31:0]             rdata_o,
    output logic                    cache_filled_o,

    output logic                    unit_paused_o,
    input  logic                    unit_req_i,
    input  logic [31:2]             unit_addr_i,
    output logic                    unit_gnt_o,
    output logic                    unit_err_o,
    output logic [32*PortWords-1:0] unit_rdata_o
);
  localparam logic [1:0] Ram = 0, Rom = 1, Flash = 2, Unmapped = 3;

  function automatic logic [1:0] parse_page(input logic [31:2] addr, input logic [95:0] words);
    case (addr[31:28])
      soc_pkg::RamPage:   parse_page = 32'(addr[27:2]) < words[32*Ram+:32] ? Ram : Unmapped;
      soc_pkg::RomPage:   parse_page = 32'(addr[27:2]) < words[32*Rom+:32] ? Rom : Unmapped;
      soc_pkg::FlashPage: parse_page = 32'(addr[27:2]) < words[32*Flash+:32] ? Flash : Unmapped;
      default:            parse_page = Unmapped;
    endcase
  endfunction

  logic [1:0] fetch_page, fetch_page_q, page, page_q;
  logic [31:0] fetched[3];
  logic [32*PortWords-1:0] rdata[3];
  logic [31:0] boot_fetched, cache_rdata;
  logic [AddrBits-1:0] word, fill_word;
  logic booting, booting_q, cached, cached_q, cache_gnt, fill_req, memory_gnt;

  assign fetch_page    = parse_page(fetch_addr_i, words_i);
  assign booting       = fetch_addr_i[31:4] == soc_pkg::BootAddr[31:4];
  assign fetch_err_o   = fetch_page_q == Unmapped && !booting_q;
  assign fetch_rdata_o = fetch_page_q == Unmapped ? boot_fetched : fetched[fetch_page_q];

  assign page          = parse_page(addr_i, words_i);
  assign mapped_o      = we_i ? page == Ram : page != Unmapped;
  assign cached        = page == Flash && cache_words_i != '0;
  assign word          = load_i ? load_addr_i[2+:AddrBits] : fill_req ? fill_word : addr_i[2+:AddrBits];
  assign gnt_o         = cached ? cache_gnt : memory_gnt;
  assign rdata_o       = cached_q || page_q == Unmapped ? cache_rdata : rdata[page_q][31:0];

  assign unit_paused_o = req_i && mapped_o && page == model_page_i && !cache_gnt;
  assign unit_err_o    = unit_req_i && parse_page(unit_addr_i, words_i) != model_page_i;
  assign unit_rdata_o  = rdata[model_page_i];

  always_ff @(posedge clk_i) begin
    fetch_valid_o <= rst_ni && fetch_req_i;
    if (fetch_req_i) {fetch_page_q, booting_q} <= {fetch_page, booting};
    page_q   <= page;
    cached_q <= cached;
  end

  boot_rom u_boot_rom (
      .clk_i,
      .entry_i(entry_i),
      .read_i (fetch_req_i && booting),
      .word_i (fetch_addr_i[3:2]),
      .rdata_o(boot_fetched)
  );

  flash_cache #(.AddrBits(AddrBits), .IndexBits(CacheBits)) u_cache (
      .clk_i,
      .clear_i     (!rst_ni),
      .index_mask_i(cache_words_i[CacheBits-1:0] - 1'b1),
      .line_bits_i (line_bits_i),
      .req_i       (req_i && mapped_o && cached),
      .word_i      (addr_i[2+:AddrBits]),
      .gnt_o       (cache_gnt),
      .rdata_o     (cache_rdata),
      .filled_o    (cache_filled_o),
      .fill_req_o  (fill_req),
      .fill_word_o (fill_word),
      .fill_gnt_i  (cached && memory_gnt),
      .fill_rdata_i(rdata[Flash][31:0])
  );

  wait_states u_core_waits (
      .clk_i,
      .waits_i (waits_i[32*page+:8]),
      .paused_i(1'b0),
      .req_i   (cached ? fill_req : req_i && mapped_o),
      .gnt_o   (memory_gnt)
  );

  wait_states u_unit_waits (
      .clk_i,
      .waits_i (waits_i[32*model_page_i+:8]),
      .paused_i(unit_paused_o),
      .req_i   (unit_req_i),
      .gnt_o   (unit_gnt_o)
  );

  for (genvar i = 0; i < 3; i++) begin : g_memories
    logic core, unit, load;

    assign core = memory_gnt && page == 2'(i);
    assign unit = unit_gnt_o && model_page_i == 2'(i);
    assign load = load_i && parse_page(load_addr_i, words_i) == 2'(i);

    memory #(.AddrBits(AddrBits), .PortWords(PortWords)) u_memory (
        .clk_i,
        .fetch_i      (fetch_req_i && fetch_page == 2'(i)),
        .fetch_word_i (fetch_addr_i[2+:AddrBits]),
        .fetch_rdata_o(fetched[i]),
        .read_i       (unit || (core && !we_i)),
        .write_bytes_i(load ? '1 : core && we_i ? be_i : '0),
        .word_i       (unit ? unit_addr_i[2+:AddrBits] : word),
        .wdata_i      (load_i ? load_data_i : wdata_i),
        .rdata_o      (rdata[i])
    );
  end
endmodule
