#include "model/crs.h"

#include <errno.h>
#include <stdio.h>

#include "base/json.h"
#include "base/utf8.h"
#include "io/file.h"
#include "model/crs/definition.h"
#include "model/crs/table.h"

#define MAX_TEXT_KIB 256
#define CODE_SIZE 96

static sm_span trimmed(sm_span text)
{
    while (text.size && text.data[text.size - 1] <= ' ')
        text.size--;
    for (sm_span blank; text.size && text.data[0] <= ' ';)
        sm_span_take(&text, 1, 1, &blank);
    return text;
}

static sm_status keep_text(sm_budget *budget, sm_span text, char **copy, sm_error *error)
{
    *copy = sm_copy_text(budget, text);
    return *copy ? SM_OK : sm_fail_memory(error);
}

static sm_status check_size(uint64_t size, const char *path, sm_error *error)
{
    if (size <= MAX_TEXT_KIB * SM_KIB)
        return SM_OK;
    return sm_fail(error, SM_ERROR_UNSUPPORTED, path,
                   "the CRS's description is longer than %d KiB; give the CRS as --crs EPSG:N", MAX_TEXT_KIB);
}

/* Fills in all but the WKT from complete PROJJSON. */
static sm_status adopt(sm_budget *budget, sm_span json, sm_crs *crs, sm_error *error)
{
    sm_crs_definition definition;
    sm_span source, name;
    crs->is_geographic =
        sm_crs_read_projjson(json, &definition) && definition.horizontal.kind == SM_CRS_GEOGRAPHIC;
    sm_crs_id id = definition.id;
    if (id.authority.size && id.authority.size < sizeof crs->authority && id.code.size &&
        id.code.size < sizeof crs->code) {
        memcpy(crs->authority, id.authority.data, id.authority.size);
        memcpy(crs->code, id.code.data, id.code.size);
    }
    SM_TRY(keep_text(budget, json, &crs->projjson, error));
    sm_buffer plain = sm_buffer_on(budget);
    sm_status status = SM_OK;
    if (sm_json_member(sm_json_member(json, "source_crs", &source) ? source : json, "name", &name) &&
        sm_json_unquote(name, &plain) && plain.size)
        status = keep_text(budget, sm_buffer_span(&plain), &crs->name, error);
    if (status == SM_OK)
        status = sm_buffer_status(&plain, error);
    sm_buffer_free(&plain);
    return status;
}

/* Adopts what is in `json`, if anything, and frees it. */
static sm_status adopt_buffer(sm_buffer *json, sm_crs *crs, sm_error *error)
{
    sm_status status = sm_buffer_status(json, error);
    if (status == SM_OK && json->size)
        status = adopt(json->budget, sm_buffer_span(json), crs, error);
    sm_buffer_free(json);
    return status;
}

/* ---- Codes ---- */

/* Turns "epsg:4326", "4326", a URN or an OGC URL into "EPSG:4326". False if the text is none of those. */
static bool spell_simple_code(sm_span text, char code[CODE_SIZE])
{
    static const char *const ogc_codes[] = { "CRS84", "CRS84h", "CRS83", "CRS27" };
    size_t start = text.size;
    while (start > 0 && !strchr(":/# ", text.data[start - 1]))
        start--;
    sm_span head, tail = text;
    sm_span_take(&tail, start, 1, &head);
    if (text.size >= CODE_SIZE || !tail.size ||
        (head.size && !memchr(head.data, ':', head.size) && head.data[start - 1] != ' '))
        return false;
    for (size_t i = 0; i < SM_COUNT(ogc_codes); i++) {
        if (sm_span_is(tail, ogc_codes[i]) || sm_crs_names_agree(text, sm_span_of(ogc_codes[i]))) {
            snprintf(code, CODE_SIZE, "OGC:%s", ogc_codes[i]);
            return true;
        }
    }
    bool esri = sm_crs_name_holds(head, "esri");
    snprintf(code, CODE_SIZE, "%s:%.*s", esri ? "ESRI" : "EPSG", (int)tail.size, (const char *)tail.data);
    return strspn(code + strlen("EPSG:"), "0123456789") == tail.size &&
           (esri || !head.size || sm_crs_name_holds(head, "epsg"));
}

/* A horizontal CRS, and perhaps a vertical one. */
typedef struct {
    char first[CODE_SIZE], second[CODE_SIZE];
} codes;

