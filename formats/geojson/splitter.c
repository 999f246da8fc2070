#include "geojson/splitter.h"

#include "base/json.h"
#include "geojson/geojson.h"

#define READ_BYTES (32 * SM_KIB) /* Small, as what is read past a piece's end must be copied. */
#define BOM "\xEF\xBB\xBF"
#define NO_BYTE (-1)
#define CUT_SHORT "exceededTransferLimit" /* ArcGIS says so of one page of a query. */

/* Reads on to the end of a feature that memory cannot hold, so that the error can say how much would do. */
static void size_feature(sm_geojson_splitter *splitter)
{
    uint8_t chunk[4096];
    sm_span text = { splitter->text.data + splitter->state.at, splitter->text.size - splitter->state.at };
    size_t size = 0, depth = 0;
    bool in_string = false, escaped = false;
    sm_error ignored;
    do {
        for (size_t i = 0; i < text.size && (depth || !size); i++, size++) {
            uint8_t byte = text.data[i];
            in_string ^= byte == '"' && !escaped;
            escaped = byte == '\\' && !escaped;
            depth += (size_t)(!in_string && byte == '{') - (size_t)(!in_string && byte == '}');
        }
        text.data = chunk;
    } while (depth && size < SM_GEOJSON_MAX_FEATURE &&
             sm_stream_read(splitter->stream, chunk, sizeof chunk, &text.size, &ignored) == SM_OK &&
             text.size);
    sm_job_note_feature(splitter->job, size, splitter->state.features + 1);
}

/* False if the stream has no more to give. */
static bool read_more(sm_geojson_splitter *splitter)
{
    if (splitter->drained)
        return false;
    size_t pending = splitter->text.size - splitter->state.at, got = 0;
    uint8_t *to = NULL;
    if (pending > SM_GEOJSON_MAX_FEATURE) {
        sm_error_set(&splitter->damage, SM_ERROR_UNSUPPORTED, NULL,
                     "a feature is over the limit of 1 GiB, or lacks a closing quote or brace");
    } else if (!(to = sm_buffer_reserve(&splitter->text, READ_BYTES))) {
        (void)sm_fail_memory(&splitter->damage);
        if (pending)
            size_feature(splitter);
    }
    splitter->drained =
        !to || sm_stream_read(splitter->stream, to, READ_BYTES, &got, &splitter->damage) != SM_OK || !got;
    splitter->text.size += got;
    return got > 0;
}

static inline int byte_at(sm_geojson_splitter *splitter, size_t at)
{
    while (at >= splitter->text.size)
        if (!read_more(splitter))
            return NO_BYTE;
    return splitter->text.data[at];
}

static size_t skip_blanks(sm_geojson_splitter *splitter, size_t at)
{
    for (int byte; (byte = byte_at(splitter, at)) != NO_BYTE && sm_json_is_blank((uint8_t)byte);)
        at++;
    return at;
}

static bool text_is(sm_geojson_splitter *splitter, size_t at, const char *text)
{
    size_t size = strlen(text);
    return byte_at(splitter, at) == (uint8_t)text[0] && byte_at(splitter, at + size - 1) != NO_BYTE &&
           memcmp(splitter->text.data + at, text, size) == 0;
}

/* The next line feed, or the end. It stops looking once it is `limit` bytes on. */
static size_t find_line_end(sm_geojson_splitter *splitter, size_t start, size_t limit)
{
    for (size_t at = start; at - start < limit && byte_at(splitter, at) != NO_BYTE;) {
        size_t size = SM_MIN(splitter->text.size - at, limit - (at - start));
        const uint8_t *found = memchr(splitter->text.data + at, '\n', size);
        if (found)
            return (size_t)(found - splitter->text.data);
        at += size;
    }
    return start + SM_MIN(limit, splitter->text.size - start);
}

static void advance(sm_geojson_splitter *splitter, size_t to)
{
    const uint8_t *at = splitter->text.data + splitter->state.at, *end = splitter->text.data + to;
    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        splitter->state.line++;
    splitter->state.at = to;
}

