#include "csv/syntax.h"

#include "io/stream.h"

static inline const uint8_t *find(const uint8_t *at, const uint8_t *end, uint8_t byte)
{
    return memchr(at, byte, (size_t)(end - at));
}

static inline const uint8_t *skip_padding(const sm_csv_dialect *dialect, const uint8_t *at,
                                          const uint8_t *end)
{
    while (at < end && (*at == ' ' || *at == '\r') && *at != dialect->delimiter)
        at++;
    return at;
}

static bool opens_cell(const sm_csv_dialect *dialect, const uint8_t *start, const uint8_t *quote)
{
    while (quote > start && quote[-1] == ' ' && dialect->delimiter != ' ')
        quote--;
    return quote == start || quote[-1] == dialect->delimiter;
}

/* The first quote from `at` on that is not doubled, or NULL. */
static inline const uint8_t *find_closing(const uint8_t *at, const uint8_t *end, bool *has_escapes)
{
    while ((at = find(at, end, '"')) && at + 1 < end && at[1] == '"') {
        *has_escapes = true;
        at += 2;
    }
    return at;
}

/* The last byte of the first line ending of any kind, or NULL. */
static const uint8_t *find_any_ending(const uint8_t *at, const uint8_t *end)
{
    enum { STRETCH = 256 }; /* So that the search for one kind never runs far past the other. */
    for (const uint8_t *stop; at < end; at = stop) {
        stop = at + SM_MIN(end - at, STRETCH);
        const uint8_t *found = find(at, stop, '\r'), *feed = find(at, found ? found : stop, '\n');
        if (feed || found)
            return feed ? feed : found + (found + 1 < end && found[1] == '\n');
    }
    return NULL;
}

static inline const uint8_t *find_ending(const sm_csv_dialect *dialect, const uint8_t *at, const uint8_t *end)
{
    return dialect->newline == '\n' ? find(at, end, '\n') : find_any_ending(at, end);
}

static const uint8_t *find_line_end(const sm_csv_dialect *dialect, const uint8_t *at, const uint8_t *end,
                                    bool is_all)
{
    const uint8_t *found = find_ending(dialect, at, end);
    if (!found)
        return is_all ? end : NULL;
    return *found == '\r' && found + 1 == end && !is_all ? NULL : found; /* A line feed may yet follow. */
}

static size_t count_of(const uint8_t *at, const uint8_t *end, uint8_t byte)
{
    size_t count = 0;
    for (; (at = find(at, end, byte)); at++)
        count++;
    return count;
}

/* `first` and `last` are the lines in which the quote opens and closes. */
static bool joins_rows(const sm_csv_dialect *dialect, sm_span first, const uint8_t *opening,
                       const uint8_t *closing, const uint8_t *last_end)
{
    const uint8_t *last = closing;
    while (last[-1] != dialect->newline && last[-1] != '\n')
        last--;
    size_t before =
        sm_csv_split(dialect, (sm_span){ first.data, (size_t)(opening - first.data) }, NULL, 0).count;
    size_t after =
        sm_csv_split(dialect, (sm_span){ closing + 1, (size_t)(last_end - closing - 1) }, NULL, 0).count;
    size_t ahead = count_of(opening, first.data + first.size, dialect->delimiter);
    size_t behind = count_of(last, closing, dialect->delimiter);
    if (dialect->delimiter == '\t' && (ahead || behind)) /* Either row may lack its last cells. */
        return before + after - 1 != dialect->columns || before + ahead == dialect->columns;
    return (ahead || behind) && before + ahead == dialect->columns && behind + after == dialect->columns;
}

/* The line ending that is outside quotes, or NULL if that takes more text. */
static const uint8_t *find_record_end(const sm_csv_dialect *dialect, sm_span text, bool is_all,
                                      const uint8_t *first_end, bool *is_doubtful)
{
    const uint8_t *end = text.data + text.size;
    const uint8_t *line_end = first_end;
    bool is_clipped = first_end && (size_t)(end - first_end) > SM_CSV_MAX_SPAN, unwanted;
    const uint8_t *reach = is_clipped ? first_end + SM_CSV_MAX_SPAN : end;
    for (const uint8_t *at = text.data; line_end && (at = find(at, line_end, '"')); at++) {
        if (!opens_cell(dialect, text.data, at))
            continue;
        const uint8_t *opening = at;
        at = at < reach ? find_closing(at + 1, reach, &unwanted) : NULL;
        if (!at)
            return is_all || is_clipped ? first_end : NULL;
        if (at < line_end)
            continue;
        line_end = find_line_end(dialect, at, end, is_all);
        const uint8_t *next = line_end ? skip_padding(dialect, at + 1, line_end) : NULL;
        if (next != line_end && *next != dialect->delimiter)
            return first_end;
        if (line_end && dialect->columns > 1 && opening < first_end)
            *is_doubtful = joins_rows(dialect, (sm_span){ text.data, (size_t)(first_end - text.data) },
                                      opening, at, line_end);
        if (*is_doubtful && dialect->delimiter == '\t')
            return first_end;
    }
    return line_end;
}

