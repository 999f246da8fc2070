#include "gdb/catalog.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "gdb/xml.h"
#include "io/path.h"
#include "model/layer_choice.h"

#define FIRST_TABLE "a00000001.gdbtable"

/* What comes before a raster's name in those of its tables. */
#define RASTER_TABLE "fras_ras_"
#define RASTER_TABLES RASTER_TABLE ",fras_aux_,fras_bnd_,fras_blk_"

sm_status sm_gdb_identify(sm_job *job, const sm_container *container, const char *member,
                          sm_identity *identity, sm_error *error)
{
    (void)job, (void)container, (void)error;
    sm_span name = sm_span_of(member), file = sm_name_basename(name);
    identity->is_sidecar = !sm_span_is(file, FIRST_TABLE);
    if (!identity->is_sidecar)
        identity->member_size = file.size < name.size ? name.size - file.size - 1 : 0;
    return SM_OK;
}

/* ---- Files ---- */

/* Leaves the member's name in `found`, or leaves that empty. */
static sm_status find_file(const sm_gdb_catalog *catalog, uint64_t number, const char *extension,
                           sm_buffer *found, sm_error *error)
{
    const sm_dataset *dataset = catalog->dataset;
    sm_buffer stem = sm_buffer_on(found->budget);
    if (*dataset->member)
        sm_buffer_format(&stem, "%s%c", dataset->member, catalog->separator);
    sm_buffer_format(&stem, "a%08" PRIx64, number);
    sm_status status = sm_buffer_status(&stem, error);
    sm_sidecar_query query = { .stem = sm_buffer_span(&stem), .extension = extension };
    if (status == SM_OK)
        status = dataset->container->ops->find(dataset->container, query, found, error);
    sm_buffer_free(&stem);
    return status;
}

static sm_status has_file(sm_job *job, const sm_gdb_catalog *catalog, uint64_t number, const char *extension,
                          bool *has, sm_error *error)
{
    sm_buffer name = sm_buffer_on(&job->budget);
    sm_status status = find_file(catalog, number, extension, &name, error);
    *has = name.size > 0;
    sm_buffer_free(&name);
    return status;
}

static sm_status open_files(sm_job *job, const sm_gdb_catalog *catalog, const sm_gdb_entry *entry,
                            sm_gdb_table *table, sm_gdb_rows *rows, sm_buffer *name, sm_error *error)
{
    const sm_container *container = catalog->dataset->container;
    SM_TRY(find_file(catalog, entry->number, ".gdbtable", name, error));
    if (!name->size)
        return sm_fail(error, SM_ERROR_DATA, catalog->dataset->path,
                       "a%08" PRIx64 ".gdbtable, the file of layer %s, is missing; " SM_GDB_REMEDY,
                       entry->number, SM_EXCERPT(sm_span_of(sm_gdb_catalog_text(catalog, entry->name))));
    SM_TRY(sm_gdb_table_open(table, container, (const char *)name->data, sm_job_workspace(job), error));
    SM_TRY(find_file(catalog, entry->number, ".gdbtablx", name, error));
    return sm_gdb_rows_open(rows, job, table, container, name->size ? (const char *)name->data : NULL, error);
}

sm_status sm_gdb_open_entry(sm_job *job, const sm_gdb_catalog *catalog, const sm_gdb_entry *entry,
                            sm_gdb_table *table, sm_gdb_rows *rows, sm_error *error)
{
    sm_buffer name = sm_buffer_on(&job->budget);
    sm_status status = open_files(job, catalog, entry, table, rows, &name, error);
    sm_buffer_free(&name);
    return status;
}

/* ---- Looking things up ---- */

static sm_gdb_entry *entries_of(const sm_gdb_catalog *catalog, size_t *count)
{
    *count = catalog->entries.size / sizeof(sm_gdb_entry);
    return (void *)catalog->entries.data;
}

static sm_span name_of(const sm_gdb_catalog *catalog, const sm_gdb_entry *entry)
{
    return sm_span_of(sm_gdb_catalog_text(catalog, entry->name));
}

