#include "run/recipe.h"

#include <float.h>
#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"

#define RECIPE_VERSION 1

#define TEXT_OPTION(member)                                                                                  \
    {                                                                                                        \
#member, offsetof(sm_options, member)                                                                \
    }
static const struct {
    const char *key;
    size_t offset;
} texts[] = {
    TEXT_OPTION(layer),        TEXT_OPTION(encoding),
    TEXT_OPTION(crs),          TEXT_OPTION(geometry_column),
    TEXT_OPTION(x_column),     TEXT_OPTION(y_column),
    TEXT_OPTION(delimiter),    TEXT_OPTION(null_text),
    TEXT_OPTION(columns),      TEXT_OPTION(column_types),
    TEXT_OPTION(rest_as_map),  TEXT_OPTION(row_id),
    TEXT_OPTION(sort),         TEXT_OPTION(keep_together),
    TEXT_OPTION(partition_by),
};

static const struct {
    const char *key;
    uint32_t flag;
} flags[] = {
    { "force_2d", SM_FORCE_2D },           { "drop_m", SM_DROP_M },
    { "orient_ccw", SM_ORIENT_CCW },       { "make_valid", SM_MAKE_VALID },
    { "skip_bad_rows", SM_SKIP_BAD_ROWS },
};

static const char *get_text(const sm_options *options, size_t index)
{
    const char *text;
    memcpy(&text, (const char *)options + texts[index].offset, sizeof text);
    return text;
}

static void set_text(sm_options *options, size_t index, const char *text)
{
    memcpy((char *)options + texts[index].offset, &text, sizeof text);
}

static bool is_crs(size_t index)
{
    return texts[index].offset == offsetof(sm_options, crs);
}

static bool is_crs_code(const char *text)
{
    size_t colon = strcspn(text, ":");
    sm_span authority = { (const uint8_t *)text, colon };
    return text[colon] && !strpbrk(text, "/.") &&
           (sm_span_is(authority, "EPSG") || sm_span_is(authority, "ESRI") || sm_span_is(authority, "OGC"));
}

static void write_widenings(const sm_widenings *widenings, sm_buffer *json)
{
    for (size_t i = 0; i < widenings->fields.count; i++) {
        sm_buffer_text(json, i ? "," : ",\"widened\":{");
        sm_json_append_string(json, sm_span_of(widenings->fields.fields[i].name));
        sm_buffer_format(json, ":\"%s\"", sm_type_name(widenings->fields.fields[i].type));
    }
    sm_buffer_text(json, widenings->fields.count ? "}" : "");
    sm_buffer_text(json, widenings->measures ? ",\"measures\":true" : "");
}

void sm_recipe_write(const sm_options *options, const sm_widenings *widenings, sm_buffer *json)
{
    sm_buffer_format(json, "{\"version\":%d", RECIPE_VERSION);
    for (size_t i = 0; i < SM_COUNT(texts); i++) {
        const char *text = get_text(options, i);
        if (text && is_crs(i) && !is_crs_code(text)) {
            sm_buffer_text(json, ",\"crs_from_file\":true");
        } else if (text) {
            sm_buffer_format(json, ",\"%s\":", texts[i].key);
            sm_json_append_string(json, sm_span_of(text));
        }
    }
    for (size_t i = 0; i < SM_COUNT(flags); i++)
        if (options->flags & flags[i].flag)
            sm_buffer_format(json, ",\"%s\":true", flags[i].key);
    for (size_t i = 0; options->bbox && i < 4; i++) {
        sm_buffer_text(json, i ? "," : ",\"bbox\":[");
        sm_buffer_double(json,
                         SM_MAX(SM_MIN(options->bbox[i], DBL_MAX), -DBL_MAX)); /* JSON has no infinity. */
    }
    sm_buffer_text(json, options->bbox ? "]" : "");
    if (options->shard_count)
        sm_buffer_format(json, ",\"shard\":[%" PRIu32 ",%" PRIu32 "]", options->shard_index,
                         options->shard_count);
    if (widenings)
        write_widenings(widenings, json);
    sm_buffer_format(json, "}");
}

static bool is_set(sm_span object, const char *key)
{
    sm_span value;
    return sm_json_member(object, key, &value) && sm_span_is(value, "true");
}

static bool read_numbers(sm_span list, double *numbers, size_t count)
{
    sm_span value;
    for (size_t i = 0; i < count; i++)
        if (!sm_json_next(&list, NULL, &value) || !sm_json_number(value, &numbers[i]))
            return false;
    return true;
}

