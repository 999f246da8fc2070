/* Puts finished pages in the file as row groups, and keeps what the footer needs to know of them. */
#ifndef SM_PARQUET_WRITE_GROUPS_H
#define SM_PARQUET_WRITE_GROUPS_H

#include "io/journal.h"
#include "io/spool.h"
#include "model/batch.h"
#include "parquet/write/page.h"

/* A row group's entry in the catalog: this, then for each leaf an sm_chunk_entry and the sections it sizes.
 */
typedef struct {
    uint64_t rows, offset, stored_size, full_size;
    uint64_t entry_size;
} sm_group_entry;

enum { SM_SECTION_METADATA, SM_SECTION_COLUMN_INDEX, SM_SECTION_OFFSET_INDEX, SM_SECTIONS };

typedef struct {
    uint32_t sizes[SM_SECTIONS]; /* Each section is a Thrift struct, or absent. */
} sm_chunk_entry;

/* How a row group ended. */
typedef struct {
    uint64_t rows;
    sm_extent extent;
    sm_checkpoint next; /* The first row after it. */
    bool is_last;
} sm_group_end;

typedef struct {
    const sm_layout *layout;
    sm_output *output;
    sm_journal *journal;
    sm_spool held;    /* Pages of the open row group that cannot go to the file yet. */
    sm_buffer *pages; /* For each leaf, its sm_page_facts in the open row group. */
    sm_spool catalog;
    sm_buffer entry;
    uint64_t count, rows;
    uint64_t group_offset;
    uint64_t stored_bytes, full_bytes; /* Of the open row group's pages. */
    sm_extent extent;
    sm_checkpoint resume; /* After the last row group in the journal. */
    bool is_resumable;
} sm_groups;

/* Opens the output, and takes over as many of an earlier run's row groups as are sound. */
sm_status sm_groups_open(sm_groups *groups, const sm_layout *layout, sm_output *output, sm_journal *journal,
                         sm_error *error);
sm_status sm_groups_add_page(sm_groups *groups, const sm_leaf *leaf, const sm_encoded_page *page,
                             sm_error *error);
sm_status sm_groups_end(sm_groups *groups, const sm_group_end *end, sm_error *error);
void sm_groups_close(sm_groups *groups);

/* Appends a chunk's sm_chunk_entry and sections. Its dictionary page, if any, is the last of `pages`. */
void sm_describe_chunk(const sm_layout *layout, const sm_leaf *leaf, const sm_page_facts *pages, size_t count,
                       const sm_extent *extent, sm_buffer *out);

#endif