bool sm_csv_find_record(const sm_csv_dialect *dialect, sm_span text, bool is_all, sm_csv_record *record)
{
    const uint8_t *first_end =
        text.size ? find_line_end(dialect, text.data, text.data + text.size, is_all) : NULL;
    bool is_doubtful = false;
    const uint8_t *end = first_end ? find_record_end(dialect, text, is_all, first_end, &is_doubtful) : NULL;
    if (!end)
        return false;
    size_t size = (size_t)(end - text.data);
    *record = (sm_csv_record){ { text.data, size }, size + (size < text.size), 1, is_doubtful };
    while (record->text.size && text.data[record->text.size - 1] == '\r')
        record->text.size--;
    end = text.data + record->text.size;
    for (const uint8_t *at = first_end; at < end && (at = find_ending(dialect, at, end)); at++)
        record->lines++;
    record->text.size -= record->text.size == 1 && text.data[0] == SM_DOS_END;
    return true;
}

sm_csv_record sm_csv_first_line(const sm_csv_dialect *dialect, sm_span text)
{
    size_t size = (size_t)(find_line_end(dialect, text.data, text.data + text.size, true) - text.data);
    sm_csv_record line = { .text = { text.data, size }, .size = size + (size < text.size), .lines = 1 };
    while (line.text.size && text.data[line.text.size - 1] == '\r')
        line.text.size--;
    return line;
}

/* Returns the cell's end, or NULL with a fault. */
static inline const uint8_t *take_cell(const sm_csv_dialect *dialect, const uint8_t *at, const uint8_t *end,
                                       sm_csv_cell *cell, const char **fault)
{
    const uint8_t *quote = skip_padding(dialect, at, end);
    if (quote < end && *quote == '"') {
        *cell = (sm_csv_cell){ .quoted = true };
        const uint8_t *closing = find_closing(quote + 1, end, &cell->has_escapes);
        const uint8_t *next = closing ? skip_padding(dialect, closing + 1, end) : NULL;
        if (next && (next == end || *next == dialect->delimiter)) {
            cell->text = (sm_span){ quote + 1, (size_t)(closing - quote - 1) };
            return next;
        }
        if (dialect->delimiter != '\t' &&
            !dialect->has_stray_quotes) { /* Many tab-separated files do not quote at all. */
            *fault = closing ? "has text after its closing quote; a quote inside quotes must be doubled"
                             : SM_CSV_UNCLOSED;
            return NULL;
        }
    }
    const uint8_t *next = find(at, end, dialect->delimiter);
    *cell = (sm_csv_cell){ .text = { at, (size_t)((next ? next : end) - at) } };
    if (dialect->padded)
        cell->text = sm_csv_trim(cell->text);
    return next ? next : end;
}

sm_csv_row sm_csv_split(const sm_csv_dialect *dialect, sm_span record, sm_csv_cell *cells, size_t room)
{
    sm_csv_row row = { 0 };
    for (const uint8_t *at = record.data, *end = at + record.size;; at++) {
        sm_csv_cell spare, *cell = row.count < room ? &cells[row.count] : &spare;
        at = take_cell(dialect, at, end, cell, &row.fault);
        row.count++;
        if (!at || sm_csv_trim(cell->text).size)
            row.filled = row.count;
        if (!at || at == end)
            return row;
    }
}

sm_span sm_csv_skip_to_cell(const sm_csv_dialect *dialect, sm_span record, size_t column)
{
    const uint8_t *at = record.data, *end = at + record.size;
    for (; column; column--, at++) {
        sm_csv_cell passed;
        const char *fault;
        if (!(at = take_cell(dialect, at, end, &passed, &fault)) || at == end)
            return (sm_span){ end, 0 };
    }
    at = skip_padding(dialect, at, end);
    at += at < end && *at == '"';
    return (sm_span){ at, (size_t)(end - at) };
}

void sm_csv_append(const sm_csv_cell *cell, sm_buffer *into)
{
    const uint8_t *at = cell->text.data, *end = at + cell->text.size;
    for (const uint8_t *quote; cell->has_escapes && (quote = find(at, end, '"')); at = quote + 2)
        sm_buffer_append(into, at, (size_t)(quote + 1 - at));
    sm_buffer_append(into, at, (size_t)(end - at));
}
