/* The quick way through a table: a column at a time, over tiles of rows that stay in cache. */
#include "shapefile/columns.h"

#include "base/number.h"
#include "base/scan.h"
#include "shapefile/cell.h"

/* Rows that stay in the first-level cache while each column passes over them. */
#define TILE_BYTES (12 * SM_KIB)
#define MIN_TILE_ROWS 12
#define MAX_TILE_ROWS 512
#define CACHE_LINE 64
#define LEAST_GAP 8 /* Fewer filtered rows are quicker to decode with their neighbours than to step over. */

typedef struct {
    sm_dbf_columns *columns;
    sm_batch *batch;
    const sm_scanner *scanner;
    const uint8_t *bytes; /* Of the first row. */
    size_t first, count;
} tile;

/* Decodes the thorough way the cells that a kernel left as odd, or all of them. */
static sm_status decode_each(const tile *t, size_t field, bool all, sm_error *error)
{
    const uint8_t *states = t->batch->columns[field].valid + t->first;
    for (size_t i = 0; i < t->count; i++)
        if (all || states[i] == SM_CELL_ODD)
            SM_TRY(sm_dbf_decode_cell(t->columns, t->bytes + i * t->columns->table->row_size, t->batch, field,
                                      t->first + i, error));
    return SM_OK;
}

/* Values that are valid UTF-8 end to end are each valid, unless a character straddles two. */
static bool splits_character(const uint8_t *bytes, const uint32_t *offsets, const uint8_t *valid,
                             size_t count)
{
    unsigned splits = 0;
    for (size_t i = 0; i < count; i++)
        splits |= valid[i] & ((bytes[offsets[i]] & 0xC0) == 0x80);
    return splits;
}

/* The place of the first byte from `at` on that is not ASCII; at least `size` if there is none. */
static size_t skip_ascii(const sm_buffer *text, size_t at)
{
    for (; at < text->size; at += 8) { /* The last load may reach into the buffer's slack. */
        uint64_t high = sm_load_u64(text->data + at) & 0x8080808080808080;
        if (high)
            return at + (size_t)__builtin_ctzll(high) / 8;
    }
    return at;
}

/* Replaces the tile's packed values by their UTF-8. Runs of ASCII values only move. */
static sm_status recode(const tile *t, size_t field, size_t width, sm_error *error)
{
    sm_column *column = &t->batch->columns[field];
    sm_buffer *packed = &t->columns->text;
    size_t base = column->offsets[t->first], done = 0, row = t->first, last = t->first + t->count;
    packed->size = 0;
    sm_buffer_append(packed, column->bytes.data + base, column->bytes.size - base);
    SM_TRY(sm_buffer_status(packed, error));
    column->bytes.size = base;
    while (row < last) {
        size_t ascii_end = skip_ascii(packed, done), start = done, end = done;
        for (; row < last && (end = column->offsets[row + 1] - base) <= ascii_end; row++, start = end)
            column->offsets[row + 1] = (uint32_t)(column->bytes.size + end - done);
        sm_buffer_append(&column->bytes, packed->data + done, start - done);
        SM_TRY(sm_buffer_status(&column->bytes, error));
        sm_span text = { packed->data + start, end - start };
        if (row < last)
            SM_TRY(sm_dbf_store_text(t->columns, text, width, t->batch, field, row++, error));
        done = end;
    }
    return SM_OK;
}

static sm_status decode_text(const tile *t, size_t field, sm_cells cells, sm_error *error)
{
    sm_column *column = &t->batch->columns[field];
    uint32_t *offsets = column->offsets + t->first;
    uint8_t *valid = column->valid + t->first;
    _Static_assert(SM_BUFFER_SLACK >= SM_SCAN_REACH, "kernels write past the last cell");
    uint8_t *packed = sm_buffer_reserve(&column->bytes, cells.count * cells.width);
    if (!packed)
        return sm_fail_memory(error);
    t->scanner->pack_text(cells, column->bytes.data, offsets, valid);
    column->bytes.size = offsets[cells.count];
    sm_text_kind kind = t->scanner->classify((sm_span){ packed, offsets[cells.count] - offsets[0] });
    if (kind == SM_TEXT_UTF8 && splits_character(column->bytes.data, offsets, valid, cells.count))
        kind = SM_TEXT_OTHER;
    if (kind == SM_TEXT_ASCII || (kind == SM_TEXT_UTF8 && t->columns->table->encoding.is_utf8))
        return SM_OK;
    return recode(t, field, cells.width, error);
}

