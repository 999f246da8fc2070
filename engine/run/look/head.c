/* sm_head: the first rows as a table. It reads no further than they lie, not even to settle the types. */
#include "base/number.h"
#include "model/text/wkt.h"
#include "model/value.h"
#include "run/inputs/admission.h"
#include "run/inputs/agreement.h"
#include "run/inputs/find.h"
#include "run/look/grid.h"
#include "run/source/source.h"

#define DEFAULT_ROWS 10
#define PAGE_BYTES (128 * SM_KIB) /* A longer table goes in pages, each with its own widths. */
#define PAGE_CELLS 16384
#define NARROWEST_TEXT 16
#define NARROWEST_GEOMETRY 26

static const sm_format table = { .name = "a table", .reserved_columns = "geometry" };

typedef struct {
    sm_job job;
    void (*print)(void *context, const char *text, size_t size);
    sm_input_list inputs;
    sm_widenings widenings;
    sm_grid grid;
    sm_buffer text;
    uint64_t printed_rows, waiting_rows;
} preview;

/* POINT (8.5 47.1), or POLYGON (8.5 47.1, ... 12 vertices), to six decimals. */
static void abbreviate(sm_span wkb, sm_buffer *into)
{
    sm_wkb_runs first = { 0 };
    size_t vertices = 0;
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs); vertices += runs.count)
        first = vertices ? first : runs;
    sm_wkt_print_type(sm_load_u32(wkb.data + 1), into);
    if (!vertices || sm_wkb_is_empty(wkb)) {
        sm_buffer_text(into, "EMPTY");
        return;
    }
    for (size_t offset = 0; offset < first.stride; offset += sizeof(double)) {
        double value = sm_load_f64(first.vertices + offset);
        sm_buffer_byte(into, offset ? ' ' : '(');
        sm_buffer_double(into, fabs(value) < 1e9 ? round(value * 1e6) / 1e6 : value);
    }
    if (vertices > 1)
        sm_buffer_format(into, ", ... %zu vertices", vertices);
    sm_buffer_byte(into, ')');
}

/* `field` is NULL for the geometry. */
static void add_cell(preview *view, const sm_field *field, const sm_column *column, size_t row)
{
    sm_span value = sm_column_get(column, row);
    if (field && !column->width && !sm_type_is_nested(field->type))
        value.size = SM_MIN(value.size, 2 * (size_t)SM_GRID_CELL_BYTES);
    view->text.size = 0;
    if (!column->valid[row])
        sm_buffer_text(&view->text, "NULL");
    else if (field)
        sm_value_format(field, value, &view->text);
    else
        abbreviate(value, &view->text);
    sm_grid_add(&view->grid, sm_buffer_span(&view->text));
}

static sm_status plan_columns(preview *view, const sm_schema *schema, sm_error *error)
{
    sm_grid *grid = &view->grid;
    sm_free(&view->job.budget, grid->columns);
    grid->column_count = schema->count + schema->has_geometry;
    grid->keeps_last = schema->has_geometry;
    grid->cells.size = 0;
    view->waiting_rows = 0;
    if (!(grid->columns = sm_alloc_array(&view->job.budget, schema->count + 1, sizeof *grid->columns)))
        return sm_fail_memory(error);
    for (size_t i = 0; i < schema->count; i++) {
        sm_type type = schema->fields[i].type;
        grid->columns[i].least = sm_type_width(type) ? 0 : NARROWEST_TEXT;
        grid->columns[i].is_number =
            (type >= SM_TYPE_INT32 && type <= SM_TYPE_DOUBLE) || type == SM_TYPE_DECIMAL;
    }
    grid->columns[schema->count].least = NARROWEST_GEOMETRY;
    return SM_OK;
}

static void add_names(preview *view, const sm_schema *schema)
{
    for (size_t i = 0; i < view->grid.column_count; i++)
        sm_grid_add(&view->grid, sm_span_of(i < schema->count ? schema->fields[i].name : "geometry"));
}

