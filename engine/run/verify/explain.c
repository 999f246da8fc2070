/* Names a difference: finds a row that one side has more often than the other, and then its nearest match. */
#include <inttypes.h>
#include <stdio.h>

#include "io/path.h"
#include "model/value.h"
#include "run/verify/check.h"

#define SLOTS 32768 /* Enough suspects for thousands of differences, within the least ceiling. */
#define MAX_SUSPECTS (SLOTS / 2)
#define ALL_BUCKETS SIZE_MAX

typedef struct {
    uint64_t hash;
    uint64_t position; /* Among its side's rows, from 1; 0 for a free slot. */
    int64_t surplus;
} suspect;

typedef struct {
    uint64_t hash;
    char text[80];
} cell_note;

typedef struct {
    char path[256];
    uint64_t record; /* 0 until a row is noted. */
    bool is_line;
} row_note;

typedef struct {
    sm_verify_pass pass;
    sm_side fuller; /* The side with more rows, or else the source. */
    size_t only_bucket;
    suspect *suspects;
    size_t suspect_count;
    sm_buffer text;

    suspect culprit;
    row_note culprit_row, nearest_row;
    cell_note *culprit_cells, nearest_cell;
    size_t differing_cell, best_score;
} inquiry;

static bool is_suspect(const inquiry *search, uint64_t hash)
{
    size_t index = sm_verify_bucket_of(hash);
    const sm_verify_bucket *bucket = &search->pass.check->buckets[index];
    return (bucket->sum || bucket->surplus) &&
           (search->only_bucket == ALL_BUCKETS || search->only_bucket == index);
}

static suspect *slot_for(const inquiry *search, uint64_t hash)
{
    size_t index = (size_t)(hash >> 32) % SLOTS;
    while (search->suspects[index].position && search->suspects[index].hash != hash)
        index = (index + 1) % SLOTS;
    return &search->suspects[index];
}

static sm_status count_suspects(sm_verify_pass *pass, const sm_batch *batch, const uint64_t *hashes,
                                sm_error *error)
{
    (void)error;
    inquiry *search = (inquiry *)pass;
    bool is_fuller = pass->side == search->fuller;
    for (size_t row = 0; row < batch->rows; row++) {
        if (!is_suspect(search, hashes[row]))
            continue;
        suspect *slot = slot_for(search, hashes[row]);
        if (!slot->position && is_fuller && search->suspect_count < MAX_SUSPECTS) {
            *slot = (suspect){ .hash = hashes[row], .position = pass->rows + row + 1 };
            search->suspect_count++;
        }
        if (slot->position)
            slot->surplus += is_fuller ? 1 : -1;
    }
    return SM_OK;
}

static void describe_geometry(const sm_batch *batch, size_t row, char *text, size_t size)
{
    sm_span wkb = sm_column_get(&batch->geometry, row);
    uint32_t code = sm_load_u32(wkb.data + 1);
    size_t vertices = 0;
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);)
        vertices += runs.count;
    snprintf(text, size, "a %s%s of %zu vert%s", sm_wkb_kind_name(code), sm_wkb_suffix(code), vertices,
             vertices == 1 ? "ex" : "ices");
}

static void note_cell(inquiry *search, const sm_batch *batch, size_t cell, size_t row, cell_note *note)
{
    const sm_digest *digest = &search->pass.check->digest;
    *note = (cell_note){ sm_digest_cell(digest, batch, cell, row, &search->text), "null" };
    if (!note->hash)
        return;
    if (cell == digest->count) {
        describe_geometry(batch, row, note->text, sizeof note->text);
        return;
    }
    const sm_digest_field *how = &digest->fields[cell];
    sm_span text = how->constant;
    if (how->column != SM_DIGEST_NO_COLUMN) {
        search->text.size = 0;
        sm_value_format(&batch->schema->fields[how->column], sm_column_get(&batch->columns[how->column], row),
                        &search->text);
        text = sm_buffer_span(&search->text);
    }
    char safe[sizeof note->text - 2];
    snprintf(note->text, sizeof note->text, "\"%s\"", sm_printable(text, safe, sizeof safe));
}

