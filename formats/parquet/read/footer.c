/* The file's own entry in the footer. The numbers in each switch are Thrift field ids. */
#include "parquet/read/footer.h"

#include <inttypes.h>

#include "io/file_source.h"
#include "model/geo_metadata.h"
#include "model/nested.h"

#define MAX_ELEMENTS (8 * SM_MAX_FIELDS)
#define MAGIC_SIZE 4
#define SMALL_FOOTER (8 * SM_KIB) /* It is fetched along with its size. */
#define TAIL_SIZE 8
#define CONVERTED_INTERVAL 21

static void keep_text(sm_thrift_in *in, sm_thrift_in_field field, char **text)
{
    sm_free(in->file->budget, *text);
    *text = sm_copy_text(in->file->budget, sm_thrift_read_binary(in, field));
    if (!*text)
        sm_thrift_in_stop(in, SM_ERROR_MEMORY);
}

static uint32_t read_time_scale(sm_thrift_in *in, sm_thrift_in_field unit)
{
    uint32_t scale = 0;
    for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, unit, &field);) {
        scale = field.id >= 1 && field.id <= 3 ? 3 * (uint32_t)field.id : 0;
        sm_thrift_read_past(in, field);
    }
    return scale;
}

static void read_logical_detail(sm_thrift_in *in, sm_thrift_in_field field, sm_pqr_element *element)
{
    uint32_t type = element->logical;
    bool is_time = type == SM_PQ_LOGICAL_TIME || type == SM_PQ_LOGICAL_TIMESTAMP;
    if (type == SM_PQ_LOGICAL_DECIMAL && field.id == 1)
        element->scale = sm_thrift_read_u32(in, field);
    else if (type == SM_PQ_LOGICAL_DECIMAL && field.id == 2)
        element->precision = sm_thrift_read_u32(in, field);
    else if (is_time && field.id == 1)
        element->is_utc = sm_thrift_read_bool(in, field);
    else if (is_time && field.id == 2)
        element->scale = read_time_scale(in, field);
    else if (type == SM_PQ_LOGICAL_INTEGER && field.id == 1)
        element->is_narrow = sm_thrift_read_i32(in, field) < 32;
    else if (type == SM_PQ_LOGICAL_INTEGER && field.id == 2)
        element->is_unsigned = !sm_thrift_read_bool(in, field);
    else if (sm_pqr_is_native_geometry(element) && field.id == 1)
        keep_text(in, field, &element->crs);
    else if (type == SM_PQ_LOGICAL_GEOGRAPHY && field.id == 2)
        element->algorithm = sm_thrift_read_u32(in, field);
    else
        sm_thrift_read_past(in, field);
}

static void read_logical(sm_thrift_in *in, sm_thrift_in_field logical, sm_pqr_element *element)
{
    for (sm_thrift_in_field type = { 0 }; sm_thrift_read_member(in, logical, &type);) {
        element->logical = (uint32_t)type.id;
        for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, type, &field);)
            read_logical_detail(in, field, element);
    }
}

static void adopt_converted(sm_pqr_element *element, uint32_t converted)
{
    static const struct {
        uint8_t logical, scale;
        bool is_unsigned, is_interval;
    } meanings[] = {
        [SM_PQ_CONVERTED_UTF8] = { .logical = SM_PQ_LOGICAL_STRING },
        [SM_PQ_CONVERTED_MAP] = { .logical = SM_PQ_LOGICAL_MAP },
        [SM_PQ_CONVERTED_MAP_KEY_VALUE] = { .logical = SM_PQ_LOGICAL_MAP },
        [SM_PQ_CONVERTED_LIST] = { .logical = SM_PQ_LOGICAL_LIST },
        [SM_PQ_CONVERTED_ENUM] = { .logical = SM_PQ_LOGICAL_ENUM },
        [SM_PQ_CONVERTED_DECIMAL] = { .logical = SM_PQ_LOGICAL_DECIMAL },
        [SM_PQ_CONVERTED_DATE] = { .logical = SM_PQ_LOGICAL_DATE },
        [SM_PQ_CONVERTED_TIME_MILLIS] = { .logical = SM_PQ_LOGICAL_TIME, .scale = 3 },
        [SM_PQ_CONVERTED_TIME_MICROS] = { .logical = SM_PQ_LOGICAL_TIME, .scale = 6 },
        [SM_PQ_CONVERTED_TIMESTAMP_MILLIS] = { .logical = SM_PQ_LOGICAL_TIMESTAMP, .scale = 3 },
        [SM_PQ_CONVERTED_TIMESTAMP_MICROS] = { .logical = SM_PQ_LOGICAL_TIMESTAMP, .scale = 6 },
        [SM_PQ_CONVERTED_UINT_32] = { .logical = SM_PQ_LOGICAL_INTEGER, .is_unsigned = true },
        [SM_PQ_CONVERTED_UINT_64] = { .logical = SM_PQ_LOGICAL_INTEGER, .is_unsigned = true },
        [SM_PQ_CONVERTED_JSON] = { .logical = SM_PQ_LOGICAL_JSON },
        [CONVERTED_INTERVAL] = { .is_interval = true },
    };
    if (element->logical || converted >= SM_COUNT(meanings))
        return;
    element->logical = meanings[converted].logical;
    element->is_unsigned = meanings[converted].is_unsigned;
    element->is_interval = meanings[converted].is_interval;
    if (meanings[converted].scale) {
        element->scale = meanings[converted].scale;
        element->is_utc = true;
    }
}

