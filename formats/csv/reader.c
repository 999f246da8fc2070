/* The reader's sequential half: it opens the input and cuts it into pieces. */
#include "csv/input.h"

#include <inttypes.h>

#include "csv/csv.h"
#include "csv/dataset.h"
#include "model/text/given.h"

static sm_status study_sample(sm_csv_input *input, const sm_read_request *request, sm_csv_sample *sample,
                              sm_error *error)
{
    const sm_error *damage = &input->splitter.damage;
    sample->text = sm_csv_without_bom(sm_csv_splitter_sample(&input->splitter, &sample->is_all));
    if (damage->status != SM_OK && damage->status != SM_ERROR_DATA) {
        *error = *damage;
        return (sm_status)error->status;
    }
    SM_TRY(sm_csv_read_header(input, sample, error));
    SM_TRY(sm_csv_skip_units(input, sample, error));
    input->first_line = input->splitter.line;
    input->base.has_sampled_all = sample->is_all;
    SM_TRY(sm_csv_set_sums_aside(input, sample, error));
    SM_TRY(sm_csv_infer_types(input, sample, error));
    SM_TRY(sm_csv_read_sidecars(input, request, error));
    SM_TRY(sm_csv_find_geometry(input, error));
    if (input->x != SM_CSV_NO_COLUMN)
        sm_csv_settle_coordinates(input, sample);
    return SM_OK;
}

static sm_status open_input(sm_reader *reader, const sm_read_request *request, sm_error *error)
{
    sm_csv_input *input = (sm_csv_input *)reader;
    sm_job *job = reader->job;
    input->null = sm_span_of(job->options.null_text ? job->options.null_text : "");
    input->copies_text = reader->prefers_text = request->copies_text;
    input->is_verifying = request->is_verifying;
    input->request = *request;
    input->header = input->prj = sm_buffer_on(&job->budget);
    input->geometry = input->x = input->y = input->z = SM_CSV_NO_COLUMN;
    SM_TRY(sm_csv_splitter_open(&input->splitter, job, request, error));

    const sm_file *file = sm_stream_file(input->splitter.stream);
    reader->is_stream = file->is_stream;
    reader->typing = SM_TYPES_GUESSED;
    reader->records_are_lines = reader->reads_geometry_columns = reader->parses_cells = true;
    sm_csv_sample sample = { .cells = sm_alloc_array(&job->budget, SM_MAX_FIELDS, sizeof *sample.cells) };
    sm_status status = sample.cells ? study_sample(input, request, &sample, error) : sm_fail_memory(error);
    sm_free(&job->budget, sample.cells);
    return status;
}

static void warn_of_text(const sm_reader *reader, const sm_field *field, const sm_csv_column *column)
{
    const char *label = sm_input_label(reader->path);
    if (column->doubt)
        sm_job_warn(reader->job, "%s: column \"%s\" stays text, because \"%s\" %s", label, field->name,
                    SM_EXCERPT(column->example), column->doubt);
    else if (column->guess != SM_TYPE_TEXT && column->guess != SM_TYPE_UNKNOWN)
        sm_job_warn(reader->job,
                    "%s: column \"%s\" starts as %s but becomes text; --column-type %s=%s shows the value "
                    "that does not fit",
                    label, field->name, sm_type_name(column->guess), field->name,
                    sm_type_name(column->guess));
}

static void follow_given_type(sm_csv_input *input, const sm_field *field)
{
    size_t index = (size_t)field->origin;
    sm_csv_column *column = &input->columns[index];
    sm_spelling *style = &column->style;
    style->lenient = true;
    if (!column->doubt || !style->point || field->type == SM_TYPE_TEXT)
        return;
    bool says_which =
        field->type != SM_TYPE_DOUBLE || field->shown & SM_SHOWS_FRACTIONS || column->is_declared;
    column->lacks_mark =
        !says_which && sm_csv_doubts_mark(column) && (style->point == ',' || input->marks & SM_MARK_COMMA);
    if (column->lacks_mark)
        return;
    if (field->type != SM_TYPE_DOUBLE) { /* The mark in doubt is for thousands. */
        style->point = style->point == ',' ? '.' : ',';
        style->grouped = true;
    }
    uint8_t *points = input->coordinates.points;
    bool axis = index == input->y;
    if (column->is_coordinate) {
        points[axis] = style->point;
        points[!axis] = points[!axis] ? points[!axis] : style->point;
    }
}

