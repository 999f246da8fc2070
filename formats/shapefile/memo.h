/* Memo files: the .dbt of dBase III and IV, and FoxPro's .fpt. */
#ifndef SM_SHAPEFILE_MEMO_H
#define SM_SHAPEFILE_MEMO_H

#include "base/buffer.h"
#include "model/dataset.h"

/* A zeroed one stands for a missing file. */
typedef struct {
    const sm_file *file;
    uint32_t block_size;
    bool is_foxpro;
} sm_dbf_memo;

/* Either part, or both, may be absent. `version` is the first byte of the .dbf. */
sm_status sm_dbf_memo_open(sm_dbf_memo *memo, sm_member *dbt, sm_member *fpt, uint8_t version,
                           sm_error *error);

/* Appends the memo that `cell` refers to, if any. SM_ERROR_DATA is a bad row. Safe on any thread. */
sm_status sm_dbf_memo_read(const sm_dbf_memo *memo, sm_span cell, sm_buffer *into, sm_error *error);

#endif
