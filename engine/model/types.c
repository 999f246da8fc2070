/* The types of columns: their names and widths. */
#include <stdio.h>

#include "model/schema.h"

static const struct {
    const char *name;
    uint8_t width;
    const char *other_names;
} types[] = {
    [SM_TYPE_UNKNOWN] = { "text", 0, NULL },
    [SM_TYPE_BOOL] = { "boolean", 1, "bool" },
    [SM_TYPE_INT32] = { "int32", 4, NULL },
    [SM_TYPE_INT64] = { "int64", 8, "int,integer,bigint" },
    [SM_TYPE_FLOAT] = { "float", 4, "float32" },
    [SM_TYPE_DOUBLE] = { "double", 8, "float64,real" },
    [SM_TYPE_DATE] = { "date", 4, NULL },
    [SM_TYPE_TIME] = { "time", 8, NULL },
    [SM_TYPE_TIMESTAMP] = { "timestamp", 8, "datetime,timestamptz" },
    [SM_TYPE_DECIMAL] = { "decimal", 16, NULL },
    [SM_TYPE_TEXT] = { "text", 0, "string,varchar" },
    [SM_TYPE_BINARY] = { "binary", 0, NULL },
    [SM_TYPE_MAP] = { "map", 0, NULL },
    [SM_TYPE_LIST] = { "list", 0, NULL },
    [SM_TYPE_STRUCT] = { "struct", 0, NULL },
};

size_t sm_type_width(sm_type type)
{
    return types[type].width;
}

const char *sm_type_name(sm_type type)
{
    return types[type].name;
}

static bool is_number(sm_type type)
{
    return type >= SM_TYPE_INT32 && type <= SM_TYPE_DOUBLE;
}

sm_type sm_type_join(sm_type a, sm_type b)
{
    if (a == b || a == SM_TYPE_UNKNOWN || b == SM_TYPE_UNKNOWN)
        return SM_MAX(a, b);
    if (!is_number(a) || !is_number(b))
        return SM_TYPE_TEXT;
    return SM_MAX(a, b) == SM_TYPE_INT64 ? SM_TYPE_INT64 : SM_TYPE_DOUBLE;
}

const sm_schema *sm_field_members(const sm_field *field)
{
    static const sm_field texts[] = { { .name = "key", .type = SM_TYPE_TEXT, .is_required = true },
                                      { .name = "value", .type = SM_TYPE_TEXT } };
    static const sm_schema text_map = { .fields = (sm_field *)texts, .count = 2 }, none = { 0 };
    if (field->members)
        return field->members;
    return field->type == SM_TYPE_MAP ? &text_map : &none;
}

bool sm_field_same_type(const sm_field *a, const sm_field *b)
{
    const sm_schema *ours = sm_field_members(a), *theirs = sm_field_members(b);
    bool is_same = a->type == b->type && a->scale == b->scale && a->precision == b->precision &&
                   a->is_utc == b->is_utc && a->is_duration == b->is_duration && ours->count == theirs->count;
    for (size_t i = 0; is_same && i < ours->count; i++)
        is_same = strcmp(ours->fields[i].name, theirs->fields[i].name) == 0 &&
                  sm_field_same_type(&ours->fields[i], &theirs->fields[i]);
    return is_same;
}

const char *sm_field_unit(const sm_field *field)
{
    static const char *const units[] = { "s", "ms", "us", "ns" };
    return units[field->scale / 3 % SM_COUNT(units)];
}

static bool is_in_nanoseconds(const sm_field *field)
{
    return (field->type == SM_TYPE_TIME || field->type == SM_TYPE_TIMESTAMP) && field->scale == 9;
}

bool sm_field_has_nanoseconds(const sm_field *field)
{
    bool has = is_in_nanoseconds(field);
    for (size_t i = 0; !has && field->members && i < field->members->count; i++)
        has = sm_field_has_nanoseconds(&field->members->fields[i]);
    return has;
}

void sm_field_use_microseconds(sm_field *field)
{
    if (is_in_nanoseconds(field))
        field->scale = 6;
    for (size_t i = 0; field->own_members && i < field->own_members->count; i++)
        sm_field_use_microseconds(&field->own_members->fields[i]);
}

void sm_field_format_type(const sm_field *field, sm_buffer *into)
{
    sm_buffer_format(into, "%s", field->is_duration ? "duration" : sm_type_name(field->type));
    if (field->type == SM_TYPE_DECIMAL)
        sm_buffer_format(into, "(%d,%d)", field->precision, field->scale);
    else if (field->type == SM_TYPE_TIME || field->type == SM_TYPE_TIMESTAMP || field->is_duration)
        sm_buffer_format(into, "(%s%s)", sm_field_unit(field), field->is_utc ? ",UTC" : "");
    for (size_t i = 0; field->members && i < field->members->count; i++) {
        const sm_field *member = &field->members->fields[i];
        sm_buffer_text(into, i ? "," : "<");
        if (field->type == SM_TYPE_STRUCT)
            sm_buffer_format(into, "%s:", member->name);
        sm_field_format_type(member, into);
        sm_buffer_format(into, "%s", i + 1 < field->members->count ? "" : ">");
    }
}

static bool parse_parameters(const char *text, sm_field *field)
{
    if (field->type == SM_TYPE_DECIMAL)
        return sscanf(text, "(%2hhu,%2hhu)", &field->precision, &field->scale) == 2 && field->precision &&
               field->precision <= SM_MAX_DECIMAL_DIGITS && field->scale <= field->precision;
    if (field->type != SM_TYPE_TIME && field->type != SM_TYPE_TIMESTAMP)
        return !*text;
    if (strstr(text, "(ns"))
        field->scale = 9;
    else if (strstr(text, "(ms") && field->type == SM_TYPE_TIMESTAMP)
        field->scale = 3;
    else
        field->scale = 6;
    field->is_utc |= field->type == SM_TYPE_TIMESTAMP && strstr(text, "UTC");
    return true;
}

static bool parse_duration(sm_span text, sm_field *field)
{
    for (sm_field duration = { .type = SM_TYPE_INT64, .is_duration = true }; duration.scale <= 9;
         duration.scale += 3) {
        char spelled[16];
        snprintf(spelled, sizeof spelled, "duration(%s)", sm_field_unit(&duration));
        if (sm_span_is(text, spelled)) {
            sm_field_copy_type(&duration, field);
            return true;
        }
    }
    return false;
}

bool sm_field_parse_type(sm_span text, sm_field *field)
{
    char spelled[32] = { 0 };
    if (!text.size || text.size >= sizeof spelled)
        return false;
    memcpy(spelled, text.data, text.size);
    sm_span word = { text.data, strcspn(spelled, "(") };
    for (size_t type = SM_TYPE_BOOL; type <= SM_TYPE_MAP; type++) {
        if (!sm_span_is(word, types[type].name) && !sm_list_has(types[type].other_names, word))
            continue;
        sm_field_copy_type(&(sm_field){ .type = (sm_type)type, .is_utc = sm_span_is(word, "timestamptz") },
                           field);
        return parse_parameters(spelled + word.size, field);
    }
    return parse_duration(text, field);
}