static void note_row(const sm_verify_pass *pass, const sm_batch *batch, size_t row, row_note *note)
{
    size_t size = strlen(pass->path), cut = size < sizeof note->path ? 0 : size - sizeof note->path + 1;
    memcpy(note->path, pass->path + cut, size - cut + 1);
    note->record = batch->records[row];
    note->is_line = batch->records_are_lines;
}

static sm_status note_culprit(sm_verify_pass *pass, const sm_batch *batch, const uint64_t *hashes,
                              sm_error *error)
{
    inquiry *search = (inquiry *)pass;
    for (size_t row = 0; row < batch->rows && !pass->is_done; row++) {
        if (hashes[row] != search->culprit.hash)
            continue;
        note_row(pass, batch, row, &search->culprit_row);
        for (size_t cell = 0; cell <= pass->check->digest.count; cell++)
            note_cell(search, batch, cell, row, &search->culprit_cells[cell]);
        pass->is_done = true;
    }
    return sm_buffer_status(&search->text, error);
}

/* The most equal cells win, and among those the row in the same position. */
static sm_status find_nearest(sm_verify_pass *pass, const sm_batch *batch, const uint64_t *hashes,
                              sm_error *error)
{
    inquiry *search = (inquiry *)pass;
    const sm_digest *digest = &pass->check->digest;
    for (size_t row = 0; row < batch->rows && !pass->is_done; row++) {
        if (!is_suspect(search, hashes[row]) || hashes[row] == search->culprit.hash)
            continue;
        size_t score = pass->rows + row + 1 == search->culprit.position, differing = 0;
        for (size_t cell = digest->count + 1; cell--;) {
            bool is_equal =
                sm_digest_cell(digest, batch, cell, row, &search->text) == search->culprit_cells[cell].hash;
            score += is_equal ? 2 : 0;
            differing = is_equal ? differing : cell;
        }
        if (score <= search->best_score)
            continue;
        search->best_score = score;
        search->differing_cell = differing;
        note_row(pass, batch, row, &search->nearest_row);
        note_cell(search, batch, differing, row, &search->nearest_cell);
        pass->is_done = score == 2 * digest->count + 1;
    }
    return sm_buffer_status(&search->text, error);
}

static sm_status run(inquiry *search, sm_side side,
                     sm_status (*visit)(sm_verify_pass *, const sm_batch *, const uint64_t *, sm_error *),
                     sm_error *error)
{
    search->pass = (sm_verify_pass){ .visit = visit, .check = search->pass.check, .side = side };
    return sm_verify_run_pass(&search->pass, error);
}

static sm_status find_culprit(inquiry *search, sm_error *error)
{
    memset(search->suspects, 0, SLOTS * sizeof *search->suspects);
    search->suspect_count = 0;
    SM_TRY(run(search, search->fuller, count_suspects, error));
    SM_TRY(run(search, search->fuller == SM_SIDE_SOURCE ? SM_SIDE_OUTPUT : SM_SIDE_SOURCE, count_suspects,
               error));
    for (size_t i = 0; i < SLOTS; i++) {
        const suspect *slot = &search->suspects[i];
        if (slot->surplus > 0 && (!search->culprit.position || slot->position < search->culprit.position))
            search->culprit = *slot;
    }
    return SM_OK;
}

/* A bucket that must hold a row which the other side lacks. */
static size_t surest_bucket(const inquiry *search)
{
    const sm_verify_bucket *buckets = search->pass.check->buckets;
    size_t index = 0;
    for (; index + 1 < SM_VERIFY_BUCKETS; index++) {
        int64_t surplus = search->fuller == SM_SIDE_SOURCE ? buckets[index].surplus : -buckets[index].surplus;
        if (surplus > 0 || (!surplus && buckets[index].sum))
            break;
    }
    return index;
}

static sm_status investigate(inquiry *search, bool counts_agree, sm_error *error)
{
    sm_verification *check = search->pass.check;
    const sm_source_request *source = &check->source;
    if (sm_path_is_pipe(check->path) ||
        (source->list ? source->list->has_pipe : sm_path_is_pipe(source->input.path)))
        return SM_OK;
    search->suspects = sm_alloc_array(&check->job->budget, SLOTS, sizeof *search->suspects);
    search->culprit_cells =
        sm_alloc_array(&check->job->budget, check->digest.count + 1, sizeof *search->culprit_cells);
    if (!search->suspects || !search->culprit_cells)
        return sm_fail_memory(error);
    SM_TRY(find_culprit(search, error));
    if (!search->culprit.position) { /* Sound rows took every slot before the first difference came. */
        search->only_bucket = surest_bucket(search);
        SM_TRY(find_culprit(search, error));
        search->only_bucket = ALL_BUCKETS;
    }
    if (!search->culprit.position)
        return SM_OK;
    SM_TRY(run(search, search->fuller, note_culprit, error));
    return counts_agree ? run(search, SM_SIDE_OUTPUT, find_nearest, error) : SM_OK;
}

