#include "parquet/read/annotations.h"

#include "base/base64.h"
#include "base/flatbuffer.h"
#include "base/json.h"
#include "base/utf8.h"
#include "io/shelf.h"
#include "parquet/arrow_schema.h"

#define MAX_ZONE 255
#define MAX_FIELD_PAIRS 256
#define TEXT_AT_ONCE (4 * SM_KIB)

static bool is_zone_name(sm_span text)
{
    return text.size && text.size <= MAX_ZONE && sm_utf8_prefix(text) == text.size &&
           !memchr(text.data, 0, text.size);
}

static bool has_text(const sm_flat_table *table, size_t field, const char *text)
{
    sm_span found = sm_flat_vector(table, field, 1);
    return found.data && sm_span_equal(found, sm_span_of(text));
}

static bool is_json_extension(const sm_flat_table *field)
{
    sm_span pairs = sm_flat_vector(field, SM_IPC_FIELD_METADATA, 4);
    for (size_t i = 0; i < SM_MIN(pairs.size / 4, MAX_FIELD_PAIRS); i++) {
        sm_flat_table pair = sm_flat_item(field->flat, pairs, i);
        if (has_text(&pair, SM_IPC_PAIR_KEY, "ARROW:extension:name"))
            return has_text(&pair, SM_IPC_PAIR_VALUE, "arrow.json");
    }
    return false;
}

static sm_status annotate_leaf(sm_budget *budget, const sm_flat_table *field, sm_pqr_leaf *leaf,
                               sm_error *error)
{
    sm_flat_table type = sm_flat_child(field, SM_IPC_FIELD_TYPE);
    uint64_t kind = sm_flat_number(field, SM_IPC_FIELD_KIND, 1, 0);
    if (leaf->field.type == SM_TYPE_TEXT && leaf->field.role == SM_ROLE_PLAIN && is_json_extension(field))
        leaf->field.role = SM_ROLE_JSON; /* GDAL writes it so, and leaves strings without their quotes. */
    if (kind == SM_IPC_DURATION && leaf->field.type == SM_TYPE_INT64 &&
        leaf->conversion == SM_PQR_AS_STORED) {
        uint64_t unit = sm_flat_number(&type, SM_IPC_TYPE_UNIT, 2, 1);
        leaf->field.is_duration = type.at && unit <= 3;
        leaf->field.scale = leaf->field.is_duration ? (uint8_t)(3 * unit) : 0;
    }
    if (kind != SM_IPC_TIMESTAMP || leaf->field.type != SM_TYPE_TIMESTAMP)
        return SM_OK;
    sm_span zone = sm_flat_vector(&type, SM_IPC_TYPE_ZONE, 1);
    if (!is_zone_name(zone))
        return SM_OK;
    leaf->field.is_utc |= leaf->conversion == SM_PQR_FROM_INT96; /* That type cannot say so itself. */
    return leaf->field.is_utc ? sm_field_set_zone(budget, &leaf->field, zone, error) : SM_OK;
}

/* Pairs the nodes from `node` up to `end`, which have one parent, with Arrow's `fields`. */
/* NOLINTNEXTLINE(misc-no-recursion): the nodes nest only so deep. */
static sm_status annotate_nodes(sm_budget *budget, sm_flat *flat, sm_span fields, sm_pqr_layout *layout,
                                const sm_pqr_node *node, const sm_pqr_node *end, bool has_names,
                                sm_error *error)
{
    for (size_t i = 0; i < fields.size / 4 && node < end; i++, node += node->size) {
        sm_flat_table field = sm_flat_item(flat, fields, i);
        if (has_names && !has_text(&field, SM_IPC_FIELD_NAME, node->name))
            continue;
        sm_span children = sm_flat_vector(&field, SM_IPC_FIELD_CHILDREN, 4);
        if (node->type == SM_TYPE_MAP && children.size) {
            field = sm_flat_item(flat, children, 0);
            children = sm_flat_vector(&field, SM_IPC_FIELD_CHILDREN, 4);
        }
        SM_TRY(sm_pqr_is_leaf(node) ? annotate_leaf(budget, &field, &layout->leaves[node->first_leaf], error)
                                    : annotate_nodes(budget, flat, children, layout, node + 1,
                                                     node + node->size, node->type == SM_TYPE_STRUCT, error));
    }
    return SM_OK;
}