/* Also takes a sum such as "EPSG:2263+6360". */
static bool spell_code(sm_span text, codes *code)
{
    const uint8_t *plus = text.size ? memchr(text.data, '+', text.size) : NULL;
    size_t size = plus ? (size_t)(plus - text.data) : text.size;
    code->second[0] = 0;
    return spell_simple_code(trimmed((sm_span){ text.data, size }), code->first) &&
           (!plus || spell_simple_code(trimmed((sm_span){ plus + 1, text.size - size - 1 }), code->second));
}

/* ESRI uses EPSG's numbers and adds higher ones, so each is often quoted under the other's name. */
static void find_simple_code(const char *code, sm_buffer *json)
{
    char other[CODE_SIZE];
    if (sm_list_has(SM_WEB_MERCATOR_CODES, sm_span_of(strchr(code, ':') + 1)))
        code = "EPSG:3857";
    sm_crs_table_projjson(sm_span_of(code), json);
    snprintf(other, sizeof other, "%s%s", strncmp(code, "EPSG", 4) == 0 ? "ESRI" : "EPSG", strchr(code, ':'));
    if (!json->size)
        sm_crs_table_projjson(sm_span_of(other), json);
}

static bool has_type(const sm_buffer *json, const char *wanted)
{
    sm_span type;
    return sm_json_member(sm_buffer_span(json), "type", &type) && sm_json_is(type, wanted);
}

/* Appends nothing unless the CRS places points on the Earth. */
static void find_code(const codes *code, sm_buffer *json)
{
    sm_buffer horizontal = sm_buffer_on(json->budget), vertical = horizontal;
    find_simple_code(code->first, &horizontal);
    if (code->second[0])
        find_simple_code(code->second, &vertical);
    json->failed |= horizontal.failed || vertical.failed;
    if (!json->failed && !code->second[0] && !has_type(&horizontal, "VerticalCRS"))
        sm_buffer_append(json, horizontal.data, horizontal.size);
    else if (!json->failed && has_type(&vertical, "VerticalCRS") &&
             (has_type(&horizontal, "GeographicCRS") || has_type(&horizontal, "ProjectedCRS")))
        sm_crs_combine(sm_buffer_span(&horizontal), sm_buffer_span(&vertical), (sm_span){ 0 },
                       (sm_crs_id){ 0 }, json);
    sm_buffer_free(&horizontal);
    sm_buffer_free(&vertical);
}

sm_status sm_crs_from_code(sm_job *job, const char *code, sm_crs *crs, sm_error *error)
{
    codes spelled;
    sm_buffer json = sm_buffer_on(&job->budget);
    if (spell_code(sm_span_of(code), &spelled))
        find_code(&spelled, &json);
    SM_TRY(adopt_buffer(&json, crs, error));
    if (crs->projjson)
        return SM_OK;
    return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                   "%s is not the code of a geographic, projected or compound CRS that this version knows; "
                   "check it, or give --crs a file of WKT or PROJJSON",
                   SM_EXCERPT(sm_span_of(code)));
}

/* ---- Text ---- */

/* Appends the text as UTF-8. Dropping byte order marks and NULs also makes sense of ASCII saved as UTF-16. */
static void clean(sm_span text, sm_buffer *into)
{
    for (sm_span character; text.size;) {
        size_t size = sm_utf8_character(text);
        sm_span_take(&text, size ? size : 1, 1, &character);
        uint8_t first = character.data[0];
        if (first == 0 || first == 0x1a || first >= 0xfe || sm_span_is(character, "\xef\xbb\xbf"))
            continue;
        character = size ? character : sm_span_of("\xef\xbf\xbd");
        sm_buffer_append(into, character.data, character.size);
    }
}

/* Each of these appends PROJJSON, or else says why it cannot. */

static const char *translate_projjson(sm_span text, sm_buffer *json)
{
    sm_span object, unused;
    char given[CODE_SIZE];
    codes code;
    if (!sm_json_take(&text, &object) || text.size)
        return "it is not valid JSON";
    sm_crs_id id = sm_crs_read_json_id(object);
    bool is_complete = sm_json_member(object, "coordinate_system", &unused) ||
                       sm_json_member(object, "components", &unused) ||
                       sm_json_member(object, "source_crs", &unused);
    bool is_retired = sm_list_has(SM_WEB_MERCATOR_CODES, id.code) && !sm_span_is(id.code, "3857");
    if (is_complete && !is_retired) {
        sm_buffer_append(json, object.data, object.size);
        return NULL;
    }
    /* Some writers give nothing but the code. */
    snprintf(given, sizeof given, "%.16s:%.16s", SM_CRS_KEY(id.authority), SM_CRS_KEY(id.code));
    if (spell_code(sm_span_of(given), &code))
        find_code(&code, json);
    return json->size ? NULL : "it is neither complete PROJJSON nor a known code";
}