static const char *cell_name(const sm_verification *check, size_t cell, char *text, size_t size)
{
    if (cell == check->digest.count)
        return "the geometry";
    snprintf(text, size, "column %s",
             SM_EXCERPT(sm_span_of(check->schemas[SM_SIDE_SOURCE].fields[cell].name)));
    return text;
}

static void locate(sm_error *error, const row_note *row)
{
    *(row->is_line ? &error->line : &error->record) = row->record;
}

static void report_change(const inquiry *search, sm_error *error)
{
    const row_note *origin = &search->culprit_row;
    const char *found = search->nearest_cell.text,
               *expected = search->culprit_cells[search->differing_cell].text;
    char name[96], values[192] = "differs from that";
    if (strcmp(found, expected) != 0)
        snprintf(values, sizeof values, "is %s, but is %s", found, expected);
    sm_error_set(error, SM_ERROR_MISMATCH, search->nearest_row.path, "%s %s in %s %" PRIu64 " of %s",
                 cell_name(search->pass.check, search->differing_cell, name, sizeof name), values,
                 origin->is_line ? "line" : "record", origin->record, origin->path);
    locate(error, &search->nearest_row);
}

static void report(const inquiry *search, uint64_t source_rows, uint64_t output_rows, sm_error *error)
{
    const sm_verification *check = search->pass.check;
    const row_note *row = &search->culprit_row;
    char counts[96], name[96];
    snprintf(counts, sizeof counts, "it has %" PRIu64 " rows and the source has %" PRIu64, output_rows,
             source_rows);
    size_t cell = 0;
    while (cell <= check->digest.count && !check->column_sums[cell])
        cell++;
    if (search->nearest_row.record) {
        report_change(search, error);
    } else if (row->record && search->fuller == SM_SIDE_SOURCE) {
        sm_error_set(error, SM_ERROR_MISMATCH, check->path, "%s %" PRIu64 " of %s is missing; %s",
                     row->is_line ? "line" : "record", row->record, row->path, counts);
    } else if (row->record) {
        sm_error_set(error, SM_ERROR_MISMATCH, row->path,
                     "the source lacks this row, or has fewer copies of it; %s", counts);
        locate(error, row);
    } else if (source_rows != output_rows) {
        sm_error_set(error, SM_ERROR_MISMATCH, check->path, "%s", counts);
    } else if (cell <= check->digest.count) {
        sm_error_set(error, SM_ERROR_MISMATCH, check->path, "%s differs from the source's",
                     cell_name(check, cell, name, sizeof name));
    } else {
        sm_error_set(error, SM_ERROR_MISMATCH, check->path,
                     "it has the source's values, but not in the same rows");
    }
}

sm_status sm_verify_explain(sm_verification *check, sm_error *error)
{
    sm_budget *budget = &check->job->budget;
    const sm_counts source = check->counts[SM_SIDE_SOURCE];
    uint64_t output_rows = check->counts[SM_SIDE_OUTPUT].rows_out;
    inquiry search = { .pass.check = check,
                       .fuller = source.rows_out >= output_rows ? SM_SIDE_SOURCE : SM_SIDE_OUTPUT,
                       .only_bucket = ALL_BUCKETS,
                       .text = sm_buffer_on(budget) };
    sm_status status = investigate(&search, source.rows_out == output_rows, error);
    if (status == SM_OK)
        report(&search, source.rows_out, output_rows, error);
    check->counts[SM_SIDE_SOURCE] = source;
    sm_free(budget, search.suspects);
    sm_free(budget, search.culprit_cells);
    sm_buffer_free(&search.text);
    return status == SM_OK ? SM_ERROR_MISMATCH : status;
}
