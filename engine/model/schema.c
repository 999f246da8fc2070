#include "model/schema.h"

#include <stdio.h>

sm_status sm_schema_add(sm_schema *schema, sm_span name, sm_type type, sm_error *error)
{
    if (schema->count == SM_MAX_FIELDS)
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, NULL,
            "more than %d columns; for properties that vary by row, see --columns and --rest-as-map",
            SM_MAX_FIELDS);
    if (schema->count == schema->capacity) {
        size_t capacity = SM_MAX(2, 2 * schema->capacity);
        sm_field *fields = sm_alloc_array(schema->budget, capacity, sizeof *fields);
        if (!fields)
            return sm_fail_memory(error);
        if (schema->count)
            memcpy(fields, schema->fields, schema->count * sizeof *fields);
        sm_free(schema->budget, schema->fields);
        schema->fields = fields;
        schema->capacity = capacity;
    }
    char *copy = sm_copy_text(schema->budget, name);
    if (!copy)
        return sm_fail_memory(error);
    schema->fields[schema->count] =
        (sm_field){ .name = copy, .type = type, .origin = (int32_t)schema->count };
    schema->count++;
    return SM_OK;
}

static bool copy_if_any(sm_budget *budget, char **text)
{
    return !*text || (*text = sm_copy_text(budget, sm_span_of(*text)));
}

static void free_members(sm_budget *budget, sm_field *field)
{
    if (field->own_members)
        sm_schema_free(field->own_members);
    sm_free(budget, field->own_members);
}

sm_schema *sm_field_begin_members(sm_budget *budget, sm_field *field)
{
    free_members(budget, field);
    field->members = field->own_members = sm_alloc(budget, sizeof *field->own_members);
    if (field->own_members)
        field->own_members->budget = budget;
    return field->own_members;
}

sm_status sm_field_own_members(sm_budget *budget, sm_field *field, sm_error *error)
{
    const sm_schema *borrowed = sm_field_members(field);
    if (borrowed == field->own_members)
        return SM_OK;
    sm_schema *members = sm_field_begin_members(budget, field);
    return members ? sm_schema_copy(borrowed, borrowed->count, members, error) : sm_fail_memory(error);
}

sm_status sm_schema_append(sm_schema *schema, const sm_field *field, sm_error *error)
{
    sm_field copy = *field;
    SM_TRY(sm_schema_add(schema, sm_span_of(copy.name), copy.type, error));
    copy.name = sm_schema_last(schema)->name;
    bool is_copied = copy_if_any(schema->budget, &copy.source_name);
    is_copied &= copy_if_any(schema->budget, &copy.detail);
    is_copied &= copy_if_any(schema->budget, &copy.zone);
    is_copied &= copy_if_any(schema->budget, &copy.alias);
    is_copied &= copy_if_any(schema->budget, &copy.domain);
    copy.own_members = NULL;
    *sm_schema_last(schema) = copy;
    if (copy.members)
        SM_TRY(sm_field_own_members(schema->budget, sm_schema_last(schema), error));
    return is_copied ? SM_OK : sm_fail_memory(error);
}

sm_status sm_field_rename(sm_budget *budget, sm_field *field, sm_span name, sm_error *error)
{
    char *copy = sm_copy_text(budget, name);
    if (!copy)
        return sm_fail_memory(error);
    if (field->source_name)
        sm_free(budget, field->name);
    else
        field->source_name = field->name;
    field->name = copy;
    field->is_case_variant = false;
    return SM_OK;
}

sm_status sm_field_set_zone(sm_budget *budget, sm_field *field, sm_span zone, sm_error *error)
{
    bool is_named = zone.size && !sm_span_equal(zone, sm_span_of("UTC"));
    sm_free(budget, field->zone);
    field->zone = is_named ? sm_copy_text(budget, zone) : NULL;
    return field->zone || !is_named ? SM_OK : sm_fail_memory(error);
}

sm_field *sm_schema_find(const sm_schema *schema, sm_span name)
{
    for (size_t i = 0; i < schema->count; i++)
        if (sm_span_equal(sm_span_of(schema->fields[i].name), name))
            return &schema->fields[i];
    return NULL;
}

static sm_field *find_exact_name(const sm_schema *schema, sm_span name)
{
    for (size_t i = 0; i < schema->count; i++)
        if (sm_span_equal(sm_span_of(sm_field_exact_name(&schema->fields[i])), name))
            return &schema->fields[i];
    return NULL;
}

sm_field *sm_schema_lookup(const sm_schema *schema, sm_span name)
{
    while (name.size && !sm_schema_find(schema, name) && name.data[0] == ' ') /* As in "a, b". */
        name = (sm_span){ name.data + 1, name.size - 1 };
    sm_field *found = sm_schema_find(schema, name);
    if (found || (found = find_exact_name(schema, name)))
        return found;
    for (size_t i = 0; i < schema->count; i++) {
        if (!sm_span_is(name, schema->fields[i].name))
            continue;
        if (found)
            return NULL;
        found = &schema->fields[i];
    }
    return found;
}

sm_status sm_schema_fail_lookup(const sm_schema *schema, sm_span name, const char *option, sm_error *error)
{
    char names[360] = "none";
    size_t used = 0;
    for (size_t i = 0; i < schema->count && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "",
                                 schema->fields[i].name);
    return sm_fail(error, SM_ERROR_DATA, NULL,
                   "%s names \"%s\", which is not a column; the columns are: %s%s", option, SM_EXCERPT(name),
                   names, used >= sizeof names ? "..." : "");
}

