/* The footer and the page index as plain structs. Row groups are read one at a time, never all held. */
#ifndef SM_PARQUET_READ_FOOTER_H
#define SM_PARQUET_READ_FOOTER_H

#include "model/job.h"
#include "model/wkb.h"
#include "parquet/read/thrift.h"

#define SM_PQR_ABSENT UINT32_MAX
#define SM_PQR_FOOTER_REACH (32 * SM_KIB)

/* A node of the schema. An old-style annotation is given as the logical type that it stands for. */
typedef struct {
    char *name;
    char *crs;         /* Of GEOMETRY and GEOGRAPHY; NULL if unset. */
    uint32_t physical; /* SM_PQR_ABSENT for a group. */
    uint32_t type_length, repetition, children;
    uint32_t logical;          /* 0 for none. */
    uint32_t scale, precision; /* Of a decimal. A time's `scale` is 3, 6 or 9. */
    uint32_t algorithm;        /* Of GEOGRAPHY's edges. */
    bool is_utc, is_unsigned, is_interval;
    bool is_narrow; /* An integer of 8 or 16 bits. */
} sm_pqr_element;

static inline bool sm_pqr_is_native_geometry(const sm_pqr_element *element)
{
    return element->logical == SM_PQ_LOGICAL_GEOMETRY || element->logical == SM_PQ_LOGICAL_GEOGRAPHY;
}

typedef struct {
    sm_pqr_element *elements;
    size_t element_count;
    uint64_t rows;
    uint64_t start, end;                  /* Of the footer itself. */
    uint64_t groups_offset, pairs_offset; /* The second is 0 if there are no key/value entries. */
    bool is_encrypted;
    uint32_t group_count;
    char *created_by;
    char *geo, *recorded, *prj; /* Key/value entries, or NULL. */
} sm_pqr_footer;

/* Fills a zeroed footer, which must be freed whatever the result. */
sm_status sm_pqr_footer_read(sm_thrift_in *in, sm_pqr_footer *footer, sm_error *error);
void sm_pqr_footer_free(sm_budget *budget, sm_pqr_footer *footer);

/* The value of any other key/value entry, as a new string, or NULL. */
sm_status sm_pqr_footer_lookup(sm_thrift_in *in, const sm_pqr_footer *footer, const char *key, char **value,
                               sm_error *error);

typedef struct {
    uint64_t offset;
    uint32_t size;
} sm_pqr_range;

/* Where such a value lies in the file. Its size is 0 if there is none. */
sm_status sm_pqr_footer_find(sm_thrift_in *in, const sm_pqr_footer *footer, const char *key,
                             sm_pqr_range *value, sm_error *error);

/* Appends, as a map, the entries that are about the data and so stay true of a copy, such as a licence. */
sm_status sm_pqr_footer_publisher_keys(sm_thrift_in *in, const sm_pqr_footer *footer, sm_job *job,
                                       sm_buffer *map, sm_error *error);

/* A stretch of a buffer that may still move. */
typedef struct {
    size_t start, size;
    bool known, exact;
} sm_pqr_bound;

typedef struct {
    sm_pqr_bound min, max;
    uint64_t nulls;
    bool has_nulls;
} sm_pqr_statistics;

typedef struct {
    uint32_t physical, codec;
    uint32_t encodings; /* A bit each. */
    uint64_t entries, start, size, uncompressed_size;
    sm_pqr_statistics statistics;
    sm_pqr_range offset_index, column_index;
    bool is_elsewhere; /* Encrypted, or in another file. */

    /* The statistics of the native geometry types. */
    bool has_box;
    sm_box box;
    uint32_t geometry_types; /* Of sm_wkb_type_bit; 0 if unknown. */
} sm_pqr_chunk;

/* Set `chunks`, `chunk_count` and the budget of `bounds` once. */
typedef struct {
    sm_pqr_chunk *chunks;
    size_t chunk_count;
    sm_buffer bounds;
    uint64_t rows, first_row;
    uint32_t number; /* From 1; 0 before the first. */
    uint64_t next_offset;
} sm_pqr_group;

static inline void sm_pqr_group_rewind(sm_pqr_group *group)
{
    group->rows = group->first_row = group->number = 0;
}

/* Steps to the next row group. There must be one. */
sm_status sm_pqr_group_next(sm_thrift_in *in, const sm_pqr_footer *footer, sm_pqr_group *group,
                            sm_error *error);

/* What the page index says of one data page. */
typedef struct {
    uint64_t offset, first_row;
    uint32_t size;
    bool is_all_null;
    sm_pqr_statistics statistics;
} sm_pqr_page_entry;

typedef struct {
    sm_buffer entries; /* Of sm_pqr_page_entry. Empty if the chunk has no index. */
    sm_buffer bounds;
    int direction; /* 1 if the pages' bounds are said to ascend, -1 to descend, else 0. */
} sm_pqr_page_index;

sm_status sm_pqr_page_index_read(sm_thrift_in *in, const sm_pqr_chunk *chunk, sm_pqr_page_index *index,
                                 sm_error *error);

#endif
