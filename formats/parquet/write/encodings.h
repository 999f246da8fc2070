/* Parquet's ways of laying values out. Each appends to a buffer. */
#ifndef SM_PARQUET_WRITE_ENCODINGS_H
#define SM_PARQUET_WRITE_ENCODINGS_H

#include "base/buffer.h"
#include "parquet/write/bits.h"

/* The hybrid of runs and bit packing, of values that each fit in `bits`, from 1 to 16. */
void sm_encode_hybrid_u8(sm_buffer *out, const uint8_t *values, size_t count, unsigned bits);
void sm_encode_hybrid_u16(sm_buffer *out, const uint8_t *values, size_t count, unsigned bits);

/* DELTA_BINARY_PACKED, of integers that are 4 or 8 bytes wide. Returns the bits of its widest miniblock. */
unsigned sm_encode_delta(sm_buffer *out, const uint8_t *values, size_t count, size_t width);

/* BYTE_STREAM_SPLIT, of values that are 4 or 8 bytes wide. */
void sm_encode_split(sm_buffer *out, const uint8_t *values, size_t count, size_t width);

/* PLAIN, of booleans that take a byte each. */
void sm_encode_booleans(sm_buffer *out, const uint8_t *values, size_t count);

#endif