/* Passes all that may lie between features, but only so much at a time. False if there is more of it. */
static bool pass_separators(sm_geojson_splitter *splitter)
{
    sm_geojson_state *state = &splitter->state;
    for (size_t passed = 0; passed < READ_BYTES; passed++, state->at++) {
        int byte = byte_at(splitter, state->at);
        if (byte == '\n')
            state->line++;
        else if (text_is(splitter, state->at, BOM))
            state->at += 2;
        else if (byte != SM_GEOJSON_RECORD_SEPARATOR && byte != ',' && byte != SM_DOS_END &&
                 !sm_json_is_blank((uint8_t)byte))
            return true;
    }
    return false;
}

/* The quick way. In JSON, a } and a { with only a line break between them can meet only at the top. */
static bool take_line(sm_geojson_splitter *splitter, sm_geojson_item *item)
{
    size_t end = find_line_end(splitter, item->start, splitter->job->plan.piece_bytes);
    if (byte_at(splitter, end) != '\n')
        return false;
    int next = byte_at(splitter, end + 1);
    end -= splitter->text.data[end - 1] == '\r';
    if (splitter->text.data[end - 1] != '}' || (next != '{' && next != SM_GEOJSON_RECORD_SEPARATOR))
        return false;
    splitter->state.at = item->end = end;
    return true;
}

static size_t find_landmark(sm_geojson_splitter *splitter, size_t at)
{
    static const bool LANDMARKS[256] = { ['"'] = true, ['\\'] = true, ['{'] = true,
                                         ['}'] = true, ['\n'] = true, [SM_GEOJSON_RECORD_SEPARATOR] = true };
    do {
        const uint8_t *text = splitter->text.data;
        for (size_t size = splitter->text.size; at < size; at++)
            if (LANDMARKS[text[at]])
                return at;
    } while (read_more(splitter));
    return splitter->text.size;
}

/* Whether the line after `line_end` starts a new feature, though the one before it is not complete. */
static bool breaks_off(sm_geojson_splitter *splitter, size_t line_end, bool in_string)
{
    if (byte_at(splitter, line_end + 1) != '{')
        return false;
    size_t last = line_end;
    while (sm_json_is_blank(splitter->text.data[last])) /* The feature's own { stops this. */
        last--;
    uint8_t mark = splitter->text.data[last];
    return in_string || (mark != '[' && mark != ',' && mark != ':');
}

/* Whether the string at `at` is a key "features" with an array. If so, `list` is just inside that. */
static bool starts_features(sm_geojson_splitter *splitter, size_t at, size_t *list)
{
    if (byte_at(splitter, at + 1) != 'f' || !text_is(splitter, at, "\"features\""))
        return false;
    size_t colon = skip_blanks(splitter, at + strlen("\"features\""));
    if (byte_at(splitter, colon) != ':')
        return false;
    *list = skip_blanks(splitter, colon + 1) + 1;
    return byte_at(splitter, *list - 1) == '[';
}

typedef enum { OBJECT_CLOSED, OBJECT_BROKEN, OBJECT_UNFINISHED, OBJECT_HAS_FEATURES } object_end;

/* Moves `*at` from somewhere directly inside an object to its end, or to a collection's first feature. */
static object_end scan_object(sm_geojson_splitter *splitter, size_t *at, bool may_have_features)
{
    bool in_string = false, at_top = splitter->state.nesting == SM_AT_TOP;
    for (size_t depth = 1, list;; ++*at) {
        *at = find_landmark(splitter, *at);
        int byte = byte_at(splitter, *at);
        if (byte == NO_BYTE)
            return OBJECT_UNFINISHED;
        if (byte == '"') {
            if (!in_string && depth == 1 && may_have_features && starts_features(splitter, *at, &list)) {
                *at = list;
                return OBJECT_HAS_FEATURES;
            }
            in_string = !in_string;
        } else if (byte == '\\') {
            int next = byte_at(splitter, *at + 1);
            *at += next == '"' || next == '\\';
        } else if (byte == '\n' || byte == SM_GEOJSON_RECORD_SEPARATOR) {
            if (at_top && (byte == SM_GEOJSON_RECORD_SEPARATOR || breaks_off(splitter, *at, in_string)))
                return OBJECT_BROKEN;
        } else if (!in_string && (byte == '{' ? ++depth : --depth) == 0) {
            ++*at;
            return OBJECT_CLOSED;
        }
    }
}

