/* Code, then the boot block and the stack. The loader allocates the image and the workspace. */
ENTRY(_start)

SECTIONS {
  . = 0x80000000;
  /* Functions are 2-byte aligned, and moving a hot loop by 2 bytes changes the cycles per frame by
     up to 4%. This order keeps each function's address modulo 4 as in the published figures. */
  .text : {
    KEEP(*(.text.start))
    *(.text.*Transform* .text.*layers*) *(.text.*Adapter*) *(.text .text.*)
  }
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }

  /* Emulators slow down on stores to a page that holds code. The gap is not counted as RAM. */
  . = ALIGN(4096);
  .boot : { KEEP(*(.boot)) }
  .stack (NOLOAD) : ALIGN(16) {
    __stack_limit = .;
    . += DEFINED(__stack_bytes) ? __stack_bytes : 4096;
    __stack_top = .;
  }

  .data : { *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.*) }
  .uttersim.sources 0 (INFO) : { KEEP(*(.uttersim.sources)) }
  /DISCARD/ : { *(.eh_frame) }
}

ASSERT(SIZEOF(.data) == 0, "the start-up code neither copies nor clears static variables")
