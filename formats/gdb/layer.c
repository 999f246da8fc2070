/* A layer's columns and CRS, and what of it an output cannot keep. */
#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "gdb/input.h"
#include "gdb/values.h"
#include "gdb/xml.h"

#define MOST_NAMED 4 /* Of each kind of thing, in the warning. */

typedef struct {
    sm_gdb_input *input;
    sm_span xml; /* Empty in ArcGIS 9, and for some tables since. */
    sm_buffer text;
} describer;

/* The result lasts until the next call. */
static sm_status unescape(describer *d, sm_span content, sm_span *text, sm_error *error)
{
    d->text.size = 0;
    sm_xml_add_text(content, &d->text);
    SM_TRY(sm_buffer_status(&d->text, error));
    *text = sm_span_of((const char *)d->text.data);
    return SM_OK;
}

/* ---- Columns ---- */

static sm_status add_columns(sm_gdb_input *input, sm_error *error)
{
    const sm_gdb_table *table = &input->table;
    sm_schema *schema = &input->base.schema;
    if (!(input->columns = sm_alloc_array(schema->budget, table->field_count + 1, sizeof *input->columns)))
        return sm_fail_memory(error);
    for (size_t i = 0; i < table->field_count; i++) {
        const sm_gdb_field *stored = &table->fields[i];
        if (stored->type == SM_GDB_SHAPE)
            continue;
        bool has_labels = sm_gdb_has_labels(&input->labels, i);
        sm_field field = sm_gdb_column_type(has_labels ? SM_GDB_TEXT : stored->type, input->is_utc);
        const char *name = sm_gdb_table_text(table, stored->name),
                   *alias = sm_gdb_table_text(table, stored->alias);
        field.name = (char *)name;
        field.alias = *alias && !sm_span_is(sm_span_of(alias), name) ? (char *)alias : NULL;
        field.origin = (int32_t)schema->count;
        if (stored->type == SM_GDB_OBJECT_ID && !sm_schema_primary_key(schema))
            field.role = SM_ROLE_PRIMARY_KEY;
        input->columns[schema->count] = (sm_gdb_column){ .field = i, .has_labels = has_labels };
        SM_TRY(sm_schema_append(schema, &field, error));
    }
    return SM_OK;
}

/* Gives a column the text of an element, unless it has some already. */
static sm_status adopt(describer *d, sm_span content, char **own, sm_error *error)
{
    sm_span text;
    if (*own || !content.size)
        return SM_OK;
    SM_TRY(unescape(d, content, &text, error));
    return (*own = sm_copy_text(d->text.budget, text)) ? SM_OK : sm_fail_memory(error);
}

/* Each `tag` describes a field, whose name is in its `name_tag`. */
static sm_status annotate_columns(describer *d, const char *tag, const char *name_tag, sm_error *error)
{
    for (sm_span rest = d->xml, about, name; sm_xml_next(&rest, tag, &about);) {
        sm_span alias = sm_xml_get(about, "AliasName"), domain = sm_xml_get(about, "DomainName");
        bool has_alias = alias.size && !sm_span_equal_any_case(alias, sm_xml_get(about, name_tag));
        if (!has_alias && !domain.size)
            continue;
        SM_TRY(unescape(d, sm_xml_get(about, name_tag), &name, error));
        sm_field *field = sm_schema_lookup(&d->input->base.schema, name);
        if (field && has_alias)
            SM_TRY(adopt(d, alias, &field->alias, error));
        if (field)
            SM_TRY(adopt(d, domain, &field->domain, error));
    }
    return SM_OK;
}

/* ---- The geometry ---- */

/* The XML can be stale, so its code counts only beside the table's own WKT. It does not cover heights. */
static sm_status find_crs_code(describer *d, sm_span wkt, int64_t *code, sm_error *error)
{
    sm_span reference = { 0 }, stated;
    for (sm_span rest = d->xml, next; sm_xml_next(&rest, "SpatialReference", &next);)
        reference = next; /* The layer's own follows that of its extent. */
    SM_TRY(unescape(d, sm_xml_get(reference, "WKT"), &stated, error));
    sm_span latest = sm_xml_get(reference, "LatestWKID");
    *code = 0;
    if (sm_span_equal(stated, wkt) && !strstr((const char *)wkt.data, "VERTCS"))
        sm_parse_int64(latest.size ? latest : sm_xml_get(reference, "WKID"), code);
    return SM_OK;
}