/* The commonest odd numbers: GDAL writes a null as asterisks, and ArcGIS a double with an exponent. */
static bool settle_odd_numbers(sm_cells cells, double *reals, uint8_t *states)
{
    unsigned seen = 0;
    for (size_t i = 0; i < cells.count; i++) {
        if (states[i] != SM_CELL_ODD)
            continue;
        sm_span cell = sm_cells_get(cells, i);
        while (cell.size && cell.data[0] == ' ')
            cell = (sm_span){ cell.data + 1, cell.size - 1 };
        if (!cell.size || (cell.data[0] == '*' && !memcmp(cell.data, cell.data + 1, cell.size - 1)))
            states[i] = SM_CELL_BLANK;
        else if (reals && sm_parse_double(cell, '.', &reals[i]) == cell.size)
            states[i] = SM_CELL_PLAIN;
        seen |= states[i];
    }
    return seen & SM_CELL_ODD;
}

/* Each of these three returns whether it left any cell odd. */

static bool read_int32s(const tile *t, sm_cells cells, int32_t *values, uint8_t *states)
{
    int64_t wide[MAX_TILE_ROWS];
    bool odd = t->scanner->read_integers(cells, wide, states);
    for (size_t i = 0; i < cells.count; i++)
        values[i] = (int32_t)wide[i];
    return odd;
}

static bool read_dates(const tile *t, sm_cells cells, int32_t *values, uint8_t *states)
{
    int64_t digits[MAX_TILE_ROWS];
    bool odd = t->scanner->read_integers(cells, digits, states);
    for (size_t i = 0; i < cells.count; i++) {
        /* Fewer than eight digits are no date, and years before 1000 are rare enough to go the slow way. */
        if (states[i] != SM_CELL_PLAIN || (digits[i] >= 10000000 && sm_dbf_date_of(digits[i], &values[i])))
            continue;
        states[i] = digits[i] ? SM_CELL_ODD : SM_CELL_BLANK;
        odd |= digits[i] != 0;
    }
    return odd;
}

static bool read_logicals(sm_cells cells, uint8_t *values, uint8_t *states)
{
    unsigned seen = 0;
    for (size_t i = 0; i < cells.count; i++) {
        unsigned byte = cells.first[i * cells.stride], letter = byte & ~0x20u;
        unsigned yes = (letter == 'T') | (letter == 'Y'), set = yes | (letter == 'F') | (letter == 'N');
        unsigned unset = (byte == ' ') | (byte == '?');
        values[i] = (uint8_t)yes;
        seen |= states[i] = (uint8_t)(set | ((set | unset) ^ 1) * SM_CELL_ODD);
    }
    return seen & SM_CELL_ODD;
}

static sm_status decode_column(const tile *t, size_t field, sm_error *error)
{
    const sm_dbf_table *table = t->columns->table;
    const sm_field *target = &t->batch->schema->fields[field];
    const sm_dbf_field *stored = &table->fields[target->origin];
    sm_cells cells = { t->bytes + stored->offset, stored->width, table->row_size, t->count };
    if (t->columns->skips_text && target->type == SM_TYPE_TEXT) {
        sm_column_set_nulls(&t->batch->columns[field], t->first, t->first + t->count);
        return SM_OK;
    }
    if (stored->null_bit != SM_DBF_NO_BIT || stored->short_bit != SM_DBF_NO_BIT)
        return decode_each(t, field, true, error);
    if (stored->storage == SM_DBF_TEXT && target->type == SM_TYPE_TEXT)
        return decode_text(t, field, cells, error);

    const sm_column *column = &t->batch->columns[field];
    if (!column->width)
        return decode_each(t, field, true, error);
    void *values = column->values + t->first * column->width;
    uint8_t *states = column->valid + t->first;
    bool is_number = stored->storage == SM_DBF_NUMBER, odd;
    if (is_number && target->type == SM_TYPE_DOUBLE)
        odd = t->scanner->read_decimals(cells, stored->decimals, values, states);
    else if (is_number && target->type == SM_TYPE_INT64)
        odd = t->scanner->read_integers(cells, values, states);
    else if (is_number && target->type == SM_TYPE_INT32 && cells.width <= 9)
        odd = read_int32s(t, cells, values, states);
    else if (stored->storage == SM_DBF_DATE && target->type == SM_TYPE_DATE && cells.width == 8)
        odd = read_dates(t, cells, values, states);
    else if (stored->storage == SM_DBF_LOGICAL && target->type == SM_TYPE_BOOL && cells.width == 1)
        odd = read_logicals(cells, values, states);
    else
        return decode_each(t, field, true, error);
    if (odd && is_number)
        odd = settle_odd_numbers(cells, target->type == SM_TYPE_DOUBLE && stored->decimals ? values : NULL,
                                 states);
    return odd ? decode_each(t, field, false, error) : SM_OK;
}