static sm_status start(sm_reader *reader, sm_error *error)
{
    (void)error;
    sm_csv_input *input = (sm_csv_input *)reader;
    for (size_t i = 0; i < reader->wanted->count; i++) {
        const sm_field *field = &reader->wanted->fields[i];
        if (field->pinned || input->columns[field->origin].is_declared)
            follow_given_type(input, field);
        else if (field->type == SM_TYPE_TEXT && field->role != SM_ROLE_UNTYPED)
            warn_of_text(reader, field, &input->columns[field->origin]);
    }
    /* Rows of a wide, empty table take more room in a batch than as text. */
    size_t row_cost = reader->row_cost + sizeof(sm_csv_item);
    input->most_rows = reader->job->plan.piece_bytes / 2 / row_cost + 1;
    input->growth = sm_arc_growth_begin(reader);
    return SM_OK;
}

/* Faults in the rows before the damage are to be reported first, so it travels with their piece. */
static sm_status finish(sm_csv_input *input, sm_csv_piece *piece, sm_error *error)
{
    const sm_csv_splitter *splitter = &input->splitter;
    input->finished = true;
    if (splitter->damage.status == SM_OK)
        return SM_OK;
    piece->damage = *error = splitter->damage;
    piece->damage.line = error->line = splitter->line;
    if (error->status != SM_ERROR_DATA)
        return (sm_status)error->status;
    if (sm_job_has(input->base.job, SM_SKIP_BAD_ROWS))
        sm_job_warn(input->base.job,
                    "%s: nothing can be read from line %" PRIu64
                    " on; all the rest counts as one skipped row",
                    sm_input_label(input->base.path), splitter->line);
    return SM_OK;
}

/* Cuts the record back to its first line, if each of its lines is a whole row by itself. */
static void undo_stray_quote(sm_csv_input *input, sm_csv_piece *piece, sm_csv_record *record)
{
    const sm_csv_dialect *dialect = &input->splitter.dialect;
    sm_csv_cell *cells = (void *)sm_buffer_reserve(&piece->cells, input->column_count * sizeof *cells);
    sm_span rest = { record->text.data, record->size }, taken;
    sm_csv_record first = sm_csv_first_line(dialect, rest);
    while (rest.size) {
        sm_csv_record line = sm_csv_first_line(dialect, rest);
        if (!cells || (line.text.size && !sm_csv_is_whole_line(input, line.text, cells)))
            return;
        sm_span_take(&rest, line.size, 1, &taken);
    }
    input->splitter.at -= record->size - first.size;
    input->splitter.line -= record->lines - 1;
    *record = first;
}

/* A row's cost allows only for a small curve. */
static size_t estimate_growth(sm_csv_input *input, sm_csv_piece *piece, sm_span record)
{
    if (!sm_geometry_may_hold_arcs(sm_csv_skip_to_cell(&input->splitter.dialect, record, input->geometry)))
        return 0;
    sm_csv_cell *cells = (void *)sm_buffer_reserve(&piece->cells, input->column_count * sizeof *cells);
    if (!cells ||
        sm_csv_split(&input->splitter.dialect, record, cells, input->column_count).count <= input->geometry)
        return 0;
    return sm_arc_growth_of(&input->growth, sm_csv_content(input, &cells[input->geometry]));
}

