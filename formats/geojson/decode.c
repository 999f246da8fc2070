/* The reader's parallel half: it turns a piece's features into rows. */
#include "geojson/input.h"

#include "base/number.h"
#include "geojson/geojson.h"
#include "model/nested.h"
#include "model/value.h"

typedef struct {
    const sm_geojson_input *input;
    sm_geojson_piece *piece;
    sm_batch *batch;
    size_t row;
    size_t *filled;   /* Rows set so far in each column. Tags are sparse, so nulls are set only as needed. */
    size_t rest_room; /* Entries that this row's map can get, until it gets its first; then 0. */
    bool wants_fields;
} decoder;

static void fill_with_nulls(decoder *d, size_t index, size_t rows)
{
    sm_column *column = &d->batch->columns[index];
    for (size_t row = d->filled[index]; row < rows; row++)
        sm_column_set_null(column, row);
    d->filled[index] = rows;
}

static void append_text(decoder *d, const sm_geojson_property *property, sm_buffer *into)
{
    if (property->form == SM_FORM_ESCAPED)
        d->batch->counts.repairs[SM_REPAIR_CHARACTER_CUT] += sm_json_unescape(property->text, into);
    else if (property->form == SM_FORM_NESTED)
        sm_json_append_compact(into, property->text);
    else
        sm_buffer_append(into, property->text.data, property->text.size);
}

/* False if the value is not of the column's type, or cannot be held by it exactly. */
static bool store_number(const sm_field *field, const sm_geojson_property *property, uint8_t *to)
{
    if (property->type == SM_TYPE_INT64 && field->type == SM_TYPE_DOUBLE) {
        double real = (double)property->integer;
        sm_store_f64(to, property->text.data[0] == '-' ? -fabs(real) : real); /* Keeps -0. */
        return real < 0x1p63 && (int64_t)real == property->integer;
    }
    if (property->type != field->type)
        return false;
    if (field->type == SM_TYPE_BOOL)
        *to = (uint8_t)property->integer;
    else
        memcpy(to, &property->integer, sizeof property->integer); /* Or the double that shares its bytes. */
    return true;
}

static sm_status store_value(decoder *d, size_t index, const sm_geojson_property *property, sm_error *error)
{
    const sm_field *field = &d->batch->schema->fields[index];
    sm_column *column = &d->batch->columns[index];
    size_t row = d->row;
    if (property->type == SM_TYPE_UNKNOWN) {
        sm_column_set_null(column, row);
        return SM_OK;
    }
    if (field->type == SM_TYPE_TEXT) {
        if (property->type == SM_TYPE_DOUBLE && field->role != SM_ROLE_UNTYPED)
            sm_buffer_double(&column->bytes, property->real);
        else
            append_text(d, property, &column->bytes);
        sm_column_end_value(column, row);
        return SM_OK;
    }
    if (column->width) {
        uint8_t *to = column->values + row * column->width;
        column->valid[row] = 1;
        if (store_number(field, property, to))
            return SM_OK;
        if (field->pinned) {
            sm_buffer *text = &d->piece->value;
            text->size = 0;
            append_text(d, property, text);
            SM_TRY(sm_buffer_status(text, error));
            column->valid[row] = text->size > 0;
            if (!text->size || sm_value_parse(field, sm_buffer_span(text), to))
                return SM_OK;
        }
    }
    sm_column_set_null(column, row);
    return sm_batch_misfit(d->batch, row, field, property->type, property->text, error);
}

static sm_status reject_repeat(decoder *d, sm_span key, sm_error *error)
{
    return sm_batch_reject(d->batch, d->row, error, "the property \"%s\" is given twice", SM_EXCERPT(key));
}

static sm_status add_to_rest(decoder *d, sm_span key, const sm_geojson_property *property, sm_error *error)
{
    sm_geojson_names *keys = &d->piece->rest_keys;
    if (d->rest_room && !sm_geojson_names_reset(keys, d->rest_room))
        return sm_fail_memory(error);
    d->rest_room = 0;
    sm_geojson_name *slot = sm_geojson_names_slot(keys, key);
    if (slot->name.data)
        return reject_repeat(d, key, error);
    slot->name = key;

    sm_span value = property->text;
    if (property->form == SM_FORM_ESCAPED || property->form == SM_FORM_NESTED) {
        sm_buffer *text = &d->piece->value;
        text->size = 0;
        append_text(d, property, text);
        SM_TRY(sm_buffer_status(text, error));
        value = sm_buffer_span(text);
    }
    sm_map_append(&d->batch->columns[d->input->rest].bytes, key,
                  property->type == SM_TYPE_UNKNOWN ? NULL : &value);
    return SM_OK;
}

