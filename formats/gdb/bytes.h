/* Takes numbers off the front of a table's bytes. Running out is remembered, so that a run of them needs one
 * check at its end. */
#ifndef SM_GDB_BYTES_H
#define SM_GDB_BYTES_H

#include "base/span.h"

typedef struct {
    const uint8_t *at, *end;
    bool is_short;
} sm_gdb_bytes;

static inline sm_gdb_bytes sm_gdb_bytes_of(sm_span span)
{
    return (sm_gdb_bytes){ .at = span.data, .end = span.data + span.size };
}

static inline size_t sm_gdb_left(const sm_gdb_bytes *bytes)
{
    return (size_t)(bytes->end - bytes->at);
}

/* Empty if there are too few. */
static inline sm_span sm_gdb_take(sm_gdb_bytes *bytes, uint64_t size)
{
    sm_span taken = { bytes->at, (size_t)size };
    if (size > sm_gdb_left(bytes)) {
        bytes->is_short = true;
        taken.size = 0;
    }
    bytes->at += taken.size;
    return taken;
}

/* Little-endian, of up to 8 bytes. */
static inline uint64_t sm_gdb_number(sm_gdb_bytes *bytes, size_t size)
{
    uint64_t number = 0;
    sm_span taken = sm_gdb_take(bytes, size);
    if (taken.size)
        memcpy(&number, taken.data, size);
    return number;
}

static inline double sm_gdb_double(sm_gdb_bytes *bytes)
{
    uint64_t bits = sm_gdb_number(bytes, sizeof bits);
    return sm_load_f64(&bits);
}

static inline uint64_t sm_gdb_varint(sm_gdb_bytes *bytes)
{
    if (bytes->at < bytes->end && *bytes->at < 0x80)
        return *bytes->at++;
    uint64_t number = 0;
    for (unsigned shift = 0; bytes->at < bytes->end && shift < 64; shift += 7) {
        uint8_t byte = *bytes->at++;
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return number;
    }
    bytes->is_short = true;
    return 0;
}

#endif