static sm_status print_page(preview *view, sm_error *error)
{
    view->text.size = 0;
    sm_buffer_text(&view->text, view->printed_rows ? "\n" : "");
    sm_grid_print(&view->grid, view->job.options.width, &view->text);
    SM_TRY(sm_buffer_status(&view->text, error));
    if (view->text.size)
        view->print(view->job.options.context, (const char *)view->text.data, view->text.size);
    view->printed_rows += view->waiting_rows;
    view->waiting_rows = 0;
    return SM_OK;
}

static sm_status add_row(preview *view, const sm_schema *schema, const sm_batch *batch, size_t row,
                         sm_error *error)
{
    if (!view->waiting_rows++)
        add_names(view, schema);
    for (size_t i = 0; i < schema->count; i++)
        add_cell(view, &schema->fields[i], &batch->columns[i], row);
    if (schema->has_geometry)
        add_cell(view, NULL, &batch->geometry, row);
    bool is_full =
        view->grid.cells.size > PAGE_BYTES || view->waiting_rows * view->grid.column_count > PAGE_CELLS;
    return is_full && view->waiting_rows >= DEFAULT_ROWS ? print_page(view, error) : SM_OK;
}

static sm_status show(preview *view, sm_source *source, sm_error *error)
{
    sm_iterator *iterator = sm_source_iterator(source);
    SM_TRY(plan_columns(view, iterator->schema, error));
    for (uint64_t seen = 0;;) {
        const sm_batch *batch;
        sm_status status = iterator->next(iterator, &batch, error);
        if (status == SM_REDO)
            SM_TRY(sm_source_scan(source, &view->widenings, error));
        SM_TRY(status);
        if (!batch)
            break;
        for (size_t row = 0; row < batch->rows; row++)
            if (seen++ >= view->printed_rows) /* Else it was printed before a type widened. */
                SM_TRY(add_row(view, iterator->schema, batch, row, error));
        SM_TRY(sm_job_progress(&view->job, "reading", iterator->counts.rows_out, iterator->fraction, error));
    }
    if (view->printed_rows && !view->waiting_rows)
        return SM_OK;
    if (!view->waiting_rows)
        add_names(view, iterator->schema);
    return print_page(view, error);
}

static sm_status read_inputs(preview *view, const sm_options *given, const char *const *paths, size_t count,
                             sm_error *error)
{
    if (!count || !view->print)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "there is no file to show, or nowhere to print");
    SM_TRY(sm_admit_paths(&view->job, &paths, count, given->from, error));
    sm_input_query query = sm_input_query_of(&view->job, paths, count);
    SM_TRY(sm_input_list_find(&view->inputs, &view->job, &query, error));
    sm_warn_of_idle_options(&view->inputs, given, &table);
    sm_source_request request = {
        .list = &view->inputs, .target = &table, .widenings = &view->widenings, .takes_any_vertex = true
    };
    sm_status status;
    do {
        sm_source *source;
        SM_TRY(sm_source_open(&view->job, &request, &source, error));
        status = show(view, source, error);
        sm_source_close(source);
    } while (status == SM_REDO);
    return status;
}

sm_status sm_head(const char *const *inputs, size_t input_count, const sm_options *options,
                  void (*print)(void *context, const char *text, size_t size), sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    sm_options taken;
    SM_TRY(sm_options_take(&taken, options, error));
    sm_options_narrow(&taken, SM_HEAD);
    taken.limit = taken.limit ? taken.limit : DEFAULT_ROWS;
    preview view = { .print = print, .widenings.fields.budget = &view.job.budget };
    view.text = view.grid.cells = sm_buffer_on(&view.job.budget);
    sm_status status = sm_job_begin(&view.job, &taken, NULL, false, error);
    if (status == SM_OK)
        status = read_inputs(&view, &taken, inputs, input_count, error);
    sm_free(&view.job.budget, view.grid.columns);
    sm_buffer_free(&view.grid.cells);
    sm_buffer_free(&view.text);
    sm_schema_free(&view.widenings.fields);
    sm_input_list_free(&view.inputs);
    return sm_job_end(&view.job, status, error);
}
