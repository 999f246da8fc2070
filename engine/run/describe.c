/* `info`: what a file declares, and a scan for whatever it does not. */
#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"
#include "run/dataset.h"
#include "run/source.h"

typedef struct {
    sm_job job;
    const char *path;
    const char *file; /* The same, or the one being read from a folder. */
    bool as_json;
    const sm_format *format;
    sm_widenings widenings;
    sm_schema schema;
    uint64_t rows, file_rows, files; /* The last stays 0 unless `path` is a folder. */
    sm_extent extent, file_extent;
    bool is_scanned;
    char *recorded;
    sm_buffer own_facts; /* The format's. */
    sm_buffer text;
} description;

static bool declares_all(const sm_reader *reader)
{
    return reader->declares_rows && (!reader->schema.has_geometry || !reader->declared_rows ||
                                     (reader->declares_extent && reader->declared_extent.types));
}

static sm_status scan(description *info, sm_source *source, sm_error *error)
{
    sm_feed *feed = sm_source_feed(source);
    info->file_extent = SM_EMPTY_EXTENT;
    info->is_scanned = true;
    for (;;) {
        const sm_batch *batch;
        sm_status status = feed->next(feed, &batch, error);
        if (status == SM_REDO)
            SM_TRY(sm_source_scan(source, &info->widenings, error));
        info->file_rows = feed->counts.rows_out + feed->counts.rows_skipped;
        if (status != SM_OK || !batch)
            return status;
        sm_batch_extend(batch, 0, batch->rows, &info->file_extent);
        SM_TRY(sm_job_progress(&info->job, "scanning", info->file_rows, feed->fraction, error));
    }
}

static sm_status open_source(description *info, sm_source **source, sm_error *error)
{
    sm_source_request request = {
        .inputs = &info->file, .input_count = 1, .from = info->format->name, .widenings = &info->widenings
    };
    return sm_source_open(&info->job, &request, source, error);
}

static sm_status take_declarations(description *info, sm_source *source, sm_error *error)
{
    sm_reader *reader = sm_source_reader(source);
    const sm_schema *schema = sm_source_feed(source)->schema;
    info->file_rows = reader->declared_rows;
    info->file_extent = reader->declares_extent ? reader->declared_extent : SM_EMPTY_EXTENT;
    info->own_facts.size = 0;
    char difference[256];
    if (info->files > 1 && !reader->retypable &&
        !sm_schema_agrees(&info->schema, schema, difference, sizeof difference))
        sm_job_warn(&info->job, "%s: its files do not make one table: %s", info->path, difference);
    sm_schema_free(&info->schema);
    SM_TRY(sm_schema_copy(schema, schema->count, &info->schema, error));
    if (reader->recorded && !info->recorded &&
        !(info->recorded = sm_copy_text(&info->job.budget, sm_span_of(reader->recorded))))
        return sm_fail_memory(error);
    if (info->files || !reader->ops->describe)
        return SM_OK;
    return reader->ops->describe(reader, info->as_json, &info->own_facts, error);
}

static sm_status gather(description *info, sm_error *error)
{
    sm_source *source;
    SM_TRY(open_source(info, &source, error));
    const sm_reader *reader = sm_source_reader(source);
    const char *columns = info->job.options.columns;
    bool needs_scan = !declares_all(reader);
    sm_status status = take_declarations(info, source, error);
    if (status == SM_OK && needs_scan && !reader->retypable && !reader->is_stream &&
        info->schema.has_geometry) {
        sm_source_close(source); /* The types are certain, so the geometry alone will do. */
        info->job.options.columns = "";
        status = open_source(info, &source, error);
    }
    if (status == SM_OK && needs_scan)
        status = scan(info, source, error);
    sm_source_close(source);
    info->job.options.columns = columns;
    return status;
}

static sm_status add_file(void *context, const char *path, sm_error *error)
{
    description *info = context;
    info->file = path;
    info->files += path != info->path;
    sm_status status;
    do
        status = gather(info, error);
    while (status == SM_REDO);
    SM_TRY(status);
    info->rows += info->file_rows;
    info->extent.types |= info->file_extent.types;
    sm_box_extend(&info->extent.box, &info->file_extent.box);
    return sm_job_progress(&info->job, "scanning", info->rows, -1, error);
}

