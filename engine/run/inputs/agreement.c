#include "run/inputs/agreement.h"

#include <stdio.h>

#include "model/nested.h"

#define MAX_LISTED 200 /* Bytes of column names in one warning. */

static const char *remedy_for(const sm_crs *a, const sm_crs *b)
{
    if (a->is_unrecognized || b->is_unrecognized)
        return "if they are in the same, name it with --crs";
    return a->projjson && b->projjson ? "bring them into one with --to-crs"
                                      : "name the missing one with --default-crs";
}

static void describe_difference(const sm_schema *a, const sm_schema *b, sm_buffer *into)
{
    if (a->has_geometry != b->has_geometry)
        sm_buffer_format(into, "there is a geometry in one and none in the other");
    else if (!a->has_geometry && !(a->crs.projjson && b->crs.projjson)) /* Copied text can have a CRS. */
        return;
    else if (!sm_crs_equal(&a->crs, &b->crs))
        sm_buffer_format(into, "the CRS is %s in one and %s in the other; %s", sm_crs_name(&a->crs),
                         sm_crs_name(&b->crs), remedy_for(&a->crs, &b->crs));
    else if (a->epoch != b->epoch)
        sm_buffer_format(into, "their coordinates have different epochs");
    else if (strcmp(a->edges, b->edges) != 0)
        sm_buffer_format(into, "edges are %s in one and %s in the other", *a->edges ? a->edges : "straight",
                         *b->edges ? b->edges : "straight");
}

static sm_status refuse_merge(const char *layer, const sm_input *first, const char *difference,
                              sm_error *error)
{
    if (!layer || !first->layer)
        return sm_fail(error, SM_ERROR_DATA, NULL, "cannot be merged with %s: %s", first->path, difference);
    return sm_fail(error, SM_ERROR_DATA, NULL, "layer %s cannot be merged with layer %s of %s: %s",
                   SM_EXCERPT(sm_span_of(layer)), SM_EXCERPT(sm_span_of(first->layer)), first->path,
                   difference);
}

sm_status sm_join_geometry(const sm_input_list *list, const char *layer, const sm_schema *input,
                           sm_schema *merged, sm_error *error)
{
    sm_buffer difference = sm_buffer_on(merged->budget), storage = difference;
    sm_input first;
    describe_difference(merged, input, &difference);
    sm_status status = sm_buffer_status(&difference, error);
    if (difference.size && (status = sm_input_list_get(list, 0, &storage, &first, error)) == SM_OK)
        status = refuse_merge(layer, &first, (const char *)difference.data, error);
    merged->geometry_types =
        merged->geometry_types && input->geometry_types ? merged->geometry_types | input->geometry_types : 0;
    sm_buffer_free(&difference);
    sm_buffer_free(&storage);
    return status;
}

static bool is_lacked_alike(const sm_merged_field *a, const sm_merged_field *b)
{
    return a->use == b->use && a->first_lacker == b->first_lacker && a->holders == b->holders;
}

/* Lists the columns that are lacked as this one is, unless it is not the first of them. */
static void list_alike(const sm_merge *merge, size_t field, sm_buffer *names)
{
    size_t unlisted = 0;
    names->size = 0;
    for (size_t i = 0; i < merge->schema.count; i++) {
        if (!is_lacked_alike(sm_merge_facts(merge, i), sm_merge_facts(merge, field)))
            continue;
        if (i < field)
            return;
        if (names->size < MAX_LISTED)
            sm_buffer_format(names, "%s\"%s\"", names->size ? ", " : "",
                             SM_EXCERPT(sm_span_of(merge->schema.fields[i].name)));
        else
            unlisted++;
    }
    if (unlisted)
        sm_buffer_format(names, " and %zu more", unlisted);
}

sm_status sm_warn_of_lacks(sm_job *job, const sm_input_list *list, const sm_merge *merge, sm_error *error)
{
    sm_buffer names = sm_buffer_on(&job->budget), storage = names;
    sm_status status = SM_OK;
    for (size_t i = 0; status == SM_OK && i < merge->schema.count; i++) {
        const sm_merged_field *facts = sm_merge_facts(merge, i);
        sm_input lacker;
        if (facts->use != SM_USE_WRITTEN || facts->holders == merge->offers)
            continue;
        list_alike(merge, i, &names);
        if (names.size &&
            (status = sm_input_list_get(list, facts->first_lacker, &storage, &lacker, error)) == SM_OK)
            sm_job_warn(job,
                        "%s: null for %zu of the %zu inputs, which have no such column; the first is %s%s%s",
                        names.data, merge->offers - facts->holders, merge->offers, lacker.path,
                        lacker.layer ? ", layer " : "", lacker.layer ? lacker.layer : "");
    }
    sm_buffer_free(&names);
    sm_buffer_free(&storage);
    return status;
}

