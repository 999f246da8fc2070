/* `info`: lists the tables at a path, and what else lies there. */
#include <inttypes.h>

#include "base/json.h"
#include "io/path.h"
#include "model/manifest.h"
#include "run/inputs/admission.h"
#include "run/inputs/find.h"
#include "run/inputs/names.h"
#include "run/look/inquiry.h"

typedef struct {
    sm_job job;
    const char *path;
    bool as_json;
    void (*print)(void *context, const char *text, size_t size);
    sm_buffer text;
    sm_buffer advice;     /* Of every table, each item with a NUL. */
    sm_buffer unreadable; /* As text, or as JSON objects with commas between. */
    sm_error first_unreadable;
    sm_input_list layers;
    bool is_folder;
    uint8_t *styles; /* Of the layers' names. */
    sm_buffer storage, name, location;
} listing;

static sm_status flush(listing *all, sm_error *error)
{
    SM_TRY(sm_buffer_status(&all->text, error));
    all->print(all->job.options.context, (const char *)all->text.data, all->text.size);
    all->text.size = 0;
    return SM_OK;
}

static sm_status note_unreadable(void *context, const sm_error *reason, sm_error *error)
{
    listing *all = context;
    sm_buffer *list = &all->unreadable;
    char message[1024];
    if (!list->size)
        all->first_unreadable = *reason;
    if (all->as_json) {
        sm_buffer_text(list, list->size ? ",{\"path\":" : "{\"path\":");
        sm_json_append_string(list, sm_span_of(reason->path));
        sm_buffer_text(list, ",\"error\":");
        sm_json_append_string(list, sm_span_of(sm_error_message(reason, message, sizeof message)));
        sm_buffer_text(list, "}");
    } else {
        sm_buffer_format(list, "  %s\n", sm_error_message(reason, message, sizeof message));
    }
    return sm_buffer_status(list, error);
}

static void put_unreadable(listing *all)
{
    if (all->as_json)
        sm_buffer_text(&all->text, ",\"unreadable\":[");
    else if (all->unreadable.size)
        sm_buffer_text(&all->text, "Cannot be read:\n");
    sm_buffer_append(&all->text, all->unreadable.data, all->unreadable.size);
    sm_buffer_text(&all->text, all->as_json ? "]" : "");
}