static void read_element(sm_thrift_in *in, sm_thrift_in_field entry, sm_pqr_element *element)
{
    uint32_t converted = SM_PQR_ABSENT;
    element->physical = SM_PQR_ABSENT;
    for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, entry, &field);) {
        switch (field.id) {
        case 1:
            element->physical = sm_thrift_read_u32(in, field);
            break;
        case 2:
            element->type_length = (uint32_t)sm_thrift_read_i32(in, field);
            break;
        case 3:
            element->repetition = sm_thrift_read_u32(in, field);
            break;
        case 4:
            keep_text(in, field, &element->name);
            break;
        case 5:
            element->children = sm_thrift_read_u32(in, field);
            break;
        case 6:
            converted = sm_thrift_read_u32(in, field);
            break;
        case 7:
            element->scale = (uint32_t)sm_thrift_read_i32(in, field);
            break;
        case 8:
            element->precision = (uint32_t)sm_thrift_read_i32(in, field);
            break;
        case 10:
            read_logical(in, field, element);
            break;
        default:
            sm_thrift_read_past(in, field);
        }
    }
    adopt_converted(element, converted);
    if (!element->name || element->repetition > SM_PQ_REPEATED)
        sm_thrift_in_fail(in);
}

static sm_status read_schema(sm_thrift_in *in, sm_thrift_in_field list, sm_pqr_footer *footer,
                             sm_error *error)
{
    sm_thrift_in_field entry;
    uint32_t count = sm_thrift_read_list(in, list, &entry);
    if (!count || footer->elements) {
        sm_thrift_in_fail(in);
        return SM_OK;
    }
    if (count > MAX_ELEMENTS)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, in->file->path,
                       "the schema has %" PRIu32 " nodes, and the limit is %d", count, MAX_ELEMENTS);
    if (!(footer->elements = sm_alloc_array(in->file->budget, count, sizeof *footer->elements)))
        return sm_fail_memory(error);
    footer->element_count = count;
    for (size_t i = 0; i < count && in->status == SM_OK; i++)
        read_element(in, entry, &footer->elements[i]);
    return SM_OK;
}

/* Keeps the value of keys[i] in *values[i]. The others, which can be large, are never loaded. */
static void read_pairs(sm_thrift_in *in, sm_thrift_in_field list, const char *const *keys,
                       char **const *values, size_t count)
{
    sm_thrift_in_field entry;
    for (uint32_t left = sm_thrift_read_list(in, list, &entry); left && in->status == SM_OK; left--) {
        char **wanted = NULL;
        for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, entry, &field);) {
            if (field.id == 1) {
                sm_span key = sm_thrift_read_binary(in, field);
                for (size_t i = 0; i < count; i++)
                    wanted = sm_span_equal(key, sm_span_of(keys[i])) ? values[i] : wanted;
            } else if (field.id == 2 && wanted) {
                keep_text(in, field, wanted);
            } else {
                sm_thrift_read_past(in, field);
            }
        }
    }
}

