/* Vertices as a shape stores them: each is a step on the table's grid from the one before. Only shape.c
 * includes this. */
#ifndef SM_GDB_STEPS_H
#define SM_GDB_STEPS_H

#include "gdb/table.h"

#define CONTINUES 0x8080808080808080u /* The bit of each byte that says a varint goes on. */
#define NO_MEASURE (-1)

static inline double on_axis(sm_gdb_axis axis, double steps)
{
    return steps / axis.scale + axis.origin; /* Multiplying by the inverse would give other doubles. */
}

/* A signed varint has its sign in the seventh bit. This reads up to ten bytes with no check, and has no
 * branch on the usual lengths, which vary too much to predict. Sums of steps wrap, so they are unsigned. */
static inline uint64_t take_step(const uint8_t **at)
{
    uint64_t word = sm_load_u64(*at), ends = ~word & CONTINUES;
    uint64_t groups = word & (ends ^ (ends - 1)) & 0x7F7F7F7F7F7F7F7Fu;
    groups = (groups & 0x007F007F007F007Fu) | (groups & 0x7F007F007F007F00u) >> 1;
    groups = (groups & 0x00003FFF00003FFFu) | (groups & 0x3FFF00003FFF0000u) >> 2;
    groups = (groups & 0x0FFFFFFFu) | groups >> 32 << 28;
    uint64_t size = (groups & 0x3F) | groups >> 7 << 6, sign = 0 - (word >> 6 & 1);
    if (__builtin_expect(ends != 0, 1)) {
        *at += (unsigned)__builtin_ctzll(ends) / 8 + 1;
    } else {
        const uint8_t *more = *at + sizeof word;
        size |= (uint64_t)(more[0] & 0x7F) << 55 | (more[0] & 0x80 ? (uint64_t)more[1] << 62 : 0);
        *at = more + 1 + (more[0] >> 7);
    }
    return (size ^ sign) - sign;
}

static inline void move_to(sm_gdb_bytes *rest, const uint8_t *at)
{
    rest->is_short |= at > rest->end;
    rest->at = SM_MIN(at, rest->end);
}

/* Takes the steps in x and in y at once, if each has at most four bytes. */
static inline bool take_short_steps(const uint8_t **at, uint64_t *x, uint64_t *y)
{
    uint64_t word = sm_load_u64(*at), ends = ~word & CONTINUES, later_ends = ends & (ends - 1);
    unsigned first_bits = (unsigned)__builtin_ctzll(ends | (uint64_t)1 << 63) + 1;
    if (!later_ends || first_bits > 32 || (unsigned)__builtin_ctzll(later_ends) - first_bits >= 32)
        return false;
    uint64_t halves = (word & (ends ^ (ends - 1))) | (word & (later_ends ^ (later_ends - 1))) >> first_bits
                                                                                                     << 32;
    uint64_t signs = halves >> 6 & 0x100000001u;
    uint64_t sizes = (halves & 0x0000003F0000003Fu) | (halves & 0x00007F0000007F00u) >> 2 |
                     (halves & 0x007F0000007F0000u) >> 3 | (halves & 0x7F0000007F000000u) >> 4;
    *x += ((uint32_t)sizes ^ (0 - (signs & 1))) + (signs & 1);
    *y += (sizes >> 32 ^ (0 - (signs >> 32))) + (signs >> 32);
    *at += (unsigned)__builtin_ctzll(later_ends) / 8 + 1;
    return true;
}

/* Also gives their box. Division is slow, so x and y share one. */
static inline sm_box take_xy(sm_gdb_bytes *rest, const sm_gdb_grid *grid, size_t count, uint8_t *to)
{
    typedef double pair __attribute__((vector_size(2 * sizeof(double))));
    const pair scale = { grid->x.scale, grid->y.scale }, origin = { grid->x.origin, grid->y.origin };
    const uint8_t *at = rest->at, *end = rest->end;
    uint64_t x = take_step(&at), y = take_step(&at);
    sm_box box = SM_EMPTY_BOX;
    for (; at <= end; to += sizeof(pair)) {
        pair xy = (pair){ (double)(int64_t)x, (double)(int64_t)y } / scale + origin;
        memcpy(to, &xy, sizeof xy);
        sm_box_extend(&box, &(sm_box){ .xmin = xy[0], .ymin = xy[1], .xmax = xy[0], .ymax = xy[1] });
        if (!--count)
            break;
        if (!take_short_steps(&at, &x, &y)) {
            x += take_step(&at);
            y += take_step(&at);
        }
    }
    move_to(rest, at);
    return box;
}

static inline void take_extras(sm_gdb_bytes *rest, sm_gdb_axis axis, bool is_measure, size_t count,
                               double *to)
{
    const uint8_t *at = rest->at;
    uint64_t sum = 0;
    for (size_t i = 0; i < count && at <= rest->end; i++) {
        sum += take_step(&at);
        to[i] = is_measure && (int64_t)sum == NO_MEASURE ? NAN : on_axis(axis, (double)(int64_t)sum);
    }
    move_to(rest, at);
}

#endif
