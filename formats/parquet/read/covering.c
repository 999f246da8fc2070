#include "parquet/read/covering.h"

#include <float.h>

#include "parquet/read/cursor.h"

#define SIDES 4
#define MOST_LEAVES (SIDES + 4) /* GeoArrow has one for each axis. */
#define SAMPLE_ROWS 64

/* Writers round a box to floats, and some the coordinates to six or seven decimals. */
static bool is_close(double stored, double actual)
{
    return fabs(stored - actual) <= 4 * FLT_EPSILON * fabs(actual) + 1e-6;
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
            if (sm_pqr_definition(vectors[side], row) != leaves[side]->max_definition)
                continue;
            sm_span bytes = sm_pqr_vector_get(vectors[side], leaves[side]->width, taken[side]++);
            double stored = bytes.size == sizeof(float) ? sm_load_f32(bytes.data) : sm_load_f64(bytes.data);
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