static void mark_deleted(const tile *t)
{
    size_t row_size = t->columns->table->row_size;
    const uint8_t *flags = t->bytes;
    uint8_t *fates = t->batch->fates + t->first;
    for (size_t i = 0, count = t->count; i < count; i++)
        if (__builtin_expect(flags[i * row_size] == SM_DBF_DELETED, 0))
            fates[i] = SM_ROW_DELETED;
}

/* For rows that are filtered out already. */
static void skip_tile(const tile *t)
{
    mark_deleted(t);
    for (size_t field = 0; field < t->batch->schema->count; field++)
        sm_column_set_nulls(&t->batch->columns[field], t->first, t->first + t->count);
}

static size_t count_filtered(const uint8_t *fates, size_t most)
{
    size_t count = 0;
    while (count < most && fates[count] == SM_ROW_FILTERED)
        count++;
    return count;
}

/* How many of `most` rows come before the first long run of filtered ones. */
static size_t count_before_gap(const uint8_t *fates, size_t most)
{
    const uint8_t *end = fates + most;
    for (const uint8_t *at = fates; (at = memchr(at, SM_ROW_FILTERED, (size_t)(end - at)));) {
        size_t run = count_filtered(at, (size_t)(end - at));
        if (run >= LEAST_GAP)
            return (size_t)(at - fates);
        at += run;
    }
    return most;
}

/* `ahead` is the next tile, which is fetched into cache a share at a time while this one is decoded. */
static sm_status decode_tile(const tile *t, sm_span ahead, sm_error *error)
{
    mark_deleted(t);
    const sm_schema *schema = t->batch->schema;
    size_t share = ahead.size / SM_MAX(schema->count, 1), fetched = 0;
    for (size_t field = 0; field < schema->count; field++) {
        for (; fetched < (field + 1) * share; fetched += CACHE_LINE)
            __builtin_prefetch(ahead.data + fetched);
        SM_TRY(decode_column(t, field, error));
    }
    return SM_OK;
}

sm_status sm_dbf_decode_columns(sm_dbf_columns *columns, sm_span rows, sm_batch *batch, sm_error *error)
{
    size_t row_size = SM_MAX(columns->table->row_size, 1), count = rows.size / row_size;
    size_t tile_rows = SM_MIN(TILE_BYTES / row_size + MIN_TILE_ROWS, MAX_TILE_ROWS);
    /* The vector kernels would read outside `rows` from this many rows at either end. */
    size_t edge = SM_MIN((SM_SCAN_REACH + row_size - 1) / row_size, count);
    const sm_scanner *fastest = sm_scanner_at(0);
    for (size_t first = 0; first < count;) {
        bool is_inner = first >= edge && first < count - edge;
        size_t most = first < edge ? edge - first : count - first;
        if (is_inner)
            most = SM_MIN(tile_rows, count - edge - first);
        tile t = { .columns = columns,
                   .batch = batch,
                   .scanner = is_inner ? fastest : &sm_scanner_portable,
                   .bytes = rows.data + first * row_size,
                   .first = first,
                   .count = count_before_gap(batch->fates + first, most) };
        if (t.count) {
            size_t end = first + t.count, ahead = t.count == most ? SM_MIN(tile_rows, count - end) : 0;
            SM_TRY(decode_tile(&t, (sm_span){ rows.data + end * row_size, ahead * row_size }, error));
        } else {
            t.count = count_filtered(batch->fates + first, count - first);
            skip_tile(&t);
        }
        first += t.count;
    }
    for (size_t field = 0; field < batch->schema->count; field++)
        sm_column_set_nulls(&batch->columns[field], count, batch->rows);
    return SM_OK;
}

void sm_dbf_columns_bind(sm_dbf_columns *columns, const sm_dbf_table *table, const sm_dbf_memo *memo,
                         sm_budget *budget)
{
    columns->table = table;
    columns->memo = memo;
    columns->decoder.encoding = &table->encoding;
    columns->text.budget = columns->printed.budget = budget;
}

void sm_dbf_columns_free(sm_dbf_columns *columns)
{
    sm_codepage_close(&columns->decoder.codepage);
    sm_buffer_free(&columns->text);
    sm_buffer_free(&columns->printed);
}
