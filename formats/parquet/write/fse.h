/* The tables of zstd's finite state entropy coder (RFC 8878, section 4.1). zstd does not export its own, and
 * the gain that frame.h states depends on them. */
#ifndef SM_PARQUET_WRITE_FSE_H
#define SM_PARQUET_WRITE_FSE_H

#include "parquet/write/bits.h"

#define SM_FSE_LOG 8
#define SM_FSE_STATES (1u << SM_FSE_LOG)
#define SM_FSE_SYMBOLS 53
#define SM_FSE_DESCRIPTION_MAX 96

/* A state is a number from SM_FSE_STATES up to twice that. */
typedef struct {
    uint16_t next[SM_FSE_STATES]; /* Each symbol's states, in rising order. */
    struct {
        uint32_t bits_bias; /* Added to a state, it has the number of bits to shed in its top half. */
        uint32_t next_bias; /* Added to what is left, it gives the place in `next`. */
    } symbols[SM_FSE_SYMBOLS];
} sm_fse;

/* Builds a table that suits `counts`, and writes its description at `at`. Returns the end of that. */
uint8_t *sm_fse_build(sm_fse *table, const uint32_t counts[SM_FSE_SYMBOLS], uint8_t *at);

/* Moves `state` on by a symbol. Returns how many of the old state's low bits must go into the stream. */
SM_SPECIALISED unsigned sm_fse_step(const sm_fse *table, uint32_t *state, uint32_t symbol)
{
    unsigned bits = (*state + table->symbols[symbol].bits_bias) >> 16;
    *state = table->next[(*state >> bits) + table->symbols[symbol].next_bias];
    return bits;
}

#endif
