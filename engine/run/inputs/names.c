#include "run/inputs/names.h"

#include <inttypes.h>

#include "base/lower_case.h"
#include "io/path.h"
#include "run/inputs/ordering.h"

/* north/roads.shp is roads, north_roads, roads_shp, north_roads_shp, and at last roads-7. A layer has its own
 * name first, and then that after each of its file's. */
enum { STEM, WITH_FOLDER, WITH_EXTENSION, WHOLE_PATH, NUMBERED };
#define CLASHES 0x80

/* A layer's name is anyone's text, and must not lead out of the folder or make a hidden file. */
static void put_flattened(const char *start, const char *end, const char *marks, sm_buffer *into)
{
    for (const char *at = start; at < end; at++)
        sm_buffer_byte(into, strchr(marks, *at) || (at == start && *at == '.') ? '_' : (uint8_t)*at);
}

static void put_file(const char *path, int style, sm_buffer *into)
{
    const char *base = sm_path_name(path), *start = style == WHOLE_PATH ? path : base;
    size_t stem_size;
    sm_format_of(base, &stem_size);
    if (style == STEM || style == NUMBERED) {
        sm_buffer_append(into, base, stem_size);
        return;
    }
    if (style == WITH_FOLDER && start > path)
        for (start--; start > path && start[-1] != '/';)
            start--;
    while (start < base && strchr("./", *start))
        start++;
    put_flattened(start, base + (style == WITH_FOLDER ? stem_size : strlen(base)), "./", into);
}

void sm_names_put(const sm_input *input, size_t index, const uint8_t *styles, bool with_subfolders,
                  sm_buffer *into)
{
    int style = styles ? styles[index] & ~CLASHES : STEM;
    const char *subfolder = input->path + input->below, *layer = input->layer;
    into->size = 0;
    if (with_subfolders)
        sm_buffer_append(into, subfolder, (size_t)(sm_path_name(subfolder) - subfolder));
    if (!layer || style != STEM)
        put_file(input->path, layer ? style - 1 : style, into);
    if (layer) {
        /* In an archive a layer is a path. In a database a slash is part of its name, which only a file
         * cannot have. */
        bool is_bare_table = input->table && style == STEM, is_path = input->member && !is_bare_table;
        layer = is_bare_table ? input->table : layer;
        sm_buffer_text(into, style == STEM && *layer ? "" : "_");
        if (is_path || with_subfolders)
            put_flattened(is_path && style == STEM && *sm_path_name(layer) ? sm_path_name(layer) : layer,
                          layer + strlen(layer), "/\\", into);
        else
            sm_buffer_text(into, layer);
    }
    if (style == NUMBERED)
        sm_buffer_format(into, "-%zu", index + 1);
    sm_buffer_format(into, "%s", "");
}

void sm_names_put_layer(const sm_input *input, size_t index, const uint8_t *styles, sm_buffer *into)
{
    into->size = 0;
    if (styles && styles[index] != STEM)
        sm_input_put_full_name(input, into);
    else if (input->layer)
        sm_buffer_format(into, "%s", input->layer);
    else if (input->member && input->table)
        sm_buffer_format(into, "%s/%s", input->member, input->table);
    else if (input->member || input->table)
        sm_buffer_format(into, "%s", input->member ? input->member : input->table);
    else
        sm_names_put(input, index, NULL, false, into);
}

typedef struct {
    const sm_input_list *list;
    bool with_subfolders;
    uint8_t *styles;
    sm_sorter *sorter;
    sm_buffer storage, name, record; /* A record is an input's number, and its name in lower case. */
} namer;

static sm_status sort_names(namer *n, sm_error *error)
{
    SM_TRY(sm_ordering_open(n->list->job, &n->sorter, error));
    for (size_t i = 0; i < n->list->count; i++) {
        sm_input input;
        SM_TRY(sm_input_list_get(n->list, i, &n->storage, &input, error));
        sm_names_put(&input, i, n->styles, n->with_subfolders, &n->name);
        n->record.size = 0;
        sm_buffer_append(&n->record, &i, sizeof i);
        sm_buffer_append(&n->record, n->name.data, n->name.size);
        if (n->name.failed || n->record.failed)
            return sm_fail_memory(error);
        sm_lower_case(n->record.data + sizeof i, n->name.size);
        SM_TRY(sm_sorter_add(n->sorter, (sm_span){ n->record.data + sizeof i, n->name.size },
                             sm_buffer_span(&n->record), error));
    }
    return sm_sorter_finish(n->sorter, SM_ORDERING_MEMORY, NULL, error);
}

static sm_status mark_clashes(namer *n, sm_error *error)
{
    SM_TRY(sort_names(n, error));
    for (size_t i = 0, last = 0, index; i < n->list->count; i++, last = index) {
        SM_TRY(sm_sorter_take_next(n->sorter, &n->record, error));
        memcpy(&index, n->record.data, sizeof index);
        sm_span name = { n->record.data + sizeof index, n->record.size - sizeof index };
        if (i && sm_span_equal(name, sm_buffer_span(&n->name))) {
            n->styles[last] |= CLASHES;
            n->styles[index] |= CLASHES;
        }
        n->name.size = 0;
        sm_buffer_append(&n->name, name.data, name.size);
    }
    return sm_buffer_status(&n->name, error);
}

