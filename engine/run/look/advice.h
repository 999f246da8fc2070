/* Whether a table is fit to publish, and the commands that would make it so. */
#ifndef SM_RUN_LOOK_ADVICE_H
#define SM_RUN_LOOK_ADVICE_H

#include "run/look/description.h"
#include "run/look/order.h"

/* Starts zeroed. */
typedef struct {
    uint64_t files, groups, rows, uncompressed_bytes; /* Of the files that have row groups. */
    uint64_t most_rows, most_bytes;                   /* In one row group. */
    uint32_t hazards;
    bool lacks_covering, lacks_statistics, is_scattered, has_structs, has_some_crs, lacks_some_crs,
        do_files_differ;
    uint64_t probed_bytes;
    sm_box_sample whole_files; /* Of a folder's files that are one row group. */
    uint64_t whole_rows;

    struct {
        uint64_t groups, rows;
        bool is_sorted, is_spherical, has_covering;
        sm_box_sample boxes;
    } file; /* The one being read. */
} sm_advice;

void sm_advice_begin_file(sm_advice *advice, const sm_reader *reader, const sm_schema *schema);
void sm_advice_add_group(sm_advice *advice, const sm_row_group *group);

/* May read the first rows, by `geometry`, if the row groups do not show the file's order. */
sm_status sm_advice_end_file(sm_advice *advice, const sm_description *info, const sm_source_request *geometry,
                             const sm_box *extent, sm_error *error);

/* Appends each item as the fault, a line break, the command and a NUL. Both are safe for a terminal. */
void sm_advice_give(const sm_advice *advice, const sm_description *info, sm_buffer *items);

#endif