/* GDAL has names for GeoPackage's two ways of having no CRS, and ArcGIS an identifier for its own. */
static bool is_undefined(sm_span text)
{
    static const char *const marks[] = { "undefinedgeographicsrs", "undefinedcartesiansrs", "undefinedsrs",
                                         "b286c06b087911d2aaca00c04fa33c20", "localcsunknown" };
    bool is_marked = false;
    for (size_t i = 0; i < SM_COUNT(marks); i++)
        is_marked |= sm_crs_name_holds(text, marks[i]);
    return is_marked;
}

static const char *translate_wkt(sm_span text, sm_buffer *json)
{
    sm_crs_definition definition;
    sm_buffer rewritten = sm_buffer_on(json->budget);
    if (sm_crs_keywords_to_wkt(text, &rewritten))
        text = sm_buffer_span(&rewritten);
    const char *fault = sm_crs_read_wkt(text, &definition);
    if (!fault && !sm_crs_identify(&definition, json))
        fault = "its projection, or one of its parameters, is not one that we know";
    json->failed |= rewritten.failed;
    sm_buffer_free(&rewritten);
    return fault;
}

static const char *translate(sm_span text, sm_buffer *json, bool *is_wkt)
{
    codes code;
    *is_wkt = false;
    if (is_undefined(text))
        return "it is marked as undefined";
    if (text.data[0] == '{')
        return translate_projjson(text, json);
    if (spell_code(text, &code)) {
        find_code(&code, json);
        return json->size ? NULL : "its code is not known";
    }
    *is_wkt = true;
    return translate_wkt(text, json);
}

/* Takes WKT, PROJJSON or a code, since files hold any of them under any name. `fault` is NULL or says why
 * the CRS stays unknown. */
static sm_status from_text(sm_job *job, sm_span raw, const char *path, sm_crs *crs, const char **fault,
                           sm_error *error)
{
    sm_buffer cleaned = sm_buffer_on(&job->budget), json = cleaned;
    bool is_wkt = false;
    SM_TRY(check_size(raw.size, path, error));
    clean(raw, &cleaned);
    sm_span text = trimmed(sm_buffer_span(&cleaned));
    *fault = text.size ? translate(text, &json, &is_wkt) : NULL;
    crs->is_unrecognized = *fault && !is_undefined(text);
    json.failed |= cleaned.failed;
    sm_status status = adopt_buffer(&json, crs, error);
    if (status == SM_OK && (is_wkt || *fault))
        status = keep_text(&job->budget, text, &crs->wkt, error);
    sm_buffer_free(&cleaned);
    return status;
}

static const sm_translation *recall(const sm_job *job, sm_span text)
{
    for (const sm_translation *known = job->translations; known < job->translations + SM_KEPT_TRANSLATIONS;
         known++)
        if (known->projjson && sm_span_equal(trimmed(text), sm_span_of(known->wkt)))
            return known;
    return NULL;
}

static sm_status remember(sm_job *job, const sm_crs *crs, sm_error *error)
{
    sm_translation *oldest = &job->translations[job->translation_count++ % SM_KEPT_TRANSLATIONS];
    sm_free(&job->budget, oldest->wkt);
    sm_free(&job->budget, oldest->projjson);
    *oldest = (sm_translation){ 0 };
    SM_TRY(keep_text(&job->budget, sm_span_of(crs->wkt), &oldest->wkt, error));
    return keep_text(&job->budget, sm_span_of(crs->projjson), &oldest->projjson, error);
}

