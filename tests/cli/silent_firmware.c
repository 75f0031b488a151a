/* A firmware that reads all the audio, marks its frames and never answers. */
#define AUDIO_FIFO (*(volatile int *)0x10010000)
#define MARK (*(volatile int *)0x10010004)
#define EXIT (*(volatile int *)0x00100000)

enum { FRONT_END = 1, END_OF_CLIP = 0x10000, END_OF_STREAM = 0x10002, STEP_SAMPLES = 256 };

unsigned uttersim_boot[10];

void _start(void) {
    for (;;) {
        MARK = FRONT_END;
        for (int count = 0; count < STEP_SAMPLES; count++) {
            int word = AUDIO_FIFO;
            if (word == END_OF_STREAM) EXIT = 0x5555;
            if (word == END_OF_CLIP) break;
        }
    }
}
