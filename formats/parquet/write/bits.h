/* Packs values from the low bit up, as both Parquet and zstd do. */
#ifndef SM_PARQUET_WRITE_BITS_H
#define SM_PARQUET_WRITE_BITS_H

#include "base/span.h"

/* For a function whose constant arguments, or whose caller's instruction set, must reach its loops. */
#define SM_SPECIALISED static inline __attribute__((always_inline))

/* For a copy of a function on x86-64, whose shifts by a variable count take one step instead of three. */
#define SM_WITH_BMI2 __attribute__((target("bmi,bmi2")))

/* Whole words are stored, so up to 8 bytes from `at` on are overwritten. */
typedef struct {
    uint8_t *at;
    uint64_t pending;
    unsigned pending_bits;
} sm_packer;

/* `value` fits in `bits`. At most 56 bits may be added between flushes. */
SM_SPECIALISED void sm_pack_later(sm_packer *to, uint64_t value, unsigned bits)
{
    to->pending |= value << to->pending_bits;
    to->pending_bits += bits;
}

SM_SPECIALISED void sm_pack_flush(sm_packer *to)
{
    sm_store_u64(to->at, to->pending);
    to->at += to->pending_bits / 8;
    to->pending >>= to->pending_bits & ~7u;
    to->pending_bits %= 8;
}

SM_SPECIALISED void sm_pack(sm_packer *to, uint64_t value, unsigned bits)
{
    sm_pack_later(to, value, bits);
    sm_pack_flush(to);
}

static inline uint8_t *sm_pack_end(const sm_packer *to)
{
    return to->at + (to->pending_bits != 0);
}

static inline unsigned sm_bit_width(uint64_t largest)
{
    return largest ? 64 - (unsigned)__builtin_clzll(largest) : 0;
}

#endif