static bool has_effect(const sm_option_row *row, const sm_input_list *list, const sm_options *given,
                       const sm_format *target)
{
    for (size_t i = 0; i < list->format_count; i++)
        if (sm_list_has(row->reading, sm_span_of(list->formats[i]->name)))
            return true;
    const char *others = row->with;
    for (sm_span other; sm_list_next(&others, &other);)
        for (const sm_option_row *known = sm_option_table; known->about.name; known++)
            if (sm_span_is(other, known->about.name) && sm_option_is_set(known, given))
                return true;
    return (!row->reading && !row->writing && !row->with) ||
           sm_list_has(row->writing, sm_span_of(target->name));
}

void sm_warn_of_idle_options(const sm_input_list *list, const sm_options *given, const sm_format *target)
{
    for (const sm_option_row *row = sm_option_table; list->format_count && row->about.name; row++) {
        if (!sm_option_is_set(row, given) || has_effect(row, list, given, target))
            continue;
        char with[32]; /* The first is the usual one. */
        snprintf(with, sizeof with, "%.*s", row->with ? (int)strcspn(row->with, ",") : 0,
                 row->with ? row->with : "");
        const char *const ways[][2] = { { "reading ", row->reading },
                                        { "writing ", row->writing },
                                        { "use with --", row->with ? with : NULL } };
        sm_buffer uses = sm_buffer_on(&list->job->budget);
        for (size_t i = 0; i < SM_COUNT(ways); i++)
            if (ways[i][1])
                sm_buffer_format(&uses, "%s%s%s", uses.size ? " or " : "", ways[i][0], ways[i][1]);
        sm_job_warn(list->job, "--%s has no effect here; it is for %s", row->about.name,
                    uses.failed ? "other jobs" : (char *)uses.data);
        sm_buffer_free(&uses);
    }
}

void sm_warn_of_losses(sm_job *job, const sm_schema *schema, const sm_format *target)
{
    if (schema->epoch != 0 && target->losses.loses_crs)
        sm_job_warn(job, "the coordinate epoch is dropped, as %s has no place for it", target->name);
    for (const sm_field *field = schema->fields;
         target->losses.loses_nesting && schema->count && field < schema->fields + schema->count; field++)
        if (sm_type_is_nested(field->type) && field->role != SM_ROLE_REST)
            sm_job_warn(job, "\"%s\" is a %s, which %s holds as JSON text",
                        SM_EXCERPT(sm_span_of(field->name)), sm_type_name(field->type), target->name);
    if (!target->losses.loses_geo_metadata)
        return;
    if (schema->edges[0])
        sm_job_warn(job, "the edges are %s, which %s cannot say, so readers will draw them straight",
                    schema->edges, target->name);
    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].is_duration)
            sm_job_warn(job, "\"%s\" is a duration, which %s holds as a bare number of %s",
                        SM_EXCERPT(sm_span_of(schema->fields[i].name)), target->name,
                        sm_field_unit(&schema->fields[i]));
    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].role == SM_ROLE_GEOMETRY)
            sm_job_warn(job, "\"%s\" is a second geometry, which %s keeps only as WKB with no CRS",
                        SM_EXCERPT(sm_span_of(schema->fields[i].name)), target->name);
}

sm_status sm_join_metadata(sm_job *job, sm_span own, sm_buffer *all, sm_error *error)
{
    for (sm_span key, value; sm_map_next(&own, &key, &value);) {
        sm_span rest = sm_buffer_span(all), known_key, known;
        bool is_known = false;
        while (!is_known && sm_map_next(&rest, &known_key, &known))
            is_known = sm_span_equal(known_key, key);
        if (!is_known) {
            sm_map_append(all, key, &value);
        } else if (known.data && !sm_span_equal(known, value)) {
            sm_job_warn(job, "the metadata \"%s\" differs between the inputs, so it is left out",
                        SM_EXCERPT(key));
            uint8_t *at = all->data + (known.data - all->data);
            sm_store_u32(at - 4, SM_NULL_ITEM);
            memmove(at, rest.data, rest.size);
            all->size -= known.size;
        }
    }
    return sm_buffer_status(all, error);
}
