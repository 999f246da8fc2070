/* What both sides of the race share: which records they visit, and how they sum up what they saw. */
#ifndef RACE_H
#define RACE_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define JUMPS 100000

/* Both sides must come to the same one. */
typedef struct {
    uint64_t records, sum;
} answer;

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline uint64_t next_jump(uint64_t *state, uint64_t count)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (*state >> 33) % count;
}

/* The bits are added as integers, so that the sum is exact and costs next to nothing. */
static inline uint64_t point_sum(const void *x, const void *y)
{
    uint64_t bits[2];
    memcpy(&bits[0], x, sizeof bits[0]);
    memcpy(&bits[1], y, sizeof bits[1]);
    return bits[0] + 2 * bits[1];
}

/* shapelib drops leading blanks and hands over a null as the file spells it, so neither counts. */
static inline uint64_t text_sum(const char *text, size_t size)
{
    for (; size && *text == ' '; size--)
        text++;
    if (!size || *text == '*' || *text == '?' || (size == 8 && !memcmp(text, "00000000", 8)))
        return 0;
    return size << 16 | (uint64_t)(unsigned char)text[0] << 8 | (unsigned char)text[size - 1];
}

/* The file has four doubles for each viewport. */
static inline bool next_viewport(FILE *viewports, double box[4])
{
    return fread(box, sizeof *box, 4, viewports) == 4;
}

static inline int finish(double began, answer seen)
{
    printf("%.9f %" PRIu64 " %" PRIu64 "\n", now() - began, seen.sum, seen.records);
    return 0;
}

#endif
