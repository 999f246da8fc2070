/* The tables of zstd's finite state entropy coder (RFC 8878, section 4.1). zstd does not export its own, and
 * the gain that frame.h states depends on them. */
#ifndef SM_PARQUET_WRITE_FSE_H
#define SM_PARQUET_WRITE_FSE_H

#include "parquet/write/bits.h"

#define SM_FSE_LOG 8
#define SM_FSE_STATES (1u << SM_FSE_LOG)
#define SM_FSE_SYMBOLS 53
#define SM_FSE_DESCRIPTION_MAX 96

/* A state is a number below SM_FSE_STATES. A symbol makes it shed its `bits` low bits and become `next`. */
typedef struct {
    uint8_t next, bits;
} sm_fse_step;

/* By symbol and state. Only the rows of symbols that were counted are set. */
typedef struct {
    sm_fse_step steps[SM_FSE_SYMBOLS * SM_FSE_STATES + 3 /* spare */];
} sm_fse;

/* Builds a table of 2^`log` states, up to SM_FSE_STATES, that suits `counts`. Writes its description at `at`,
 * and returns the end of that. */
uint8_t *sm_fse_build(sm_fse *table, unsigned log, const uint32_t counts[SM_FSE_SYMBOLS], uint8_t *at);

/* Leaves flushing to the caller. */
SM_SPECIALISED void sm_fse_put(const sm_fse *table, size_t *state, size_t symbol, sm_packer *to)
{
    const sm_fse_step *step = &table->steps[symbol * SM_FSE_STATES + *state];
    sm_pack_later(to, *state & (((uint64_t)1 << step->bits) - 1), step->bits);
    *state = step->next;
}

#endif
