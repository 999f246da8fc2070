/* What the parts of the reader share. */
#ifndef SM_CSV_INPUT_H
#define SM_CSV_INPUT_H

#include "csv/splitter.h"
#include "model/arc_growth.h"
#include "model/text/cells.h"
#include "model/text/spelling.h"

#define SM_CSV_NO_COLUMN SIZE_MAX
#define SM_CSV_NOT_UTF8                                                                                      \
    "\"%s\" is not UTF-8; name the encoding, such as --encoding CP1252 or --encoding UTF-16"

/* What the sample shows of a column of the file. */
typedef struct {
    sm_spelling style;
    sm_type guess;
    const char *doubt; /* Why it stays text, though it looks like numbers or dates; or NULL. */
    sm_span example;   /* A value that shows that. It lasts until the first piece is claimed. */
    size_t values, geometries, numbers;
    size_t coordinates; /* Numbers, angles and words for no value. */
    bool holds_geojson, holds_curves;
    uint32_t srid; /* Of its first geometry. */
    sm_span first; /* Its first value. It lasts as long as `example`. */
    bool is_coordinate;
    bool is_declared; /* By a .csvt. */
    bool lacks_mark;  /* It is to be a double, and neither the sample nor the type says which mark is decimal.
                       */
} sm_csv_column;

/* Whether its doubt is between a fraction and thousands. */
bool sm_csv_doubts_mark(const sm_csv_column *column);

typedef struct {
    sm_reader base;
    sm_csv_splitter splitter;
    sm_read_request request; /* To open it again. */
    sm_span null;
    bool copies_text; /* The output is CSV too. */
    bool is_verifying;

    sm_buffer header; /* Its record, which comes again where files were joined. Empty if there is none. */
    sm_csv_column *columns;
    size_t column_count;
    unsigned marks;           /* The decimal marks that the file uses beyond doubt. */
    bool doubts_commas;       /* They start no fraction. */
    bool quotes_all;          /* So quotes do not tell empty text from a null. */
    size_t geometry, x, y, z; /* Columns, or SM_CSV_NO_COLUMN. */
    uint32_t srid;            /* That the CRS came from, or 0. */
    sm_coordinate_rule coordinates;
    sm_buffer prj; /* The text of the file of that name beside it. */

    uint64_t first_line; /* Of the rows. */
    bool ends_in_sums;   /* The sample was the whole input, and its last row adds up the others. */
    size_t most_rows;    /* In a piece. */
    sm_arc_growth growth;
    bool finished;
} sm_csv_input;

/* The input's first lines, while it is being opened. */
typedef struct {
    sm_span text;
    bool is_all;
    sm_csv_cell *cells; /* Scratch for SM_MAX_FIELDS. */
} sm_csv_sample;

typedef struct {
    uint32_t start, size; /* In the piece's text. */
    uint64_t line;
} sm_csv_item;

typedef struct {
    sm_piece base;
    sm_buffer text, items;
    size_t stray_quotes;
    bool had_totals;
    bool lacks_newline; /* After its last record. */
    sm_error damage;    /* What ended the input after them, to be counted as a bad row. */
    sm_buffer cells, scratch, unescaped;
} sm_csv_piece;

/* The steps of opening, in order. The first finds the dialect, adds a field for each column, and moves both
 * the sample and the splitter on to the first row. Finding the geometry takes its field out again. */
sm_status sm_csv_read_header(sm_csv_input *input, sm_csv_sample *sample, sm_error *error);
sm_status sm_csv_skip_units(sm_csv_input *input, sm_csv_sample *sample, sm_error *error);
sm_status sm_csv_set_sums_aside(sm_csv_input *input, sm_csv_sample *sample, sm_error *error);
sm_status sm_csv_infer_types(sm_csv_input *input, const sm_csv_sample *sample, sm_error *error);
sm_status sm_csv_read_sidecars(sm_csv_input *input, const sm_read_request *request, sm_error *error);
sm_status sm_csv_find_geometry(sm_csv_input *input, sm_error *error);
void sm_csv_settle_coordinates(sm_csv_input *input, const sm_csv_sample *sample);

/* Moves `rest` on past the sample's next sound row, and gives its number of cells, or 0 at the end. */
size_t sm_csv_next_row(const sm_csv_input *input, const sm_csv_sample *sample, sm_span *rest);

/* Before the piece's text is taken: blanks its last row, if that ends the input and totals the others. */
sm_status sm_csv_drop_totals(sm_csv_input *input, sm_csv_piece *piece, sm_error *error);

/* Whether a line is a whole row with a geometry, once its stray quotes are text. Fills `cells`. */
bool sm_csv_is_whole_line(const sm_csv_input *input, sm_span line, sm_csv_cell *cells);

sm_status sm_csv_decode(const sm_reader *reader, sm_piece *piece, sm_batch *batch, sm_error *error);

static inline bool sm_csv_is_null(const sm_csv_input *input, const sm_csv_cell *cell)
{
    return (!cell->quoted || input->quotes_all) &&
           (!cell->text.size || sm_span_equal(cell->text, input->null));
}

/* The text of a cell that is to be parsed: empty for a null. */
static inline sm_span sm_csv_content(const sm_csv_input *input, const sm_csv_cell *cell)
{
    return sm_csv_is_null(input, cell) ? (sm_span){ cell->text.data, 0 } : sm_csv_trim(cell->text);
}

/* Whether a row is too short to be one that merely leaves out its last, empty cells. */
static inline bool sm_csv_is_cut(const sm_csv_input *input, sm_csv_row row)
{
    size_t last = input->x == SM_CSV_NO_COLUMN ? input->geometry : SM_MAX(input->x, input->y);
    return (row.count == 1 && input->column_count > 2) || (last != SM_CSV_NO_COLUMN && row.count <= last);
}

static inline bool sm_csv_repeats_header(const sm_csv_input *input, sm_span record)
{
    return sm_span_equal(record, sm_buffer_span(&input->header)) && record.size &&
           (input->column_count > 1 || input->geometry != SM_CSV_NO_COLUMN);
}

#endif