sm_status sm_crs_from_wkt(sm_job *job, sm_span text, const char *path, sm_crs *crs, sm_error *error)
{
    const char *fault;
    sm_job *keeper = job->parent ? job->parent : job;
    const sm_translation *known = recall(keeper, text);
    if (known) {
        SM_TRY(keep_text(&job->budget, sm_span_of(known->wkt), &crs->wkt, error));
        return adopt(&job->budget, sm_span_of(known->projjson), crs, error);
    }
    SM_TRY(from_text(job, text, path, crs, &fault, error));
    if (job->workers && crs->wkt && crs->projjson) /* Only a job that has begun will end, and free it. */
        SM_TRY(remember(keeper, crs, error));
    if (fault && !job->options.crs && (crs->is_unrecognized || !job->options.default_crs))
        sm_job_warn(job, "%s%sthe CRS is left unknown because %s: %s; name it with %s", path ? path : "",
                    path ? ": " : "", fault, SM_EXCERPT(sm_span_of(crs->wkt)),
                    crs->is_unrecognized ? "--crs" : sm_crs_option_to_advise(job));
    return SM_OK;
}

sm_status sm_crs_from_projjson(sm_job *job, sm_span text, sm_crs *crs, sm_error *error)
{
    /* Against the rules, some writers put WKT or a code in a JSON string. */
    sm_buffer inner = sm_buffer_on(&job->budget);
    text = trimmed(text);
    if (sm_span_is(text, "null"))
        return SM_OK;
    SM_TRY(check_size(text.size, NULL, error));
    if (sm_json_unquote(text, &inner))
        text = sm_buffer_span(&inner);
    sm_status status = sm_buffer_status(&inner, error);
    if (status == SM_OK)
        status = sm_crs_from_wkt(job, text, NULL, crs, error);
    sm_buffer_free(&inner);
    return status;
}

static sm_status read_whole(sm_budget *budget, const char *path, sm_buffer *text, sm_error *error)
{
    sm_file file = { 0 };
    SM_TRY(sm_file_open(&file, budget, path, SM_FILE_READ, error));
    size_t room =
        file.is_stream ? MAX_TEXT_KIB * SM_KIB + 1 : (size_t)SM_MIN(file.size, MAX_TEXT_KIB * SM_KIB) + 1;
    sm_status status = sm_buffer_reserve(text, room)
                           ? sm_file_read(&file, text->data, room, &text->size, error)
                           : sm_fail_memory(error);
    sm_file_close(&file);
    return status;
}

sm_status sm_crs_from_option(sm_job *job, const char *option, const char *value, sm_crs *crs, sm_error *error)
{
    codes code;
    if (spell_code(sm_span_of(value), &code))
        return sm_crs_from_code(job, value, crs, error);
    sm_buffer text = sm_buffer_on(&job->budget);
    const char *fault = NULL;
    bool is_inline = value[0] == '{' || (strstr(value, "[\"") && strchr(value, ','));
    sm_status status = is_inline ? SM_OK : read_whole(&job->budget, value, &text, error);
    if (status == SM_ERROR_IO && error->os_errno == ENOENT)
        status = sm_fail(error, SM_ERROR_USAGE, NULL, "%s %s is neither a code such as EPSG:4326 nor a file",
                         option, SM_EXCERPT(sm_span_of(value)));
    const char *path = is_inline ? NULL : value;
    if (status == SM_OK)
        status =
            from_text(job, is_inline ? sm_span_of(value) : sm_buffer_span(&text), path, crs, &fault, error);
    sm_buffer_free(&text);
    if (status != SM_OK || crs->projjson)
        return status;
    return sm_fail(error, SM_ERROR_DATA, path, "%s cannot use this because %s; give a code or PROJJSON",
                   option, fault ? fault : "it is empty");
}

/* ---- The rest ---- */

const char *sm_crs_name(const sm_crs *crs)
{
    if (crs->name)
        return crs->name;
    return crs->projjson ? "unnamed" : "unknown";
}

sm_status sm_crs_copy(sm_budget *budget, const sm_crs *from, sm_crs *crs, sm_error *error)
{
    *crs = *from;
    crs->projjson = crs->wkt = crs->name = NULL;
    if (from->projjson)
        SM_TRY(keep_text(budget, sm_span_of(from->projjson), &crs->projjson, error));
    if (from->wkt)
        SM_TRY(keep_text(budget, sm_span_of(from->wkt), &crs->wkt, error));
    return from->name ? keep_text(budget, sm_span_of(from->name), &crs->name, error) : SM_OK;
}

void sm_crs_free(sm_budget *budget, sm_crs *crs)
{
    sm_free(budget, crs->projjson);
    sm_free(budget, crs->wkt);
    sm_free(budget, crs->name);
    *crs = (sm_crs){ 0 };
}

