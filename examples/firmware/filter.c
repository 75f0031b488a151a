/* A 32-tap filter over ten frames of 256 samples. -DMAC=1 and -DMAC=2 use the instructions that
 * mac.ron declares, and print the same sum. */
#include "board.h"

enum { TAPS = 32, STEP = 256, FRAMES = 10 };

/* Two taps, or two adjacent samples. */
typedef union {
    int16_t half[2];
    uint32_t both;
} pair;

static pair taps[TAPS / 2], window[STEP + TAPS / 2];

static inline int32_t accumulate(int32_t sum, const pair *a, const pair *b) {
#if MAC == 2
    __asm__(".insn r CUSTOM_0, 1, 0, %0, %1, %2" : "+r"(sum) : "r"(a->both), "r"(b->both));
#else
    for (int half = 0; half < 2; half++) {
#if MAC == 1
        __asm__(".insn r CUSTOM_0, 0, 0, %0, %1, %2"
                : "+r"(sum)
                : "r"((int32_t)a->half[half]), "r"((int32_t)b->half[half]));
#else
        sum += a->half[half] * b->half[half];
#endif
    }
#endif
    return sum;
}

__attribute__((noinline)) int32_t filter(const pair *samples) {
    int32_t sum = 0;
#pragma GCC unroll 4
    for (int tap = 0; tap < TAPS / 2; tap++) sum = accumulate(sum, &taps[tap], &samples[tap]);
    return sum;
}

static void fill_random(pair *pairs, int count) {
    static uint32_t seed = 1;
    for (int index = 0; index < count; index++) {
        seed = seed * 1664525 + 1013904223;
        pairs[index].half[0] = (int32_t)seed >> 20;
        pairs[index].half[1] = (int32_t)(seed << 12) >> 20;
    }
}

int main(void) {
    uint32_t total = 0;
    fill_random(taps, TAPS / 2);
    for (int frame = 0; frame < FRAMES; frame++) {
        MARK = FRONT_END;
        fill_random(window, STEP + TAPS / 2);
        MARK = SCORING;
        for (int sample = 0; sample < STEP; sample++) total += filter(&window[sample]);
    }
    print_word(total);
    return 0;
}
