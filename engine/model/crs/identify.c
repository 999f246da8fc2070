/* Finds a CRS in the table by its code, name or parameters, and takes that entry only if it says the same
 * thing. */
#include <stdio.h>

#include "base/json.h"
#include "model/crs/definition.h"
#include "model/crs/table.h"

/* One of the table's entries. */
typedef struct {
    sm_buffer json;
    sm_crs_definition definition;
} entry;

typedef bool entry_test(const sm_crs_definition *candidate, const void *wanted);

static bool load_if(entry *found, sm_span code, entry_test *fits, const void *wanted)
{
    sm_crs_table_projjson(code, &found->json);
    if (!found->json.failed && sm_crs_read_projjson(sm_buffer_span(&found->json), &found->definition) &&
        fits(&found->definition, wanted))
        return true;
    found->json.size = 0;
    return false;
}

static bool find_by_id(entry *found, sm_crs_id id, entry_test *fits, const void *wanted)
{
    char code[2 * SM_CRS_KEY_SIZE];
    snprintf(code, sizeof code, "%s:%s", SM_CRS_KEY(id.authority), SM_CRS_KEY(id.code));
    for (char *letter = code; *letter; letter++)
        *letter = (char)(*letter >= 'a' ? *letter - 'a' + 'A' : *letter);
    return id.code.size && load_if(found, sm_span_of(code), fits, wanted);
}

static bool find_by_name(entry *found, const char *prefix, sm_span name, entry_test *fits, const void *wanted)
{
    sm_buffer codes = sm_buffer_on(found->json.budget);
    bool any = false;
    sm_crs_table_find(prefix, name, &codes);
    for (sm_span rest = sm_buffer_span(&codes), code; !any && sm_json_next(&rest, NULL, &code);)
        any = load_if(found, sm_crs_unquoted(code), fits, wanted);
    found->json.failed |= codes.failed;
    sm_buffer_free(&codes);
    return any;
}

static void close_entry(entry *found, sm_buffer *result)
{
    result->failed |= found->json.failed;
    sm_buffer_free(&found->json);
}

/* For a candidate that goes by the datum's name. Writers may drop the plus of "CH1903+", but never add one.
 */
static bool has_datum(const sm_crs_definition *candidate, const void *wanted)
{
    const sm_crs_datum *known = &candidate->horizontal.datum, *datum = wanted;
    return sm_crs_same_figure(known, datum) &&
           (sm_crs_name_ends_in_plus(known->name) || !sm_crs_name_ends_in_plus(datum->name));
}

static bool is_component(const sm_crs_definition *candidate, const void *component)
{
    return candidate->vertical.kind == SM_CRS_NONE &&
           sm_crs_same_component(&candidate->horizontal, component);
}

/* For a component that states its code but calls its datum something that we have never seen. */
static bool is_component_on_any_datum(const sm_crs_definition *candidate, const void *component)
{
    sm_crs_component renamed = *(const sm_crs_component *)component;
    renamed.datum.name = candidate->horizontal.datum.name;
    return is_component(candidate, &renamed);
}

static bool is_compound(const sm_crs_definition *candidate, const void *components)
{
    const sm_crs_definition *wanted = components;
    return sm_crs_same_component(&candidate->horizontal, &wanted->horizontal) &&
           sm_crs_same_component(&candidate->vertical, &wanted->vertical);
}

typedef struct {
    const sm_crs_component *component;
    entry *found;
} search;

/* Whether the table has the component under its code or name, if its datum is taken to be that of `base`. */
static bool leads_to_component(const sm_crs_definition *base, const void *context)
{
    const search *wanted = context;
    sm_crs_component component = *wanted->component;
    component.datum.name = base->horizontal.datum.name;
    return has_datum(base, &wanted->component->datum) &&
           (find_by_id(wanted->found, component.id, is_component, &component) ||
            find_by_name(wanted->found, "name:", component.name, is_component, &component));
}

/* For a projection with a home-made name, on the datum of `base`. */
static bool find_by_parameters(entry *found, const entry *base, sm_crs_component component)
{
    char prefix[16];
    double meridian = 0;
    for (size_t i = component.parameter_count; i--;) {
        int code = component.parameters[i].code; /* EPSG's four ways to name the longitude of an origin. */
        if (code == 8802 || code == 8812 || code == 8822 || code == 8833)
            meridian = sm_crs_parameter_value(&component.parameters[i]);
    }
    if (component.kind != SM_CRS_PROJECTED || !(meridian >= -360 && meridian <= 360))
        return false;
    /* The odd fraction keeps round longitudes, however they were rounded, off the border of two keys. */
    snprintf(prefix, sizeof prefix, "grid:%d", (int)(meridian + 360.123) % 360);
    component.datum.name = base->definition.horizontal.datum.name;
    return find_by_name(found, prefix, component.datum.name, is_component, &component);
}

/* For a component that the table lacks, although it has the datum: `base` is the plainest CRS that uses it.
 */