static sm_status gather_items(sm_csv_input *input, sm_csv_piece *piece, sm_error *error)
{
    sm_csv_splitter *splitter = &input->splitter;
    size_t limit = input->base.job->plan.piece_bytes;
    for (size_t rows = 0, growth = 0;
         splitter->at - splitter->start + growth < limit && rows < input->most_rows; rows++) {
        sm_csv_item item = { .start = (uint32_t)(splitter->at - splitter->start), .line = splitter->line };
        sm_csv_record record;
        if (!sm_csv_splitter_next(splitter, &record))
            return finish(input, piece, error);
        if (record.has_doubtful_quote && record.lines > 1 && !input->is_verifying)
            undo_stray_quote(input, piece, &record);
        item.size = (uint32_t)record.text.size;
        if (input->geometry != SM_CSV_NO_COLUMN)
            growth += estimate_growth(input, piece, record.text);
        sm_buffer_append(&piece->items, &item, sizeof item);
        piece->lacks_newline = record.size == record.text.size;
        piece->stray_quotes += record.has_doubtful_quote && record.lines == 1;
        if (record.has_doubtful_quote && record.lines > 1)
            sm_job_warn(input->base.job,
                        "%s: a quote on line %" PRIu64
                        " makes one row of %zu lines that look like rows; if it is a "
                        "stray one, remove it",
                        sm_input_label(input->base.path), item.line, record.lines);
        if (!rows || record.size > limit)
            piece->base.record = item.line;
    }
    return SM_OK;
}

static sm_status claim(sm_reader *reader, sm_piece *base, sm_error *error)
{
    sm_csv_input *input = (sm_csv_input *)reader;
    sm_csv_piece *piece = (sm_csv_piece *)base;
    base->at_end = input->finished;
    if (base->at_end)
        return sm_file_check_unchanged(sm_stream_file(input->splitter.stream), error);
    if (!piece->text.budget)
        piece->text = piece->items = piece->cells = piece->scratch = piece->unescaped =
            sm_buffer_on(&reader->job->budget);
    piece->items.size = piece->stray_quotes = 0;
    piece->had_totals = false;
    piece->damage.status = SM_OK;
    sm_buffer_reset(&piece->text, 2 * reader->job->plan.piece_bytes);
    SM_TRY(gather_items(input, piece, error));
    SM_TRY(sm_buffer_status(&piece->cells, error));
    SM_TRY(sm_csv_drop_totals(input, piece, error));
    SM_TRY(sm_csv_splitter_take(&input->splitter, &piece->text, error));
    base->bytes = piece->text.size;
    base->fraction = sm_stream_fraction(input->splitter.stream);
    return sm_buffer_status(&piece->items, error);
}

static void free_piece(sm_reader *reader, sm_piece *base)
{
    (void)reader;
    sm_csv_piece *piece = (sm_csv_piece *)base;
    sm_buffer_free(&piece->text);
    sm_buffer_free(&piece->items);
    sm_buffer_free(&piece->cells);
    sm_buffer_free(&piece->scratch);
    sm_buffer_free(&piece->unescaped);
}

static sm_status check_encoding(sm_reader *reader, sm_error *error)
{
    return sm_stream_check_encoding(((sm_csv_input *)reader)->splitter.stream, error);
}

static void close_input(sm_reader *reader)
{
    sm_csv_input *input = (sm_csv_input *)reader;
    sm_csv_splitter_close(&input->splitter);
    sm_buffer_free(&input->header);
    sm_buffer_free(&input->prj);
    sm_arc_growth_free(&input->growth);
    sm_free(&reader->job->budget, input->columns);
}

const sm_reader_ops sm_csv_reader = {
    .identify = sm_csv_identify,
    .list_files = sm_csv_list_files,
    .reader_size = sizeof(sm_csv_input),
    .piece_size = sizeof(sm_csv_piece),
    .open = open_input,
    .start = start,
    .claim = claim,
    .decode = sm_csv_decode,
    .finish = check_encoding,
    .free_piece = free_piece,
    .close = close_input,
};
