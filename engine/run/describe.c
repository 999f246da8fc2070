/* `info`: what a file declares, and a scan for whatever it does not. */
#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"
#include "io/path.h"
#include "run/dataset.h"
#include "run/inputs/names.h"
#include "run/partition/manifest.h"
#include "run/source.h"

typedef struct {
    sm_job *job;
    const char *path;
    sm_input input; /* The same, or the file being read from a folder. */
    bool as_json, is_one_of_many;
    const sm_format *format;
    sm_widenings widenings;
    sm_schema schema;
    uint64_t rows, file_rows, files; /* The last stays 0 unless `path` is a folder. */
    sm_extent extent, file_extent;
    bool is_scanned;
    char *recorded;
    sm_buffer own_facts; /* The format's. */
} description;

static bool declares_all(const sm_reader *reader)
{
    return reader->declares_rows && !reader->is_geometry_replaced &&
           (!reader->schema.has_geometry || !reader->declared_rows ||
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
        SM_TRY(sm_job_progress(info->job, "scanning", info->file_rows, feed->fraction, error));
    }
}

static sm_status open_source(description *info, bool is_geometry_only, sm_source **source, sm_error *error)
{
    sm_source_request request = { .input = info->input,
                                  .from = info->files ? info->format->name : info->job->options.from,
                                  .widenings = &info->widenings,
                                  .is_geometry_only = is_geometry_only,
                                  .is_for_looking = true };
    return sm_source_open(info->job, &request, source, error);
}

static sm_status take_declarations(description *info, sm_source *source, sm_error *error)
{
    sm_reader *reader = sm_source_reader(source);
    const sm_schema *schema = sm_source_feed(source)->schema;
    info->format = info->files ? info->format : sm_source_inputs(source)->content.format;
    info->file_rows = reader->declared_rows;
    info->file_extent = reader->declares_extent ? reader->declared_extent : SM_EMPTY_EXTENT;
    info->own_facts.size = 0;
    char difference[256];
    if (info->files > 1 && reader->typing == SM_TYPES_STORED &&
        !sm_schema_agrees(&info->schema, schema, difference, sizeof difference))
        sm_job_warn(info->job, "%s: its files do not make one table: %s", info->path, difference);
    sm_schema_free(&info->schema);
    SM_TRY(sm_schema_copy(schema, schema->count, &info->schema, error));
    if (reader->recorded && !info->recorded &&
        !(info->recorded = sm_copy_text(&info->job->budget, sm_span_of(reader->recorded))))
        return sm_fail_memory(error);
    if (info->files || info->is_one_of_many || !reader->ops->describe)
        return SM_OK;
    return reader->ops->describe(reader, info->as_json, &info->own_facts, error);
}

static sm_status gather(description *info, sm_error *error)
{
    sm_source *source;
    SM_TRY(open_source(info, false, &source, error));
    const sm_reader *reader = sm_source_reader(source);
    bool needs_scan = !declares_all(reader);
    sm_status status = take_declarations(info, source, error);
    if (status == SM_OK && needs_scan && reader->typing == SM_TYPES_STORED && !reader->is_stream &&
        info->schema.has_geometry) {
        sm_source_close(source); /* The types are certain, so the geometry alone will do. */
        status = open_source(info, true, &source, error);
    }
    if (status == SM_OK && needs_scan)
        status = scan(info, source, error);
    sm_source_close(source);
    return status;
}

static sm_status add_file(void *context, const char *path, sm_error *error)
{
    description *info = context;
    info->input.path = path;
    info->files += path != info->path;
    sm_status status;
    do
        status = gather(info, error);
    while (status == SM_REDO);
    SM_TRY(status);
    info->rows += info->file_rows;
    info->extent.types |= info->file_extent.types;
    sm_box_extend(&info->extent.box, &info->file_extent.box);
    return sm_job_progress(info->job, "scanning", info->rows, -1, error);
}

