/* The reader's parallel half: it turns a piece's features into rows. */
#include <inttypes.h>
#include <stdio.h>

#include "base/utf8.h"
#include "fgb/input.h"
#include "model/curves.h"
#include "model/text/cells.h"
#include "model/value.h"

#define DAMAGED "the feature is damaged: it points outside itself"

const char *sm_fgb_split_properties(const sm_fgb_input *input, const sm_flat_table *feature, sm_span *values)
{
    static const uint8_t widths[SM_FGB_TYPES] = { 1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8 };
    sm_span rest = sm_flat_vector(feature, SM_FEATURE_PROPERTIES, 1), taken;
    memset(values, 0, input->column_count * sizeof *values);
    if (sm_flat_vector(feature, SM_FEATURE_COLUMNS, 4).size)
        return "the feature has columns of its own, and only the header's are read";
    while (sm_span_take(&rest, 1, 2, &taken)) {
        size_t column = sm_load_u16(taken.data);
        if (column >= input->column_count)
            return "a property is of no column that the header lists";
        size_t width = widths[input->types[column]];
        if ((!width && !sm_span_take(&rest, 1, 4, &taken)) ||
            !sm_span_take(&rest, width ? width : sm_load_u32(taken.data), 1, &values[column]))
            return "a property is cut short";
    }
    return feature->flat->is_damaged ? DAMAGED : NULL;
}

/* Gives a value's own type, and leaves `value` as a column of that type holds it, perhaps in `room`. */
static sm_type take_natural(sm_fgb_type type, sm_span *value, uint8_t room[24])
{
    int64_t integer = 0;
    switch (type) {
    case SM_FGB_INT:
        return SM_TYPE_INT32;
    case SM_FGB_LONG:
        return SM_TYPE_INT64;
    case SM_FGB_FLOAT:
        return SM_TYPE_FLOAT;
    case SM_FGB_DOUBLE:
        return SM_TYPE_DOUBLE;
    case SM_FGB_BINARY:
        return SM_TYPE_BINARY;
    case SM_FGB_STRING:
    case SM_FGB_JSON:
    case SM_FGB_DATETIME:
        return SM_TYPE_TEXT;
    case SM_FGB_BOOL:
        *room = *value->data != 0;
        value->data = room;
        return SM_TYPE_BOOL;
    case SM_FGB_BYTE:
        integer = *value->data - (*value->data & 0x80) * 2;
        break;
    case SM_FGB_SHORT:
        integer = (int16_t)sm_load_u16(value->data);
        break;
    default:
        memcpy(&integer, value->data, value->size);
    }
    if (type == SM_FGB_ULONG && integer < 0) {
        *value = (sm_span){ room, (size_t)snprintf((char *)room, 24, "%" PRIu64, (uint64_t)integer) };
        return SM_TYPE_TEXT;
    }
    sm_store_i64(room, integer);
    *value = (sm_span){ room, type < SM_FGB_INT ? 4 : 8 };
    return type < SM_FGB_INT ? SM_TYPE_INT32 : SM_TYPE_INT64;
}

static sm_status store_value(sm_batch *batch, size_t index, size_t row, sm_fgb_type stored, sm_span value,
                             sm_buffer *scratch, sm_error *error)
{
    const sm_field *field = &batch->schema->fields[index];
    sm_column *column = &batch->columns[index];
    uint8_t room[24];
    if ((stored == SM_FGB_DOUBLE && field->type == SM_TYPE_DOUBLE) ||
        (stored == SM_FGB_LONG && field->type == SM_TYPE_INT64)) {
        memcpy(column->values + 8 * row, value.data, 8); /* The commonest, with a size that is known here. */
        column->valid[row] = 1;
        return SM_OK;
    }
    sm_type type = take_natural(stored, &value, room);
    if (type == SM_TYPE_TEXT && sm_utf8_prefix(value) < value.size)
        return sm_batch_reject(batch, row, error, "\"%s\" is not UTF-8, as FlatGeobuf's text must be",
                               SM_EXCERPT(value));
    if (type != field->type) {
        scratch->size = 0;
        sm_value_format(&(sm_field){ .type = type }, value, scratch);
        SM_TRY(sm_buffer_status(scratch, error));
        sm_span text = sm_buffer_span(scratch);
        if (field->type == SM_TYPE_DOUBLE && type == SM_TYPE_FLOAT)
            sm_store_f64(room, sm_load_f32(value.data));
        else if (column->width && !text.size)
            return SM_OK;
        else if (column->width ? !sm_value_parse(field, text, room) : field->type == SM_TYPE_UNKNOWN)
            return sm_batch_misfit(batch, row, field, type, text, error);
        value = column->width ? (sm_span){ room, column->width } : text;
    }
    sm_column_set(column, row, value);
    return SM_OK;
}

