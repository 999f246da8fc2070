/* Rows as 64-bit hashes that two formats agree on, however each stores the values. */
#ifndef SM_RUN_VERIFY_DIGEST_H
#define SM_RUN_VERIFY_DIGEST_H

#include "model/batch.h"

#define SM_DIGEST_NO_COLUMN SIZE_MAX

typedef enum {
    SM_DIGEST_BYTES,          /* Both sides have the same type: every bit counts. */
    SM_DIGEST_NUMBER,         /* 7 is 7.0, -0 is 0, and NaN is null. */
    SM_DIGEST_TEXT,           /* As sm_value_format spells it. */
    SM_DIGEST_SPELLED_NUMBER, /* The number that this spelling comes to, with all its digits. */
    SM_DIGEST_JSON,           /* What JSON text means, whatever its blanks. */
    SM_DIGEST_PADDED_TEXT     /* Its spelling, cut at `longest_text` and without its blanks. */
} sm_digest_form;

typedef struct {
    sm_digest_form form;
    size_t longest_text;
    bool empty_is_null;
    size_t column;    /* In the batches now being read, or SM_DIGEST_NO_COLUMN. */
    sm_span constant; /* Without a column: the text that every row has, or a NULL `data` for null. */
} sm_digest_field;

/* A row's cells are its fields, and then its geometry. */
typedef struct {
    sm_digest_field *fields;
    size_t count;
    bool infinity_is_null;
    bool empty_is_null;   /* And empty parts do not count. */
    bool z_needs_a_value; /* A geometry in which no vertex has a Z equals its flat form. */
    bool m_needs_a_value; /* Likewise, one in which none has an M equals its form without M. */
    bool single_is_multi; /* A geometry equals the multi-geometry that has it as its only part. */
} sm_digest;

/* Leaves in `scratch` a u64 for each row, its hash, and then
 * one for each cell, the sum down that column. */
sm_status sm_digest_batch(const sm_digest *digest, const sm_batch *batch, sm_buffer *scratch,
                          sm_error *error);

/* 0 for a null. Check `text`, which is scratch, for failure. */
uint64_t sm_digest_cell(const sm_digest *digest, const sm_batch *batch, size_t cell, size_t row,
                        sm_buffer *text);

#endif