static sm_status apply_arrow_schema(sm_budget *budget, sm_span message, sm_pqr_layout *layout,
                                    sm_error *error)
{
    sm_span word;
    if (!sm_span_take(&message, 1, 4, &word) ||
        (sm_load_u32(word.data) == SM_IPC_CONTINUATION && !sm_span_take(&message, 1, 4, &word)))
        return SM_OK;
    sm_flat flat = { .bytes = message };
    sm_flat_table root = sm_flat_follow(&flat, 0), schema = sm_flat_child(&root, SM_IPC_MESSAGE_HEADER);
    return annotate_nodes(budget, &flat, sm_flat_vector(&schema, SM_IPC_SCHEMA_FIELDS, 4), layout,
                          layout->nodes, layout->nodes + layout->node_count, true, error);
}

/* Arrow's schema repeats all the other entries, which may be large. Then it is read from a shelf. */
typedef struct {
    sm_buffer bytes;
    sm_shelf shelf;
    sm_shelved shelved;
} decoded_entry;

static sm_status decode_entry(const sm_file *file, sm_pqr_range place, bool is_large, decoded_entry *into,
                              sm_span *decoded, sm_error *error)
{
    if (is_large)
        SM_TRY(sm_shelf_begin(&into->shelf, place.size, &into->shelved, error));
    else if (!sm_buffer_reserve(&into->bytes, place.size / 4 * 3 + 2))
        return sm_fail_memory(error);
    uint8_t text[TEXT_AT_ONCE];
    for (size_t done = 0; done < place.size; done += sizeof text) {
        size_t size = SM_MIN(place.size - done, sizeof text);
        SM_TRY(sm_file_read_at(file, place.offset + done, text, size, error));
        if (!sm_base64_decode((sm_span){ text, size }, &into->bytes))
            return SM_OK;
        SM_TRY(sm_buffer_status(&into->bytes, error));
        if (is_large) {
            SM_TRY(sm_shelved_append(&into->shelved, sm_buffer_span(&into->bytes), error));
            into->bytes.size = 0;
        }
    }
    if (is_large)
        SM_TRY(sm_shelved_map(&into->shelved, error));
    *decoded = is_large ? (sm_span){ into->shelved.data, into->shelved.size } : sm_buffer_span(&into->bytes);
    return SM_OK;
}

static sm_status read_arrow_schema(sm_job *job, sm_thrift_in *in, const sm_pqr_footer *footer,
                                   sm_pqr_layout *layout, sm_error *error)
{
    sm_pqr_range place;
    SM_TRY(sm_pqr_footer_find(in, footer, SM_PARQUET_ARROW_KEY, &place, error));
    decoded_entry entry = { .bytes = sm_buffer_on(&job->budget),
                            .shelf = { .budget = &job->budget, .folder = job->temp_dir } };
    sm_span message = { NULL, 0 };
    sm_status status =
        decode_entry(in->file, place, place.size > job->plan.layout_memory / 8, &entry, &message, error);
    if (status == SM_OK)
        status = apply_arrow_schema(&job->budget, message, layout, error);
    sm_shelved_drop(&entry.shelved);
    sm_file_close(&entry.shelf.file);
    sm_buffer_free(&entry.bytes);
    return status;
}

/* GDAL's entry and our own have one form: {"columns": {NAME: {"subtype": "JSON"}}}. */
static void mark_json(sm_span text, sm_pqr_layout *layout)
{
    sm_span object, columns, name, entry;
    if (!sm_json_take(&text, &object) || !sm_json_member(object, "columns", &columns))
        return;
    while (sm_json_next(&columns, &name, &entry)) {
        sm_span subtype = sm_json_get(entry, "subtype");
        bool is_strict = sm_json_is(subtype, SM_PARQUET_STRICT_JSON);
        if (!is_strict && !sm_json_is(subtype, "JSON"))
            continue;
        for (sm_pqr_leaf *leaf = layout->leaves; leaf < layout->leaves + layout->leaf_count; leaf++)
            if (leaf->field.type == SM_TYPE_TEXT && sm_json_is(name, leaf->name))
                leaf->field.role = is_strict ? SM_ROLE_STRICT_JSON : SM_ROLE_JSON;
    }
}

sm_status sm_pqr_annotate(sm_job *job, sm_thrift_in *in, const sm_pqr_footer *footer, sm_pqr_layout *layout,
                          sm_error *error)
{
    static const char *const json_keys[] = { "gdal:schema", SM_PARQUET_COLUMNS_KEY };
    for (size_t i = 0; i < SM_COUNT(json_keys); i++) {
        char *text;
        sm_status status = sm_pqr_footer_lookup(in, footer, json_keys[i], &text, error);
        if (status == SM_OK && text)
            mark_json(sm_span_of(text), layout);
        sm_free(&job->budget, text);
        SM_TRY(status);
    }
    return read_arrow_schema(job, in, footer, layout, error);
}
