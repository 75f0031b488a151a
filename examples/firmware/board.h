/* Start-up, output and stage markers for a single-file C program. Build it with
 *
 *   riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 -O2 -g -ffreestanding -nostdlib \
 *       -T link.ld program.c -lgcc -o program.elf
 */
#pragma once

#include <stdint.h>

#define EXIT (*(volatile uint32_t *)0x00100000)
#define UART (*(volatile uint8_t *)0x10000000)
#define MARK (*(volatile uint32_t *)0x10010004)

/* Storing one of these to MARK starts that stage. FRONT_END also starts a frame. */
enum mark { FRONT_END = 1, SCORING, SEARCH, ANSWER, ADAPTATION };

__asm__(".pushsection .text.start, \"ax\"\n"
        ".global _start\n"
        "_start:\n"
        ".option push\n"
        ".option norelax\n"
        "  la gp, __global_pointer$\n"
        ".option pop\n"
        "  la sp, __stack_top\n"
        "  call main\n"
        "  tail exit_program\n"
        ".popsection");

__attribute__((noreturn, used)) void exit_program(uint32_t code) {
    for (;;) EXIT = code ? code << 16 | 0x3333 : 0x5555;
}

/* Prints a line of eight hexadecimal digits. */
static inline void print_word(uint32_t word) {
    for (int shift = 28; shift >= 0; shift -= 4) UART = "0123456789abcdef"[word >> shift & 15];
    UART = '\n';
}
