/* The footer grows with the file, so it is streamed from the catalog, a row group at a time. */
#include "parquet/write/footer.h"

#include "base/json.h"
#include "model/nested.h"
#include "parquet/arrow_schema.h"

typedef struct {
    sm_groups *groups;
    sm_buffer out;
    uint64_t section_offsets[SM_SECTIONS]; /* Where the next column index and the next offset index lie. */
} footer_writer;

static sm_status flush(footer_writer *footer, sm_error *error)
{
    SM_TRY(sm_buffer_status(&footer->out, error));
    sm_span bytes = sm_buffer_span(&footer->out);
    footer->out.size = 0;
    return sm_output_write(footer->groups->output, bytes, error);
}

/* Loads the catalog's entry at `offset`, and moves past it. */
static sm_status load_group(sm_groups *groups, uint64_t *offset, sm_group_entry *group, sm_span *chunks,
                            sm_error *error)
{
    SM_TRY(sm_spool_read(&groups->catalog, *offset, group, sizeof *group, error));
    groups->entry.size = 0;
    size_t size = (size_t)group->entry_size - sizeof *group;
    uint8_t *bytes = sm_buffer_reserve(&groups->entry, size);
    if (!bytes)
        return sm_fail_memory(error);
    SM_TRY(sm_spool_read(&groups->catalog, *offset + sizeof *group, bytes, size, error));
    *chunks = (sm_span){ bytes, size };
    *offset += group->entry_size;
    return SM_OK;
}

static bool next_chunk(sm_span *chunks, sm_span sections[SM_SECTIONS])
{
    sm_span sizes = { 0 };
    bool is_whole = sm_span_take(chunks, 1, sizeof(sm_chunk_entry), &sizes);
    for (size_t section = 0; is_whole && section < SM_SECTIONS; section++)
        is_whole = sm_span_take(chunks, sm_load_u32(sizes.data + 4 * section), 1, &sections[section]);
    return is_whole;
}

/* Readers fetch each kind of index in one piece, so all of a kind go together. */
static sm_status write_indexes(footer_writer *footer, size_t section, sm_error *error)
{
    sm_groups *groups = footer->groups;
    footer->section_offsets[section] = sm_output_position(groups->output);
    for (uint64_t offset = 0; offset < groups->catalog.size;) {
        sm_group_entry group;
        sm_span chunks, sections[SM_SECTIONS];
        SM_TRY(load_group(groups, &offset, &group, &chunks, error));
        while (next_chunk(&chunks, sections))
            SM_TRY(sm_output_write(groups->output, sections[section], error));
    }
    return SM_OK;
}

static void put_index_range(footer_writer *footer, sm_struct *chunk, int id, size_t section, size_t size)
{
    if (!size)
        return;
    sm_thrift_i64(chunk, id, footer->section_offsets[section]);
    sm_thrift_i32(chunk, id + 1, (int64_t)size);
    footer->section_offsets[section] += size;
}

static void put_group(footer_writer *footer, const sm_group_entry *group, sm_span chunks)
{
    sm_struct row_group = { &footer->out, 0 };
    sm_thrift_list(&row_group, 1, SM_THRIFT_STRUCT, footer->groups->layout->leaf_count);
    for (sm_span sections[SM_SECTIONS]; next_chunk(&chunks, sections);) {
        sm_struct chunk = { &footer->out, 0 };
        sm_thrift_i64(&chunk, 2, 0);
        sm_thrift_field(&chunk, 3, SM_THRIFT_STRUCT);
        sm_buffer_append(&footer->out, sections[SM_SECTION_METADATA].data,
                         sections[SM_SECTION_METADATA].size);
        put_index_range(footer, &chunk, 4, SM_SECTION_OFFSET_INDEX, sections[SM_SECTION_OFFSET_INDEX].size);
        put_index_range(footer, &chunk, 6, SM_SECTION_COLUMN_INDEX, sections[SM_SECTION_COLUMN_INDEX].size);
        sm_thrift_end(&chunk);
    }
    sm_thrift_i64(&row_group, 2, group->full_size);
    sm_thrift_i64(&row_group, 3, group->rows);
    sm_thrift_i64(&row_group, 5, group->offset);
    sm_thrift_i64(&row_group, 6, group->stored_size);
    sm_thrift_end(&row_group);
}

static void put_key_value(sm_buffer *out, sm_span key, sm_span value)
{
    sm_struct pair = { out, 0 };
    sm_thrift_binary(&pair, 1, key);
    sm_thrift_binary(&pair, 2, value);
    sm_thrift_end(&pair);
}

static void put_json_columns(const sm_schema *schema, sm_buffer *json)
{
    for (size_t i = 0; i < schema->count; i++) {
        const sm_field *field = &schema->fields[i];
        if (!sm_field_is_json(field))
            continue;
        sm_buffer_text(json, json->size ? "," : "{\"columns\":{");
        sm_json_append_string(json, sm_span_of(field->name));
        sm_buffer_format(json, ":{\"subtype\":\"%s\"}",
                         field->role == SM_ROLE_JSON ? "JSON" : SM_PARQUET_STRICT_JSON);
    }
    sm_buffer_text(json, json->size ? "}}" : "");
}