static sm_status add_folder(description *info, sm_error *error)
{
    sm_budget *budget = &info->job.budget;
    char *first;
    sm_status status =
        sm_dataset_find_file(budget, info->path, info->job.options.from, &info->format, &first, error);
    sm_free(budget, first);
    SM_TRY(status);
    SM_TRY(sm_dataset_walk_files(&(sm_dataset_walk){ budget, info->path, info->format, add_file, info, NULL },
                                 error));
    sm_buffer_format(&info->own_facts, info->as_json ? ",\"files\":%" PRIu64 : "Files: %" PRIu64 "\n",
                     info->files);
    return sm_buffer_status(&info->own_facts, error);
}

static void put_type(const sm_field *field, sm_buffer *into)
{
    const char *unit = field->scale == 3 ? "ms" : field->scale == 6 ? "us" : "ns";
    sm_buffer_text(into, sm_type_name(field->type));
    if (field->type == SM_TYPE_DECIMAL)
        sm_buffer_format(into, "(%d,%d)", field->precision, field->scale);
    else if (field->type == SM_TYPE_TIME || field->type == SM_TYPE_TIMESTAMP)
        sm_buffer_format(into, "(%s%s)", unit, field->is_utc ? ",UTC" : "");
}

static void put_geometry_types(uint64_t types, const char *quote, const char *separator, sm_buffer *into)
{
    for (; types; types &= types - 1) {
        uint32_t code = sm_wkb_code_of_bit((unsigned)__builtin_ctzll(types));
        sm_buffer_format(into, "%s%s%s%s%s", quote, sm_wkb_kind_name(code), sm_wkb_suffix(code), quote,
                         types & (types - 1) ? separator : "");
    }
}

static bool has_extent(const description *info)
{
    const sm_box *box = &info->extent.box;
    return info->schema.has_geometry && isfinite(box->xmin) && isfinite(box->ymin) && isfinite(box->xmax) &&
           isfinite(box->ymax);
}

static void put_extent(const sm_box *box, sm_buffer *into)
{
    const double sides[] = { box->xmin, box->ymin, box->xmax, box->ymax };
    for (size_t i = 0; i < SM_COUNT(sides); i++) {
        sm_buffer_text(into, i ? "," : "");
        sm_buffer_double(into, sides[i]);
    }
}

static void put_json_crs(const sm_crs *crs, sm_buffer *into)
{
    if (!crs->projjson) {
        sm_buffer_text(into, "null");
        return;
    }
    sm_buffer_text(into, "{\"name\":");
    sm_json_append_string(into, sm_span_of(crs->name ? crs->name : ""));
    if (crs->authority[0]) {
        sm_buffer_text(into, ",\"authority\":");
        sm_json_append_string(into, sm_span_of(crs->authority));
        sm_buffer_text(into, ",\"code\":");
        sm_json_append_string(into, sm_span_of(crs->code));
    }
    sm_buffer_text(into, ",\"projjson\":");
    sm_json_append_compact(into, sm_span_of(crs->projjson));
    sm_buffer_text(into, "}");
}

static void put_json(const description *info, sm_buffer *into)
{
    const sm_schema *schema = &info->schema;
    sm_buffer_text(into, "{\"path\":");
    sm_json_append_string(into, sm_span_of(info->path));
    sm_buffer_format(into,
                     ",\"format\":\"%s\",\"rows\":%" PRIu64
                     ",\"scanned\":%s,\"has_geometry\":%s,\"geometry_types\":[",
                     info->format->name, info->rows, info->is_scanned ? "true" : "false",
                     schema->has_geometry ? "true" : "false");
    put_geometry_types(info->extent.types, "\"", ",", into);
    sm_buffer_text(into, has_extent(info) ? "],\"extent\":[" : "],\"extent\":null");
    if (has_extent(info)) {
        put_extent(&info->extent.box, into);
        sm_buffer_text(into, "]");
    }
    sm_buffer_text(into, ",\"crs\":");
    put_json_crs(&schema->crs, into);
    sm_buffer_text(into, ",\"columns\":[");
    for (size_t i = 0; i < schema->count; i++) {
        sm_buffer_text(into, i ? ",{\"name\":" : "{\"name\":");
        sm_json_append_string(into, sm_span_of(schema->fields[i].name));
        sm_buffer_text(into, ",\"type\":\"");
        put_type(&schema->fields[i], into);
        sm_buffer_text(into, "\"}");
    }
    sm_buffer_text(into, "]");
    sm_span recorded = sm_span_of(info->recorded ? info->recorded : ""), object;
    if (sm_json_take(&recorded, &object)) {
        sm_buffer_text(into, ",\"recorded_options\":");
        sm_json_append_compact(into, object);
    }
    sm_buffer_append(into, info->own_facts.data, info->own_facts.size);
    sm_buffer_text(into, "}\n");
}