/* Asks for each name and type once in a piece, as the batch looks its widenings up one by one. */
static sm_status want_field(decoder *d, sm_span name, sm_type type, sm_error *error)
{
    sm_batch *batch = d->batch;
    if (batch->fates[d->row] != SM_ROW_KEPT || (type == SM_TYPE_UNKNOWN && d->input->base.is_stream))
        return SM_OK;
    if (memchr(name.data, 0, name.size))
        return sm_batch_reject(batch, d->row, error, "a column cannot be called \"%s\": use --rest-as-map",
                               SM_EXCERPT(name));
    if (!d->wants_fields && !sm_geojson_names_reset(&d->piece->wanted, SM_MAX_FIELDS))
        return sm_fail_memory(error);
    d->wants_fields = true;
    sm_geojson_name *slot = sm_geojson_names_slot(&d->piece->wanted, name);
    if (slot->name.data && sm_type_join((sm_type)slot->number, type) == slot->number)
        return SM_OK;
    SM_TRY(sm_batch_want_field(batch, d->row, name, type, error));
    const sm_field *hint = sm_schema_find(&batch->widenings.fields, name);
    *slot = (sm_geojson_name){ sm_span_of(hint->name), hint->type };
    return SM_OK;
}

/* `name` is the column that the value belongs in, and `key` what a map calls it if there is none. */
static sm_status store(decoder *d, sm_span name, sm_span key, const sm_geojson_property *property,
                       sm_error *error)
{
    static const sm_geojson_property null = { .type = SM_TYPE_UNKNOWN };
    const sm_geojson_name *slot = sm_geojson_names_slot(&d->input->fields, name);
    if (sm_geojson_means_null(d->input, property))
        property = &null;
    if (!slot->name.data) {
        if (d->input->rest != SIZE_MAX)
            return add_to_rest(d, key, property, error);
        return d->input->selects_columns ? SM_OK : want_field(d, name, property->type, error);
    }
    if (d->filled[slot->number] > d->row)
        return reject_repeat(d, name, error);
    bool has_column = false;
    for (size_t index = slot->number; index != SIZE_MAX; index = d->input->twins[index]) {
        fill_with_nulls(d, index, d->row);
        d->filled[index]++;
        has_column |= !d->batch->schema->fields[index].is_peeked;
        SM_TRY(store_value(d, index, property, error));
    }
    if (has_column || (d->input->selects_columns && d->input->rest == SIZE_MAX))
        return SM_OK;
    return d->input->rest != SIZE_MAX ? add_to_rest(d, key, property, error)
                                      : want_field(d, name, property->type, error);
}

static sm_status store_properties(decoder *d, sm_error *error)
{
    const sm_geojson_input *input = d->input;
    const sm_geojson_feature *feature = &d->piece->feature;
    size_t count;
    const sm_geojson_property *properties = sm_geojson_properties(feature, &count);
    d->rest_room = count + 1;
    if (input->rest != SIZE_MAX)
        fill_with_nulls(d, input->rest, d->row);
    if (feature->id.type != SM_TYPE_UNKNOWN)
        SM_TRY(store(d, sm_geojson_id_column(input), sm_geojson_id_column(input), &feature->id, error));
    for (size_t i = 0; i < count; i++) {
        sm_span key = properties[i].key, name = sm_geojson_property_column(input, key);
        bool keeps_key = name.data == key.data || sm_geojson_names_slot(&input->fields, key)->name.data;
        SM_TRY(store(d, name, keeps_key ? key : name, &properties[i], error));
    }
    if (input->rest != SIZE_MAX) {
        sm_column_end_value(&d->batch->columns[input->rest], d->row);
        d->filled[input->rest]++;
    }
    return SM_OK;
}

