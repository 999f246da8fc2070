#include "csv/splitter.h"

#define READ_BYTES (32 * SM_KIB)    /* Small, as what is read past a piece's end must be copied. */
#define SAMPLE_BYTES (512 * SM_KIB) /* Thousands of rows to guess types from, within the least ceiling. */

static sm_span unsplit(const sm_csv_splitter *splitter)
{
    return (sm_span){ splitter->text.data + splitter->at, splitter->text.size - splitter->at };
}

/* Reads on to the end of a line that memory cannot hold, so that the error can say how much would do. */
static void size_line(sm_csv_splitter *splitter)
{
    uint8_t chunk[4096];
    size_t size = unsplit(splitter).size, got = 0;
    sm_error ignored;
    do
        size += got;
    while (size < SM_CSV_MAX_RECORD &&
           sm_stream_read(splitter->stream, chunk, sizeof chunk, &got, &ignored) == SM_OK && got &&
           !memchr(chunk, splitter->dialect.newline, got));
    sm_job_note_feature(splitter->job, size, splitter->line);
}

static sm_status read_chunk(sm_csv_splitter *splitter, sm_error *error)
{
    if (unsplit(splitter).size > SM_CSV_MAX_RECORD)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "the line is over the limit of 1 GiB");
    sm_buffer *into = &splitter->text;
    size_t got = 0;
    if (!sm_buffer_reserve(into, READ_BYTES))
        return sm_fail_memory(error);
    SM_TRY(sm_stream_read(splitter->stream, into->data + into->size, READ_BYTES, &got, error));
    into->size += got;
    splitter->drained = !got;
    while (!got && into->size > splitter->at && into->data[into->size - 1] == SM_DOS_END)
        into->size--;
    return SM_OK;
}

/* Reads until `size` bytes are unsplit, or the stream has no more. */
static void read_ahead(sm_csv_splitter *splitter, size_t size)
{
    while (!splitter->drained && unsplit(splitter).size < size) {
        sm_status status = read_chunk(splitter, &splitter->damage);
        splitter->drained |= status != SM_OK;
        if (status == SM_ERROR_MEMORY)
            size_line(splitter);
    }
}

static bool holds_all(const sm_csv_splitter *splitter)
{
    return splitter->drained && splitter->damage.status == SM_OK;
}

static bool has_lone_return(sm_span text)
{
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *at = text.data; at < end && (at = memchr(at, '\r', (size_t)(end - at))); at++)
        if (at + 1 < end && at[1] != '\n' && at[1] != '\r')
            return true;
    return false;
}

/* Lone carriage returns end lines if they are the commonest ending, or if one stands between two lines that
 * have as many separators as the line before them. Otherwise they are part of a cell. */
static uint8_t choose_newline(sm_span text)
{
    size_t feeds = 0, lone_returns = 0, separators = 0, previous = 0, earlier = 0;
    bool is_quoted = false, follows_return = false;
    if (!has_lone_return(text))
        return '\n';
    for (size_t i = 0; i <= text.size; i++) {
        uint8_t byte = i < text.size ? text.data[i] : '\n',
                next = i + 1 < text.size ? text.data[i + 1] : '\n';
        bool is_lone = byte == '\r' && next != '\n' && next != '\r';
        is_quoted ^= byte == '"';
        separators += !is_quoted && (byte == ',' || byte == ';' || byte == '\t' || byte == '|');
        feeds += byte == '\n' && i < text.size;
        lone_returns += is_lone;
        if (is_quoted || (!is_lone && byte != '\n'))
            continue;
        if (follows_return && separators && separators == previous && (!earlier || earlier == previous))
            return '\r';
        earlier = previous;
        previous = separators;
        separators = 0;
        follows_return = is_lone;
    }
    return lone_returns && lone_returns >= feeds ? '\r' : '\n';
}

sm_span sm_csv_splitter_sample(sm_csv_splitter *splitter, bool *is_all)
{
    const sm_buffer *text = &splitter->text;
    read_ahead(splitter, SAMPLE_BYTES);
    size_t end = SM_MIN(text->size, SAMPLE_BYTES);
    splitter->dialect.newline = choose_newline((sm_span){ text->data, end });
    for (const uint8_t *found = NULL; !found;) {
        read_ahead(splitter, end + 1);
        end = SM_MIN(end, text->size);
        *is_all = end == text->size && holds_all(splitter);
        if (end == text->size)
            break;
        found = memchr(text->data + end, splitter->dialect.newline, text->size - end);
        const uint8_t *feed =
            memchr(text->data + end, '\n', found ? (size_t)(found - text->data) - end : text->size - end);
        found = feed ? feed : found;
        end = found ? (size_t)(found + 1 - text->data) : text->size;
    }
    return (sm_span){ text->data, end };
}

bool sm_csv_splitter_next(sm_csv_splitter *splitter, sm_csv_record *record)
{
    while (!sm_csv_find_record(&splitter->dialect, unsplit(splitter), holds_all(splitter), record)) {
        if (splitter->drained)
            return false;
        /* Each try starts from the record's first byte, so a long one must take few tries. */
        read_ahead(splitter, unsplit(splitter).size + unsplit(splitter).size / 4 + 1);
    }
    splitter->at += record->size;
    splitter->line += record->lines;
    return true;
}

bool sm_csv_splitter_peek_end(sm_csv_splitter *splitter, sm_span *rest)
{
    enum { REACH = 4 * SM_KIB };
    read_ahead(splitter, REACH);
    *rest = unsplit(splitter);
    return rest->size < REACH && holds_all(splitter);
}

sm_status sm_csv_splitter_take(sm_csv_splitter *splitter, sm_buffer *into, sm_error *error)
{
    sm_buffer *text = &splitter->text;
    sm_span left = unsplit(splitter);
    size_t taken = splitter->at - splitter->start;
    if (left.size > taken) { /* Copy whichever part is the smaller. */
        sm_buffer_append(into, text->data + splitter->start, taken);
        splitter->start = splitter->at;
        return sm_buffer_status(into, error);
    }
    sm_buffer whole = *text;
    *text = *into;
    if (sm_buffer_reserve(text, splitter->job->plan.piece_bytes + 2 * READ_BYTES))
        sm_buffer_append(text, left.data, left.size);
    *into = whole;
    if (splitter->start)
        memmove(into->data, into->data + splitter->start, taken);
    into->size = taken;
    splitter->start = splitter->at = 0;
    return sm_buffer_status(text, error);
}

sm_status sm_csv_splitter_open(sm_csv_splitter *splitter, sm_job *job, const sm_read_request *request,
                               sm_error *error)
{
    *splitter = (sm_csv_splitter){
        .job = job, .line = 1, .dialect.newline = '\n', .text = sm_buffer_on(&job->budget)
    };
    if (!sm_buffer_reserve(&splitter->text, SAMPLE_BYTES + READ_BYTES))
        return sm_fail_memory(error);
    sm_stream_source source = { .container = request->dataset->container,
                                .member = request->dataset->member,
                                .encoding = job->options.encoding,
                                .default_encoding = job->options.default_encoding };
    return sm_stream_open(&job->budget, source, &splitter->stream, error);
}

void sm_csv_splitter_close(sm_csv_splitter *splitter)
{
    sm_stream_close(splitter->stream);
    sm_buffer_free(&splitter->text);
}