static sm_status store_geometry(const sm_fgb_input *input, sm_fgb_piece *piece, const sm_flat_table *feature,
                                sm_batch *batch, size_t row, sm_error *error)
{
    sm_flat_table geometry = sm_flat_child(feature, SM_FEATURE_GEOMETRY);
    sm_column *column = &batch->geometry;
    bool is_plain = true;
    const char *fault =
        geometry.at ? sm_fgb_read_geometry(&geometry, input->code, &column->bytes, &is_plain) : NULL;
    SM_TRY(sm_buffer_status(&column->bytes, error));
    if (fault || feature->flat->is_damaged) {
        sm_column_set_null(column, row);
        return sm_batch_reject(batch, row, error, "%s", feature->flat->is_damaged ? DAMAGED : fault);
    }
    if (geometry.at)
        sm_column_end_value(column, row);
    if (is_plain)
        return SM_OK;
    sm_span curved = sm_column_get(column, row);
    piece->scratch.size = 0;
    sm_buffer_append(&piece->scratch, curved.data, curved.size);
    sm_column_set_null(column, row);
    SM_TRY(sm_buffer_status(&piece->scratch, error));
    return sm_batch_import_geometry(batch, row, sm_buffer_span(&piece->scratch), error);
}

static sm_status decode_feature(const sm_fgb_input *input, sm_fgb_piece *piece, const sm_fgb_item *item,
                                sm_batch *batch, size_t row, sm_error *error)
{
    sm_span *values = (void *)piece->values.data;
    sm_flat flat = { { piece->bytes.data + item->start, item->size }, false };
    sm_flat_table feature = sm_flat_follow(&flat, 0);
    const char *fault = sm_fgb_split_properties(input, &feature, values);
    batch->records[row] = item->record;
    sm_column_set_null(&batch->geometry, row);
    SM_TRY(fault ? sm_batch_reject(batch, row, error, "%s", fault)
                 : store_geometry(input, piece, &feature, batch, row, error));
    for (size_t i = 0; i < batch->schema->count; i++) {
        size_t origin = (size_t)batch->schema->fields[i].origin;
        sm_column_set_null(&batch->columns[i], row);
        if (!fault && values[origin].data)
            SM_TRY(store_value(batch, i, row, input->types[origin], values[origin], &piece->scratch, error));
    }
    if (!input->is_verifying || !input->uses_tree)
        return SM_OK;
    sm_box box = sm_wkb_box(sm_column_get(&batch->geometry, row));
    if (input->base.has_curves)
        box = sm_curves_inner_box(box);
    if (sm_box_is_empty(&box) || sm_box_holds(&item->indexed, &box))
        return SM_OK;
    sm_error_set(error, SM_ERROR_MISMATCH, NULL, "the geometry lies outside its box in the index");
    error->record = item->record;
    return SM_ERROR_MISMATCH;
}

sm_status sm_fgb_decode(const sm_reader *reader, sm_piece *base, sm_batch *batch, sm_error *error)
{
    const sm_fgb_input *input = (const sm_fgb_input *)reader;
    sm_fgb_piece *piece = (sm_fgb_piece *)base;
    const sm_fgb_item *items = (const void *)piece->items.data;
    if (!sm_buffer_reserve(&piece->values, (input->column_count + 1) * sizeof(sm_span)))
        return sm_fail_memory(error);
    SM_TRY(sm_batch_resize(batch, piece->items.size / sizeof *items, error));
    batch->counts.rows_filtered += piece->passed;
    for (size_t row = 0; row < batch->rows; row++)
        SM_TRY(decode_feature(input, piece, &items[row], batch, row, error));
    return sm_batch_status(batch, error);
}