static void put_safe(const char *before, const char *text, sm_buffer *into)
{
    char safe[512];
    sm_buffer_format(into, "%s%s", before, sm_printable(sm_span_of(text), safe, sizeof safe));
}

static void put_text_geometry(const description *info, sm_buffer *into)
{
    const sm_crs *crs = &info->schema.crs;
    sm_buffer_text(into, info->extent.types ? "" : "no row has one");
    put_geometry_types(info->extent.types, "", ", ", into);
    put_safe("\nCRS: ", !crs->projjson ? "unknown" : crs->name ? crs->name : "unnamed", into);
    if (crs->projjson && crs->authority[0]) {
        put_safe(" (", crs->authority, into);
        put_safe(":", crs->code, into);
        sm_buffer_text(into, ")");
    }
    if (has_extent(info)) {
        sm_buffer_text(into, "\nExtent: ");
        put_extent(&info->extent.box, into);
    }
}

static void put_text(const description *info, sm_buffer *into)
{
    const sm_schema *schema = &info->schema;
    put_safe("File: ", info->path, into);
    sm_buffer_format(into, "\nFormat: %s\nRows: %" PRIu64 "\nGeometry: ", info->format->name, info->rows);
    if (schema->has_geometry)
        put_text_geometry(info, into);
    else
        sm_buffer_text(into, "none");
    sm_buffer_format(into, "\nColumns: %zu\n", schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        char safe[512];
        sm_buffer_format(into, "  %-28s ",
                         sm_printable(sm_span_of(schema->fields[i].name), safe, sizeof safe));
        put_type(&schema->fields[i], into);
        sm_buffer_text(into, "\n");
    }
    if (info->recorded && strchr(info->recorded, ',')) { /* More than its version. */
        put_safe("Recorded options: ", info->recorded, into);
        sm_buffer_text(into, "\n");
    }
    sm_buffer_append(into, info->own_facts.data, info->own_facts.size);
}

static sm_status describe(description *info, sm_error *error)
{
    if (sm_dataset_is_at(info->path, info->job.options.from)) {
        SM_TRY(add_folder(info, error));
    } else {
        SM_TRY(sm_format_for_input(info->path, info->job.options.from, &info->format, error));
        SM_TRY(add_file(info, info->path, error));
    }
    (info->as_json ? put_json : put_text)(info, &info->text);
    return sm_buffer_status(&info->text, error);
}

sm_status sm_describe(const char *path, bool as_json, const sm_options *options,
                      void (*print)(void *context, const char *text, size_t size), sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    description info = { .path = path, .as_json = as_json, .extent = SM_EMPTY_EXTENT };
    sm_budget *budget = &info.job.budget;
    sm_options taken;
    SM_TRY(sm_options_take(&taken, options, error));
    sm_options_narrow(&taken, SM_INFO); /* A count that the file declares could not follow a filter. */
    sm_status status = sm_job_begin(&info.job, &taken, path, false, error);
    info.widenings.fields.budget = budget;
    info.own_facts = info.text = sm_buffer_on(budget);
    if (status == SM_OK && (!path || !print))
        status = sm_fail(error, SM_ERROR_USAGE, NULL, "there is no file to describe, or nowhere to print");
    if (status == SM_OK)
        status = describe(&info, error);
    if (status == SM_OK)
        print(info.job.options.context, (const char *)info.text.data, info.text.size);
    sm_buffer_free(&info.text);
    sm_buffer_free(&info.own_facts);
    sm_free(budget, info.recorded);
    sm_schema_free(&info.schema);
    sm_schema_free(&info.widenings.fields);
    return sm_job_end(&info.job, status, error);
}