static sm_status add_folder(description *info, sm_error *error)
{
    sm_budget *budget = &info->job->budget;
    char *first;
    sm_status status =
        sm_dataset_find_file(budget, info->path, info->job->options.from, &info->format, &first, error);
    sm_free(budget, first);
    SM_TRY(status);
    SM_TRY(sm_dataset_walk_files(&(sm_dataset_walk){ budget, info->path, info->format, add_file, info, NULL },
                                 error));
    sm_buffer_format(&info->own_facts, info->as_json ? ",\"files\":%" PRIu64 : "Files: %" PRIu64 "\n",
                     info->files);
    return sm_buffer_status(&info->own_facts, error);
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

/* A struct's type holds its members' names, which are the file's own text. */
static void put_type(const sm_field *field, bool as_json, sm_buffer *into)
{
    char safe[4 * SM_KIB];
    sm_buffer type = sm_buffer_on(into->budget);
    sm_field_format_type(field, &type);
    if (as_json)
        sm_json_append_string(into, sm_buffer_span(&type));
    else
        sm_buffer_text(into, sm_printable(sm_buffer_span(&type), safe, sizeof safe));
    into->failed |= type.failed;
    sm_buffer_free(&type);
}

static void put_json(const description *info, sm_buffer *into)
{
    const sm_schema *schema = &info->schema;
    sm_buffer_text(into, "\"path\":");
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
        sm_buffer_text(into, ",\"type\":");
        put_type(&schema->fields[i], true, into);
        sm_buffer_text(into, "}");
    }
    sm_buffer_text(into, "]");
    sm_span recorded = sm_span_of(info->recorded ? info->recorded : ""), object;
    if (sm_json_take(&recorded, &object)) {
        sm_buffer_text(into, ",\"recorded_options\":");
        sm_json_append_compact(into, object);
    }
    sm_buffer_append(into, info->own_facts.data, info->own_facts.size);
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
        put_type(&schema->fields[i], false, into);
        sm_buffer_text(into, "\n");
    }
    if (info->recorded && strchr(info->recorded, ',')) { /* More than its version. */
        put_safe("Recorded options: ", info->recorded, into);
        sm_buffer_text(into, "\n");
    }
    sm_buffer_append(into, info->own_facts.data, info->own_facts.size);
}

typedef struct {
    sm_job job;
    const char *path;
    bool as_json;
    void (*print)(void *context, const char *text, size_t size);
    sm_buffer text;
    sm_input_list layers;
} listing;

static sm_status flush(listing *all, sm_error *error)
{
    SM_TRY(sm_buffer_status(&all->text, error));
    all->print(all->job.options.context, (const char *)all->text.data, all->text.size);
    all->text.size = 0;
    return SM_OK;
}

/* `input` is NULL for a folder that is one table. */
static sm_status describe_table(listing *all, const sm_input *input, uint64_t *rows, sm_error *error)
{
    sm_budget *budget = &all->job.budget;
    description info = { .job = &all->job,
                         .path = input ? input->path : all->path,
                         .input.layer = input ? input->layer : NULL,
                         .as_json = all->as_json,
                         .is_one_of_many = all->layers.count > 1,
                         .widenings.fields.budget = budget,
                         .extent = SM_EMPTY_EXTENT,
                         .own_facts = sm_buffer_on(budget) };
    sm_status status = input ? sm_format_for_input(info.path, all->job.options.from, &info.format, error)
                             : add_folder(&info, error);
    if (status == SM_OK && input)
        status = add_file(&info, info.path, error);
    if (status == SM_OK)
        (all->as_json ? put_json : put_text)(&info, &all->text);
    /* A GeoPackage has given its own list, of names alone, since 0.1.0. */
    if (status == SM_OK && all->as_json && info.input.layer && !info.is_one_of_many &&
        !info.format->holds_tables) {
        sm_buffer_text(&all->text, ",\"layers\":[{\"name\":");
        sm_json_append_string(&all->text, sm_span_of(info.input.layer));
        sm_buffer_format(&all->text, ",\"rows\":%" PRIu64 "}]", info.rows);
    }
    *rows += info.rows;
    sm_buffer_free(&info.own_facts);
    sm_free(budget, info.recorded);
    sm_schema_free(&info.schema);
    sm_schema_free(&info.widenings.fields);
    return status;
}

