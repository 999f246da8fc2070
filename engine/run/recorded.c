#include "run/recorded.h"

#include <float.h>
#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"

#define WITHHELD "(withheld, as it holds a URL)"

/* Whether some URL in it has a login or a query. */
static bool may_hold_secret(const char *text)
{
    while ((text = strstr(text, "://"))) {
        text += strcspn(text, "@? '\"\n");
        if (*text == '@' || *text == '?')
            return true;
    }
    return false;
}

static sm_span text_to_record(const sm_option_row *row, const sm_options *options)
{
    const char *text = sm_option_text(row, options);
    return sm_span_of(may_hold_secret(text) ? WITHHELD : text);
}

/* A path means nothing on another machine, and a file must not make us open one. */
static bool is_crs_code(const char *text)
{
    size_t colon = strcspn(text, ":");
    sm_span authority = { (const uint8_t *)text, colon };
    if (!text[colon])
        return *text && !text[strspn(text, "0123456789+")];
    return !strpbrk(text, "/.") &&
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

static void write_option(const sm_option_row *row, const sm_options *options, sm_buffer *json)
{
    if (row->is_needed_again || (row->kind == SM_OPTION_CRS && !is_crs_code(sm_option_text(row, options)))) {
        sm_buffer_format(json, ",\"%s_from_file\":true", row->recorded);
        return;
    }
    sm_buffer_format(json, ",\"%s\":", row->recorded);
    switch (row->kind) {
    case SM_OPTION_FLAG:
        sm_buffer_text(json, "true");
        break;
    case SM_OPTION_TEXT:
    case SM_OPTION_CRS:
        sm_json_append_string(json, text_to_record(row, options));
        break;
    case SM_OPTION_CHOICE:
        sm_json_append_string(json, sm_option_choice(row, sm_option_number(row, options)));
        break;
    case SM_OPTION_DISTANCE:
        sm_buffer_double(json, sm_option_distance(row, options));
        break;
    case SM_OPTION_COUNT:
    case SM_OPTION_LEVEL:
    case SM_OPTION_SIZE:
        sm_buffer_format(json, "%" PRIu64, sm_option_number(row, options));
        break;
    case SM_OPTION_BOX:
        for (size_t i = 0; i < 4; i++) { /* JSON has no infinity. */
            sm_buffer_text(json, i ? "," : "[");
            sm_buffer_double(json, SM_MAX(SM_MIN(options->bbox[i], DBL_MAX), -DBL_MAX));
        }
        sm_buffer_text(json, "]");
        break;
    case SM_OPTION_SHARD:
        sm_buffer_format(json, "[%" PRIu32 ",%" PRIu32 "]", options->shard_index, options->shard_count);
        break;
    }
}

static void write_model(const sm_schema *model, sm_buffer *json)
{
    const char *separator = "";
    sm_buffer_text(json, ",\"model\":{");
    for (size_t i = 0; i < model->count; i++) {
        if (model->fields[i].is_peeked)
            continue;
        sm_buffer_text(json, separator);
        sm_json_append_string(json, sm_span_of(model->fields[i].name));
        sm_buffer_text(json, ":\"");
        sm_field_format_type(&model->fields[i], json);
        sm_buffer_text(json, "\"");
        separator = ",";
    }
    sm_buffer_text(json, "}");
}

void sm_recorded_write(const sm_options *options, const sm_source_request *reading, sm_span notes,
                       sm_buffer *json)
{
    /* `version` is what a reader must know to replay the record, and any release can replay an empty one. */
    bool is_empty = !reading->input.layer && !reading->model;
    for (const sm_option_row *row = sm_option_table; row->about.name; row++)
        is_empty &= !row->recorded || !sm_option_is_set(row, options);
    sm_buffer_format(json, "{\"version\":%d,\"written_in\":%d", is_empty ? 1 : SM_RECORDED_VERSION,
                     SM_RECORDED_VERSION);
    for (const sm_option_row *row = sm_option_table; row->about.name; row++)
        if (row->recorded && sm_option_is_set(row, options))
            write_option(row, options, json);
    if (reading->widenings)
        write_widenings(reading->widenings, json);
    sm_json_append_member(json, "source_layer", reading->input.layer);
    sm_json_append_member(json, "source_name", options->source_column ? reading->input.label : NULL);
    if (reading->model)
        write_model(reading->model, json);
    sm_buffer_append(json, notes.data, notes.size);
    sm_buffer_format(json, "}");
}

static bool is_set(sm_span object, const char *key)
{
    sm_span value;
    return sm_json_member(object, key, &value) && sm_span_is(value, "true");
}

/* Appends a recorded value as a command line would spell it, and a NUL. */
static bool spell(const sm_option_row *row, sm_span value, sm_buffer *text)
{
    bool is_sound = true;
    if (row->kind == SM_OPTION_BOX || row->kind == SM_OPTION_SHARD) {
        const char *separator = row->kind == SM_OPTION_BOX ? "," : "/";
        for (sm_span number; sm_json_next(&value, NULL, &number);) {
            sm_buffer_text(text, text->size ? separator : "");
            sm_buffer_append(text, number.data, number.size);
        }
    } else if (!sm_option_is_text(row) && row->kind != SM_OPTION_CHOICE) {
        sm_buffer_append(text, value.data, value.size);
    } else {
        is_sound = sm_json_unquote(value, text);
    }
    sm_buffer_byte(text, 0);
    return is_sound;
}

/* Fails with SM_ERROR_USAGE for a value that the option does not take. */
static sm_status read_option(const sm_option_row *row, sm_span value, sm_settings *settings, sm_error *error)
{
    if (row->kind == SM_OPTION_FLAG) {
        settings->options.flags |= sm_span_is(value, "true") ? row->flag : 0;
        return SM_OK;
    }
    sm_buffer text = sm_buffer_on(&settings->budget);
    bool is_sound = spell(row, value, &text);
    sm_status status = sm_buffer_status(&text, error);
    if (status == SM_OK && (!is_sound || (row->kind == SM_OPTION_CRS && !is_crs_code((char *)text.data))))
        status = SM_ERROR_USAGE;
    if (status == SM_OK)
        status = sm_settings_set(settings, row->about.name, (char *)text.data, error);
    sm_buffer_free(&text);
    return status;
}

/* Reads an object of names and types. */
static sm_status read_fields(sm_span object, const char *member, sm_schema *fields, sm_error *error)
{
    sm_span listed = sm_span_of(""), key, value;
    sm_buffer name = sm_buffer_on(fields->budget);
    sm_status status = SM_OK;
    bool has_any = sm_json_member(object, member, &listed) && listed.data[0] == '{';
    while (has_any && status == SM_OK && sm_json_next(&listed, &key, &value)) {
        sm_field type = { 0 };
        if (value.data[0] == '"' && !sm_field_parse_type((sm_span){ value.data + 1, value.size - 2 }, &type))
            type = (sm_field){ 0 };
        name.size = 0;
        sm_json_unquote(key, &name);
        status = sm_buffer_status(&name, error);
        if (status == SM_OK &&
            (status = sm_schema_add(fields, sm_buffer_span(&name), type.type, error)) == SM_OK)
            sm_field_copy_type(&type, sm_schema_last(fields));
    }
    sm_buffer_free(&name);
    return status;
}

static sm_status read_text(sm_span object, const char *member, sm_budget *budget, char **copy,
                           sm_error *error)
{
    sm_span value;
    sm_buffer text = sm_buffer_on(budget);
    bool is_there = sm_json_member(object, member, &value) && sm_json_unquote(value, &text);
    *copy = is_there && !text.failed ? sm_copy_text(budget, sm_buffer_span(&text)) : NULL;
    sm_buffer_free(&text);
    return is_there && !*copy ? sm_fail_memory(error) : SM_OK;
}

sm_status sm_recorded_read(sm_budget *budget, const char *json, const char *path, sm_recorded *recorded,
                           sm_widenings *widenings, sm_error *error)
{
    sm_span text = sm_span_of(json), object, value;
    double version = 0;
    recorded->settings.budget = sm_budget_unlimited(budget);
    recorded->model.budget = budget;
    bool is_sound = sm_json_take(&text, &object) && sm_json_member(object, "version", &value) &&
                    sm_json_number(value, &version);
    if (version > SM_RECORDED_VERSION)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, path,
                       "its options were recorded by a newer shapemill; verify it with that version");
    sm_status status = is_sound ? SM_OK : SM_ERROR_USAGE;
    for (const sm_option_row *row = sm_option_table; row->about.name && status == SM_OK; row++)
        if (row->recorded && !row->is_needed_again && sm_json_member(object, row->recorded, &value))
            status = read_option(row, value, &recorded->settings, error);
    if (status == SM_ERROR_USAGE)
        return sm_fail(error, SM_ERROR_DATA, path, "its record of options is damaged; convert it again");
    SM_TRY(status);
    recorded->crs_from_file = is_set(object, "crs_from_file");
    recorded->default_crs_from_file = is_set(object, "default_crs_from_file");
    recorded->bbox_crs_from_file = is_set(object, "bbox_crs_from_file");
    recorded->to_crs_from_file = is_set(object, "to_crs_from_file");
    recorded->clip_from_file = is_set(object, "clip_from_file");
    recorded->intersects_from_file = is_set(object, "intersects_from_file");
    double written_in = 1;
    if (sm_json_member(object, "written_in", &value))
        (void)sm_json_number(value, &written_in);
    recorded->version = (int)SM_MIN(SM_MAX(written_in, 1), SM_RECORDED_VERSION);
    widenings->measures |= is_set(object, "measures");
    SM_TRY(read_text(object, "source_layer", budget, &recorded->source_layer, error));
    SM_TRY(read_text(object, "source_name", budget, &recorded->source_name, error));
    SM_TRY(read_fields(object, "model", &recorded->model, error));
    return read_fields(object, "widened", &widenings->fields, error);
}

void sm_recorded_free(sm_recorded *recorded)
{
    sm_settings_clear(&recorded->settings);
    sm_free(recorded->model.budget, recorded->source_layer);
    sm_free(recorded->model.budget, recorded->source_name);
    sm_schema_free(&recorded->model);
}

void sm_recorded_replay(const sm_recorded *recorded, sm_options *options)
{
    for (const sm_option_row *row = sm_option_table; row->about.name; row++)
        if (row->recorded && !sm_option_is_set(row, options))
            sm_option_copy(row, &recorded->settings.options, options);
}

const char *sm_recorded_find_withheld(const sm_options *replayed)
{
    for (const sm_option_row *row = sm_option_table; row->about.name; row++)
        if (row->kind == SM_OPTION_TEXT && sm_option_is_set(row, replayed) &&
            strcmp(sm_option_text(row, replayed), WITHHELD) == 0)
            return row->about.name;
    return NULL;
}

void sm_recorded_unset(sm_options *options)
{
    for (const sm_option_row *row = sm_option_table; row->about.name; row++)
        if (row->recorded)
            sm_option_copy(row, &(sm_options){ 0 }, options);
}
