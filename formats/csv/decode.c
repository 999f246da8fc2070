/* The reader's parallel half: it turns a piece's records into rows. */
#include <inttypes.h>

#include "base/scan.h"
#include "base/utf8.h"
#include "csv/input.h"
#include "csv/wkt.h"

#define LONGEST_NULL 6 /* Of the usual ways to spell one, such as \N, None and <Null>. */

typedef struct {
    const sm_csv_input *input;
    sm_csv_piece *piece;
    sm_batch *batch;
    sm_csv_cell *cells;
    size_t row;
    bool is_utf8; /* All of the piece is. */
} decoder;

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
    const sm_csv_style *style = &d->input->columns[field->origin].style;
    sm_csv_value value = sm_csv_read(style, text);
    if (!column->width || !sm_csv_store(style, &value, field->type, column->values + d->row * column->width))
        return sm_batch_misfit(d->batch, d->row, field, value.type, text, error);
    column->valid[d->row] = 1;
    d->batch->counts.repairs[SM_REPAIR_DECIMAL_COMMA] += (value.marks & SM_CSV_COMMA) != 0;
    return SM_OK;
}

/* A point needs both coordinates. With one it is null, and that one stays in its column. */
static sm_status append_point(decoder *d, sm_error *error)
{
    const size_t columns[] = { d->input->x, d->input->y };
    uint8_t wkb[SM_WKB_HEADER + 2 * sizeof(double)], *to = sm_wkb_put_header(wkb, SM_WKB_POINT);
    for (size_t i = 0; i < SM_COUNT(columns); i++, to += sizeof(double)) {
        sm_span text = sm_csv_content(d->input, &d->cells[columns[i]]);
        if (!text.size)
            return SM_OK;
        sm_csv_style style = d->input->columns[columns[i]].style;
        style.lenient = true;
        sm_csv_value value = sm_csv_read(&style, text);
        if (!sm_csv_store(&style, &value, SM_TYPE_DOUBLE, to))
            return sm_batch_reject(d->batch, d->row, error,
                                   "the coordinate \"%s\" is not a number; if it stands for none, see --null",
                                   SM_EXCERPT(text));
        if (isnan(sm_load_f64(to)))
            return SM_OK;
    }
    sm_buffer_append(&d->batch->geometry.bytes, wkb, sizeof wkb);
    return SM_OK;
}

static sm_status append_geometry(decoder *d, sm_error *error)
{
    sm_span text = sm_csv_content(d->input, &d->cells[d->input->geometry]);
    if (!text.size)
        return SM_OK;
    sm_buffer *into = &d->batch->geometry.bytes;
    sm_wkt_notes notes;
    sm_status status = text.data[0] == '0' || text.data[0] == '\\'
                           ? sm_hex_wkb_parse(text, into, &d->piece->scratch, &notes, error)
                           : sm_wkt_parse(text, into, &notes, error);
    if (status == SM_ERROR_DATA && text.size <= LONGEST_NULL && !sm_wkt_looks_like(text))
        return sm_batch_reject(
            d->batch, d->row, error,
            "the geometry \"%s\" is neither WKT nor WKB; if it stands for none, see --null",
            SM_EXCERPT(text));
    if (status == SM_ERROR_DATA) {
        sm_error fault = *error;
        return sm_batch_reject(d->batch, d->row, error, "%s", fault.cause);
    }
    SM_TRY(status);
    if (d->input->srid && notes.srid && notes.srid != d->input->srid)
        return sm_batch_reject(d->batch, d->row, error,
                               "the SRID is %" PRIu32 " after rows with %" PRIu32
                               ", and one input can have only one CRS",
                               notes.srid, d->input->srid);
    for (size_t i = 0; i < SM_COUNT(notes.repairs); i++)
        d->batch->counts.repairs[i] += notes.repairs[i];
    return SM_OK;
}

/* Sets every column of the row, to null if the row has been rejected. */
static sm_status store_row(decoder *d, sm_error *error)
{
    sm_batch *batch = d->batch;
    const uint8_t *fate = &batch->fates[d->row];
    if (batch->schema->has_geometry) {
        sm_column *geometry = &batch->geometry;
        if (*fate == SM_ROW_KEPT)
            SM_TRY(d->input->x == SM_CSV_NO_COLUMN ? append_geometry(d, error) : append_point(d, error));
        if (*fate == SM_ROW_KEPT && geometry->bytes.size > geometry->offsets[d->row])
            sm_column_end_value(geometry, d->row);
        else
            sm_column_set_null(geometry, d->row);
    }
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
        repairs[SM_REPAIR_BLANK_ROW] +=
            row.count >= input->column_count; /* It may have been meant as a row. */
        return SM_OK;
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