static sm_status apply_notes(decoder *d, const sm_geometry_notes *notes, sm_error *error)
{
    sm_error conflict;
    if (notes->crs.size && d->input->crs.text[0] &&
        sm_geojson_crs_check(notes->crs, &d->input->crs, &conflict) != SM_OK)
        return sm_batch_reject(d->batch, d->row, error, "%s", conflict.cause);
    sm_geometry_notes_count(notes, &d->batch->counts);
    return SM_OK;
}

static sm_status begin_row(decoder *d, uint64_t record, sm_error *error)
{
    if (d->row == d->batch->rows)
        SM_TRY(sm_batch_resize(d->batch, d->row + 1, error));
    d->batch->records[d->row] = record;
    return SM_OK;
}

static sm_status decode_feature(decoder *d, bool *sound, sm_error *error)
{
    sm_geojson_feature *feature = &d->piece->feature;
    sm_column *geometry = &d->batch->geometry;
    *sound = sm_geojson_read_feature(feature, &geometry->bytes);
    SM_TRY(sm_buffer_status(&geometry->bytes, error));
    if (*sound && geometry->bytes.size > geometry->offsets[d->row])
        sm_column_end_value(geometry, d->row);
    else
        sm_column_set_null(geometry, d->row);
    if (!*sound) {
        SM_TRY(sm_geojson_feature_status(feature, error));
        return sm_batch_reject(d->batch, d->row, error, "%s", feature->parser.fault);
    }
    SM_TRY(apply_notes(d, &feature->notes, error));
    return store_properties(d, error);
}

/* The next line that starts with a brace, or `end`. */
static const uint8_t *find_next_line(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *found = sm_memmem(at, (size_t)(end - at), "\n{", 2);
    return found ? found + 1 : end;
}

/* An item is one feature, unless two files were joined within a line or a cut line ran into the next. */
static sm_status decode_item(decoder *d, const sm_geojson_item *item, sm_error *error)
{
    sm_geojson_parser *parser = &d->piece->feature.parser;
    bool by_lines = d->input->base.records_are_lines;
    uint64_t record = by_lines ? item->line : item->number;
    parser->at = d->piece->text.data + item->start;
    parser->end = d->piece->text.data + item->end;
    for (;;) {
        const uint8_t *start = parser->at;
        bool sound;
        SM_TRY(begin_row(d, record, error));
        SM_TRY(decode_feature(d, &sound, error));
        d->row++;
        if (!sound)
            parser->at = by_lines ? find_next_line(start, parser->end) : parser->end;
        while (sm_geojson_accept(parser, ',') || sm_geojson_accept(parser, SM_GEOJSON_RECORD_SEPARATOR))
            continue;
        if (parser->at == parser->end)
            return SM_OK;
        for (; by_lines && start < parser->at; start++)
            record += *start == '\n';
    }
}

sm_status sm_geojson_decode(const sm_reader *reader, sm_piece *base, sm_batch *batch, sm_error *error)
{
    sm_geojson_piece *piece = (sm_geojson_piece *)base;
    const sm_schema *schema = batch->schema;
    decoder d = { .input = (const sm_geojson_input *)reader, .piece = piece, .batch = batch };
    d.filled = (void *)sm_buffer_reserve(&piece->filled, schema->count * sizeof *d.filled);
    if (!d.filled)
        return sm_fail_memory(error);
    memset(d.filled, 0, schema->count * sizeof *d.filled);

    const sm_geojson_item *items = (const void *)piece->items.data;
    size_t count = piece->items.size / sizeof *items;
    SM_TRY(sm_batch_resize(batch, count, error));
    for (size_t i = 0; i < count; i++)
        SM_TRY(decode_item(&d, &items[i], error));
    if (piece->damage.status != SM_OK) {
        SM_TRY(begin_row(&d, piece->damage.record, error));
        sm_column_set_null(&batch->geometry, d.row);
        SM_TRY(sm_batch_reject(batch, d.row++, error, "%s", piece->damage.cause));
    }
    for (size_t i = 0; i < schema->count; i++)
        fill_with_nulls(&d, i, d.row);
    sm_buffer_reset(&piece->value, reader->job->plan.piece_bytes);
    return sm_batch_status(batch, error);
}
