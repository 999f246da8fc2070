#include "run/inputs/content.h"

#include "base/json.h"
#include "io/path.h"
#include "io/stream.h"

/* Whether the text starts as {"name": does, which no header would. */
static bool starts_as_json(sm_span text)
{
    const uint8_t *at = text.data, *end = at + text.size;
    while (at < end && (sm_json_is_blank(*at) || *at == 0x1E || *at > 0x7F)) /* Or a byte order mark. */
        at++;
    if (at == end || *at++ != '{' || sm_json_skip(&at, end) != SM_JSON_SOUND)
        return false;
    while (at < end && sm_json_is_blank(*at))
        at++;
    return at < end && *at == ':';
}

static sm_status look_into_csv(sm_content *content, sm_job *job, sm_error *error)
{
    uint8_t text[128] = { 0 };
    size_t size = 0;
    sm_stream *stream;
    sm_stream_source source = { .path = content->label, .zipped = content->member ? &content->zipped : NULL };
    SM_TRY(sm_stream_open(&job->budget, source, &stream, error));
    sm_status status = sm_stream_read(stream, text, sizeof text / 2, &size, error);
    sm_stream_close(stream);
    return status == SM_OK && starts_as_json((sm_span){ text, size })
               ? sm_format_for_input(content->label, "geojsonseq", &content->format, error)
           : status == SM_ERROR_DATA ? SM_OK /* The reader says where. */
                                     : status;
}

static sm_status look_into_archive(sm_content *content, sm_job *job, const sm_format *from, bool is_quiet,
                                   sm_error *error)
{
    sm_archive *archive = &content->archive;
    SM_TRY(sm_archive_open(archive, job, content->path, from, is_quiet, error));
    SM_TRY(sm_archive_choose(archive, &content->layer, &content->member, error));
    if (!content->member) {
        sm_archive_close(archive);
        return sm_format_for_input(content->path, "shp", &content->format, error);
    }
    content->zipped =
        (sm_zipped){ content->path, sm_member_name(archive, content->member), content->member->entry };
    content->member_label = sm_path_join(&job->budget, content->path, content->zipped.name);
    if (!content->member_label)
        return sm_fail_memory(error);
    content->label = content->member_label;
    return sm_format_for_input(content->label, content->member->format->name, &content->format, error);
}

sm_status sm_content_find(sm_content *content, sm_job *job, const char *path, const char *layer,
                          const char *from, bool is_quiet, sm_error *error)
{
    *content = (sm_content){ .path = path, .layer = layer, .label = path };
    SM_TRY(sm_format_for_input(path, from, &content->format, error));
    if (sm_archive_is_at(path))
        SM_TRY(look_into_archive(content, job, from ? content->format : NULL, is_quiet, error));
    bool is_named_csv = !from && strcmp(content->format->name, "csv") == 0;
    return is_named_csv && sm_path_inspect(path, NULL) == SM_PATH_FILE && !sm_path_is_pipe(path)
               ? look_into_csv(content, job, error)
               : SM_OK;
}

typedef struct {
    const char *wanted;
    bool is_there;
} table_search;

static sm_status note_table(void *context, sm_span name, sm_error *error)
{
    (void)error;
    table_search *search = context;
    search->is_there |= sm_span_is(name, search->wanted);
    return SM_OK;
}

sm_status sm_content_prepare(sm_content *content, sm_error *error)
{
    const sm_member *member = content->member;
    if (!member || content->format->reads_pipes) {
        content->path = content->label;
        return SM_OK;
    }
    content->zipped.archive = NULL;
    SM_TRY(sm_archive_unpack(&content->archive, member, &content->copy, error));
    content->path = content->copy.path;
    if (!content->layer || !content->format->reader->list_layers)
        return SM_OK;
    table_search search = { content->layer, false };
    sm_span name = sm_span_of(content->zipped.name), typed = sm_span_of(content->layer);
    SM_TRY(content->format->reader->list_layers(content->archive.job, content->path, note_table, &search,
                                                error));
    if (!search.is_there && (sm_layer_is_called(name, typed) ||
                             sm_layer_is_called((sm_span){ name.data, member->stem_size }, typed)))
        content->layer = NULL; /* It named the file. */
    return SM_OK;
}

void sm_content_drop_name(sm_content *content)
{
    if (content->copy.path)
        sm_path_remove(content->copy.path);
    sm_file_close(&content->copy);
}

void sm_content_close(sm_content *content)
{
    sm_content_drop_name(content);
    if (content->member_label)
        sm_free(&content->archive.job->budget, content->member_label);
    sm_archive_close(&content->archive);
    *content = (sm_content){ 0 };
}

const sm_format *sm_content_format(sm_job *job, const char *path, const char *layer)
{
    sm_content content;
    sm_error ignored;
    layer = layer || !job->options.layer || strchr(job->options.layer, '\n') ? layer : job->options.layer;
    sm_content_find(&content, job, path, layer, job->options.from, true, &ignored);
    const sm_format *format = content.format;
    sm_content_close(&content);
    return format;
}
