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

/* Builds a table that suits `counts`, and writes its description at `at`. Returns the end of that. */
uint8_t *sm_fse_build(sm_fse *table, const uint32_t counts[SM_FSE_SYMBOLS], uint8_t *at);

#endif