sm_status sm_schema_widen(sm_schema *schema, sm_span name, sm_type type, sm_error *error)
{
    sm_field *field = sm_schema_find(schema, name);
    if (!field)
        return sm_schema_add(schema, name, type, error);
    field->type = sm_type_join(field->type, type);
    return SM_OK;
}

/* Whether `name` is empty, reserved, or that of one of the first `count` fields. */
static bool is_taken(const sm_schema *schema, size_t count, const char *reserved, const char *name)
{
    sm_span wanted = sm_span_of(name);
    if (sm_list_has(reserved, wanted))
        return true;
    for (size_t i = 0; i < count; i++)
        if ((schema->fields[i].name[0] | 0x20) == (name[0] | 0x20) &&
            sm_span_is(wanted, schema->fields[i].name))
            return true;
    return !*name;
}

sm_status sm_schema_make_unique(sm_job *job, sm_schema *schema, const char *reserved, uint64_t *renamed,
                                sm_error *error)
{
    for (size_t i = 0; i < schema->count; i++) {
        sm_field *field = &schema->fields[i];
        if (!is_taken(schema, i, reserved, field->name))
            continue;
        size_t suffix = *field->name ? 1 : i + 1;
        for (size_t earlier = 0; earlier < i && *field->name; earlier++) {
            const char *former = schema->fields[earlier].source_name;
            suffix += former && sm_span_is(sm_span_of(former), field->name);
        }
        sm_buffer name = sm_buffer_on(schema->budget);
        do {
            name.size = 0;
            sm_buffer_format(&name, "%s_%zu", *field->name ? field->name : "field", suffix++);
        } while (!name.failed && is_taken(schema, schema->count, reserved, (char *)name.data));
        if (name.failed) {
            sm_buffer_free(&name);
            return sm_fail_memory(error);
        }
        sm_job_warn(job, "column \"%s\" is renamed \"%s\", as its name is %s", field->name, (char *)name.data,
                    *field->name ? "taken" : "empty");
        sm_span was = sm_span_of(field->name);
        field->is_case_variant = was.size && !field->source_name && !sm_list_has(reserved, was) &&
                                 find_exact_name(schema, was) == field;
        if (field->source_name)
            sm_free(schema->budget, field->name);
        else
            field->source_name = field->name;
        field->name = (char *)name.data;
        ++*renamed;
    }
    return SM_OK;
}

sm_status sm_schema_copy_geometry(const sm_schema *from, sm_schema *to, sm_error *error)
{
    to->has_geometry = from->has_geometry;
    to->geometry_types = from->geometry_types;
    to->epoch = from->epoch;
    memcpy(to->edges, from->edges, sizeof to->edges);
    sm_crs_free(to->budget, &to->crs);
    return sm_crs_copy(to->budget, &from->crs, &to->crs, error);
}

sm_status sm_schema_copy(const sm_schema *from, size_t count, sm_schema *to, sm_error *error)
{
    to->budget = to->budget ? to->budget : from->budget;
    for (size_t i = 0; i < count; i++)
        SM_TRY(sm_schema_append(to, &from->fields[i], error));
    return sm_schema_copy_geometry(from, to, error);
}

static const char *crs_label(const sm_crs *crs)
{
    return crs->name ? crs->name : "unknown";
}

bool sm_schema_agrees(const sm_schema *a, const sm_schema *b, char *difference, size_t size)
{
    for (size_t i = 0; i < SM_MAX(a->count, b->count); i++) {
        const sm_field *x = i < a->count ? &a->fields[i] : NULL, *y = i < b->count ? &b->fields[i] : NULL;
        if (!x || !y || strcmp(x->name, y->name) != 0)
            snprintf(difference, size, "column %zu is \"%s\" in one and \"%s\" in the other", i + 1,
                     x ? x->name : "(missing)", y ? y->name : "(missing)");
        else if (strcmp(sm_type_name(x->type), sm_type_name(y->type)) != 0)
            snprintf(difference, size, "column \"%s\" is %s in one and %s in the other", x->name,
                     sm_type_name(x->type), sm_type_name(y->type));
        else if (x->scale != y->scale || x->precision != y->precision || x->is_utc != y->is_utc ||
                 x->is_duration != y->is_duration)
            snprintf(difference, size,
                     "column \"%s\" has one precision or time zone in one and another in the other", x->name);
        else if (sm_type_is_nested(x->type) && !sm_field_same_type(x, y))
            snprintf(difference, size, "column \"%s\" has other members in one than in the other", x->name);
        else
            continue;
        return false;
    }
    if (a->has_geometry != b->has_geometry)
        snprintf(difference, size, "there is a geometry in one and none in the other");
    else if (!sm_crs_equal(&a->crs, &b->crs))
        snprintf(difference, size, "the CRS is %s in one and %s in the other", crs_label(&a->crs),
                 crs_label(&b->crs));
    else
        return true;
    return false;
}

void sm_schema_truncate(sm_schema *schema, size_t count)
{
    while (schema->count > count) {
        sm_field *field = &schema->fields[--schema->count];
        sm_free(schema->budget, field->name);
        sm_free(schema->budget, field->source_name);
        sm_free(schema->budget, field->detail);
        sm_free(schema->budget, field->zone);
        sm_free(schema->budget, field->alias);
        sm_free(schema->budget, field->domain);
        free_members(schema->budget, field);
    }
}

void sm_schema_free(sm_schema *schema)
{
    sm_schema_truncate(schema, 0);
    sm_free(schema->budget, schema->fields);
    sm_crs_free(schema->budget, &schema->crs);
    *schema = (sm_schema){ .budget = schema->budget };
}
