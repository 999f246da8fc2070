#include "run/inputs/list.h"

#include "io/path.h"

#define SPOOL_MEMORY (64 * SM_KIB) /* About a thousand paths. */

enum { PATH, MEMBER, TABLE, LAYER, STRINGS };

/* The failure follows if there is one, and then each string that is set, with its NUL. */
typedef struct {
    uint64_t bytes, fingerprint;
    const sm_format *format;
    size_t below, failure_size, sizes[STRINGS];
} entry;

sm_status sm_input_list_begin(sm_input_list *list, sm_job *job, sm_error *error)
{
    sm_spool empty = sm_spool_on(&job->budget, SPOOL_MEMORY, job->temp_dir);
    *list = (sm_input_list){ .job = job, .offsets = empty, .entries = empty, .all_shard = true };
    if (!(list->opener = sm_alloc(&job->budget, sizeof *list->opener)))
        return sm_fail_memory(error);
    list->opener->budget = &job->budget;
    return SM_OK;
}

static void note_format(sm_input_list *list, const sm_format *format)
{
    for (size_t i = 0; i < list->format_count; i++)
        if (list->formats[i] == format)
            return;
    list->formats[list->format_count++] = format;
    list->is_heavy |= format->needs_more_memory;
    list->all_shard &= format->reads_shards;
}

static sm_status append(sm_spool *spool, const void *data, size_t size, sm_error *error)
{
    return size ? sm_spool_append(spool, (sm_span){ data, size }, error) : SM_OK;
}

sm_status sm_input_list_add(sm_input_list *list, const sm_input *input, sm_error *error)
{
    const char *strings[STRINGS] = {
        [PATH] = input->path, [MEMBER] = input->member, [TABLE] = input->table, [LAYER] = input->layer
    };
    entry head = { .bytes = input->bytes,
                   .fingerprint = input->fingerprint,
                   .format = input->format,
                   .below = input->below,
                   .failure_size = input->failure ? sizeof *input->failure : 0 };
    for (size_t i = 0; i < STRINGS; i++)
        head.sizes[i] = strings[i] ? strlen(strings[i]) + 1 : 0;
    uint64_t offset = list->entries.size;
    if (input->format)
        note_format(list, input->format);
    list->has_pipe |= sm_path_is_pipe(input->path);
    list->count++;
    list->bytes += input->bytes;
    SM_TRY(append(&list->offsets, &offset, sizeof offset, error));
    SM_TRY(append(&list->entries, &head, sizeof head, error));
    SM_TRY(append(&list->entries, input->failure, head.failure_size, error));
    for (size_t i = 0; i < STRINGS; i++)
        SM_TRY(append(&list->entries, strings[i], head.sizes[i], error));
    return SM_OK;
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
    size_t size = head.failure_size;
    for (size_t i = 0; i < STRINGS; i++)
        size += head.sizes[i];
    storage->size = 0;
    char *text = (char *)sm_buffer_reserve(storage, size);
    if (!text)
        return sm_fail_memory(error);
    const char *strings[STRINGS], *at = text + head.failure_size;
    for (size_t i = 0; i < STRINGS; at += head.sizes[i++])
        strings[i] = head.sizes[i] ? at : NULL;
    *input = (sm_input){ .path = strings[PATH],
                         .member = strings[MEMBER],
                         .table = strings[TABLE],
                         .layer = strings[LAYER],
                         .below = head.below,
                         .format = head.format,
                         .failure = head.failure_size ? (const void *)text : NULL,
                         .bytes = head.bytes,
                         .fingerprint = head.fingerprint,
                         .opener = list->opener };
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

typedef struct {
    sm_outcome base;
    const sm_input_list *list;
    const sm_input *input;
    sm_buffer *storage;
} listed_outcome;

void sm_outcome_deliver(sm_job *job, sm_outcome outcome, const sm_input_list *list, const sm_input *input)
{
    sm_job *call = sm_job_outermost(job);
    sm_report report = *outcome.report;
    report.bytes_fetched = call->traffic.bytes - call->reported_bytes;
    report.requests = call->traffic.requests - call->reported_requests;
    call->reported_bytes += report.bytes_fetched;
    call->reported_requests += report.requests;
    outcome.report = &report;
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
    if (list->opener) {
        sm_opener_close(list->opener);
        sm_free(&list->job->budget, list->opener);
        sm_free(&list->job->budget, list->label_styles);
    }
    sm_spool_close(&list->offsets);
    sm_spool_close(&list->entries);
    *list = (sm_input_list){ 0 };
}
