#include "parquet/read/covering.h"

#include <float.h>

#include "io/file_source.h"
#include "parquet/read/cursor.h"

#define SIDES 4
#define MOST_LEAVES (SIDES + 4) /* GeoArrow has one for each axis. */
#define SAMPLE_ROWS 64
#define SCANNED_ROWS 4096 /* At a time. */

/* Writers round a box to floats, and some the coordinates to six or seven decimals. */
static bool is_close(double stored, double actual)
{
    return fabs(stored - actual) <= 4 * FLT_EPSILON * fabs(actual) + 1e-6;
}

/* Takes a row's side, which is NaN if it is null. `taken` counts the values before it. */
static double take_side(const sm_pqr_leaf *leaf, const sm_pqr_vector *vector, size_t row, size_t *taken)
{
    if (sm_pqr_definition(vector, row) != leaf->max_definition)
        return NAN;
    sm_span bytes = sm_pqr_vector_get(vector, leaf->width, (*taken)++);
    return bytes.size == sizeof(float) ? sm_load_f32(bytes.data) : sm_load_f64(bytes.data);
}

size_t sm_pqr_find_other_box(const sm_pqr_leaf *const leaves[4], const sm_pqr_vector *const vectors[4],
                             sm_batch *batch)
{
    size_t taken[SIDES] = { 0 };
    sm_batch_compute_bounds(batch);
    for (size_t row = 0; row < batch->rows; row++) {
        const sm_box *box = &batch->boxes[row];
        const double actual[SIDES] = { box->xmin, box->ymin, box->xmax, box->ymax };
        for (size_t side = 0; side < SIDES; side++) {
            double stored = take_side(leaves[side], vectors[side], row, &taken[side]);
            bool stands_for_none = !(fabs(stored) < FLT_MAX) || (stored == 0 && sm_box_is_empty(box));
            bool is_same = !sm_box_is_empty(box) && is_close(stored, actual[side]);
            if (!stands_for_none && !is_same && batch->fates[row] == SM_ROW_KEPT)
                return row;
        }
    }
    return batch->rows;
}

typedef struct {
    sm_pqr_group group;
    sm_pqr_loader loader;
    size_t count;
    const sm_pqr_leaf *leaves[MOST_LEAVES]; /* The sides, and then the geometry's. */
    sm_pqr_cursor cursors[MOST_LEAVES];
    sm_pqr_vector vectors[MOST_LEAVES];
    sm_schema schema;
    sm_batch batch;
} sample;

static sm_status read_sample(sample *s, sm_job *job, const sm_pqr_layout *layout, sm_error *error)
{
    size_t rows = 0, bytes = 0;
    for (size_t i = 0; i < s->count; i++) {
        SM_TRY(sm_pqr_cursor_init(&s->cursors[i], &s->loader, s->leaves[i], 1, false, error));
        SM_TRY(sm_pqr_cursor_start(&s->cursors[i], &s->group, &s->group.chunks[s->leaves[i] - layout->leaves],
                                   error));
    }
    for (; rows < SM_MIN(s->group.rows, SAMPLE_ROWS) && bytes < sm_pqr_piece_bytes(job); rows++) {
        for (size_t i = 0; i < s->count; i++)
            SM_TRY(sm_pqr_cursor_read(&s->cursors[i], 1, &s->vectors[i], error));
        bytes = sm_pqr_vector_bytes(&s->vectors[SIDES]);
    }
    SM_TRY(sm_batch_init(&s->batch, job, &s->schema, error));
    return sm_batch_resize(&s->batch, rows, error);
}

static sm_status judge_sample(sample *s, sm_job *job, sm_thrift_in *in, const sm_pqr_footer *footer,
                              const sm_pqr_layout *layout, sm_pqr_geo *geo, sm_error *error)
{
    if (!(s->group.chunks = sm_alloc_array(&job->budget, layout->leaf_count, sizeof *s->group.chunks)))
        return sm_fail_memory(error);
    while (!s->group.rows && s->group.number < footer->group_count)
        SM_TRY(sm_pqr_group_next(in, footer, &s->group, error));
    if (!s->group.rows)
        return SM_OK;
    SM_TRY(sm_pqr_loader_init(&s->loader, job, in->file, error));
    s->loader.most = job->plan.source_memory;
    SM_TRY(read_sample(s, job, layout, error));
    SM_TRY(sm_pqr_fill_geometry(geo, s->leaves[SIDES], &s->vectors[SIDES], &s->batch, error));
    SM_TRY(sm_batch_status(&s->batch, error));
    const sm_pqr_vector *const sides[] = { &s->vectors[0], &s->vectors[1], &s->vectors[2], &s->vectors[3] };
    if (sm_pqr_find_other_box(s->leaves, sides, &s->batch) < s->batch.rows)
        sm_pqr_geo_forget_box(geo);
    return SM_OK;
}