/* The WKT comes first, so that a layer has the CRS that a shapefile of it would have. */
static sm_status load_crs(void *context, sm_error *error)
{
    describer *d = context;
    sm_reader *reader = &d->input->base;
    sm_job *job = reader->job;
    sm_crs *crs = &reader->schema.crs;
    sm_span wkt = sm_span_of(sm_gdb_table_text(&d->input->table, d->input->table.wkt));
    int64_t code;
    if (!wkt.size) {
        sm_reader_warn_of_no_crs(reader);
        return SM_OK;
    }
    SM_TRY(find_crs_code(d, wkt, &code, error));
    if (code > 0) {
        char spelled[32];
        bool was_quiet = job->is_quiet;
        job->is_quiet = true;
        sm_status status = sm_crs_from_wkt(job, wkt, reader->path, crs, error);
        job->is_quiet = was_quiet;
        if (status != SM_OK || crs->code[0])
            return status;
        sm_crs_free(&job->budget, crs);
        snprintf(spelled, sizeof spelled, "%s:%" PRId64, code < INT16_MAX ? "EPSG" : "ESRI", code);
        if ((status = sm_crs_from_code(job, spelled, crs, error)) != SM_ERROR_UNSUPPORTED)
            return status;
    }
    return sm_crs_from_wkt(job, wkt, reader->path, crs, error);
}

static sm_status add_geometry(describer *d, sm_error *error)
{
    sm_gdb_input *input = d->input;
    sm_reader *reader = &input->base;
    const sm_gdb_table *table = &input->table;
    if (!sm_gdb_form_of(table, &input->form))
        return sm_fail(error, SM_ERROR_DATA, table->data.path,
                       "its shapes are of the unknown kind %u, so it is damaged; " SM_GDB_REMEDY,
                       table->shape_kind);
    const sm_box *box = &table->extent;
    reader->schema.has_geometry = true;
    reader->schema.geometry_types = sm_wkb_type_bit(input->form.code);
    reader->declared_extent = SM_EMPTY_EXTENT;
    reader->declared_extent.types = reader->schema.geometry_types;
    reader->declared_extent.box = *box;
    reader->declares_extent = table->live_rows && isfinite(box->xmin + box->ymin + box->xmax + box->ymax);
    return sm_reader_load_crs(reader, load_crs, d, error);
}

static sm_status describe(describer *d, sm_error *error)
{
    sm_gdb_input *input = d->input;
    sm_job *job = input->base.job;
    input->is_utc = sm_span_is(sm_xml_get(d->xml, "IsTimeInUTC"), "true");
    if (job->options.domains == SM_DOMAINS_LABELS)
        SM_TRY(sm_gdb_labels_load(&input->labels, job, input->catalog, &input->table, d->xml, error));
    SM_TRY(add_columns(input, error));
    SM_TRY(annotate_columns(d, "GPFieldInfoEx", "Name", error));
    SM_TRY(annotate_columns(d, "SubtypeFieldInfo", "FieldName", error));
    return input->table.shape_field == SM_GDB_NO_FIELD ? SM_OK : add_geometry(d, error);
}

sm_status sm_gdb_describe_layer(sm_gdb_input *input, sm_error *error)
{
    sm_buffer xml = sm_buffer_on(&input->base.job->budget);
    describer d = { .input = input, .text = xml };
    sm_status status = sm_gdb_read_definition(input->catalog, SM_GDB_LAYER_ITEM, input->layer, &xml, error);
    d.xml = sm_buffer_span(&xml);
    if (status == SM_OK)
        status = describe(&d, error);
    sm_buffer_free(&d.text);
    sm_buffer_free(&xml);
    return status;
}

/* ---- What is not kept ---- */

typedef enum { DOMAINS, SUBTYPES, ALIASES, RELATIONSHIPS, ATTACHMENTS, RASTERS, LOSS_KINDS } loss_kind;

typedef struct {
    bool occurs, has_more;
    const char *names[MOST_NAMED];
    size_t count;
} loss;

/* `name` may be NULL. */
static void add_loss(loss *lost, const char *name)
{
    lost->occurs = true;
    for (size_t i = 0; name && i < lost->count; i++)
        if (strcmp(lost->names[i], name) == 0)
            return;
    lost->has_more |= name && lost->count == MOST_NAMED;
    if (name && !lost->has_more)
        lost->names[lost->count++] = name;
}

