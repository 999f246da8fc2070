#include "parquet/read/int96.h"

#include "parquet/read/columns.h"
#include "parquet/read/cursor.h"

#define ROWS_AT_ONCE 4096

typedef struct {
    sm_thrift_in *in;
    const sm_pqr_footer *footer;
    sm_pqr_group group;
    sm_pqr_loader loader;
    sm_pqr_cursor cursor;
    sm_pqr_vector vector;
} scan;

static sm_status scan_chunk(scan *s, sm_pqr_leaf *leaf, const sm_pqr_chunk *chunk, sm_error *error)
{
    SM_TRY(sm_pqr_cursor_start(&s->cursor, &s->group, chunk, error));
    for (uint64_t done = 0; done < s->group.rows && leaf->field.scale == 9; done += ROWS_AT_ONCE) {
        sm_pqr_vector_reset(&s->vector, SM_MIB);
        SM_TRY(sm_pqr_cursor_read(&s->cursor, (size_t)SM_MIN(s->group.rows - done, ROWS_AT_ONCE), &s->vector,
                                  error));
        for (size_t i = 0; i < s->vector.count; i++) {
            sm_span value = sm_pqr_vector_get(&s->vector, leaf->width, i);
            if (sm_pqr_convert(leaf, &value, (uint8_t[SM_PQR_VALUE_ROOM]){ 0 }))
                leaf->field.scale = 6;
        }
    }
    return SM_OK;
}

static sm_status scan_leaf(scan *s, sm_job *job, sm_pqr_leaf *leaf, size_t index, sm_error *error)
{
    if (!(s->group.chunks = sm_alloc_array(&job->budget, s->group.chunk_count, sizeof *s->group.chunks)))
        return sm_fail_memory(error);
    SM_TRY(sm_pqr_loader_init(&s->loader, job, s->in->file, error));
    s->loader.most = job->plan.source_memory;
    SM_TRY(sm_pqr_cursor_init(&s->cursor, &s->loader, leaf, 1, false, error));
    while (s->group.number < s->footer->group_count && leaf->field.scale == 9) {
        SM_TRY(sm_pqr_group_next(s->in, s->footer, &s->group, error));
        if (s->group.rows)
            SM_TRY(scan_chunk(s, leaf, &s->group.chunks[index], error));
        SM_TRY(sm_job_progress(job, "scanning types", s->group.first_row, -1, error));
    }
    return SM_OK;
}

sm_status sm_pqr_choose_int96_units(sm_job *job, sm_thrift_in *in, const sm_pqr_footer *footer,
                                    sm_pqr_layout *layout, sm_error *error)
{
    for (size_t i = 0; i < layout->leaf_count; i++) {
        if (layout->leaves[i].conversion != SM_PQR_FROM_INT96)
            continue;
        scan s = { .in = in,
                   .footer = footer,
                   .vector = sm_pqr_vector_on(&job->budget),
                   .group = { .chunk_count = layout->leaf_count, .bounds = sm_buffer_on(&job->budget) } };
        sm_status status = scan_leaf(&s, job, &layout->leaves[i], i, error);
        sm_pqr_cursor_free(&s.cursor);
        sm_pqr_loader_free(&s.loader);
        sm_pqr_vector_free(&s.vector);
        sm_buffer_free(&s.group.bounds);
        sm_free(&job->budget, s.group.chunks);
        if (status != SM_ERROR_DATA &&
            status != SM_ERROR_UNSUPPORTED) /* Those recur if the column is wanted. */
            SM_TRY(status);
    }
    return SM_OK;
}