sm_status sm_pqr_sample_covering(sm_job *job, sm_thrift_in *in, const sm_pqr_footer *footer,
                                 const sm_pqr_layout *layout, sm_pqr_geo *geo, sm_error *error)
{
    sm_budget *budget = &job->budget;
    sample *s = sm_alloc(budget, sizeof *s);
    if (!s)
        return sm_fail_memory(error);
    s->group = (sm_pqr_group){ .chunk_count = layout->leaf_count, .bounds = sm_buffer_on(budget) };
    s->schema = (sm_schema){ .budget = budget, .has_geometry = true };
    s->count = SIDES + geo->leaf_count;
    for (size_t i = 0; i < s->count; i++) {
        s->leaves[i] = &layout->leaves[i < SIDES ? geo->box[i]->first_leaf : geo->first_leaf + i - SIDES];
        s->vectors[i] = sm_pqr_vector_on(budget);
    }
    sm_status status = judge_sample(s, job, in, footer, layout, geo, error);
    for (size_t i = 0; i < s->count; i++) {
        sm_pqr_cursor_free(&s->cursors[i]);
        sm_pqr_vector_free(&s->vectors[i]);
    }
    sm_batch_free(&s->batch);
    sm_pqr_loader_free(&s->loader);
    sm_buffer_free(&s->group.bounds);
    sm_free(budget, s->group.chunks);
    sm_free(budget, s);
    /* Faults of the file, and features that are too large, are met again when the rows are read. */
    bool recurs = status == SM_ERROR_DATA || status == SM_ERROR_UNSUPPORTED ||
                  (status == SM_ERROR_MEMORY && budget->refused);
    return recurs ? SM_OK : status;
}

typedef struct {
    const sm_pqr_chunk *chunk;
    sm_pqr_cursor cursor;
    sm_pqr_vector vector;
} side_column;

static sm_status scan_sides(side_column *west, side_column *east, const sm_pqr_group *group, bool *crosses,
                            sm_error *error)
{
    SM_TRY(sm_pqr_cursor_start(&west->cursor, group, west->chunk, error));
    SM_TRY(sm_pqr_cursor_start(&east->cursor, group, east->chunk, error));
    for (uint64_t done = 0; done < group->rows && !*crosses; done += SCANNED_ROWS) {
        size_t rows = (size_t)SM_MIN(group->rows - done, SCANNED_ROWS), wests = 0, easts = 0;
        sm_pqr_vector_reset(&west->vector, SIZE_MAX);
        sm_pqr_vector_reset(&east->vector, SIZE_MAX);
        SM_TRY(sm_pqr_cursor_read(&west->cursor, rows, &west->vector, error));
        SM_TRY(sm_pqr_cursor_read(&east->cursor, rows, &east->vector, error));
        for (size_t row = 0; row < rows; row++) {
            double xmin = take_side(west->cursor.leaf, &west->vector, row, &wests);
            double xmax = take_side(east->cursor.leaf, &east->vector, row, &easts);
            *crosses |= xmin > xmax && xmin < FLT_MAX; /* An empty geometry may run from there. */
        }
    }
    return SM_OK;
}

sm_status sm_pqr_find_crossing(sm_pqr_loader *loader, const sm_pqr_geo *geo, const sm_pqr_layout *layout,
                               const sm_pqr_group *group, bool *crosses, sm_error *error)
{
    side_column sides[2] = { 0 };
    sm_status status = SM_OK;
    for (size_t i = 0; i < SM_COUNT(sides); i++) {
        size_t leaf = geo->box[2 * i]->first_leaf;
        sides[i].chunk = &group->chunks[leaf];
        sides[i].vector = sm_pqr_vector_on(&loader->job->budget);
        sm_file_advise(loader->file, SM_READS_SOON, sides[i].chunk->start, sides[i].chunk->size);
        if (status == SM_OK)
            status = sm_pqr_cursor_init(&sides[i].cursor, loader, &layout->leaves[leaf], 1, false, error);
    }
    *crosses = false;
    if (status == SM_OK)
        status = scan_sides(&sides[0], &sides[1], group, crosses, error);
    for (size_t i = 0; i < SM_COUNT(sides); i++) {
        sm_pqr_cursor_free(&sides[i].cursor);
        sm_pqr_vector_free(&sides[i].vector);
        sm_file_advise(loader->file, SM_READS_NO_MORE, sides[i].chunk->start, sides[i].chunk->size);
    }
    return status;
}
