/* Where records and cells begin and end. A quote is special only at the start of a cell. */
#ifndef SM_CSV_SYNTAX_H
#define SM_CSV_SYNTAX_H

#include "base/buffer.h"

/* How far past its first line a quoted cell may run before its quote is taken for a stray one. */
#define SM_CSV_MAX_SPAN (64 * SM_MIB)
#define SM_CSV_UNCLOSED "opens a quote that is not closed, or the input is cut short"

typedef struct {
    uint8_t delimiter; /* The same as `newline` in a table of one column. */
    uint8_t newline;   /* A line feed; or the carriage return of old Macs, and then any line ending counts. */
    bool has_stray_quotes; /* Quotes that do not enclose a cell are text, as they always are between tabs. */
    bool padded;           /* Blanks around an unquoted cell are layout. */
    size_t columns;        /* Of the header, by which a stray quote is told; or 0. */
} sm_csv_dialect;

typedef struct {
    sm_span text; /* Without its line ending. */
    size_t size;  /* With it. */
    size_t lines;
    /* Its quote runs on into another line, though both look like whole rows. Between tabs, which hardly any
     * cell holds, the quote is then taken as text. */
    bool has_doubtful_quote;
} sm_csv_record;

/* Finds the record that starts `text`. False if that takes more text, unless `is_all`. A record whose quotes
 * do not pair up ends with its first line, so that one stray quote costs one row. */
bool sm_csv_find_record(const sm_csv_dialect *dialect, sm_span text, bool is_all, sm_csv_record *record);

/* The first line of `text`, whatever quotes it has. */
sm_csv_record sm_csv_first_line(const sm_csv_dialect *dialect, sm_span text);

typedef struct {
    sm_span text; /* Without the quotes around it. */
    bool quoted;
    bool has_escapes; /* Each quote in it is doubled. */
} sm_csv_cell;

typedef struct {
    size_t count;      /* Of all cells, whether there was room for them or not. */
    size_t filled;     /* Up to the last one that is not blank. */
    const char *fault; /* What is wrong with the quotes in the last cell, or NULL. */
} sm_csv_row;

sm_csv_row sm_csv_split(const sm_csv_dialect *dialect, sm_span record, sm_csv_cell *cells, size_t room);

/* The rest of the record from where a cell's text starts, which spares finding the cell's end. Empty if there
 * is no such cell. */
sm_span sm_csv_skip_to_cell(const sm_csv_dialect *dialect, sm_span record, size_t column);

void sm_csv_append(const sm_csv_cell *cell, sm_buffer *into);

static inline sm_span sm_csv_trim(sm_span text)
{
    while (text.size && (text.data[0] == ' ' || text.data[0] == '\t'))
        text = (sm_span){ text.data + 1, text.size - 1 };
    while (text.size && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\t'))
        text.size--;
    return text;
}

#endif
