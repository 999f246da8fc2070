/* `info`: what a file declares, and a scan for whatever it does not. */
#include <inttypes.h>

#include "base/json.h"
#include "io/path.h"
#include "run/dataset.h"
#include "run/inputs/names.h"
#include "run/look/advice.h"
#include "run/look/picture.h"
#include "run/partition/manifest.h"
#include "run/source.h"

typedef struct {
    sm_description info;
    sm_advice advice;
    sm_picture *picture; /* NULL unless one is wanted. */
    sm_widenings widenings;
    uint64_t file_rows;
    sm_extent file_extent;
} inquiry;

static bool declares_all(const sm_reader *reader)
{
    return reader->declares_rows && !reader->is_geometry_replaced &&
           (!reader->schema.has_geometry || !reader->declared_rows ||
            (reader->declares_extent && reader->declared_extent.types));
}

static sm_status scan(inquiry *ask, sm_source *source, sm_error *error)
{
    sm_feed *feed = sm_source_feed(source);
    ask->file_extent = SM_EMPTY_EXTENT;
    ask->info.is_scanned = true;
    for (;;) {
        const sm_batch *batch;
        sm_status status = feed->next(feed, &batch, error);
        if (status == SM_REDO)
            SM_TRY(sm_source_scan(source, &ask->widenings, error));
        ask->file_rows = feed->counts.rows_out + feed->counts.rows_skipped;
        if (status != SM_OK || !batch)
            return status;
        sm_batch_extend(batch, 0, batch->rows, &ask->file_extent);
        if (ask->picture)
            SM_TRY(sm_picture_add_rows(ask->picture, batch, error));
        SM_TRY(sm_job_progress(ask->info.job, "scanning", ask->file_rows, feed->fraction, error));
    }
}

static sm_source_request request_for(const inquiry *ask, bool is_geometry_only)
{
    const sm_description *info = &ask->info;
    return (sm_source_request){ .input = info->input,
                                .from = info->files ? info->format->name : info->job->options.from,
                                .widenings = &ask->widenings,
                                .is_geometry_only = is_geometry_only,
                                .is_for_looking = true };
}

static sm_status open_source(inquiry *ask, bool is_geometry_only, sm_source **source, sm_error *error)
{
    sm_source_request request = request_for(ask, is_geometry_only);
    return sm_source_open(ask->info.job, &request, source, error);
}

static sm_status take_row_group(void *context, const sm_row_group *group, sm_error *error)
{
    inquiry *ask = context;
    sm_advice_add_group(&ask->advice, group);
    return ask->picture ? sm_picture_add_group(ask->picture, group, error) : SM_OK;
}

static sm_status take_declarations(inquiry *ask, sm_source *source, sm_error *error)
{
    sm_description *info = &ask->info;
    sm_reader *reader = sm_source_reader(source);
    const sm_schema *schema = sm_source_feed(source)->schema;
    info->format = info->files ? info->format : sm_source_inputs(source)->content.format;
    ask->file_rows = reader->declared_rows;
    ask->file_extent = reader->declares_extent ? reader->declared_extent : SM_EMPTY_EXTENT;
    info->own_facts.size = 0;
    char difference[256];
    /* Types that a sample showed may well differ. */
    bool must_agree = reader->typing == SM_TYPES_STORED || !sm_crs_equal(&info->schema.crs, &schema->crs);
    if (info->files > 1 && must_agree &&
        !sm_schema_agrees(&info->schema, schema, difference, sizeof difference)) {
        sm_job_warn(info->job, "%s: its files do not make one table: %s", info->path, difference);
        ask->advice.do_files_differ = true;
    }
    sm_schema_free(&info->schema);
    SM_TRY(sm_schema_copy(schema, schema->count, &info->schema, error));
    if (reader->recorded && !info->recorded &&
        !(info->recorded = sm_copy_text(&info->job->budget, sm_span_of(reader->recorded))))
        return sm_fail_memory(error);
    sm_advice_begin_file(&ask->advice, reader, schema);
    if (ask->picture)
        SM_TRY(sm_picture_begin_file(ask->picture, info, ask->file_rows, error));
    if (reader->ops->list_row_groups)
        SM_TRY(reader->ops->list_row_groups(reader, take_row_group, ask, error));
    if (info->files || info->is_one_of_many || !reader->ops->describe)
        return SM_OK;
    return reader->ops->describe(reader, info->as_json, &info->own_facts, error);
}

