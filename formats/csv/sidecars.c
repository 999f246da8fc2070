/* The .csvt and the .prj beside a CSV, in which GDAL and QGIS keep its types and its CRS. */
#include "csv/dataset.h"
#include "csv/input.h"
#include "io/path.h"
#include "model/value.h"

#define MOST_BYTES (256 * SM_KIB)

typedef struct {
    sm_csv_input *input;
    const sm_dataset *dataset;
    sm_buffer name; /* Of the sidecar that was found last. */
    char *path;     /* The same for messages. */
} search;

static sm_status find(search *s, const char *extension, bool *is_there, sm_error *error)
{
    SM_TRY(sm_csv_find_sidecar(s->dataset, extension, &s->name, error));
    *is_there = s->name.size;
    if (!*is_there)
        return SM_OK;
    sm_free(s->name.budget, s->path);
    s->path = sm_container_path_of(s->dataset->container, s->name.budget, (const char *)s->name.data);
    return s->path ? SM_OK : sm_fail_memory(error);
}

/* Leaves `text` empty if there is no such file. */
static sm_status read_sidecar(search *s, const char *extension, sm_buffer *text, sm_error *error)
{
    bool is_there;
    sm_stream *stream;
    SM_TRY(find(s, extension, &is_there, error));
    if (!is_there)
        return SM_OK;
    if (!sm_buffer_reserve(text, MOST_BYTES + 1))
        return sm_fail_memory(error);
    sm_stream_source source = { .container = s->dataset->container, .member = (const char *)s->name.data };
    SM_TRY(sm_stream_open(text->budget, source, &stream, error));
    sm_status status = sm_stream_read(stream, text->data, MOST_BYTES + 1, &text->size, error);
    sm_stream_close(stream);
    if (status == SM_OK && text->size > MOST_BYTES)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, s->path,
                       "it is larger than 256 KiB, which no %s is; replace it, or move it away", extension);
    return status;
}

/* Takes an entry such as Real(10,2), which may be in quotes. `detail` is what stands in the brackets. */
static bool next_entry(sm_span *rest, sm_span *kind, sm_span *detail)
{
    size_t at = 0;
    while (at < rest->size && (rest->data[at] | 0x20u) - 'a' >= 26)
        at++;
    *kind = (sm_span){ rest->data + at, 0 };
    while (at < rest->size && ((rest->data[at] | 0x20u) - 'a' < 26 || (unsigned)rest->data[at] - '0' < 10))
        at++, kind->size++;
    while (at < rest->size && rest->data[at] == ' ')
        at++;
    const uint8_t *closing =
        at < rest->size && rest->data[at] == '(' ? memchr(rest->data + at, ')', rest->size - at) : NULL;
    *detail = closing ? (sm_span){ rest->data + at + 1, (size_t)(closing - rest->data) - at - 1 }
                      : (sm_span){ rest->data, 0 };
    at += closing ? detail->size + 2 : 0;
    *rest = (sm_span){ rest->data + at, rest->size - at };
    return kind->size;
}

static void declare(sm_csv_input *input, size_t index, sm_span kind, sm_span detail)
{
    static const char *const types[][2] = { { "Integer", "int32" },     { "Integer64", "int64" },
                                            { "Real", "double" },       { "CoordX", "double" },
                                            { "CoordY", "double" },     { "Point", "double" },
                                            { "Date", "date" },         { "Time", "time" },
                                            { "DateTime", "timestamp" } };
    sm_csv_column *column = &input->columns[index];
    sm_field *field = &input->base.schema.fields[index];
    const char *type = "text";
    for (size_t i = 0; i < SM_COUNT(types); i++)
        type = sm_span_is(kind, types[i][0]) ? types[i][1] : type;
    sm_field_parse_type(sm_span_of(sm_span_is(detail, "Boolean") ? "boolean" : type), field);
    if (field->type == SM_TYPE_TIMESTAMP && column->values)
        field->is_utc = !sm_value_parse(field, column->first, (uint8_t[8]){ 0 });
    column->is_declared = true;
    column->guess = field->type;
    if (sm_span_is(kind, "WKT") && input->geometry == SM_CSV_NO_COLUMN)
        input->geometry = index;
    if (sm_span_is(kind, "CoordX") || (sm_span_is(kind, "Point") && sm_span_is(detail, "X")))
        input->x = index;
    if (sm_span_is(kind, "CoordY") || (sm_span_is(kind, "Point") && sm_span_is(detail, "Y")))
        input->y = index;
}

static void apply_types(sm_csv_input *input, sm_span text, const char *path)
{
    sm_span kind, detail;
    size_t count = 0;
    for (sm_span rest = text; next_entry(&rest, &kind, &detail);)
        count++;
    if (count != input->column_count) {
        sm_job_warn(input->base.job, "%s is passed over, as it lists %zu types for %zu columns", path, count,
                    input->column_count);
        return;
    }
    for (size_t i = 0; next_entry(&text, &kind, &detail); i++)
        declare(input, i, kind, detail);
    if (input->geometry != SM_CSV_NO_COLUMN || input->x == SM_CSV_NO_COLUMN || input->y == SM_CSV_NO_COLUMN)
        input->x = input->y = SM_CSV_NO_COLUMN;
}

static sm_status read_both(search *s, sm_buffer *types, sm_error *error)
{
    sm_csv_input *input = s->input;
    bool has_shapes = false;
    SM_TRY(read_sidecar(s, ".csvt", types, error));
    if (types->size)
        apply_types(input, sm_buffer_span(types), s->path);
    SM_TRY(read_sidecar(s, ".prj", &input->prj, error));
    if (input->prj.size && !input->base.job->options.crs && !input->copies_text)
        SM_TRY(find(s, ".shp", &has_shapes, error));
    if (has_shapes)
        sm_job_warn(input->base.job,
                    "%s takes its CRS from the .prj of %s; if its own is another, pass --crs",
                    input->base.path, s->path);
    return SM_OK;
}

sm_status sm_csv_read_sidecars(sm_csv_input *input, const sm_read_request *request, sm_error *error)
{
    if (input->base.is_stream || input->is_verifying) /* We write neither, so they are not of our output. */
        return SM_OK;
    sm_buffer types = sm_buffer_on(&input->base.job->budget);
    search s = { .input = input, .dataset = request->dataset, .name = types };
    sm_status status = read_both(&s, &types, error);
    sm_buffer_free(&types);
    sm_buffer_free(&s.name);
    sm_free(types.budget, s.path);
    return status;
}
