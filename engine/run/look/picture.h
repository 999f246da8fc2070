/* `info --picture`: the extent, a sample of the features, and a box for each row group or file, as SVG. */
#ifndef SM_RUN_LOOK_PICTURE_H
#define SM_RUN_LOOK_PICTURE_H

#include "run/look/description.h"
#include "run/look/sample.h"

/* A row group, or a file of a dataset. */
typedef struct {
    sm_box box;
    uint64_t bytes, last_record;
    bool is_declared; /* Else we computed the box, and no reader can skip by it. */
} sm_picture_region;

typedef struct {
    sm_sample sample;
    sm_buffer regions;    /* Those that are drawn. */
    sm_buffer groups;     /* A dataset's row groups, as regions, for the share that a query reads. */
    size_t closed_groups; /* The bytes of `groups` that earlier files gave. */
    bool is_dataset;
    size_t region; /* The row group that the rows have come to. */
    sm_box extent;
} sm_picture;

static inline sm_picture sm_picture_on(sm_budget *budget)
{
    return (sm_picture){ .sample.strokes = sm_buffer_on(budget),
                         .regions = sm_buffer_on(budget),
                         .groups = sm_buffer_on(budget),
                         .extent = SM_EMPTY_BOX };
}

/* For each file: this, then its row groups, then its rows, and in a dataset the file itself. */
sm_status sm_picture_begin_file(sm_picture *picture, const sm_description *info, uint64_t declared_rows,
                                sm_error *error);
sm_status sm_picture_add_group(sm_picture *picture, const sm_row_group *group, sm_error *error);
sm_status sm_picture_add_rows(sm_picture *picture, const sm_batch *batch, sm_error *error);
sm_status sm_picture_add_file(sm_picture *picture, uint64_t bytes, const sm_box *box, sm_error *error);

/* Writes it to the job's `picture`. This is in svg.c. */
sm_status sm_picture_save(const sm_picture *picture, const sm_description *info, sm_error *error);

void sm_picture_free(sm_picture *picture);

static inline size_t sm_picture_region_count(const sm_picture *picture)
{
    return picture->regions.size / sizeof(sm_picture_region);
}

static inline sm_picture_region *sm_picture_regions(const sm_picture *picture)
{
    return (void *)picture->regions.data;
}

#endif