static sm_status fail_cut(const sm_geojson_splitter *splitter, sm_error *error)
{
    if (splitter->damage.status == SM_OK)
        return sm_fail(
            error, SM_ERROR_DATA, NULL,
            "the input ends inside its list of features: it is cut short, or lacks a quote or a brace");
    *error = splitter->damage;
    return (sm_status)error->status;
}

/* Checks a collection's members from the splitter's place up to `end`, and passes them. They finish with
 * the opening of "features" or with the closing brace. */
static sm_status pass_members(sm_geojson_splitter *splitter, size_t end, sm_geojson_item *item,
                              sm_error *error)
{
    sm_geojson_state *state = &splitter->state;
    sm_span rest = { splitter->text.data + state->at, end - state->at }, key, value;
    item->kind = SM_ITEM_NOTHING;
    while (sm_json_next(&rest, &key, &value)) {
        sm_span flag = value;
        if ((sm_json_is(key, CUT_SHORT) ||
             (sm_json_is(key, "properties") && sm_json_member(value, CUT_SHORT, &flag))) &&
            sm_span_is(flag, "true"))
            sm_job_warn(splitter->job,
                        "%s is incomplete: the server set " CUT_SHORT
                        "; fetch the other pages with resultOffset, "
                        "and convert them together",
                        sm_input_label(splitter->path));
        if (!sm_json_is(key, "crs"))
            continue;
        size_t start = (size_t)(value.data - splitter->text.data);
        *item = (sm_geojson_item){ .kind = SM_ITEM_CRS, .start = start, .end = start + value.size };
        state->has_crs = state->had_crs = true;
    }
    size_t stop = skip_blanks(splitter, end - rest.size), list;
    if (stop + 1 != end &&
        !(starts_features(splitter, skip_blanks(splitter, stop + 1), &list) && list == end))
        return sm_fail(error, SM_ERROR_DATA, NULL, "the FeatureCollection is not valid JSON at '%s'",
                       SM_EXCERPT(((sm_span){ splitter->text.data + stop, end - stop })));
    advance(splitter, end);
    return SM_OK;
}

static sm_status leave_list(sm_geojson_splitter *splitter, sm_geojson_item *item, sm_error *error)
{
    sm_geojson_state *state = &splitter->state;
    size_t end = ++state->at;
    item->kind = SM_ITEM_NOTHING;
    if (state->nesting == SM_IN_COLLECTION) {
        if (scan_object(splitter, &end, false) != OBJECT_CLOSED)
            return fail_cut(splitter, error);
        SM_TRY(pass_members(splitter, end, item, error));
    }
    if (state->had_crs && !state->has_crs)
        *item = (sm_geojson_item){ .kind = SM_ITEM_CRS };
    state->nesting = SM_AT_TOP;
    state->has_crs = false;
    return SM_OK;
}

static void enter_list(sm_geojson_state *state, sm_geojson_nesting nesting)
{
    state->nesting = nesting;
    state->by_lines = false;
    state->lists++;
}

/* A Feature may have a member called "features" too. */
static bool is_feature(const sm_geojson_splitter *splitter, size_t start, size_t end)
{
    sm_span type;
    return sm_json_member((sm_span){ splitter->text.data + start, end - start }, "type", &type) &&
           sm_json_is(type, "Feature");
}

static sm_status take_object(sm_geojson_splitter *splitter, sm_geojson_item *item, sm_error *error)
{
    sm_geojson_state *state = &splitter->state;
    bool at_top = state->nesting == SM_AT_TOP;
    size_t end = item->start + 1;
    object_end how = scan_object(splitter, &end, at_top);
    if (how == OBJECT_HAS_FEATURES && is_feature(splitter, item->start, end))
        how = scan_object(splitter, &end, false);
    if (how == OBJECT_HAS_FEATURES) {
        enter_list(state, SM_IN_COLLECTION);
        return pass_members(splitter, end, item, error);
    }
    if (how == OBJECT_UNFINISHED && (!at_top || splitter->damage.status != SM_OK))
        return fail_cut(splitter, error);
    item->end = end;
    advance(splitter, end);
    state->by_lines = at_top && state->line == item->line && !state->lists &&
                      (byte_at(splitter, end) == '\n' || text_is(splitter, end, "\r\n"));
    return SM_OK;
}