/* When all layers are converted, the first speaks for the whole geodatabase. */
static void find_losses(const sm_gdb_input *input, loss lost[LOSS_KINDS])
{
    static const loss_kind kinds[] = { [SM_GDB_CODED_DOMAIN] = DOMAINS,
                                       [SM_GDB_RANGE_DOMAIN] = DOMAINS,
                                       [SM_GDB_RELATIONSHIP] = RELATIONSHIPS,
                                       [SM_GDB_ATTACHMENTS] = ATTACHMENTS,
                                       [SM_GDB_RASTER_ITEM] = RASTERS };
    const sm_job *job = input->base.job;
    bool is_whole = sm_job_has(job, SM_ALL_LAYERS), writes_labels = job->options.domains == SM_DOMAINS_LABELS;
    size_t count;
    const sm_gdb_item *items = sm_gdb_items(input->catalog, &count);
    for (size_t i = 0; i < count; i++) {
        const sm_gdb_item *item = &items[i];
        const char *name = sm_gdb_catalog_text(input->catalog, item->name);
        if (item->kind == SM_GDB_LAYER_ITEM) {
            bool is_read = is_whole || sm_span_is(sm_span_of(name), input->layer);
            lost[SUBTYPES].occurs |= is_read && item->has_subtypes && !writes_labels;
            lost[ALIASES].occurs |= is_whole && item->has_aliases;
        } else if (kinds[item->kind] != DOMAINS ||
                   (is_whole && !(writes_labels && item->kind == SM_GDB_CODED_DOMAIN))) {
            add_loss(&lost[kinds[item->kind]], name);
        }
    }
    lost[DOMAINS].occurs |= input->catalog->has_old_domains;
    for (size_t i = 0; i < input->base.wanted->count; i++) {
        const sm_field *field = &input->base.wanted->fields[i];
        lost[ALIASES].occurs |= field->alias && !field->is_peeked;
        if (field->domain && !field->is_peeked && !is_whole && !input->columns[field->origin].has_labels)
            add_loss(&lost[DOMAINS], field->domain);
    }
}

static bool is_news(sm_gdb_catalog *catalog, const loss lost[LOSS_KINDS])
{
    unsigned before = catalog->warned_of;
    for (size_t kind = 0; kind < LOSS_KINDS; kind++)
        catalog->warned_of |= (unsigned)lost[kind].occurs << kind;
    return catalog->warned_of != before;
}

sm_status sm_gdb_warn_of_losses(const sm_gdb_input *input, sm_error *error)
{
    static const char *const phrases[LOSS_KINDS] = { [DOMAINS] = "domains",
                                                     [SUBTYPES] = "subtypes",
                                                     [ALIASES] = "aliases of columns",
                                                     [RELATIONSHIPS] = "relationships",
                                                     [ATTACHMENTS] = "links to attachments",
                                                     [RASTERS] = "rasters" };
    sm_job *job = input->base.job;
    loss lost[LOSS_KINDS] = { 0 };
    sm_buffer list = sm_buffer_on(&job->budget);
    find_losses(input, lost);
    if (sm_job_has(job, SM_ALL_LAYERS) && !is_news(input->catalog, lost))
        return SM_OK;
    for (size_t kind = 0; kind < LOSS_KINDS; kind++) {
        const loss *own = &lost[kind];
        if (own->occurs)
            sm_buffer_format(&list, "%s%s", list.size ? ", " : "", phrases[kind]);
        for (size_t i = 0; i < own->count; i++)
            sm_buffer_format(&list, "%s%s", i ? ", " : " (", SM_EXCERPT(sm_span_of(own->names[i])));
        if (own->count)
            sm_buffer_format(&list, "%s)", own->has_more ? " and more" : "");
    }
    bool has_codes = (lost[DOMAINS].occurs || lost[SUBTYPES].occurs) && !input->catalog->has_old_domains &&
                     job->options.domains == SM_DOMAINS_CODES;
    sm_status status = sm_buffer_status(&list, error);
    if (status == SM_OK && list.size)
        sm_job_warn(job, "%s: the output does not keep its %s%s", input->base.path, (const char *)list.data,
                    has_codes ? "; --domains labels writes labels in place of codes" : "");
    sm_buffer_free(&list);
    return status;
}