static sm_gdb_entry *find_entry(const sm_gdb_catalog *catalog, const char *name)
{
    size_t count;
    sm_gdb_entry *entries = entries_of(catalog, &count);
    for (size_t i = 0; i < count; i++)
        if (sm_span_is(name_of(catalog, &entries[i]), name))
            return &entries[i];
    return NULL;
}

static bool starts_with(sm_span name, const char *prefix)
{
    return sm_span_is((sm_span){ name.data, SM_MIN(name.size, strlen(prefix)) }, prefix);
}

sm_status sm_gdb_read_definition(const sm_gdb_catalog *catalog, sm_gdb_item_kind kind, const char *name,
                                 sm_buffer *into, sm_error *error)
{
    size_t count;
    const sm_gdb_item *items = sm_gdb_items(catalog, &count);
    into->size = 0;
    for (size_t i = 0; i < count; i++) {
        if (items[i].kind != kind ||
            !sm_span_is(sm_span_of(name), sm_gdb_catalog_text(catalog, items[i].name)))
            continue;
        if (!sm_buffer_reserve(into, items[i].size))
            return sm_fail_memory(error);
        into->size = items[i].size;
        return sm_file_read_at(&catalog->definitions, items[i].offset, into->data, into->size, error);
    }
    return SM_OK;
}

/* ---- Reading the system's tables ---- */

typedef struct {
    sm_gdb_catalog *catalog;
    sm_gdb_table table;
    sm_gdb_rows rows;
    sm_gdb_row row;
    sm_span *values;
    sm_codepage utf16;
} scan;

typedef sm_status row_visitor(scan *s, sm_error *error);

/* Empty unless the row has a value of that type there. */
static sm_span value_of(const scan *s, const char *name, sm_gdb_type type)
{
    size_t field = sm_gdb_table_find(&s->table, sm_span_of(name));
    bool has_value = field != SM_GDB_NO_FIELD && s->table.fields[field].type == type && s->values[field].data;
    return has_value ? s->values[field] : sm_span_of("");
}

static sm_status keep_name(scan *s, size_t *at, sm_error *error)
{
    sm_buffer *texts = &s->catalog->texts;
    sm_span name = value_of(s, "Name", SM_GDB_TEXT);
    bool is_utf16 = name.size && s->table.fields[sm_gdb_table_find(&s->table, sm_span_of("Name"))].is_utf16;
    *at = texts->size;
    SM_TRY(sm_gdb_append_text(name, is_utf16, &s->utf16, texts, error));
    sm_buffer_byte(texts, 0);
    return sm_buffer_status(texts, error);
}

static sm_status add_entry(scan *s, sm_error *error)
{
    sm_span format = value_of(s, "FileFormat", SM_GDB_INT32);
    sm_gdb_entry entry = { .number = s->row.place.id,
                           .is_compressed = format.size && sm_load_u32(format.data) == 1 };
    SM_TRY(keep_name(s, &entry.name, error));
    sm_span name = name_of(s->catalog, &entry);
    entry.is_layer =
        name.size && !starts_with(name, "GDB_") &&
        !sm_list_has(RASTER_TABLES, (sm_span){ name.data, SM_MIN(name.size, strlen(RASTER_TABLE)) });
    sm_buffer_append(&s->catalog->entries, &entry, sizeof entry);
    return sm_buffer_status(&s->catalog->entries, error);
}

/* By the first group of the GUID that is its type. False for what does not concern us. */
static bool find_kind(uint32_t type, sm_span xml, sm_gdb_item_kind *kind)
{
    static const struct {
        uint32_t type;
        sm_gdb_item_kind kind;
    } kinds[] = { { 0x70737809, SM_GDB_LAYER_ITEM },   { 0xCD06BC3B, SM_GDB_LAYER_ITEM },
                  { 0x8C368B12, SM_GDB_CODED_DOMAIN }, { 0xC29DA988, SM_GDB_RANGE_DOMAIN },
                  { 0xB606A7E1, SM_GDB_RELATIONSHIP }, { 0x5ED667A3, SM_GDB_RASTER_ITEM } };
    for (size_t i = 0; i < SM_COUNT(kinds); i++) {
        if (kinds[i].type != type)
            continue;
        *kind = kinds[i].kind;
        if (*kind == SM_GDB_RELATIONSHIP && sm_span_is(sm_xml_get(xml, "IsAttachmentRelationship"), "true"))
            *kind = SM_GDB_ATTACHMENTS;
        return true;
    }
    return false;
}