static sm_status put_advice(listing *all, sm_error *error)
{
    sm_buffer *text = &all->text;
    SM_TRY(sm_buffer_status(&all->advice, error));
    if (all->as_json)
        sm_buffer_text(text, ",\"advice\":[");
    else if (all->advice.size)
        sm_buffer_text(text, "Advice:\n");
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

static sm_status finish_table(listing *all, sm_inquiry *ask, sm_error *error)
{
    if (ask->picture)
        SM_TRY(sm_picture_save(ask->picture, &ask->info, error));
    sm_advice_give(&ask->advice, &ask->info, &all->advice);
    return SM_OK;
}

static void put_table(listing *all, const sm_description *info)
{
    (all->as_json ? sm_description_put_json : sm_description_put_text)(info, &all->text);
}

/* ---- A folder that is one table ---- */

static bool lies_in_partition(const sm_input *file)
{
    const char *key = strchr(file->path + file->below, '=');
    return key && strchr(key, '/');
}

/* Unless `is_certain`, the files are one table only if their schemas agree. */
static sm_status may_be_one_table(listing *all, bool *may_be, bool *is_certain, sm_error *error)
{
    const sm_input_list *list = &all->layers;
    bool are_partitions = true;
    for (size_t i = 0; i < list->count && are_partitions; i++) {
        sm_input file;
        SM_TRY(sm_input_list_get(list, i, &all->storage, &file, error));
        are_partitions = lies_in_partition(&file);
    }
    SM_TRY(sm_manifest_exists(&all->job, all->path, is_certain, error));
    *is_certain |= are_partitions && list->formats[0]->splits_tables;
    *may_be = list->format_count == 1 && (*is_certain || are_partitions || list->formats[0]->splits_tables);
    return SM_OK;
}

static sm_status add_files(listing *all, sm_inquiry *ask, bool is_certain, sm_error *error)
{
    for (size_t i = 0; i < all->layers.count && (is_certain || !*ask->difference); i++) {
        SM_TRY(sm_input_list_get(&all->layers, i, &all->storage, &ask->info.input, error));
        ask->info.files++;
        SM_TRY(sm_inquiry_add_input(ask, error));
    }
    return SM_OK;
}

static sm_status describe_as_one_table(listing *all, bool *is_done, sm_error *error)
{
    bool may_be, is_certain;
    SM_TRY(may_be_one_table(all, &may_be, &is_certain, error));
    if (!may_be)
        return SM_OK;
    sm_inquiry ask;
    sm_inquiry_begin(&ask, &all->job, all->path, all->as_json);
    sm_status status = add_files(all, &ask, is_certain, error);
    bool is_damaged = status == SM_ERROR_DATA || status == SM_ERROR_UNSUPPORTED;
    *is_done = is_certain || !(*ask.difference || is_damaged);
    if (*is_done && status == SM_OK && *ask.difference)
        sm_job_warn(&all->job, "%s: its files do not make one table: %s", all->path, ask.difference);
    if (*is_done && status == SM_OK) {
        sm_buffer_format(&ask.info.own_facts, all->as_json ? ",\"files\":%" PRIu64 : "Files: %" PRIu64 "\n",
                         ask.info.files);
        put_table(all, &ask.info);
        status = ask.info.own_facts.failed ? sm_fail_memory(error) : finish_table(all, &ask, error);
    }
    sm_inquiry_free(&ask);
    return *is_done ? status : SM_OK;
}

/* ---- Layers ---- */

/* Leaves the inquiry to be freed whatever the result. */
static sm_status study_layer(listing *all, size_t index, sm_inquiry *ask, sm_error *error)
{
    sm_inquiry_begin(ask, &all->job, NULL, all->as_json);
    sm_input *input = &ask->info.input;
    SM_TRY(sm_input_list_get(&all->layers, index, &all->storage, input, error));
    ask->info.path = input->path;
    ask->info.is_one_of_many = all->layers.count > 1;
    sm_names_put_layer(input, index, all->styles, &all->name);
    all->location.size = 0;
    sm_input_put_location(input, &all->location);
    if (all->name.failed || all->location.failed)
        return sm_fail_memory(error);
    SM_TRY(sm_inquiry_add_input(ask, error));
    return finish_table(all, ask, error);
}

static void put_layer(listing *all, sm_description info)
{
    info.path = (const char *)all->location.data;
    if (all->as_json) {
        sm_buffer_text(&all->text, "{\"name\":");
        sm_json_append_string(&all->text, sm_buffer_span(&all->name));
        sm_buffer_text(&all->text, ",");
    } else {
        sm_put_safe("\nLayer: ", (const char *)all->name.data, &all->text);
        sm_put_safe("\nPath: ", info.path, &all->text);
    }
    put_table(all, &info);
    sm_buffer_text(&all->text, all->as_json ? "}" : "");
}

static sm_status describe_only_layer(listing *all, sm_error *error)
{
    sm_inquiry ask;
    sm_status status = study_layer(all, 0, &ask, error);
    const sm_input *input = &ask.info.input;
    bool is_in_container = all->is_folder || input->member || input->table;
    if (status == SM_OK && !all->as_json && (all->is_folder || input->member))
        sm_put_safe("\nPath: ", (const char *)all->location.data, &all->text);
    if (status == SM_OK)
        put_table(all, &ask.info);
    if (status == SM_OK && is_in_container && all->as_json) {
        sm_buffer_text(&all->text, ",\"layers\":[");
        put_layer(all, ask.info);
        sm_buffer_text(&all->text, "]");
    }
    sm_inquiry_free(&ask);
    return status;
}

static void put_layers_heading(listing *all)
{
    sm_buffer *text = &all->text;
    if (all->as_json) {
        sm_buffer_text(text, "\"path\":");
        sm_json_append_string(text, sm_span_of(all->path));
    }
    sm_buffer_text(text, all->as_json ? ",\"format\":\"" : "\nFormat: ");
    for (size_t i = 0; i < all->layers.format_count; i++)
        sm_buffer_format(text, "%s%s", i ? "," : "", all->layers.formats[i]->name);
    sm_buffer_text(text, all->as_json ? "\",\"layers\":[" : "\n");
}

static sm_status describe_layers(listing *all, sm_error *error)
{
    uint64_t rows = 0;
    size_t count = 0;
    if (all->job.options.picture)
        return sm_fail(error, SM_ERROR_USAGE, all->path,
                       "it has %zu layers; pick one for --picture with --layer", all->layers.count);
    if (all->is_folder)
        SM_TRY(sm_names_settle(&all->layers, false, &all->styles, error));
    put_layers_heading(all);
    for (size_t i = 0; i < all->layers.count; i++) {
        sm_inquiry ask;
        sm_status status = study_layer(all, i, &ask, error);
        if (status == SM_OK) {
            sm_buffer_text(&all->text, all->as_json && count ? "," : "");
            put_layer(all, ask.info);
            rows += ask.info.rows;
            count++;
        }
        sm_inquiry_free(&ask);
        if (status != SM_OK && !sm_is_fault_of_input(status, error))
            return status;
        if (status != SM_OK)
            SM_TRY(note_unreadable(all, error, error));
        SM_TRY(flush(all, error));
    }
    sm_buffer_format(&all->text,
                     all->as_json ? "],\"layer_count\":%zu,\"rows\":%" PRIu64
                                  : "\nLayers: %zu, with %" PRIu64 " rows in all\n",
                     count, rows);
    return SM_OK;
}

static sm_status find_layers(listing *all, sm_error *error)
{
    sm_input_query query = sm_input_query_of(&all->job, &all->path, 1);
    query.visit_unreadable = note_unreadable;
    query.context = all;
    SM_TRY(sm_input_list_find(&all->layers, &all->job, &query, error));
    if (all->layers.count)
        return SM_OK;
    *error = all->first_unreadable;
    return (sm_status)error->status;
}

/* For a file that holds no rows to be read. */
static sm_status inspect(listing *all, const sm_format *format, sm_error *error)
{
    if (all->job.options.picture)
        return sm_fail(error, SM_ERROR_USAGE, all->path, "--picture cannot draw %s", format->name);
    if (all->as_json) {
        sm_buffer_text(&all->text, "\"path\":");
        sm_json_append_string(&all->text, sm_span_of(all->path));
    }
    sm_buffer_format(&all->text, all->as_json ? ",\"format\":\"%s\"" : "\nFormat: %s\n", format->name);
    SM_TRY(format->inspector->describe(&all->job, all->path, all->as_json, &all->text, error));
    sm_buffer_text(&all->text, all->as_json ? "}\n" : "");
    return flush(all, error);
}

static sm_status describe(listing *all, sm_error *error)
{
    if (!all->path || !all->print)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "there is no file to describe, or nowhere to print");
    const char *picture = all->job.options.picture;
    if (picture && !sm_name_ends_in(sm_span_of(picture), ".svg")) /* Nor can a slip then replace any data. */
        return sm_fail(error, SM_ERROR_USAGE, picture, "--picture writes SVG, so its name must end in .svg");
    SM_TRY(sm_admit_path(&all->job, &all->path, all->job.options.from, error));
    if (all->as_json)
        sm_buffer_text(&all->text, "{");
    else
        sm_put_safe("File: ", all->path, &all->text);
    all->is_folder = sm_is_folder(all->path);
    const sm_format *inspected = sm_format_to_inspect(all->path, all->job.options.from);
    if (inspected && !all->is_folder)
        return inspect(all, inspected, error);
    SM_TRY(find_layers(all, error));
    bool is_done = false;
    if (all->is_folder && !all->job.options.layer)
        SM_TRY(describe_as_one_table(all, &is_done, error));
    if (!is_done)
        SM_TRY(all->layers.count > 1 ? describe_layers(all, error) : describe_only_layer(all, error));
    put_unreadable(all);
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
    all.text = all.advice = all.unreadable = all.storage = all.name = all.location =
        sm_buffer_on(&all.job.budget);
    sm_status status = sm_job_begin(&all.job, &taken, sm_is_url(path) ? NULL : path, false, error);
    if (status == SM_OK)
        status = describe(&all, error);
    sm_free(&all.job.budget, all.styles);
    sm_buffer_free(&all.unreadable);
    sm_buffer_free(&all.storage);
    sm_buffer_free(&all.name);
    sm_buffer_free(&all.location);
    sm_input_list_free(&all.layers);
    sm_buffer_free(&all.text);
    sm_buffer_free(&all.advice);
    return sm_job_end(&all.job, status, error);
}