static sm_status gather(inquiry *ask, sm_error *error)
{
    sm_source *source;
    SM_TRY(open_source(ask, false, &source, error));
    const sm_reader *reader = sm_source_reader(source);
    bool needs_scan = ask->picture || !declares_all(reader);
    sm_status status = take_declarations(ask, source, error);
    if (status == SM_OK && needs_scan && reader->typing == SM_TYPES_STORED && !reader->is_stream &&
        ask->info.schema.has_geometry) {
        sm_source_close(source); /* The types are certain, so the geometry alone will do. */
        status = open_source(ask, true, &source, error);
    }
    if (status == SM_OK && needs_scan)
        status = scan(ask, source, error);
    sm_source_close(source);
    return status;
}

static sm_status add_file(void *context, const char *path, sm_error *error)
{
    inquiry *ask = context;
    sm_description *info = &ask->info;
    info->input.path = path;
    info->files += path != info->path;
    sm_status status;
    do
        status = gather(ask, error);
    while (status == SM_REDO);
    SM_TRY(status);
    sm_source_request geometry = request_for(ask, true);
    SM_TRY(sm_advice_end_file(&ask->advice, info, &geometry, &ask->file_extent.box, error));
    if (ask->picture && info->files)
        SM_TRY(sm_picture_add_file(ask->picture, path, &ask->file_extent.box, error));
    info->rows += ask->file_rows;
    info->extent.types |= ask->file_extent.types;
    sm_box_extend(&info->extent.box, &ask->file_extent.box);
    return sm_job_progress(info->job, "scanning", info->rows, -1, error);
}

static sm_status add_folder(inquiry *ask, sm_error *error)
{
    sm_description *info = &ask->info;
    sm_budget *budget = &info->job->budget;
    char *first;
    sm_status status =
        sm_dataset_find_file(budget, info->path, info->job->options.from, &info->format, &first, error);
    sm_free(budget, first);
    SM_TRY(status);
    SM_TRY(sm_dataset_walk_files(&(sm_dataset_walk){ budget, info->path, info->format, add_file, ask, NULL },
                                 error));
    sm_buffer_format(&info->own_facts, info->as_json ? ",\"files\":%" PRIu64 : "Files: %" PRIu64 "\n",
                     info->files);
    return sm_buffer_status(&info->own_facts, error);
}

typedef struct {
    sm_job job;
    const char *path;
    bool as_json;
    void (*print)(void *context, const char *text, size_t size);
    sm_buffer text;
    sm_buffer advice; /* Of every table, each item with a NUL. */
    sm_input_list layers;
} listing;

static sm_status flush(listing *all, sm_error *error)
{
    SM_TRY(sm_buffer_status(&all->text, error));
    all->print(all->job.options.context, (const char *)all->text.data, all->text.size);
    all->text.size = 0;
    return SM_OK;
}

static void put_table(listing *all, const sm_description *info)
{
    (all->as_json ? sm_description_put_json : sm_description_put_text)(info, &all->text);
    /* A GeoPackage has given its own list, of names alone, since 0.1.0. */
    if (all->as_json && info->input.layer && !info->is_one_of_many && !info->format->holds_tables) {
        sm_buffer_text(&all->text, ",\"layers\":[{\"name\":");
        sm_json_append_string(&all->text, sm_span_of(info->input.layer));
        sm_buffer_format(&all->text, ",\"rows\":%" PRIu64 "}]", info->rows);
    }
}

