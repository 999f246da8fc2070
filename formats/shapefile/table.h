/* The header of a .dbf: its fields, and where its rows lie. */
#ifndef SM_SHAPEFILE_TABLE_H
#define SM_SHAPEFILE_TABLE_H

#include "model/counts.h"
#include "model/dataset.h"
#include "model/schema.h"
#include "shapefile/encoding.h"

/* How a field's cells are stored. */
typedef enum {
    SM_DBF_TEXT,
    SM_DBF_NUMBER,
    SM_DBF_DATE,
    SM_DBF_LOGICAL,
    SM_DBF_MEMO,
    SM_DBF_BINARY_MEMO,
    SM_DBF_BYTES, /* This and the rest are FoxPro's. */
    SM_DBF_INT32,
    SM_DBF_DOUBLE,
    SM_DBF_CURRENCY,
    SM_DBF_TIMESTAMP
} sm_dbf_storage;

#define SM_DBF_NO_BIT UINT32_MAX
#define SM_DBF_DELETED '*' /* As a row's first byte. */

typedef struct {
    sm_dbf_storage storage;
    uint32_t offset, width; /* Within a row. */
    uint8_t decimals;
    char letter; /* Its type, as the header has it but in upper case. */
    /* FoxPro's flags, as bits of the row: the value is null; the cell's last byte gives its length. */
    uint32_t null_bit, short_bit;
} sm_dbf_field;

/* A zeroed table has no fields and no rows. */
typedef struct {
    sm_dbf_field *fields; /* By a schema field's origin. */
    size_t field_count;
    uint32_t header_size, row_size;
    uint64_t stated_rows, present_rows; /* By the header, and by the size of the file. */
    uint8_t version;
    sm_dbf_encoding encoding;
    unsigned name_kinds; /* The `text_kinds` of the decoder that read the fields' names. */
} sm_dbf_table;

/* Adds the fields to `schema`. Free `fields` whatever the result. */
sm_status sm_dbf_table_open(sm_dbf_table *table, sm_job *job, sm_member *dbf, sm_span cpg, sm_schema *schema,
                            sm_counts *counts, sm_error *error);

static inline bool sm_dbf_row_has_bit(const uint8_t *row, uint32_t bit)
{
    return bit != SM_DBF_NO_BIT && row[bit / 8] >> bit % 8 & 1;
}

#endif