static bool defines_aliases(sm_span xml)
{
    for (sm_span field; sm_xml_next(&xml, "GPFieldInfoEx", &field);) {
        sm_span alias = sm_xml_get(field, "AliasName");
        if (alias.size && !sm_span_equal_any_case(alias, sm_xml_get(field, "Name")))
            return true;
    }
    return false;
}

static sm_status add_item(scan *s, sm_error *error)
{
    sm_span type = value_of(s, "Type", SM_GDB_GUID), xml = value_of(s, "Definition", SM_GDB_XML);
    sm_gdb_item item = { .size = xml.size };
    if (!type.size || !find_kind(sm_load_u32(type.data), xml, &item.kind))
        return SM_OK;
    if (sm_utf8_prefix(xml) < xml.size)
        return sm_fail(error, SM_ERROR_DATA, NULL, "a definition is not valid UTF-8; " SM_GDB_REMEDY);
    if (xml.size)
        item.offset = s->row.place.offset + sizeof(uint32_t) + (uint64_t)(xml.data - s->row.bytes.data);
    item.has_aliases = item.kind == SM_GDB_LAYER_ITEM && defines_aliases(xml);
    item.has_subtypes = item.kind == SM_GDB_LAYER_ITEM && sm_xml_get(xml, "Subtype").size;
    SM_TRY(keep_name(s, &item.name, error));
    sm_buffer_append(&s->catalog->items, &item, sizeof item);
    return sm_buffer_status(&s->catalog->items, error);
}

static sm_status note_old_domain(scan *s, sm_error *error)
{
    (void)error;
    s->catalog->has_old_domains = true;
    return SM_OK;
}

static sm_status visit_rows(scan *s, row_visitor *visit, sm_error *error)
{
    if (!(s->values = sm_alloc_array(&s->rows.job->budget, s->table.field_count + 1, sizeof *s->values)))
        return sm_fail_memory(error);
    for (;;) {
        SM_TRY(sm_gdb_rows_next(&s->rows, &s->row, error));
        if (!s->row.place.id)
            break;
        if (s->row.fault || !sm_gdb_split_row(&s->table, s->row.bytes, s->table.field_count, s->values))
            return sm_fail(error, SM_ERROR_DATA, NULL, "the table is truncated or damaged; " SM_GDB_REMEDY);
        SM_TRY(visit(s, error));
    }
    if (s->rows.count < s->table.live_rows)
        return sm_fail(error, SM_ERROR_DATA, NULL, "rows are missing from its .gdbtablx; " SM_GDB_REMEDY);
    return SM_OK;
}

static sm_status scan_table(sm_job *job, sm_gdb_catalog *catalog, sm_gdb_entry entry, row_visitor *visit,
                            sm_error *error)
{
    scan s = { .catalog = catalog };
    sm_status status = sm_gdb_open_entry(job, catalog, &entry, &s.table, &s.rows, error);
    if (status == SM_OK && (status = visit_rows(&s, visit, error)) != SM_OK)
        sm_error_locate(error, s.table.data.path, 0);
    sm_free(&job->budget, s.values);
    sm_codepage_close(&s.utf16);
    sm_gdb_rows_close(&s.rows);
    sm_gdb_table_close(&s.table);
    return status;
}

/* Leaves the name of its file in `member`, or leaves that empty if there is no such table. */
static sm_status scan_if_there(sm_job *job, sm_gdb_catalog *catalog, const char *table, row_visitor *visit,
                               sm_buffer *member, sm_error *error)
{
    const sm_gdb_entry *entry = find_entry(catalog, table);
    member->size = 0;
    if (entry)
        SM_TRY(find_file(catalog, entry->number, ".gdbtable", member, error));
    return entry && member->size ? scan_table(job, catalog, *entry, visit, error) : SM_OK;
}

