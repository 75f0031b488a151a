// The address map, and the settings that a chip file gives the SoC.
package soc_pkg;
  // The top four address bits of each memory.
  localparam logic [3:0] RamPage = 4'h8;
  localparam logic [3:0] RomPage = 4'h4;
  localparam logic [3:0] FlashPage = 4'h2;

  localparam logic [31:0] BootAddr = 32'h0000_1080;
  localparam logic [31:0] ExitAddr = 32'h0010_0000;
  localparam logic [31:0] UartAddr = 32'h1000_0000;
  localparam logic [31:0] AudioAddr = 32'h1001_0000;
  localparam logic [31:0] MarkAddr = 32'h1001_0004;
  localparam logic [31:0] AnswersAddr = 32'h1001_0008;
  localparam logic [31:0] CyclesAddr = 32'h1001_000c;
  localparam logic [31:0] UnitAddr = 32'h1002_0000;

  // The host writes settings as words at addresses 0, 4, 8... before it starts the core, so that
  // one build serves every size and speed of memory. A tape-out would tie them to constants.
  // Each constant is the bit offset of its setting.
  localparam int Entry = 32 * 0;
  // The initial value of the cycle register.
  localparam int FirstCycle = 32 * 1;
  // Three words each: RAM, ROM and flash.
  localparam int MemoryWords = 32 * 2;
  localparam int WaitStates = 32 * 5;
  localparam int CacheWords = 32 * 8;
  localparam int CacheLineBits = 32 * 9;
  // 0 for RAM, 1 for ROM, 2 for flash.
  localparam int ModelIn = 32 * 10;
  localparam int FifoDepth = 32 * 11;
  localparam int UartDivisor = 32 * 12;
  localparam int Settings = 13;
endpackage