/* `input` is NULL for a folder that is one table. */
static sm_status describe_table(listing *all, const sm_input *input, uint64_t *rows, sm_error *error)
{
    sm_budget *budget = &all->job.budget;
    sm_picture picture = sm_picture_on(budget);
    inquiry ask = { .info = { .job = &all->job,
                              .path = input ? input->path : all->path,
                              .input.layer = input ? input->layer : NULL,
                              .as_json = all->as_json,
                              .is_one_of_many = all->layers.count > 1,
                              .extent = SM_EMPTY_EXTENT,
                              .own_facts = sm_buffer_on(budget) },
                    .picture = all->job.options.picture ? &picture : NULL,
                    .widenings.fields.budget = budget };
    sm_description *info = &ask.info;
    sm_status status = input ? sm_format_for_input(info->path, all->job.options.from, &info->format, error)
                             : add_folder(&ask, error);
    if (status == SM_OK && input)
        status = add_file(&ask, info->path, error);
    if (status == SM_OK && ask.picture)
        status = sm_picture_save(&picture, info, error);
    if (status == SM_OK) {
        put_table(all, info);
        sm_advice_give(&ask.advice, info, &all->advice);
    }
    *rows += info->rows;
    sm_picture_free(&picture);
    sm_buffer_free(&info->own_facts);
    sm_free(budget, info->recorded);
    sm_schema_free(&info->schema);
    sm_schema_free(&ask.widenings.fields);
    return status;
}

static sm_status put_advice(listing *all, sm_error *error)
{
    sm_buffer *text = &all->text;
    SM_TRY(sm_buffer_status(&all->advice, error));
    sm_buffer_text(text, all->as_json ? ",\"advice\":[" : all->advice.size ? "Advice:\n" : "");
    for (size_t at = 0; at < all->advice.size;) {
        const char *item = (const char *)all->advice.data + at, *command = strchr(item, '\n');
        size_t next = at + strlen(item) + 1;
        if (all->as_json) {
            sm_buffer_text(text, at ? "," : "");
            all->advice.data[at + (size_t)(command - item)] = ' ';
            sm_json_append_string(text, sm_span_of(item));
        } else if (next < all->advice.size && !strcmp(command, strchr(item + next - at, '\n'))) {
            sm_buffer_format(text, "  %.*s.\n", (int)(command - item) - 1,
                             item); /* One command serves both. */
        } else {
            sm_buffer_format(text, "  %.*s\n      %s\n", (int)(command - item), item, command + 1);
        }
        at = next;
    }
    sm_buffer_text(text, all->as_json ? "]" : "");
    return SM_OK;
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
            sm_put_safe("\nLayer: ", name, text);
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
    const char *picture = all->job.options.picture;
    if (picture && !sm_name_ends_in(sm_span_of(picture), ".svg")) /* Nor can a slip then replace any data. */
        return sm_fail(error, SM_ERROR_USAGE, picture, "--picture writes SVG, so its name must end in .svg");
    if (all->as_json)
        sm_buffer_text(&all->text, "{");
    else
        sm_put_safe("File: ", all->path, &all->text);
    if (!is_one_table(all))
        SM_TRY(sm_input_list_find(&all->layers, &all->job, &all->path, 1, NULL, NULL, error));
    if (picture && all->layers.count > 1)
        return sm_fail(error, SM_ERROR_USAGE, all->path,
                       "it has %zu layers; pick one for --picture with --layer", all->layers.count);
    if (all->layers.count == 1) {
        layers->storage = sm_buffer_on(&all->job.budget);
        SM_TRY(sm_input_list_get(&all->layers, 0, &layers->storage, &layers->input, error));
    }
    SM_TRY(all->layers.count > 1
               ? describe_layers(all, layers, error)
               : describe_table(all, all->layers.count ? &layers->input : NULL, &rows, error));
    SM_TRY(put_advice(all, error));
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
    listing all = { .path = path, .as_json = as_json, .print = print };
    all.text = all.advice = sm_buffer_on(&all.job.budget);
    sm_outputs layers = { 0 };
    sm_status status = sm_job_begin(&all.job, &taken, path, false, error);
    all.job.lists_first_rank = !taken.layer;
    if (status == SM_OK)
        status = describe(&all, &layers, error);
    sm_outputs_close(&layers);
    sm_input_list_free(&all.layers);
    sm_buffer_free(&all.text);
    sm_buffer_free(&all.advice);
    return sm_job_end(&all.job, status, error);
}