/* ArcGIS 9 has no items, so there a raster shows by the tables that hold its pixels. */
static sm_status leave_out_rasters(sm_gdb_catalog *catalog, sm_error *error)
{
    size_t count;
    const sm_gdb_entry *entries = entries_of(catalog, &count);
    for (size_t i = 0; !catalog->definitions.path && i < count; i++) {
        sm_gdb_item raster = { .name = entries[i].name + strlen(RASTER_TABLE), .kind = SM_GDB_RASTER_ITEM };
        if (starts_with(name_of(catalog, &entries[i]), RASTER_TABLE))
            sm_buffer_append(&catalog->items, &raster, sizeof raster);
    }
    const sm_gdb_item *items = sm_gdb_items(catalog, &count);
    for (size_t i = 0; i < count; i++) {
        const char *name = sm_gdb_catalog_text(catalog, items[i].name);
        sm_gdb_entry *own = items[i].kind == SM_GDB_RASTER_ITEM ? find_entry(catalog, name) : NULL;
        if (own)
            own->is_layer = false;
    }
    return sm_buffer_status(&catalog->items, error);
}

static sm_status load(sm_job *job, sm_gdb_catalog *catalog, sm_buffer *member, sm_error *error)
{
    const sm_dataset *dataset = catalog->dataset;
    for (const char *separator = "/\\"; *separator && !member->size; separator++) {
        catalog->separator = *separator;
        SM_TRY(find_file(catalog, 1, ".gdbtable", member, error));
    }
    if (!member->size)
        return sm_fail(error, SM_ERROR_DATA, dataset->path,
                       "it is not a File Geodatabase, which is a folder that holds " FIRST_TABLE
                       "; name that folder, or a zip of it");
    sm_buffer_byte(&catalog->texts, 0); /* The first table's name, until it has listed itself. */
    SM_TRY(sm_buffer_status(&catalog->texts, error));
    SM_TRY(scan_table(job, catalog, (sm_gdb_entry){ .number = 1 }, add_entry, error));
    SM_TRY(scan_if_there(job, catalog, "GDB_Domains", note_old_domain, member, error));
    SM_TRY(scan_if_there(job, catalog, "GDB_Items", add_item, member, error));
    if (member->size) {
        sm_workspace space = sm_job_workspace(job);
        space.budget = dataset->budget;
        SM_TRY(sm_container_open_file(dataset->container, (const char *)member->data, space,
                                      &catalog->definitions, error));
    }
    return leave_out_rasters(catalog, error);
}

sm_status sm_gdb_catalog_get(sm_job *job, sm_dataset *dataset, sm_gdb_catalog **catalog, sm_error *error)
{
    if ((*catalog = dataset->shared))
        return SM_OK;
    sm_buffer empty = sm_buffer_on(dataset->budget), member = sm_buffer_on(&job->budget);
    sm_gdb_catalog *loaded = dataset->shared = sm_alloc(dataset->budget, sizeof *loaded);
    if (!loaded)
        return sm_fail_memory(error);
    *loaded = (sm_gdb_catalog){ .dataset = dataset, .texts = empty, .entries = empty, .items = empty };
    sm_status status = load(job, loaded, &member, error);
    sm_buffer_free(&member);
    if (status != SM_OK)
        sm_gdb_close_dataset(dataset);
    *catalog = dataset->shared;
    return status;
}

void sm_gdb_close_dataset(sm_dataset *dataset)
{
    sm_gdb_catalog *catalog = dataset->shared;
    sm_file_close(&catalog->definitions);
    sm_buffer_free(&catalog->texts);
    sm_buffer_free(&catalog->entries);
    sm_buffer_free(&catalog->items);
    sm_free(dataset->budget, catalog);
    dataset->shared = NULL;
}

/* ---- Layers ---- */

sm_status sm_gdb_list_layers(sm_job *job, sm_dataset *dataset, sm_layer_visitor *visit, void *context,
                             sm_error *error)
{
    sm_gdb_catalog *catalog;
    size_t count;
    SM_TRY(sm_gdb_catalog_get(job, dataset, &catalog, error));
    const sm_gdb_entry *entries = entries_of(catalog, &count);
    for (size_t i = 0; i < count; i++)
        if (entries[i].is_layer)
            SM_TRY(visit(context, name_of(catalog, &entries[i]), error));
    return SM_OK;
}