/* `strings` has room for all, so they never move. */
static bool read_options(sm_span object, sm_recipe *recipe)
{
    sm_options *options = &recipe->options;
    sm_span value;
    for (size_t i = 0; i < SM_COUNT(texts); i++) {
        if (!sm_json_member(object, texts[i].key, &value))
            continue;
        set_text(options, i, (const char *)recipe->strings.data + recipe->strings.size);
        if (!sm_json_unquote(value, &recipe->strings))
            return false;
        sm_buffer_byte(&recipe->strings, 0);
    }
    for (size_t i = 0; i < SM_COUNT(flags); i++)
        options->flags |= is_set(object, flags[i].key) ? flags[i].flag : 0;
    recipe->crs_from_file = is_set(object, "crs_from_file");
    if (sm_json_member(object, "bbox", &value)) {
        if (!read_numbers(value, recipe->bbox, 4))
            return false;
        options->bbox = recipe->bbox;
    }
    if (sm_json_member(object, "shard", &value)) {
        double shard[2];
        if (!read_numbers(value, shard, 2) || shard[0] < 0 || shard[0] + 1 > shard[1] ||
            shard[1] > UINT32_MAX)
            return false;
        options->shard_index = (uint32_t)shard[0];
        options->shard_count = (uint32_t)shard[1];
    }
    return !options->crs || is_crs_code(options->crs); /* A file must not make us open a path. */
}

static sm_status read_widenings(sm_span object, sm_budget *budget, sm_widenings *widenings, sm_error *error)
{
    sm_span widened = sm_span_of(""), key, value;
    sm_buffer name = sm_buffer_on(budget);
    sm_status status = SM_OK;
    widenings->measures |= is_set(object, "measures");
    bool has_any = sm_json_member(object, "widened", &widened) && widened.data[0] == '{';
    while (has_any && status == SM_OK && sm_json_next(&widened, &key, &value)) {
        sm_type type = SM_TYPE_UNKNOWN;
        for (int known = SM_TYPE_UNKNOWN; known <= SM_TYPE_MAP; known++)
            type = sm_json_is(value, sm_type_name((sm_type)known)) ? (sm_type)known : type;
        name.size = 0;
        sm_json_unquote(key, &name);
        status = sm_buffer_status(&name, error);
        if (status == SM_OK)
            status = sm_schema_widen(&widenings->fields, sm_buffer_span(&name), type, error);
    }
    sm_buffer_free(&name);
    return status;
}

sm_status sm_recipe_read(sm_budget *budget, const char *json, const char *path, sm_recipe *recipe,
                         sm_widenings *widenings, sm_error *error)
{
    sm_span text = sm_span_of(json), object, value;
    double version = 0;
    recipe->strings = sm_buffer_on(budget);
    if (!sm_buffer_reserve(&recipe->strings, 2 * text.size + SM_BUFFER_SLACK))
        return sm_fail_memory(error);
    bool is_sound = sm_json_take(&text, &object) && sm_json_member(object, "version", &value) &&
                    sm_json_number(value, &version);
    if (version > RECIPE_VERSION)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, path,
                       "its options were recorded by a newer shapemill; verify it with that version");
    if (!is_sound || !read_options(object, recipe))
        return sm_fail(error, SM_ERROR_DATA, path, "its record of options is damaged; convert it again");
    return read_widenings(object, budget, widenings, error);
}

void sm_recipe_free(sm_recipe *recipe)
{
    sm_buffer_free(&recipe->strings);
}

void sm_recipe_replay(const sm_recipe *recipe, sm_options *options)
{
    for (size_t i = 0; i < SM_COUNT(texts); i++)
        if (!get_text(options, i))
            set_text(options, i, get_text(&recipe->options, i));
    options->flags |= recipe->options.flags;
    if (!options->bbox)
        options->bbox = recipe->options.bbox;
    if (!options->shard_count) {
        options->shard_index = recipe->options.shard_index;
        options->shard_count = recipe->options.shard_count;
    }
}

void sm_recipe_unset(sm_options *options)
{
    for (size_t i = 0; i < SM_COUNT(texts); i++)
        set_text(options, i, NULL);
    for (size_t i = 0; i < SM_COUNT(flags); i++)
        options->flags &= ~flags[i].flag;
    options->bbox = NULL;
    options->shard_index = options->shard_count = 0;
}
