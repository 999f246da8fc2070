/* The header, as a schema. */
#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "base/utf8.h"
#include "fgb/input.h"
#include "model/curves.h"

/* A DateTime's type is left for its values to show. */
static const sm_type natural_types[SM_FGB_TYPES] = {
    [SM_FGB_BYTE] = SM_TYPE_INT32,  [SM_FGB_UBYTE] = SM_TYPE_INT32,      [SM_FGB_BOOL] = SM_TYPE_BOOL,
    [SM_FGB_SHORT] = SM_TYPE_INT32, [SM_FGB_USHORT] = SM_TYPE_INT32,     [SM_FGB_INT] = SM_TYPE_INT32,
    [SM_FGB_UINT] = SM_TYPE_INT64,  [SM_FGB_LONG] = SM_TYPE_INT64,       [SM_FGB_ULONG] = SM_TYPE_INT64,
    [SM_FGB_FLOAT] = SM_TYPE_FLOAT, [SM_FGB_DOUBLE] = SM_TYPE_DOUBLE,    [SM_FGB_STRING] = SM_TYPE_TEXT,
    [SM_FGB_JSON] = SM_TYPE_TEXT,   [SM_FGB_DATETIME] = SM_TYPE_UNKNOWN, [SM_FGB_BINARY] = SM_TYPE_BINARY
};

/* Leaves the text of a member of a table's metadata in `text`, if there is one. */
static bool find_note(const sm_flat_table *table, size_t field, const char *key, sm_buffer *text)
{
    sm_span json = sm_flat_vector(table, field, 1), object, value;
    text->size = 0;
    return json.size && sm_json_take(&json, &object) && sm_json_member(object, key, &value) &&
           sm_json_unquote(value, text) && text->size;
}

static sm_status add_column(sm_fgb_input *input, const sm_flat_table *column, sm_buffer *text,
                            sm_error *error)
{
    sm_schema *schema = &input->base.schema;
    sm_span name = sm_flat_vector(column, SM_COLUMN_NAME, 1);
    uint64_t type = sm_flat_number(column, SM_COLUMN_TYPE, 1, 0);
    if (!name.data || type >= SM_FGB_TYPES || sm_utf8_prefix(name) < name.size ||
        memchr(name.data, 0, name.size))
        return sm_fail(error, SM_ERROR_DATA, NULL, "column %zu has no name in UTF-8, or no known type",
                       schema->count + 1);
    input->types[schema->count] = (uint8_t)type;
    SM_TRY(sm_schema_add(schema, name, natural_types[type], error));
    sm_field *field = sm_schema_last(schema), noted = { 0 };
    field->role = type == SM_FGB_JSON ? SM_ROLE_JSON : SM_ROLE_PLAIN;
    if ((type == SM_FGB_STRING || type == SM_FGB_DATETIME) &&
        find_note(column, SM_COLUMN_METADATA, SM_FGB_TYPE_KEY, text) &&
        sm_field_parse_type(sm_buffer_span(text), &noted) && sm_type_width(noted.type))
        sm_field_copy_type(&noted, field);
    return sm_buffer_status(text, error);
}

typedef struct {
    sm_reader *reader;
    sm_flat_table table;
} crs_source;

static sm_status load_crs(void *context, sm_error *error)
{
    const crs_source *source = context;
    sm_reader *reader = source->reader;
    sm_span authority = sm_flat_vector(&source->table, SM_SRS_ORG, 1),
            wkt = sm_flat_vector(&source->table, SM_SRS_WKT, 1);
    sm_span word = sm_flat_vector(&source->table, SM_SRS_CODE_STRING, 1);
    wkt = sm_crs_split_epoch(wkt, &reader->schema.epoch);
    uint64_t number = sm_flat_number(&source->table, SM_SRS_CODE, 4, 0);
    char code[160];
    size_t size =
        (size_t)snprintf(code, sizeof code / 2, "%.16s:", authority.size ? SM_EXCERPT(authority) : "EPSG");
    if (number)
        snprintf(code + size, sizeof code - size, "%" PRIu64, number);
    else
        snprintf(code + size, sizeof code - size, "%.16s", word.size ? SM_EXCERPT(word) : "");
    sm_status status = number || word.size ? sm_crs_from_code(reader->job, code, &reader->schema.crs, error)
                                           : SM_ERROR_UNSUPPORTED;
    if (status != SM_ERROR_UNSUPPORTED)
        return status;
    if (wkt.size)
        return sm_crs_from_wkt(reader->job, wkt, reader->path, &reader->schema.crs, error);
    reader->schema.crs.is_unrecognized = number || word.size;
    if (reader->schema.crs.is_unrecognized)
        sm_job_warn(reader->job, "%s: its CRS, %s, is not known; name it with --crs",
                    sm_input_label(reader->path), code);
    return SM_OK;
}

