/* The whole script is one transaction, whose COMMIT is its last line. So one that is cut loads nothing. */
#include "model/geometry/parts.h"
#include "model/text_writer.h"
#include "postgis/postgis.h"
#include "postgis/rows.h"
#include "postgis/statements.h"

typedef struct {
    sm_text_writer text;
    sm_postgis_table table;
    sm_buffer sql;
    bool learns_types; /* The input could not be scanned for them first. */
    uint32_t late_types;
} postgis_writer;

static sm_status format_rows(const sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                             sm_buffer *into, sm_buffer *scratch, sm_error *error)
{
    (void)error;
    for (size_t row = first; row < first + count; row++)
        sm_postgis_put_row(&((const postgis_writer *)base)->table, batch, row, into, scratch);
    return SM_OK;
}

static sm_status open_output(sm_writer *base, sm_error *error)
{
    postgis_writer *writer = (postgis_writer *)base;
    writer->sql = sm_buffer_on(&base->job->budget);
    SM_TRY(sm_postgis_table_make(base, &writer->table, error));
    sm_postgis_put_opening(base, &writer->table, &writer->sql);
    SM_TRY(sm_buffer_status(&writer->sql, error));
    sm_text_style style = { .format_rows = format_rows,
                            .header = sm_buffer_span(&writer->sql),
                            .broken_end = SM_POSTGIS_BROKEN_END };
    SM_TRY(sm_text_writer_open(base, &style, error));
    const sm_schema *schema = base->request.schema;
    writer->learns_types = schema->has_geometry && !schema->geometry_types && !base->resumed;
    return SM_OK;
}

static sm_status write_rows(sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                            sm_error *error)
{
    postgis_writer *writer = (postgis_writer *)base;
    for (size_t row = first; writer->learns_types && row < first + count; row++)
        if (batch->geometry.valid[row])
            writer->late_types |= sm_wkb_type_bit(sm_wkb_code(sm_column_get(&batch->geometry, row)));
    return sm_text_writer_write(base, batch, first, count, error);
}

static sm_status finish(sm_writer *base, sm_error *error)
{
    postgis_writer *writer = (postgis_writer *)base;
    writer->sql.size = 0;
    sm_postgis_put_closing(base, &writer->table, writer->late_types, &writer->sql);
    SM_TRY(sm_buffer_status(&writer->sql, error));
    writer->text.style.footer = sm_buffer_span(&writer->sql);
    return sm_text_writer_finish(base, error);
}

static void close_output(sm_writer *base)
{
    postgis_writer *writer = (postgis_writer *)base;
    sm_text_writer_close(base);
    sm_buffer_free(&writer->sql);
    sm_free(&base->job->budget, writer->table.columns);
}

const sm_writer_ops sm_postgis_writer = {
    .writer_size = sizeof(postgis_writer),
    .open = open_output,
    .write = write_rows,
    .finish = finish,
    .close = close_output,
    .reject_rows = sm_postgis_reject_rows,
};