/* The footer's entries, as a map. */
typedef struct {
    sm_buffer map;
    size_t count;
} pair_list;

static void add_pair(pair_list *pairs, sm_span key, sm_span value)
{
    sm_map_append(&pairs->map, key, &value);
    pairs->count++;
}

/* Adds nothing if `value` is empty, and leaves it so. */
static void move_pair(pair_list *pairs, const char *key, sm_buffer *value)
{
    if (value->size)
        add_pair(pairs, sm_span_of(key), sm_buffer_span(value));
    pairs->map.failed |= value->failed;
    value->size = 0;
}

static void list_pairs(sm_groups *groups, const sm_write_request *request, pair_list *pairs)
{
    const sm_schema *schema = groups->layout->schema;
    sm_buffer *text = &groups->entry;
    text->size = 0;
    if (schema->has_geometry)
        sm_put_geo(groups->layout, &groups->extent, text);
    move_pair(pairs, SM_PARQUET_GEO_KEY, text);
    if (schema->has_geometry && schema->crs.wkt && !schema->crs.projjson)
        add_pair(pairs, sm_span_of(SM_PARQUET_PRJ_KEY), sm_span_of(schema->crs.wkt));
    if (request->recorded)
        add_pair(pairs, sm_span_of(SM_PARQUET_RECORDED_KEY), sm_span_of(request->recorded));
    put_json_columns(schema, text);
    move_pair(pairs, SM_PARQUET_COLUMNS_KEY, text);
    for (sm_span rest = request->metadata, key, value; sm_map_next(&rest, &key, &value);)
        if (value.data)
            add_pair(pairs, key, value);
    if (!pairs->map.failed && sm_needs_arrow_schema(groups->layout))
        sm_put_arrow_schema(groups->layout, sm_buffer_span(&pairs->map), pairs->count, text);
    move_pair(pairs, SM_PARQUET_ARROW_KEY, text);
}

static sm_status put_key_values(sm_groups *groups, const sm_write_request *request, sm_struct *file,
                                sm_error *error)
{
    pair_list pairs = { .map = sm_buffer_on(file->out->budget) };
    list_pairs(groups, request, &pairs);
    sm_status status = sm_buffer_status(&pairs.map, error);
    sm_thrift_list(file, 5, SM_THRIFT_STRUCT, pairs.count);
    for (sm_span rest = sm_buffer_span(&pairs.map), key, value;
         status == SM_OK && sm_map_next(&rest, &key, &value);)
        put_key_value(file->out, key, value);
    sm_buffer_free(&pairs.map);
    return status;
}

static sm_status write_footer(footer_writer *footer, const sm_write_request *request, sm_error *error)
{
    sm_groups *groups = footer->groups;
    const sm_layout *layout = groups->layout;
    SM_TRY(write_indexes(footer, SM_SECTION_COLUMN_INDEX, error));
    SM_TRY(write_indexes(footer, SM_SECTION_OFFSET_INDEX, error));

    uint64_t start = sm_output_position(groups->output);
    sm_struct file = { &footer->out, 0 };
    sm_thrift_i32(&file, 1, 1);
    sm_put_schema(layout, &file);
    sm_thrift_i64(&file, 3, groups->rows);
    sm_thrift_list(&file, 4, SM_THRIFT_STRUCT, (size_t)groups->count);
    for (uint64_t offset = 0; offset < groups->catalog.size;) {
        sm_group_entry group;
        sm_span chunks;
        SM_TRY(load_group(groups, &offset, &group, &chunks, error));
        put_group(footer, &group, chunks);
        SM_TRY(flush(footer, error));
    }
    SM_TRY(put_key_values(groups, request, &file, error));
    sm_thrift_binary(&file, 6, sm_span_of("shapemill version " SM_VERSION));
    sm_thrift_list(&file, 7, SM_THRIFT_STRUCT, layout->leaf_count); /* Without these, bounds are ignored. */
    for (size_t i = 0; i < layout->leaf_count; i++) {
        sm_struct order = { &footer->out, 0 };
        sm_thrift_empty_struct(&order, 1);
        sm_thrift_end(&order);
    }
    sm_thrift_end(&file);

    uint64_t size = sm_output_position(groups->output) + footer->out.size - start;
    if (size > INT32_MAX)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "the Parquet footer is over 2 GiB; pass a larger --row-group-size");
    sm_buffer_u32(&footer->out, (uint32_t)size);
    sm_buffer_text(&footer->out, SM_PARQUET_MAGIC);
    return flush(footer, error);
}

sm_status sm_write_footer(sm_groups *groups, const sm_write_request *request, sm_error *error)
{
    footer_writer footer = { .groups = groups, .out = sm_buffer_on(&groups->layout->job->budget) };
    sm_status status = write_footer(&footer, request, error);
    sm_buffer_free(&footer.out);
    return status;
}