static sm_status describe_layers(listing *all, sm_outputs *layers, sm_error *error)
{
    sm_buffer *text = &all->text;
    uint64_t rows = 0;
    SM_TRY(sm_outputs_open(layers, &all->layers, NULL, error));
    if (all->as_json) {
        sm_buffer_text(text, "\"path\":");
        sm_json_append_string(text, sm_span_of(all->path));
    }
    sm_buffer_format(text, all->as_json ? ",\"format\":\"%s\",\"layers\":[" : "\nFormat: %s\n",
                     all->layers.formats);
    for (size_t i = 0; i < all->layers.count; i++) {
        SM_TRY(sm_outputs_move(layers, i, &all->job.options, error));
        const char *name = layers->input.layer ? layers->input.layer : layers->input.label;
        if (all->as_json) {
            sm_buffer_text(text, i ? "},{\"name\":" : "{\"name\":");
            sm_json_append_string(text, sm_span_of(name));
            sm_buffer_text(text, ",");
        } else {
            put_safe("\nLayer: ", name, text);
        }
        SM_TRY(describe_table(all, &layers->input, &rows, error));
        SM_TRY(flush(all, error));
    }
    sm_buffer_format(text,
                     all->as_json ? "}],\"layer_count\":%zu,\"rows\":%" PRIu64
                                  : "\nLayers: %zu, with %" PRIu64 " rows in all\n",
                     all->layers.count, rows);
    return SM_OK;
}

/* A folder of shapefiles is taken as a container of layers, unless they are our partitions. */
static bool is_one_table(listing *all)
{
    const sm_format *format = NULL;
    sm_error ignored;
    char *first = NULL;
    bool is_found = sm_dataset_is_at(all->path, all->job.options.from) &&
                    sm_dataset_find_file(&all->job.budget, all->path, all->job.options.from, &format, &first,
                                         &ignored) != SM_ERROR_DATA;
    sm_free(&all->job.budget, first);
    if (is_found && format && format->losses.is_dbase)
        (void)sm_manifest_exists(&all->job.budget, all->path, &is_found, &ignored);
    return is_found;
}

static sm_status describe(listing *all, sm_outputs *layers, sm_error *error)
{
    uint64_t rows = 0;
    if (!all->path || !all->print)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "there is no file to describe, or nowhere to print");
    if (all->as_json)
        sm_buffer_text(&all->text, "{");
    else
        put_safe("File: ", all->path, &all->text);
    if (!is_one_table(all))
        SM_TRY(sm_input_list_find(&all->layers, &all->job, &all->path, 1, NULL, NULL, error));
    if (all->layers.count == 1) {
        layers->storage = sm_buffer_on(&all->job.budget);
        SM_TRY(sm_input_list_get(&all->layers, 0, &layers->storage, &layers->input, error));
    }
    SM_TRY(all->layers.count > 1
               ? describe_layers(all, layers, error)
               : describe_table(all, all->layers.count ? &layers->input : NULL, &rows, error));
    sm_buffer_text(&all->text, all->as_json ? "}\n" : "");
    return flush(all, error);
}

sm_status sm_describe(const char *path, bool as_json, const sm_options *options,
                      void (*print)(void *context, const char *text, size_t size), sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    sm_options taken;
    SM_TRY(sm_options_take(&taken, options, error));
    sm_options_narrow(&taken, SM_INFO); /* A count that the file declares could not follow a filter. */
    taken.flags |= taken.layer ? 0 : SM_ALL_LAYERS;
    listing all = { .path = path, .as_json = as_json, .print = print, .text = sm_buffer_on(&all.job.budget) };
    sm_outputs layers = { 0 };
    sm_status status = sm_job_begin(&all.job, &taken, path, false, error);
    all.job.lists_first_rank = !taken.layer;
    if (status == SM_OK)
        status = describe(&all, &layers, error);
    sm_outputs_close(&layers);
    sm_input_list_free(&all.layers);
    sm_buffer_free(&all.text);
    return sm_job_end(&all.job, status, error);
}
