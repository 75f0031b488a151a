// The environment of the riscv-tests programs on the SoC. It uses no CSR, so it runs on PicoRV32.
// A program exits with 0, or with the number of the case that failed.
#pragma once

#define TESTNUM gp
#define EXIT_REGISTER 0x100000

#define RVTEST_RV32U
#define RVTEST_RV64U

#define RVTEST_CODE_BEGIN .text; .globl _start; _start:
#define RVTEST_CODE_END unimp

#define RVTEST_PASS li t0, 0x5555; li t1, EXIT_REGISTER; sw t0, 0(t1); j .
#define RVTEST_FAIL \
    slli t0, TESTNUM, 16; li t1, 0x3333; or t0, t0, t1; li t1, EXIT_REGISTER; sw t0, 0(t1); j .

#define RVTEST_DATA_BEGIN .align 4;
#define RVTEST_DATA_END
