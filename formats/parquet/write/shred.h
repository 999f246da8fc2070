/* Takes nested values apart into the entries of their leaves. */
#ifndef SM_PARQUET_WRITE_SHRED_H
#define SM_PARQUET_WRITE_SHRED_H

#include "model/batch.h"
#include "parquet/write/layout.h"

/* One leaf's entries for some rows. It is a column with a place for each entry, and that entry's levels. */
typedef struct {
    sm_column column;
    uint8_t *definitions, *repetitions;
    size_t count, capacity;
    sm_buffer arena; /* Backs all that has a fixed size per entry. */
} sm_shreds;

sm_shreds sm_shreds_on(sm_budget *budget, const sm_leaf *leaf);
void sm_shreds_free(sm_shreds *shreds);

/* Replaces the entries of a nested column's leaves. `all` has shreds for each of the layout's leaves. */
sm_status sm_shred(const sm_layout *layout, const sm_element *element, const sm_column *column, size_t first,
                   size_t end, sm_shreds *all, sm_error *error);

#endif