/* Returns the sum of their rows. */
static uint64_t note_groups(sm_thrift_in *in, sm_thrift_in_field list, sm_pqr_footer *footer)
{
    sm_thrift_in_field entry;
    uint64_t rows = 0;
    footer->group_count = sm_thrift_read_list(in, list, &entry);
    footer->groups_offset = sm_thrift_in_position(in);
    for (uint32_t i = 0; i < footer->group_count && in->status == SM_OK; i++) {
        for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, entry, &field);) {
            if (field.id == 3)
                rows += sm_thrift_read_u64(in, field);
            else
                sm_thrift_read_past(in, field);
        }
    }
    return rows;
}

static sm_status locate(const sm_file *file, sm_pqr_footer *footer, sm_error *error)
{
    uint8_t head[MAGIC_SIZE] = { 0 }, tail[TAIL_SIZE] = { 0 };
    uint64_t likely_size = SM_MIN(file->size, SMALL_FOOTER);
    sm_file_advise(file, SM_READS_AGAIN, file->size - likely_size, likely_size);
    if (file->size >= MAGIC_SIZE + TAIL_SIZE)
        SM_TRY(sm_file_read_at(file, file->size - TAIL_SIZE, tail, sizeof tail, error));
    if (file->source && memcmp(tail + 4, SM_PARQUET_MAGIC, MAGIC_SIZE) == 0) /* It is not worth a request. */
        memcpy(head, SM_PARQUET_MAGIC, MAGIC_SIZE);
    else if (file->size >= MAGIC_SIZE)
        SM_TRY(sm_file_read_at(file, 0, head, sizeof head, error));
    if (!memcmp(tail + 4, "PARE", MAGIC_SIZE))
        return sm_fail(error, SM_ERROR_UNSUPPORTED, file->path, "the file is encrypted; decrypt it first");
    if (memcmp(head, SM_PARQUET_MAGIC, MAGIC_SIZE) != 0)
        return sm_fail(
            error, SM_ERROR_DATA, file->path,
            "not a Parquet file, as it does not start with PAR1; if it has another format, name that "
            "with --from");
    if (memcmp(tail + 4, SM_PARQUET_MAGIC, MAGIC_SIZE) != 0)
        return sm_fail(error, SM_ERROR_DATA, file->path,
                       "the footer is missing: the file is truncated, or is still being written; wait for "
                       "it, or get a fresh copy");
    footer->end = file->size - TAIL_SIZE;
    if (sm_load_u32(tail) > footer->end - MAGIC_SIZE)
        return sm_fail(error, SM_ERROR_DATA, file->path,
                       "the footer claims %" PRIu32 " bytes, more than the file has; get a fresh copy",
                       sm_load_u32(tail));
    footer->start = footer->end - sm_load_u32(tail);
    sm_file_advise(file, SM_READS_AGAIN, footer->start, footer->end - footer->start);
    return SM_OK;
}

sm_status sm_pqr_footer_read(sm_thrift_in *in, sm_pqr_footer *footer, sm_error *error)
{
    const char *const keys[] = { SM_PARQUET_GEO_KEY, SM_PARQUET_RECORDED_KEY, SM_PARQUET_PRJ_KEY };
    char **const values[] = { &footer->geo, &footer->recorded, &footer->prj };
    uint64_t rows_in_groups = 0;
    SM_TRY(locate(in->file, footer, error));
    sm_thrift_in_seek(in, footer->start, footer->end);
    for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, SM_THRIFT_IN_ROOT, &field);) {
        switch (field.id) {
        case 2:
            SM_TRY(read_schema(in, field, footer, error));
            break;
        case 3:
            footer->rows = sm_thrift_read_u64(in, field);
            break;
        case 4:
            rows_in_groups = note_groups(in, field, footer);
            break;
        case 5:
            footer->pairs_offset = sm_thrift_in_position(in);
            read_pairs(in, field, keys, values, SM_COUNT(keys));
            break;
        case 6:
            keep_text(in, field, &footer->created_by);
            break;
        default:
            footer->is_encrypted |= field.id == 8;
            sm_thrift_read_past(in, field);
        }
    }
    if (!footer->rows) /* Some writers leave the total out. */
        footer->rows = rows_in_groups;
    if (!footer->elements || (footer->rows && !footer->group_count))
        sm_thrift_in_fail(in);
    return sm_thrift_in_status(in, "the footer", error);
}

#define PAIRS ((sm_thrift_in_field){ .type = SM_THRIFT_LIST })

