#include "gdb/domains.h"

#include <stdlib.h>

#include "base/number.h"
#include "gdb/values.h"
#include "gdb/xml.h"
#include "model/value.h"

/* The offsets are into `texts`, which moves while it grows. */
typedef struct {
    size_t code_at, label_at;
    sm_span code;
} label;

typedef struct {
    size_t name;
    sm_gdb_type type;
    size_t first, count; /* Of the labels. */
} domain;

/* A domain with no labels is a range. */
typedef struct {
    size_t field;
    int64_t subtype;
    size_t first, count;
} use;

typedef struct {
    sm_gdb_labels *labels;
    const sm_gdb_catalog *catalog;
    const sm_gdb_table *table;
    sm_buffer name, xml;
    sm_error *error;
} loader;

static const char *text_at(const sm_gdb_labels *labels, size_t at)
{
    return (const char *)labels->texts.data + at;
}

static size_t label_count(const sm_gdb_labels *labels)
{
    return labels->labels.size / sizeof(label);
}

/* Leaves an element's text in `name`. */
static sm_status unescape(loader *l, sm_span content, sm_span *text)
{
    l->name.size = 0;
    sm_xml_add_text(content, &l->name);
    SM_TRY(sm_buffer_status(&l->name, l->error));
    *text = sm_span_of((const char *)l->name.data);
    return SM_OK;
}

static sm_status add_label(loader *l, sm_gdb_type type, sm_span code, sm_span name)
{
    sm_buffer *texts = &l->labels->texts;
    sm_field field = sm_gdb_column_type(type, false);
    size_t width = sm_type_width(field.type);
    uint8_t value[16];
    label added = { .code_at = texts->size };
    SM_TRY(unescape(l, code, &code));
    if (width && sm_value_parse(&field, code, value))
        sm_value_format(&field, (sm_span){ value, width }, texts);
    else
        sm_buffer_append(texts, code.data, code.size);
    added.code.size = texts->size - added.code_at;
    added.label_at = sm_xml_add_text(name, texts);
    l->labels->longest = SM_MAX(l->labels->longest, texts->size - added.label_at);
    sm_buffer_append(&l->labels->labels, &added, sizeof added);
    return SM_OK;
}

static sm_status add_domain(loader *l, domain *added)
{
    sm_gdb_labels *labels = l->labels;
    const char *name = (const char *)l->name.data;
    added->name = labels->texts.size;
    sm_buffer_append(&labels->texts, name, strlen(name) + 1);
    SM_TRY(sm_gdb_read_definition(l->catalog, SM_GDB_CODED_DOMAIN, name, &l->xml, l->error));
    added->first = label_count(labels);
    for (sm_span rest = sm_buffer_span(&l->xml), coded; sm_xml_next(&rest, "CodedValue", &coded);)
        SM_TRY(add_label(l, added->type, sm_xml_get(coded, "Code"), sm_xml_get(coded, "Name")));
    added->count = label_count(labels) - added->first;
    sm_buffer_append(&labels->domains, added, sizeof *added);
    return sm_buffer_status(&labels->texts, l->error);
}

static bool can_hold_codes(const sm_gdb_table *table, size_t field)
{
    return field != SM_GDB_NO_FIELD && table->fields[field].type != SM_GDB_OBJECT_ID &&
           table->fields[field].type != SM_GDB_BLOB;
}

static void add_use(sm_gdb_labels *labels, size_t field, int64_t subtype, const domain *used)
{
    use added = { .field = field, .subtype = subtype, .first = used->first, .count = used->count };
    sm_buffer_append(&labels->uses, &added, sizeof added);
}

/* `about` describes a field, whose name is in the element `name_tag`. */
static sm_status use_domain(loader *l, sm_span about, const char *name_tag, int64_t subtype)
{
    sm_gdb_labels *labels = l->labels;
    sm_span name;
    SM_TRY(unescape(l, sm_xml_get(about, name_tag), &name));
    size_t field = sm_gdb_table_find(l->table, name);
    SM_TRY(unescape(l, sm_xml_get(about, "DomainName"), &name));
    if (!can_hold_codes(l->table, field) || field == labels->subtype_field || !name.size)
        return SM_OK;
    domain used = { .type = l->table->fields[field].type };
    const domain *known = (const void *)labels->domains.data;
    size_t count = labels->domains.size / sizeof used, i = 0;
    while (i < count && (known[i].type != used.type || !sm_span_is(name, text_at(labels, known[i].name))))
        i++;
    if (i < count)
        used = known[i];
    else
        SM_TRY(add_domain(l, &used));
    add_use(labels, field, subtype, &used);
    return SM_OK;
}

