#include "run/bind/derive.h"

#include "model/text/cells.h"
#include "model/value.h"

sm_status sm_derivation_find(sm_derivation *derivation, sm_reader *reader, sm_error *error)
{
    const sm_options *options = &reader->job->options;
    sm_schema *schema = &reader->schema;
    *derivation = (sm_derivation){ 0 };
    SM_TRY(sm_check_geometry_options(options, error));
    if (options->z_column && !options->x_column && !reader->reads_geometry_columns)
        return sm_fail(error, SM_ERROR_USAGE, NULL, SM_Z_NEEDS_X_AND_Y);
    if (reader->reads_geometry_columns || (!options->x_column && !options->geometry_column))
        return SM_OK;
    const char *names[] = { options->x_column ? options->x_column : options->geometry_column,
                            options->y_column, options->z_column };
    static const char *const axes[] = { "--x-column", "--y-column", "--z-column" };
    size_t count = 1 + (size_t)(options->y_column != NULL) + (size_t)(options->z_column != NULL);
    for (size_t i = 0; i < count; i++) {
        const char *option = count == 1 ? "--geometry-column" : axes[i];
        const sm_field *field = sm_schema_lookup(schema, sm_span_of(names[i]));
        if (!field && !schema->has_geometry)
            return sm_schema_fail_lookup(schema, sm_span_of(names[i]), option, error);
        if (!field) { /* The option may be meant for other inputs. */
            sm_job_warn(reader->job, "%s has no effect on %s, which has a geometry and no column \"%s\"",
                        option, sm_input_label(reader->path), SM_EXCERPT(sm_span_of(names[i])));
            return SM_OK;
        }
        derivation->positions[i] = (size_t)(field - schema->fields);
    }
    derivation->count = count;
    if (count == 1)
        schema->fields[derivation->positions[0]].is_consumed = true;
    reader->is_geometry_replaced = reader->has_geometry_from_cells = true;
    reader->declares_extent = false;
    schema->geometry_types = count > 1 ? sm_point_types(count == 3) : 0;
    schema->edges[0] = 0;
    schema->epoch = 0;
    sm_crs_free(schema->budget, &schema->crs);
    sm_reader_warn_of_no_crs(reader);
    return SM_OK;
}

static sm_span text_of(const sm_batch *batch, size_t position, size_t row, sm_buffer *scratch)
{
    const sm_field *field = &batch->schema->fields[position];
    sm_span value = sm_column_get(&batch->columns[position], row);
    if (field->type == SM_TYPE_TEXT)
        return sm_span_trim(value);
    scratch->size = 0;
    sm_value_format(field, value, scratch);
    return sm_buffer_span(scratch);
}

static sm_status derive_point(const size_t positions[2], sm_batch *batch, size_t row, sm_buffer scratch[2],
                              sm_error *error)
{
    const sm_schema *schema = batch->schema;
    double xy[2];
    size_t numbers = 0;
    for (size_t i = 0; i < 2; i++) {
        sm_type type = schema->fields[positions[i]].type;
        const uint8_t *value = sm_column_get(&batch->columns[positions[i]], row).data;
        numbers += type == SM_TYPE_DOUBLE || type == SM_TYPE_FLOAT;
        if (type == SM_TYPE_DOUBLE)
            xy[i] = sm_load_f64(value);
        else if (type == SM_TYPE_FLOAT)
            xy[i] = sm_load_f32(value);
        else
            xy[i] = 0;
    }
    if (numbers == 2)
        return sm_batch_set_point(batch, row, xy, error);
    const sm_span texts[] = { text_of(batch, positions[0], row, &scratch[0]),
                              text_of(batch, positions[1], row, &scratch[1]) };
    sm_coordinate_rule rule = { .is_in_degrees = schema->crs.is_geographic,
                                .is_geographic = schema->crs.is_geographic };
    return sm_batch_parse_point(batch, row, &rule, texts, error);
}

static sm_status derive_row(const sm_derivation *derivation, sm_batch *batch, size_t row,
                            sm_buffer scratch[2], sm_error *error)
{
    size_t first = derivation->positions[0], last = derivation->positions[derivation->count > 1];
    sm_column_set_null(&batch->geometry, row);
    if (batch->fates[row] != SM_ROW_KEPT || !batch->columns[first].valid[row] ||
        !batch->columns[last].valid[row])
        return SM_OK;
    if (derivation->count > 1) {
        SM_TRY(derive_point(derivation->positions, batch, row, scratch, error));
        if (derivation->count == 2 || !batch->columns[derivation->positions[2]].valid[row])
            return SM_OK;
        return sm_batch_add_height(batch, row, &(sm_spelling){ .lenient = true },
                                   text_of(batch, derivation->positions[2], row, &scratch[0]), error);
    }
    sm_span bytes = sm_column_get(&batch->columns[first], row);
    if (batch->schema->fields[first].type != SM_TYPE_BINARY)
        bytes = text_of(batch, first, row, &scratch[0]);
    else if (bytes.size && bytes.data[0] <= 1) /* Else it is text that was stored as bytes. */
        return sm_batch_import_geometry(batch, row, bytes, error);
    return sm_batch_parse_geometry(batch, row, bytes, 0, &scratch[1], error);
}

sm_status sm_derivation_apply(const sm_derivation *derivation, sm_batch *batch, sm_error *error)
{
    sm_buffer scratch[] = { sm_buffer_on(&batch->job->budget), sm_buffer_on(&batch->job->budget) };
    batch->geometry.bytes.size = batch->geometry.offsets[0] = 0;
    batch->has_bounds = false;
    sm_status status = sm_buffer_reserve(&batch->geometry.bytes, 1) ? SM_OK : sm_fail_memory(error);
    for (size_t row = 0; status == SM_OK && row < batch->rows; row++)
        status = derive_row(derivation, batch, row, scratch, error);
    if (scratch[0].failed || scratch[1].failed)
        status = sm_fail_memory(error);
    sm_buffer_free(&scratch[0]);
    sm_buffer_free(&scratch[1]);
    return status;
}