static void build_on(const entry *base, sm_crs_component *component, sm_buffer *json)
{
    const sm_crs_component *plainest = &base->definition.horizontal;
    component->datum = plainest->datum; /* This drops a TOWGS84: readers know better ones. */
    if (sm_crs_same_component(plainest, component))
        sm_buffer_append(json, base->json.data, base->json.size);
    else
        sm_crs_write_projjson(
            component, plainest->length.size == 0 ? sm_buffer_span(&base->json) : (sm_span){ 0 }, json);
}

/* Esri's names for datums begin with "D_". */
static sm_span without_prefix(sm_span name)
{
    sm_span prefix;
    if (name.size > 2 && sm_span_is((sm_span){ name.data, 2 }, "D_"))
        sm_span_take(&name, 2, 1, &prefix);
    return name;
}

bool sm_crs_find_datum(sm_budget *budget, const sm_crs_datum *datum, char code[SM_CRS_CODE_SIZE])
{
    entry base = { .json = sm_buffer_on(budget) };
    const sm_crs_id *id = &base.definition.id;
    code[0] = 0;
    if (find_by_name(&base, "datum:", without_prefix(datum->name), has_datum, datum))
        (void)snprintf(code, SM_CRS_CODE_SIZE, "%.*s:%.*s", (int)id->authority.size,
                       (const char *)id->authority.data, (int)id->code.size, (const char *)id->code.data);
    bool has_failed = base.json.failed;
    sm_buffer_free(&base.json);
    return !has_failed;
}

static void identify_component(sm_crs_component *component, sm_buffer *json)
{
    entry base = { .json = sm_buffer_on(json->budget) }, found = base;
    const char *datums = component->kind == SM_CRS_VERTICAL ? "vdatum:" : "datum:";
    sm_span *datum = &component->datum.name;
    *datum = without_prefix(*datum);

    /* Several datums may share a name, and then the CRS's own name decides. */
    if (!find_by_name(&base, datums, *datum, leads_to_component, &(search){ component, &found })) {
        bool knows_datum = find_by_name(&base, datums, *datum, has_datum, &component->datum);
        if (knows_datum && !find_by_parameters(&found, &base, *component))
            build_on(&base, component, json);
        else if (!knows_datum && !find_by_id(&found, component->id, is_component_on_any_datum, component))
            sm_crs_write_projjson(component, (sm_span){ 0 }, json);
    }
    sm_buffer_append(json, found.json.data, found.json.size);
    close_entry(&base, json);
    close_entry(&found, json);
}

void sm_crs_combine(sm_span horizontal, sm_span vertical, sm_span name, sm_crs_id id, sm_buffer *json)
{
    entry found = { .json = sm_buffer_on(json->budget) };
    sm_buffer usual_name = sm_buffer_on(json->budget);
    sm_crs_definition wanted;
    sm_crs_read_projjson(horizontal, &wanted);
    sm_crs_read_projjson(vertical, &found.definition);
    wanted.vertical = found.definition.horizontal;
    sm_buffer_append(&usual_name, wanted.horizontal.name.data, wanted.horizontal.name.size);
    sm_buffer_text(&usual_name, " + ");
    sm_buffer_append(&usual_name, wanted.vertical.name.data, wanted.vertical.name.size);
    if (find_by_id(&found, id, is_compound, &wanted) ||
        find_by_name(&found, "name:", name, is_compound, &wanted) ||
        find_by_name(&found, "name:", sm_buffer_span(&usual_name), is_compound, &wanted)) {
        sm_buffer_append(json, found.json.data, found.json.size);
    } else {
        sm_buffer_text(json, "{\"type\":\"CompoundCRS\",\"name\":");
        sm_json_append_string(json, name.size ? name : sm_buffer_span(&usual_name));
        sm_buffer_text(json, ",\"components\":[");
        sm_buffer_append(json, horizontal.data, horizontal.size);
        sm_buffer_byte(json, ',');
        sm_buffer_append(json, vertical.data, vertical.size);
        sm_buffer_text(json, "]}");
    }
    json->failed |= usual_name.failed;
    sm_buffer_free(&usual_name);
    close_entry(&found, json);
}

static void identify_compound(sm_crs_definition *definition, sm_buffer *json)
{
    sm_buffer horizontal = sm_buffer_on(json->budget), vertical = horizontal;
    identify_component(&definition->horizontal, &horizontal);
    identify_component(&definition->vertical, &vertical);
    json->failed |= horizontal.failed || vertical.failed;
    if (!json->failed)
        sm_crs_combine(sm_buffer_span(&horizontal), sm_buffer_span(&vertical), definition->name,
                       definition->id, json);
    sm_buffer_free(&horizontal);
    sm_buffer_free(&vertical);
}

bool sm_crs_identify(sm_crs_definition *definition, sm_buffer *json)
{
    sm_buffer rules = sm_buffer_on(json->budget);
    bool known = definition->horizontal.kind != SM_CRS_PROJECTED ||
                 sm_crs_translate_method(&definition->horizontal, &rules);
    if (known && definition->vertical.kind == SM_CRS_NONE)
        identify_component(&definition->horizontal, json);
    else if (known)
        identify_compound(definition, json);
    json->failed |= rules.failed;
    sm_buffer_free(&rules);
    return known;
}
