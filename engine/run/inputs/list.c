#include "run/inputs/list.h"

#include <stdio.h>

#include "io/path.h"
#include "run/inputs/content.h"

#define SPOOL_MEMORY (64 * SM_KIB) /* About a thousand paths. */

/* The path and the layer follow, each with a NUL. */
typedef struct {
    uint64_t bytes, below, path_size, layer_size;
} entry;

void sm_input_list_begin(sm_input_list *list, sm_job *job)
{
    sm_spool empty = sm_spool_on(&job->budget, SPOOL_MEMORY, job->temp_dir);
    *list = (sm_input_list){ .job = job, .offsets = empty, .entries = empty, .all_shard = true };
}

static void note_format(sm_input_list *list, const sm_input *input)
{
    const sm_format *format = sm_content_format(list->job, input->path, input->layer);
    if (!format)
        return;
    size_t used = strlen(list->formats);
    if (!sm_list_has(list->formats, sm_span_of(format->name)))
        snprintf(list->formats + used, sizeof list->formats - used, "%s%s", used ? "," : "", format->name);
    list->is_heavy |= format->heavy;
    list->all_shard &= format->shards;
}

sm_status sm_input_list_add(sm_input_list *list, const sm_input *input, sm_error *error)
{
    entry head = { input->bytes, input->below, strlen(input->path) + 1,
                   input->layer ? strlen(input->layer) + 1 : 0 };
    uint64_t offset = list->entries.size;
    note_format(list, input);
    list->has_pipe |= sm_path_is_pipe(input->path);
    list->count++;
    list->bytes += input->bytes;
    SM_TRY(sm_spool_append(&list->offsets, (sm_span){ (const uint8_t *)&offset, sizeof offset }, error));
    SM_TRY(sm_spool_append(&list->entries, (sm_span){ (const uint8_t *)&head, sizeof head }, error));
    SM_TRY(sm_spool_append(&list->entries, (sm_span){ (const uint8_t *)input->path, (size_t)head.path_size },
                           error));
    return input->layer
               ? sm_spool_append(&list->entries,
                                 (sm_span){ (const uint8_t *)input->layer, (size_t)head.layer_size }, error)
               : SM_OK;
}

static sm_status read_head(const sm_input_list *list, size_t index, entry *head, uint64_t *offset,
                           sm_error *error)
{
    SM_TRY(sm_spool_read(&list->offsets, (uint64_t)index * sizeof *offset, offset, sizeof *offset, error));
    return sm_spool_read(&list->entries, *offset, head, sizeof *head, error);
}

sm_status sm_input_list_get(const sm_input_list *list, size_t index, sm_buffer *storage, sm_input *input,
                            sm_error *error)
{
    entry head;
    uint64_t offset;
    SM_TRY(read_head(list, index, &head, &offset, error));
    size_t size = (size_t)(head.path_size + head.layer_size);
    storage->size = 0;
    char *text = (char *)sm_buffer_reserve(storage, size);
    if (!text)
        return sm_fail_memory(error);
    *input = (sm_input){ text, head.layer_size ? text + head.path_size : NULL, NULL, (size_t)head.below,
                         head.bytes };
    return sm_spool_read(&list->entries, offset + sizeof head, text, size, error);
}

/* An input goes to the shard in which its middle byte lies. */
sm_status sm_input_list_shard(const sm_input_list *list, const sm_options *options, size_t *first,
                              size_t *end, sm_error *error)
{
    double before = 0, total = (double)(list->bytes + list->count);
    *first = *end = 0;
    for (size_t i = 0; i < list->count; i++) {
        entry head;
        uint64_t offset;
        SM_TRY(read_head(list, i, &head, &offset, error));
        double size = (double)head.bytes + 1;
        uint32_t shard = (uint32_t)((before + size / 2) / total * options->shard_count);
        *first += shard < options->shard_index;
        *end += shard <= options->shard_index;
        before += size;
    }
    return SM_OK;
}

static uint64_t measure_file(sm_budget *budget, const char *path, uint64_t *stamp)
{
    uint64_t size = 0;
    sm_file file = { 0 };
    sm_error reported_on_opening;
    if (sm_path_inspect(path, &size) == SM_PATH_FILE && stamp &&
        sm_file_open(&file, budget, path, SM_FILE_READ, &reported_on_opening) == SM_OK)
        *stamp = sm_file_stamp(&file, *stamp);
    sm_file_close(&file);
    return size;
}

uint64_t sm_input_measure(sm_budget *budget, const char *path, uint64_t *stamp)
{
    uint64_t size = measure_file(budget, path, stamp);
    if (!sm_path_has_extension(path, "shp"))
        return size;
    int stem = (int)(strlen(path) - strlen("shp"));
    char *table = sm_path_format(budget, "%.*s%s", stem, path, path[stem] == 'S' ? "DBF" : "dbf");
    size += table ? measure_file(budget, table, stamp) : 0;
    sm_free(budget, table);
    return size;
}

typedef struct {
    sm_outcome base;
    const sm_input_list *list;
    const sm_input *input;
    sm_buffer *storage;
} listed_outcome;

void sm_outcome_deliver(sm_job *job, sm_outcome outcome, const sm_input_list *list, const sm_input *input)
{
    outcome.layer = input && !list ? input->layer : NULL;
    sm_buffer storage = sm_buffer_on(&job->budget);
    outcome.input_count = list ? list->count : input != NULL;
    sm_job_sum_up_warnings(job);
    if (job->options.on_outcome)
        job->options.on_outcome(job->options.context,
                                &(listed_outcome){ outcome, list, input, &storage }.base);
    sm_buffer_free(&storage);
}

const char *sm_outcome_input(const sm_outcome *outcome, size_t index)
{
    const listed_outcome *self = (const listed_outcome *)outcome;
    sm_input input;
    sm_error ignored;
    if (index >= outcome->input_count)
        return NULL;
    if (!self->list)
        return self->input->path;
    return sm_input_list_get(self->list, index, self->storage, &input, &ignored) == SM_OK ? input.path : NULL;
}

void sm_input_list_free(sm_input_list *list)
{
    if (list->job)
        sm_free(&list->job->budget, list->label_styles);
    sm_spool_close(&list->offsets);
    sm_spool_close(&list->entries);
    *list = (sm_input_list){ 0 };
}