sm_status sm_pqr_footer_lookup(sm_thrift_in *in, const sm_pqr_footer *footer, const char *key, char **value,
                               sm_error *error)
{
    *value = NULL;
    if (!footer->pairs_offset)
        return SM_OK;
    sm_thrift_in_seek(in, footer->pairs_offset, footer->end);
    read_pairs(in, PAIRS, &key, &value, 1);
    return sm_thrift_in_status(in, "the footer", error);
}

static sm_pqr_range pass_over_value(sm_thrift_in *in, sm_thrift_in_field field)
{
    uint64_t start = sm_thrift_in_position(in);
    sm_thrift_read_past(in, field);
    uint64_t end = sm_thrift_in_position(in);
    if (in->status != SM_OK || field.type != SM_THRIFT_BINARY)
        return (sm_pqr_range){ 0 };
    unsigned length_bytes = 1; /* The length comes first, with seven bits in each byte. */
    while ((end - start - length_bytes) >> 7 * length_bytes)
        length_bytes++;
    return (sm_pqr_range){ .offset = start + length_bytes, .size = (uint32_t)(end - start - length_bytes) };
}

sm_status sm_pqr_footer_find(sm_thrift_in *in, const sm_pqr_footer *footer, const char *key,
                             sm_pqr_range *value, sm_error *error)
{
    sm_thrift_in_field entry;
    *value = (sm_pqr_range){ 0 };
    if (!footer->pairs_offset)
        return SM_OK;
    sm_thrift_in_seek(in, footer->pairs_offset, footer->end);
    for (uint32_t left = sm_thrift_read_list(in, PAIRS, &entry); left && in->status == SM_OK; left--) {
        bool is_wanted = false;
        for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, entry, &field);) {
            if (field.id == 1)
                is_wanted = sm_span_equal(sm_thrift_read_binary(in, field), sm_span_of(key));
            else if (field.id == 2 && is_wanted)
                *value = pass_over_value(in, field);
            else
                sm_thrift_read_past(in, field);
        }
    }
    return sm_thrift_in_status(in, "the footer", error);
}

/* The value is measured before it is loaded. False if it is too large. */
static bool append_value(sm_thrift_in *in, sm_thrift_in_field field, sm_buffer *map)
{
    uint64_t start = sm_thrift_in_position(in);
    sm_thrift_read_past(in, field);
    if (map->size + (sm_thrift_in_position(in) - start) > SM_MAX_PUBLISHER_BYTES)
        return false;
    sm_thrift_in_seek(in, start, in->end);
    sm_span value = sm_thrift_read_binary(in, field);
    sm_item_append(map, &value);
    return true;
}

sm_status sm_pqr_footer_publisher_keys(sm_thrift_in *in, const sm_pqr_footer *footer, sm_job *job,
                                       sm_buffer *map, sm_error *error)
{
    sm_thrift_in_field entry;
    if (!footer->pairs_offset)
        return SM_OK;
    sm_thrift_in_seek(in, footer->pairs_offset, footer->end);
    for (uint32_t left = sm_thrift_read_list(in, PAIRS, &entry); left && in->status == SM_OK; left--) {
        size_t whole = map->size;
        for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, entry, &field);) {
            if (field.id == 1 && map->size == whole) {
                sm_span key = sm_thrift_read_binary(in, field);
                if (!sm_metadata_is_technical(key))
                    sm_item_append(map, &key);
            } else if (field.id != 2 || map->size == whole) {
                sm_thrift_read_past(in, field);
            } else if (append_value(in, field, map)) {
                whole = map->size;
            } else {
                sm_job_warn(job, "%s: metadata past the first 1 MiB is not copied", in->file->path);
            }
        }
        map->size = whole;
    }
    SM_TRY(sm_buffer_status(map, error));
    return sm_thrift_in_status(in, "the footer", error);
}

void sm_pqr_footer_free(sm_budget *budget, sm_pqr_footer *footer)
{
    for (size_t i = 0; i < footer->element_count; i++) {
        sm_free(budget, footer->elements[i].name);
        sm_free(budget, footer->elements[i].crs);
    }
    sm_free(budget, footer->elements);
    sm_free(budget, footer->created_by);
    sm_free(budget, footer->geo);
    sm_free(budget, footer->recorded);
    sm_free(budget, footer->prj);
}