/* Text that is no object becomes one bad feature: the rest of its line, or of its place in a list. */
static void take_stray_text(sm_geojson_splitter *splitter, sm_geojson_item *item)
{
    bool in_list = splitter->state.nesting != SM_AT_TOP;
    size_t end = item->start + 1;
    for (int byte;
         (byte = byte_at(splitter, end)) != NO_BYTE && byte != '\n' && byte != SM_GEOJSON_RECORD_SEPARATOR;
         end++)
        if (in_list && (byte == '{' || byte == ']'))
            break;
    splitter->state.at = item->end = end;
}

static bool opens_array_of_objects(sm_geojson_splitter *splitter, size_t at)
{
    int first = byte_at(splitter, at) == '[' ? byte_at(splitter, skip_blanks(splitter, at + 1)) : NO_BYTE;
    return first == '{' || first == ']';
}

sm_status sm_geojson_split(sm_geojson_splitter *splitter, sm_geojson_item *item, sm_error *error)
{
    sm_geojson_state *state = &splitter->state;
    item->kind = SM_ITEM_NOTHING;
    if (!pass_separators(splitter))
        return SM_OK;
    *item = (sm_geojson_item){ .kind = SM_ITEM_FEATURE,
                               .start = state->at,
                               .end = state->at,
                               .line = state->line,
                               .number = state->features + 1 };
    int first = byte_at(splitter, state->at);
    if (first == NO_BYTE) {
        item->kind = SM_ITEM_END;
        return state->nesting == SM_AT_TOP && splitter->damage.status == SM_OK ? SM_OK
                                                                               : fail_cut(splitter, error);
    }
    if (first == '{') {
        if (!state->by_lines || !take_line(splitter, item))
            SM_TRY(take_object(splitter, item, error));
    } else if (first == ']' && state->nesting != SM_AT_TOP) {
        SM_TRY(leave_list(splitter, item, error));
    } else if (state->nesting == SM_AT_TOP && opens_array_of_objects(splitter, state->at)) {
        enter_list(state, SM_IN_ARRAY);
        state->at++;
        item->kind = SM_ITEM_NOTHING;
    } else {
        take_stray_text(splitter, item);
    }
    state->features += item->kind == SM_ITEM_FEATURE;
    return SM_OK;
}

sm_status sm_geojson_split_off(sm_geojson_splitter *splitter, sm_buffer *into, sm_error *error)
{
    sm_buffer *text = &splitter->text;
    size_t taken = splitter->state.at, left = text->size - taken;
    if (left > READ_BYTES + 1 && left > taken / 4) { /* After reading ahead, keep the large buffer here. */
        sm_buffer_append(into, text->data, taken);
        memmove(text->data, text->data + taken, left);
        text->size = left;
    } else {
        sm_buffer whole = *text;
        *text = *into;
        *into = whole;
        into->size = taken;
        if (sm_buffer_reserve(text, splitter->job->plan.piece_bytes + 2 * READ_BYTES))
            sm_buffer_append(text, whole.data + taken, left);
    }
    splitter->state.at = 0;
    SM_TRY(sm_buffer_status(text, error));
    return sm_buffer_status(into, error);
}

sm_status sm_geojson_splitter_open(sm_geojson_splitter *splitter, sm_job *job, const sm_read_request *request,
                                   sm_error *error)
{
    *splitter = (sm_geojson_splitter){
        .job = job, .path = request->dataset->path, .text = sm_buffer_on(&job->budget), .state.line = 1
    };
    SM_TRY(sm_stream_open(
        &job->budget,
        (sm_stream_source){ .container = request->dataset->container, .member = request->dataset->member },
        &splitter->stream, error));
    if (byte_at(splitter, 0) == 0 || byte_at(splitter, 1) == 0)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "the file is not text, or is UTF-16 with no byte order mark: recode it with iconv");
    return sm_buffer_status(&splitter->text, error);
}

void sm_geojson_splitter_close(sm_geojson_splitter *splitter)
{
    sm_stream_close(splitter->stream);
    sm_buffer_free(&splitter->text);
}