static bool lengthen_clashing(uint8_t *styles, size_t count)
{
    bool has_changed = false;
    for (size_t i = 0; i < count; i++) {
        int style = styles[i] & ~CLASHES;
        bool grows = styles[i] & CLASHES && style != NUMBERED;
        styles[i] = (uint8_t)(style + grows);
        has_changed |= grows;
    }
    return has_changed;
}

sm_status sm_names_settle(const sm_input_list *list, bool with_subfolders, uint8_t **styles, sm_error *error)
{
    sm_buffer empty = sm_buffer_on(&list->job->budget);
    *styles = sm_alloc(empty.budget, list->count);
    namer n = { .list = list,
                .with_subfolders = with_subfolders,
                .styles = *styles,
                .storage = empty,
                .name = empty,
                .record = empty };
    sm_status status = n.styles ? SM_OK : sm_fail_memory(error);
    for (bool goes_on = list->count > 1; status == SM_OK && goes_on;) {
        status = mark_clashes(&n, error);
        sm_sorter_close(n.sorter, false);
        n.sorter = NULL;
        goes_on = lengthen_clashing(n.styles, list->count);
    }
    sm_buffer_free(&n.storage);
    sm_buffer_free(&n.name);
    sm_buffer_free(&n.record);
    return status;
}

sm_status sm_outputs_open(sm_outputs *outputs, const sm_input_list *list, const char *folder, sm_error *error)
{
    sm_buffer empty = sm_buffer_on(&list->job->budget);
    *outputs = (sm_outputs){ .list = list,
                             .folder = folder,
                             .storage = empty,
                             .label = empty,
                             .name = empty,
                             .path = empty,
                             .rejects_path = empty };
    return sm_names_settle(list, folder != NULL, &outputs->styles, error);
}

sm_status sm_outputs_open_tables(sm_outputs *outputs, const sm_input_list *list, const sm_format *format,
                                 sm_error *error)
{
    sm_status status = sm_outputs_open(outputs, list, NULL, error);
    outputs->reserved_prefixes = format ? format->reserved_prefixes : NULL;
    return status;
}

static void put_output(const char *folder, const char *name, const sm_options *options, sm_buffer *into)
{
    const char *to = options->to ? options->to : SM_DEFAULT_FORMAT;
    sm_buffer_format(into, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
    if (options->shard_count) /* The shards of one input can share a folder. */
        sm_buffer_format(into, "-%" PRIu32 "-of-%" PRIu32, options->shard_index, options->shard_count);
    const sm_format *format;
    if (sm_format_for_output(NULL, to, &format, &(sm_error){ 0 }) == SM_OK)
        sm_format_put_extension(format, to, into);
    else /* `verify` may be given one that is only read. */
        sm_buffer_format(into, ".%s", to);
}

static void put_table(const char *name, const char *reserved_prefixes, sm_buffer *into)
{
    char safe[512];
    for (sm_span prefix; sm_list_next(&reserved_prefixes, &prefix);)
        if (sm_span_equal_any_case((sm_span){ (const uint8_t *)name, strnlen(name, prefix.size) }, prefix))
            sm_buffer_text(into, "layer_");
    sm_buffer_format(into, "%s", sm_printable(sm_span_of(name), safe, sizeof safe));
}

static void put_rejects(const char *rejects, const char *name, sm_buffer *into)
{
    const char *dot = strrchr(sm_path_name(rejects), '.');
    dot = dot ? dot : rejects + strlen(rejects);
    sm_buffer_format(into, "%.*s.", (int)(dot - rejects), rejects);
    for (; *name; name++)
        sm_buffer_byte(into, *name == '/' ? '.' : (uint8_t)*name);
    sm_buffer_format(into, "%s", dot);
}

sm_status sm_outputs_move(sm_outputs *outputs, size_t index, const sm_options *options, sm_error *error)
{
    SM_TRY(sm_input_list_get(outputs->list, index, &outputs->storage, &outputs->input, error));
    sm_names_put(&outputs->input, index, outputs->list->label_styles, false, &outputs->label);
    sm_names_put(&outputs->input, index, outputs->styles, outputs->folder != NULL, &outputs->name);
    if (outputs->label.failed || outputs->name.failed)
        return sm_fail_memory(error);
    const char *name = (const char *)outputs->name.data;
    outputs->path.size = outputs->rejects_path.size = 0;
    if (outputs->folder)
        put_output(outputs->folder, name, options, &outputs->path);
    else
        put_table(name, outputs->reserved_prefixes, &outputs->path);
    if (options->rejects)
        put_rejects(options->rejects, name, &outputs->rejects_path);
    outputs->input.label = (const char *)outputs->label.data;
    outputs->output = (const char *)outputs->path.data;
    outputs->rejects = options->rejects ? (const char *)outputs->rejects_path.data : NULL;
    return outputs->path.failed || outputs->rejects_path.failed ? sm_fail_memory(error) : SM_OK;
}

void sm_outputs_close(sm_outputs *outputs)
{
    sm_free(outputs->storage.budget, outputs->styles);
    sm_buffer_free(&outputs->storage);
    sm_buffer_free(&outputs->label);
    sm_buffer_free(&outputs->name);
    sm_buffer_free(&outputs->path);
    sm_buffer_free(&outputs->rejects_path);
}