static sm_status find_layer(sm_job *job, const sm_gdb_catalog *catalog, const char *wanted,
                            const sm_gdb_entry **layer, sm_error *error)
{
    *layer = wanted ? find_entry(catalog, wanted) : NULL; /* Letter case never tells two tables apart. */
    if (*layer && (*layer)->is_layer)
        return SM_OK;
    size_t count;
    const sm_gdb_entry *entries = entries_of(catalog, &count);
    sm_layer_choice choice = { .wanted = wanted, .listed = sm_buffer_on(&job->budget) };
    for (size_t i = 0; i < count; i++) {
        sm_span name = name_of(catalog, &entries[i]);
        if (entries[i].is_layer && sm_layer_choice_offer(&choice, name, name, SM_RANK_SPATIAL))
            *layer = &entries[i];
    }
    return sm_layer_choice_end(&choice, catalog->dataset->path, SM_OK, error);
}

sm_status sm_gdb_choose_layer(sm_job *job, const sm_gdb_catalog *catalog, const char *wanted,
                              const sm_gdb_entry **layer, sm_error *error)
{
    bool is_cdf, is_sdc;
    SM_TRY(find_layer(job, catalog, wanted, layer, error));
    SM_TRY(has_file(job, catalog, (*layer)->number, ".gdbtable.cdf", &is_cdf, error));
    SM_TRY(has_file(job, catalog, (*layer)->number, ".gdbtable.sdc", &is_sdc, error));
    if (!is_cdf && !is_sdc && !(*layer)->is_compressed)
        return SM_OK;
    bool can_skip = sm_job_has(job, SM_ALL_LAYERS) && !sm_job_has(job, SM_SKIP_BAD_ROWS);
    sm_error_set(
        error, SM_ERROR_UNSUPPORTED, NULL,
        "it is compressed (%s), which only Esri's programs read; ask its publisher for an uncompressed "
        "geodatabase or a GeoPackage%s",
        is_sdc ? "SDC" : "CDF", can_skip ? " (--on-error skip converts the other layers)" : "");
    char *path =
        sm_path_join(&job->budget, catalog->dataset->path, sm_gdb_catalog_text(catalog, (*layer)->name));
    if (!path)
        return sm_fail_memory(error);
    sm_error_locate(error, path, 0);
    sm_free(&job->budget, path);
    return SM_ERROR_UNSUPPORTED;
}

sm_status sm_gdb_check_layer(sm_job *job, sm_dataset *dataset, const char *layer, sm_error *error)
{
    sm_gdb_catalog *catalog;
    const sm_gdb_entry *entry;
    SM_TRY(sm_gdb_catalog_get(job, dataset, &catalog, error));
    return sm_gdb_choose_layer(job, catalog, layer, &entry, error);
}

sm_status sm_gdb_list_layer_files(sm_job *job, sm_dataset *dataset, const char *layer, sm_file_visitor *visit,
                                  void *context, sm_error *error)
{
    sm_gdb_catalog *catalog;
    const sm_gdb_entry *own;
    SM_TRY(sm_gdb_catalog_get(job, dataset, &catalog, error));
    SM_TRY(find_layer(job, catalog, layer, &own, error));
    const sm_gdb_entry *items = find_entry(catalog, "GDB_Items");
    const struct {
        const sm_gdb_entry *table;
        const char *extension;
        sm_file_role role;
    } files[] = { { own, ".gdbtable", SM_FILE_OF_ROWS },
                  { own, ".gdbtablx", SM_FILE_SIDECAR },
                  { items, ".gdbtable", SM_FILE_SIDECAR } };
    sm_buffer member = sm_buffer_on(&job->budget);
    sm_status status = SM_OK;
    for (size_t i = 0; status == SM_OK && i < SM_COUNT(files) && files[i].table; i++) {
        status = find_file(catalog, files[i].table->number, files[i].extension, &member, error);
        if (status == SM_OK && member.size)
            status = visit(context, (const char *)member.data, files[i].role, error);
    }
    sm_buffer_free(&member);
    return status;
}
