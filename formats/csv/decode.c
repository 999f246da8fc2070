/* The reader's parallel half: it turns a piece's records into rows. */
#include "base/scan.h"
#include "base/utf8.h"
#include "csv/input.h"
#include "model/text/given.h"
#include "model/value.h"

typedef struct {
    const sm_csv_input *input;
    sm_csv_piece *piece;
    sm_batch *batch;
    sm_csv_cell *cells;
    size_t row;
    bool is_utf8; /* All of the piece is. */
} decoder;

/* Whether the sample has settled how a column spells the numbers that --column-type asks for. */
static bool follows_style(const sm_csv_column *column, const sm_field *field)
{
    return field->type <= SM_TYPE_DOUBLE && !column->lacks_mark &&
           (column->style.point || column->is_coordinate || column->guess == SM_TYPE_INT64 ||
            column->guess == SM_TYPE_DOUBLE);
}

static sm_status store_value(decoder *d, size_t index, sm_error *error)
{
    const sm_field *field = &d->batch->schema->fields[index];
    const sm_csv_cell *cell = &d->cells[field->origin];
    sm_column *column = &d->batch->columns[index];
    sm_span text = sm_csv_content(d->input, cell);
    if (!column->width && (field->type == SM_TYPE_TEXT || !text.size) && !sm_csv_is_null(d->input, cell)) {
        sm_csv_append(cell, &column->bytes);
        sm_column_end_value(column, d->row);
        return SM_OK;
    }
    sm_column_set_null(column, d->row);
    if (!text.size)
        return SM_OK;
    const sm_csv_column *source = &d->input->columns[field->origin];
    uint8_t *to = column->width ? column->values + d->row * column->width : NULL;
    if (field->pinned && to && !follows_style(source, field))
        return sm_batch_parse_given(d->batch, d->row, field, text, column, error);
    sm_spelled value = sm_spelled_read(&source->style, text);
    if (!to || !sm_spelled_store(&source->style, &value, field->type, to)) {
        if (source->is_coordinate && value.type == SM_TYPE_TEXT && sm_stands_for_none(text))
            return SM_OK;
        if (field->pinned && to)
            return sm_batch_parse_given(d->batch, d->row, field, text, column, error);
        bool is_code = value.marks & SM_MARK_BARE_E && field->type == SM_TYPE_INT64 && !source->is_coordinate;
        if ((field->type != SM_TYPE_TIME && field->type != SM_TYPE_TIMESTAMP) ||
            !sm_value_parse(field, text, to))
            return sm_batch_misfit(d->batch, d->row, field, is_code ? SM_TYPE_TEXT : value.type, text, error);
    }
    column->valid[d->row] = 1;
    d->batch->counts.repairs[SM_REPAIR_DECIMAL_COMMA] += (value.marks & SM_MARK_COMMA) != 0;
    return SM_OK;
}

static sm_status store_height(decoder *d, sm_error *error)
{
    const sm_csv_column *column = &d->input->columns[d->input->z];
    sm_spelling style = column->style;
    sm_span text = sm_csv_content(d->input, &d->cells[d->input->z]);
    if (column->doubt && style.point && !style.lenient && memchr(text.data, style.point, text.size))
        return sm_batch_reject(d->batch, d->row, error, "the height \"%s\" %s", SM_EXCERPT(text),
                               column->doubt);
    style.lenient = true;
    return sm_batch_add_height(d->batch, d->row, &style, text, error);
}

/* A point needs both coordinates. With one it is null, and that one stays in its column. */
static sm_status store_geometry(decoder *d, sm_error *error)
{
    const sm_csv_input *input = d->input;
    if (input->x == SM_CSV_NO_COLUMN) {
        const sm_csv_cell *cell = &d->cells[input->geometry];
        sm_span text = sm_csv_content(input, cell);
        sm_buffer *plain = &d->piece->unescaped;
        if (cell->has_escapes) {
            plain->size = 0;
            sm_csv_append(cell, plain);
            SM_TRY(sm_buffer_status(plain, error));
            text = sm_csv_trim(sm_buffer_span(plain));
        }
        return sm_batch_parse_geometry(d->batch, d->row, text, input->srid, &d->piece->scratch, error);
    }
    const sm_span texts[] = { sm_csv_content(input, &d->cells[input->x]),
                              sm_csv_content(input, &d->cells[input->y]) };
    SM_TRY(sm_batch_parse_point(d->batch, d->row, &input->coordinates, texts, error));
    return input->z == SM_CSV_NO_COLUMN ? SM_OK : store_height(d, error);
}

/* Sets every column of the row, to null if the row has been rejected. */
static sm_status store_row(decoder *d, sm_error *error)
{
    sm_batch *batch = d->batch;
    const uint8_t *fate = &batch->fates[d->row];
    if (batch->schema->has_geometry && *fate == SM_ROW_KEPT)
        SM_TRY(store_geometry(d, error));
    else if (batch->schema->has_geometry)
        sm_column_set_null(&batch->geometry, d->row);
    for (size_t i = 0; i < batch->schema->count; i++) {
        if (*fate == SM_ROW_KEPT)
            SM_TRY(store_value(d, i, error));
        else
            sm_column_set_null(&batch->columns[i], d->row);
    }
    d->row++;
    return SM_OK;
}