static bool are_equal(const sm_crs *a, const sm_crs *b, bool in_plane)
{
    sm_crs_definition first, second;
    if (!a->projjson || !b->projjson)
        return !a->projjson && !b->projjson && (!a->wkt || !b->wkt || strcmp(a->wkt, b->wkt) == 0);
    if (strcmp(a->projjson, b->projjson) == 0 ||
        (a->code[0] && strcmp(a->code, b->code) == 0 && strcmp(a->authority, b->authority) == 0))
        return true;
    if (!sm_crs_read_projjson(sm_span_of(a->projjson), &first) ||
        !sm_crs_read_projjson(sm_span_of(b->projjson), &second))
        return false;
    for (size_t i = 0; i < SM_COUNT(first.horizontal.datum.to_wgs84); i++) {
        if (first.horizontal.datum.has_shift && second.horizontal.datum.has_shift &&
            !sm_crs_same_unit(first.horizontal.datum.to_wgs84[i], second.horizontal.datum.to_wgs84[i]))
            return false;
    }
    if (in_plane && first.horizontal.kind == SM_CRS_GEOGRAPHIC)
        first.horizontal.length = second.horizontal.length;
    return sm_crs_same_component(&first.horizontal, &second.horizontal) &&
           (in_plane || sm_crs_same_component(&first.vertical, &second.vertical));
}

bool sm_crs_equal(const sm_crs *a, const sm_crs *b)
{
    return are_equal(a, b, false);
}

bool sm_crs_equal_in_plane(const sm_crs *a, const sm_crs *b)
{
    return are_equal(a, b, true);
}

/* Frees `text`, after making a string of it if it `is_whole`. */
static sm_status deliver(sm_buffer *text, bool is_whole, char **wkt, sm_error *error)
{
    *wkt = NULL;
    sm_status status = sm_buffer_status(text, error);
    if (status == SM_OK && is_whole)
        status = keep_text(text->budget, sm_buffer_span(text), wkt, error);
    sm_buffer_free(text);
    return status;
}

sm_status sm_crs_to_wkt(sm_job *job, const sm_crs *crs, char **wkt, sm_error *error)
{
    sm_crs_definition definition;
    sm_buffer text = sm_buffer_on(&job->budget);
    return deliver(&text,
                   crs->projjson && sm_crs_read_projjson(sm_span_of(crs->projjson), &definition) &&
                       sm_crs_write_wkt(&definition, &text),
                   wkt, error);
}

sm_status sm_crs_to_wkt2(sm_job *job, const sm_crs *crs, char **wkt, sm_error *error)
{
    sm_buffer text = sm_buffer_on(&job->budget);
    return deliver(&text, crs->projjson && sm_crs_write_wkt2(sm_span_of(crs->projjson), &text), wkt, error);
}

/* The table names a coded CRS's datum as its successor only where that moves nothing. Another projection
 * would. */
static bool has_projection(const sm_crs *crs, const sm_crs_component *wanted)
{
    sm_crs_definition definition;
    return crs->projjson && sm_crs_read_projjson(sm_span_of(crs->projjson), &definition) &&
           sm_crs_axes_are_usual(definition.horizontal.axes) == sm_crs_axes_are_usual(wanted->axes) &&
           sm_crs_same_projection(definition.horizontal, *wanted);
}

sm_status sm_crs_to_prj(sm_job *job, const sm_crs *crs, char **wkt, sm_error *error)
{
    sm_crs_definition definition;
    sm_buffer text = sm_buffer_on(&job->budget);
    if (!crs->projjson) {
        sm_buffer_text(&text, crs->wkt ? crs->wkt : "");
        return deliver(&text, crs->wkt != NULL, wkt, error);
    }
    bool is_whole =
        sm_crs_read_projjson(sm_span_of(crs->projjson), &definition) && sm_crs_write_esri(&definition, &text);
    bool is_esris_own = strcmp(crs->authority, "ESRI") == 0;
    if (is_whole && !is_esris_own && (!crs->code[0] || definition.horizontal.kind == SM_CRS_PROJECTED)) {
        sm_crs back = { 0 };
        const char *fault;
        text.failed |= from_text(job, sm_buffer_span(&text), NULL, &back, &fault, error) == SM_ERROR_MEMORY;
        is_whole = crs->code[0] ? has_projection(&back, &definition.horizontal) : sm_crs_equal(crs, &back);
        sm_crs_free(&job->budget, &back);
    }
    SM_TRY(deliver(&text, is_whole, wkt, error));
    return is_whole ? SM_OK : sm_crs_to_wkt(job, crs, wkt, error);
}
