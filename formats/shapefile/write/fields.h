/* The .dbf. Its fields are as wide as their widest values, so cells wait as text until the last row is known.
 */
#ifndef SM_SHAPEFILE_WRITE_FIELDS_H
#define SM_SHAPEFILE_WRITE_FIELDS_H

#include "model/batch.h"

#define SM_DBF_MOST_FIELDS 255

/* What a field's values have needed so far. */
typedef struct {
    uint8_t longest;             /* Of their texts. */
    uint8_t whole, decimals;     /* Of a number: before and after its point. */
    bool has_blank, has_special; /* Text that will not come back as it was; NaN or infinity. */
} sm_dbf_needs;

typedef struct {
    char name[11], type;
    uint8_t width, decimals;
} sm_dbf_layout;

typedef struct {
    const sm_schema *schema;
    size_t count; /* At least 1: a table with no field gets a made-up one. */
    sm_dbf_needs needs[SM_DBF_MOST_FIELDS];
    sm_dbf_layout fields[SM_DBF_MOST_FIELDS];
    size_t row_bytes;
} sm_dbf_plan;

/* Leaves the names to names.h. */
sm_status sm_dbf_plan_begin(sm_dbf_plan *plan, const sm_schema *schema, sm_error *error);

/* Appends one field's cells, each a byte of size and its text, and adds to its `needs`. For any thread. */
sm_status sm_dbf_spell(const sm_batch *batch, size_t field, size_t first, size_t count, sm_dbf_needs *needs,
                       sm_buffer *cells, uint64_t *cut_count, sm_error *error);

/* Sets the types and widths that follow from `needs`. */
void sm_dbf_plan_settle(sm_dbf_plan *plan);
void sm_dbf_plan_warn(const sm_dbf_plan *plan, sm_job *job);

static inline size_t sm_dbf_header_bytes(const sm_dbf_plan *plan)
{
    return 32 * (plan->count + 1) + 1;
}

void sm_dbf_put_header(const sm_dbf_plan *plan, uint64_t rows, sm_buffer *into);

/* Fills `count` rows, the first of which is row `first` of the table. `cursors` has each field's next cell.
 */
void sm_dbf_put_rows(const sm_dbf_plan *plan, const uint8_t **cursors, uint64_t first, size_t count,
                     uint8_t *into);

#endif
