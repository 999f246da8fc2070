#include "run/look/description.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"

static void put_geometry_types(uint64_t types, const char *quote, const char *separator, sm_buffer *into)
{
    for (; types; types &= types - 1) {
        uint32_t code = sm_wkb_code_of_bit((unsigned)__builtin_ctzll(types));
        sm_buffer_format(into, "%s%s%s%s%s", quote, sm_wkb_kind_name(code), sm_wkb_suffix(code), quote,
                         types & (types - 1) ? separator : "");
    }
}

static bool has_extent(const sm_description *info)
{
    const sm_box *box = &info->extent.box;
    return info->schema.has_geometry && isfinite(box->xmin) && isfinite(box->ymin) && isfinite(box->xmax) &&
           isfinite(box->ymax);
}

static void put_extent(const sm_box *box, sm_buffer *into)
{
    const double sides[] = { box->xmin, box->ymin, box->xmax, box->ymax };
    for (size_t i = 0; i < SM_COUNT(sides); i++) {
        sm_buffer_text(into, i ? "," : "");
        sm_buffer_double(into, sides[i]);
    }
}

static void put_json_crs(const sm_crs *crs, sm_buffer *into)
{
    if (!crs->projjson) {
        sm_buffer_text(into, "null");
        return;
    }
    sm_buffer_text(into, "{\"name\":");
    sm_json_append_string(into, sm_span_of(crs->name ? crs->name : ""));
    if (crs->authority[0]) {
        sm_buffer_text(into, ",\"authority\":");
        sm_json_append_string(into, sm_span_of(crs->authority));
        sm_buffer_text(into, ",\"code\":");
        sm_json_append_string(into, sm_span_of(crs->code));
    }
    sm_buffer_text(into, ",\"projjson\":");
    sm_json_append_compact(into, sm_span_of(crs->projjson));
    sm_buffer_text(into, "}");
}

/* A struct's type holds its members' names, which are the file's own text. */
static void put_type(const sm_field *field, bool as_json, sm_buffer *into)
{
    char safe[4 * SM_KIB];
    sm_buffer type = sm_buffer_on(into->budget);
    sm_field_format_type(field, &type);
    if (as_json)
        sm_json_append_string(into, sm_buffer_span(&type));
    else
        sm_buffer_text(into, sm_printable(sm_buffer_span(&type), safe, sizeof safe));
    into->failed |= type.failed;
    sm_buffer_free(&type);
}

void sm_description_put_json(const sm_description *info, sm_buffer *into)
{
    const sm_schema *schema = &info->schema;
    sm_buffer_text(into, "\"path\":");
    sm_json_append_string(into, sm_span_of(info->path));
    sm_buffer_format(into,
                     ",\"format\":\"%s\",\"rows\":%" PRIu64
                     ",\"scanned\":%s,\"has_geometry\":%s,\"geometry_types\":[",
                     info->format->name, info->rows, info->is_scanned ? "true" : "false",
                     schema->has_geometry ? "true" : "false");
    put_geometry_types(info->extent.types, "\"", ",", into);
    sm_buffer_text(into, has_extent(info) ? "],\"extent\":[" : "],\"extent\":null");
    if (has_extent(info)) {
        put_extent(&info->extent.box, into);
        sm_buffer_text(into, "]");
    }
    sm_buffer_text(into, ",\"crs\":");
    put_json_crs(&schema->crs, into);
    sm_buffer_text(into, ",\"columns\":[");
    for (size_t i = 0; i < schema->count; i++) {
        sm_buffer_text(into, i ? ",{\"name\":" : "{\"name\":");
        sm_json_append_string(into, sm_span_of(schema->fields[i].name));
        sm_buffer_text(into, ",\"type\":");
        put_type(&schema->fields[i], true, into);
        sm_json_append_member(into, "alias", schema->fields[i].alias);
        sm_json_append_member(into, "domain", schema->fields[i].domain);
        sm_buffer_text(into, "}");
    }
    sm_buffer_text(into, "]");
    sm_span recorded = sm_span_of(info->recorded ? info->recorded : ""), object;
    if (sm_json_take(&recorded, &object)) {
        sm_buffer_text(into, ",\"recorded_options\":");
        sm_json_append_compact(into, object);
    }
    sm_buffer_append(into, info->own_facts.data, info->own_facts.size);
}

void sm_put_safe(const char *before, const char *text, sm_buffer *into)
{
    char safe[512];
    sm_buffer_format(into, "%s%s", before, sm_printable(sm_span_of(text), safe, sizeof safe));
}

static void put_text_geometry(const sm_description *info, sm_buffer *into)
{
    const sm_crs *crs = &info->schema.crs;
    sm_buffer_text(into, info->extent.types ? "" : "no row has one");
    put_geometry_types(info->extent.types, "", ", ", into);
    sm_put_safe("\nCRS: ", crs->projjson ? sm_crs_name(crs) : "unknown", into);
    if (crs->projjson && crs->authority[0]) {
        sm_put_safe(" (", crs->authority, into);
        sm_put_safe(":", crs->code, into);
        sm_buffer_text(into, ")");
    }
    if (has_extent(info)) {
        sm_buffer_text(into, "\nExtent: ");
        put_extent(&info->extent.box, into);
    }
}

void sm_description_put_text(const sm_description *info, sm_buffer *into)
{
    const sm_schema *schema = &info->schema;
    sm_buffer_format(into, "\nFormat: %s\nRows: %" PRIu64 "\nGeometry: ", info->format->name, info->rows);
    if (schema->has_geometry)
        put_text_geometry(info, into);
    else
        sm_buffer_text(into, "none");
    sm_buffer_format(into, "\nColumns: %zu\n", schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        char safe[512];
        sm_buffer_format(into, "  %-28s ",
                         sm_printable(sm_span_of(schema->fields[i].name), safe, sizeof safe));
        put_type(&schema->fields[i], false, into);
        if (schema->fields[i].alias)
            sm_put_safe("; alias: ", schema->fields[i].alias, into);
        if (schema->fields[i].domain)
            sm_put_safe("; domain: ", schema->fields[i].domain, into);
        sm_buffer_text(into, "\n");
    }
    if (info->recorded) {
        sm_put_safe("Recorded options: ", info->recorded, into);
        sm_buffer_text(into, "\n");
    }
    sm_buffer_append(into, info->own_facts.data, info->own_facts.size);
}