static sm_status read_geometry_facts(sm_fgb_input *input, const sm_flat_table *header, sm_error *error)
{
    sm_reader *reader = &input->base;
    uint32_t kind = (uint32_t)sm_flat_number(header, SM_HEADER_GEOMETRY_TYPE, 1, 0);
    uint32_t dimensions = (sm_flat_number(header, SM_HEADER_HAS_Z, 1, 0) ? SM_WKB_Z : 0u) +
                          (sm_flat_number(header, SM_HEADER_HAS_M, 1, 0) ? SM_WKB_M : 0u);
    input->code = kind + dimensions;
    reader->has_curves = sm_kind_is_curved(kind);
    reader->schema.has_geometry = true;
    reader->schema.geometry_types =
        sm_wkb_plain_kind(kind) ? sm_wkb_type_bit(sm_wkb_plain_kind(kind) + dimensions) : 0;
    sm_span envelope = sm_flat_vector(header, SM_HEADER_ENVELOPE, 8);
    reader->declared_extent = SM_EMPTY_EXTENT;
    if (envelope.size == sizeof(sm_box)) {
        memcpy(&reader->declared_extent.box, envelope.data, envelope.size);
        reader->declared_extent.types = reader->schema.geometry_types;
        reader->declares_extent = true;
    }
    if (sm_flat_number(header, SM_HEADER_HAS_T, 1, 0) || sm_flat_number(header, SM_HEADER_HAS_TM, 1, 0))
        sm_job_warn(reader->job, "%s: the times of its vertices are left out", sm_input_label(reader->path));
    return sm_reader_load_crs(reader, load_crs, &(crs_source){ reader, sm_flat_child(header, SM_HEADER_CRS) },
                              error);
}

static sm_status read_all(sm_fgb_input *input, const sm_flat_table *header, sm_buffer *text, sm_error *error)
{
    sm_reader *reader = &input->base;
    sm_span columns = sm_flat_vector(header, SM_HEADER_COLUMNS, 4);
    input->column_count = columns.size / 4;
    if (input->column_count > SM_MAX_FIELDS)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "there are %zu columns, and the limit is %d",
                       input->column_count, SM_MAX_FIELDS);
    if (!(input->types = sm_alloc(text->budget, input->column_count + 1)))
        return sm_fail_memory(error);
    for (size_t i = 0; i < input->column_count; i++) {
        sm_flat_table column = sm_flat_item(header->flat, columns, i);
        SM_TRY(add_column(input, &column, text, error));
    }
    reader->declared_rows = input->features = sm_flat_number(header, SM_HEADER_FEATURES_COUNT, 8, 0);
    reader->declares_rows = input->features > 0;
    input->fanout = input->features ? sm_flat_number(header, SM_HEADER_INDEX_NODE_SIZE, 2, 16) : 0;
    header->flat->is_damaged |= input->fanout == 1 || input->features > SM_FGB_MOST_FEATURES;
    if (find_note(header, SM_HEADER_METADATA, SM_FGB_OPTIONS_KEY, text) &&
        !(reader->recorded = sm_copy_text(text->budget, sm_buffer_span(text))))
        return sm_fail_memory(error);
    SM_TRY(sm_buffer_status(text, error));
    return read_geometry_facts(input, header, error);
}

sm_status sm_fgb_read_header(sm_fgb_input *input, sm_span bytes, sm_error *error)
{
    sm_flat flat = { bytes, false };
    sm_flat_table header = sm_flat_follow(&flat, 0);
    sm_buffer text = sm_buffer_on(&input->base.job->budget);
    sm_status status = read_all(input, &header, &text, error);
    sm_buffer_free(&text);
    return flat.is_damaged
               ? sm_fail(error, SM_ERROR_DATA, NULL, "its header is damaged; fetch or export it again")
               : status;
}