/* A subtype may give fields other domains, and its own name is the label of its code. */
static sm_status load_subtypes(loader *l, sm_span definition)
{
    sm_gdb_labels *labels = l->labels;
    sm_span name, subtype, about;
    SM_TRY(unescape(l, sm_xml_get(definition, "SubtypeFieldName"), &name));
    size_t field = sm_gdb_table_find(l->table, name);
    if (!can_hold_codes(l->table, field))
        return SM_OK;
    domain names = { .name = sm_xml_add_text(sm_span_of(""), &labels->texts), .first = label_count(labels) };
    for (sm_span rest = definition; sm_xml_next(&rest, "Subtype", &subtype); names.count++)
        SM_TRY(add_label(l, SM_GDB_INT32, sm_xml_get(subtype, "SubtypeCode"),
                         sm_xml_get(subtype, "SubtypeName")));
    SM_TRY(sm_buffer_status(&labels->texts, l->error));
    if (!names.count)
        return SM_OK;
    labels->subtype_field = field;
    sm_buffer_append(&labels->domains, &names, sizeof names);
    add_use(labels, field, SM_GDB_NO_SUBTYPE, &names);
    for (sm_span rest = definition; sm_xml_next(&rest, "Subtype", &subtype);) {
        int64_t code = 0;
        sm_parse_int64(sm_xml_get(subtype, "SubtypeCode"), &code);
        while (sm_xml_next(&subtype, "SubtypeFieldInfo", &about))
            SM_TRY(use_domain(l, about, "FieldName", code));
    }
    return SM_OK;
}

static int compare_labels(const void *left, const void *right)
{
    sm_span a = ((const label *)left)->code, b = ((const label *)right)->code;
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return a.size ? memcmp(a.data, b.data, a.size) : 0;
}

static int compare_uses(const void *left, const void *right)
{
    const use *a = left, *b = right;
    if (a->field != b->field)
        return a->field < b->field ? -1 : 1;
    return (a->subtype > b->subtype) - (a->subtype < b->subtype);
}

static void sort(sm_gdb_labels *labels)
{
    label *all = (void *)labels->labels.data;
    const domain *domains = (const void *)labels->domains.data;
    for (size_t i = 0; i < label_count(labels); i++)
        all[i].code.data = labels->texts.data + all[i].code_at;
    for (size_t i = 0; i < labels->domains.size / sizeof *domains; i++)
        if (domains[i].count)
            qsort(all + domains[i].first, domains[i].count, sizeof *all, compare_labels);
    if (labels->uses.size)
        qsort(labels->uses.data, labels->uses.size / sizeof(use), sizeof(use), compare_uses);
}

static sm_status load(loader *l, sm_span definition)
{
    sm_gdb_labels *labels = l->labels;
    SM_TRY(load_subtypes(l, definition));
    for (sm_span about; sm_xml_next(&definition, "GPFieldInfoEx", &about);)
        SM_TRY(use_domain(l, about, "Name", SM_GDB_NO_SUBTYPE));
    if (labels->texts.failed || labels->labels.failed || labels->domains.failed || labels->uses.failed)
        return sm_fail_memory(l->error);
    sort(labels);
    return SM_OK;
}

sm_status sm_gdb_labels_load(sm_gdb_labels *labels, sm_job *job, const sm_gdb_catalog *catalog,
                             const sm_gdb_table *table, sm_span definition, sm_error *error)
{
    sm_buffer empty = sm_buffer_on(&job->budget);
    *labels = (sm_gdb_labels){
        .texts = empty, .labels = empty, .domains = empty, .uses = empty, .subtype_field = SM_GDB_NO_FIELD
    };
    if (catalog->has_old_domains)
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, catalog->dataset->path,
            "the labels in a geodatabase of ArcGIS 9 cannot be read; upgrade it in ArcGIS, or leave "
            "out --domains labels to keep the codes");
    loader l = {
        .labels = labels, .catalog = catalog, .table = table, .name = empty, .xml = empty, .error = error
    };
    sm_status status = load(&l, definition);
    sm_buffer_free(&l.name);
    sm_buffer_free(&l.xml);
    return status;
}

void sm_gdb_labels_free(sm_gdb_labels *labels)
{
    sm_buffer_free(&labels->texts);
    sm_buffer_free(&labels->labels);
    sm_buffer_free(&labels->domains);
    sm_buffer_free(&labels->uses);
}

bool sm_gdb_has_labels(const sm_gdb_labels *labels, size_t field)
{
    const use *uses = (const void *)labels->uses.data;
    for (size_t i = 0; i < labels->uses.size / sizeof *uses; i++)
        if (uses[i].field == field && uses[i].count)
            return true;
    return false;
}

static const use *find_use(const sm_gdb_labels *labels, size_t field, int64_t subtype)
{
    return bsearch(&(use){ .field = field, .subtype = subtype }, labels->uses.data,
                   labels->uses.size / sizeof(use), sizeof(use), compare_uses);
}

bool sm_gdb_find_label(const sm_gdb_labels *labels, size_t field, int64_t subtype, sm_span *text)
{
    const use *used = find_use(labels, field, subtype);
    if (!used)
        used = find_use(labels, field, SM_GDB_NO_SUBTYPE);
    if (!used || !used->count) /* In this subtype, the value is no code. */
        return true;
    const label *all = (const void *)labels->labels.data;
    const label *found =
        bsearch(&(label){ .code = *text }, all + used->first, used->count, sizeof *all, compare_labels);
    if (found)
        *text = sm_span_of(text_at(labels, found->label_at));
    return found != NULL;
}