/* Spreadsheets leave out the empty cells that end a row, so a short row is bad only with more against it. */
static sm_status check_row(decoder *d, sm_span text, sm_csv_row row, bool lacks_newline, sm_error *error)
{
    const sm_csv_input *input = d->input;
    size_t sound = d->is_utf8 ? text.size : sm_utf8_prefix(text), wanted = input->column_count;
    if (sound < text.size) {
        size_t from = sound - SM_MIN(sound, 20);
        return sm_batch_reject(d->batch, d->row, error, SM_CSV_NOT_UTF8,
                               SM_EXCERPT(((sm_span){ text.data + from, text.size - from })));
    }
    if (row.fault)
        return sm_batch_reject(d->batch, d->row, error, "cell %zu %s", row.count, row.fault);
    if (row.filled > wanted)
        return sm_batch_reject(
            d->batch, d->row, error,
            "the row has %zu cells and the header %zu; a cell with a separator needs quotes", row.filled,
            wanted);
    const sm_csv_cell *last = &d->cells[SM_MIN(row.count, wanted) - 1];
    if (lacks_newline && !last->quoted && last->text.size && last->text.data[0] == '"' &&
        !memchr(last->text.data + 1, '"', last->text.size - 1))
        return sm_batch_reject(d->batch, d->row, error, "cell %zu " SM_CSV_UNCLOSED, row.count);
    if (row.count >= wanted)
        return SM_OK;
    if (lacks_newline || sm_csv_is_cut(input, row))
        return sm_batch_reject(d->batch, d->row, error, "the row has only %zu of the header's %zu cells: %s",
                               row.count, wanted, SM_EXCERPT(text));
    for (size_t i = row.count; i < wanted; i++)
        d->cells[i] = (sm_csv_cell){ .text = { text.data, 0 } };
    d->batch->counts.repairs[SM_REPAIR_SHORT_ROW]++;
    return SM_OK;
}

/* A quoted empty cell is a value: it is how a row of nulls is told from a blank one. */
static bool is_blank(const decoder *d, sm_csv_row row)
{
    bool has_quotes = false;
    for (size_t i = 0; !row.filled && i < SM_MIN(row.count, d->input->column_count); i++)
        has_quotes |= d->cells[i].quoted;
    return !row.filled && (!has_quotes || (d->input->quotes_all && row.count > 1));
}

bool sm_csv_is_whole_line(const sm_csv_input *input, sm_span line, sm_csv_cell *cells)
{
    sm_csv_dialect dialect = input->splitter.dialect;
    dialect.has_stray_quotes = true;
    sm_csv_row row = sm_csv_split(&dialect, line, cells, input->column_count);
    if (!input->base.schema.has_geometry || row.count != dialect.columns || row.filled > input->column_count)
        return false;
    if (input->x == SM_CSV_NO_COLUMN) {
        sm_span text = sm_csv_content(input, &cells[input->geometry]);
        return text.size && sm_geometry_text_looks_like(text);
    }
    sm_span x = sm_csv_content(input, &cells[input->x]), y = sm_csv_content(input, &cells[input->y]);
    return x.size && y.size && sm_coordinate_looks_like(x) && sm_coordinate_looks_like(y);
}

static sm_status decode_item(decoder *d, const sm_csv_item *item, bool is_last, sm_error *error)
{
    const sm_csv_input *input = d->input;
    uint64_t *repairs = d->batch->counts.repairs;
    sm_span text = sm_csv_without_bom((sm_span){ d->piece->text.data + item->start, item->size });
    if (sm_csv_repeats_header(input, text)) {
        repairs[SM_REPAIR_HEADER_REPEATED]++;
        return SM_OK;
    }
    sm_csv_row row = sm_csv_split(&input->splitter.dialect, text, d->cells, input->column_count);
    if (is_blank(d, row)) {
        /* It may have been meant as a row. */
        repairs[SM_REPAIR_BLANK_ROW] += row.count >= input->column_count;
        return SM_OK;
    }
    if (row.fault && sm_csv_is_whole_line(input, text, d->cells)) {
        row = (sm_csv_row){ .count = input->column_count, .filled = input->column_count };
        repairs[SM_REPAIR_STRAY_QUOTE]++;
    }
    d->batch->records[d->row] = item->line;
    SM_TRY(check_row(d, text, row, is_last && d->piece->lacks_newline, error));
    return store_row(d, error);
}

sm_status sm_csv_decode(const sm_reader *reader, sm_piece *base, sm_batch *batch, sm_error *error)
{
    sm_csv_piece *piece = (sm_csv_piece *)base;
    decoder d = { .input = (const sm_csv_input *)reader, .piece = piece, .batch = batch };
    d.cells = (void *)sm_buffer_reserve(&piece->cells, d.input->column_count * sizeof *d.cells);
    if (!d.cells)
        return sm_fail_memory(error);
    d.is_utf8 =
        !piece->text.size || sm_scanner_at(0)->classify(sm_buffer_span(&piece->text)) != SM_TEXT_OTHER;

    const sm_csv_item *items = (const void *)piece->items.data;
    size_t count = piece->items.size / sizeof *items;
    SM_TRY(sm_batch_resize(batch, count + 1, error));
    batch->counts.repairs[SM_REPAIR_STRAY_QUOTE] += piece->stray_quotes;
    batch->counts.repairs[SM_REPAIR_TOTAL_ROW] += piece->had_totals;
    for (size_t i = 0; i < count; i++)
        SM_TRY(decode_item(&d, &items[i], i + 1 == count, error));
    if (piece->damage.status != SM_OK) {
        batch->records[d.row] = piece->damage.line;
        SM_TRY(sm_batch_reject(batch, d.row, error, "%s", piece->damage.cause));
        SM_TRY(store_row(&d, error));
    }
    SM_TRY(sm_batch_resize(batch, d.row, error));
    return sm_batch_status(batch, error);
}
