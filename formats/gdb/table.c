#include "gdb/table.h"

#include <inttypes.h>

#include "base/utf8.h"

#define HEADER_SIZE 40
#define LARGEST_FIELD_SECTION (16 * SM_MIB)

/* The table's flags. Their low byte is the kind of shape. */
#define TEXT_IS_UTF8 0x100u
#define SHAPES_LIE_ELSEWHERE 0x400u
#define HAS_M 0x40000000u
#define HAS_Z 0x80000000u

enum { NULLABLE = 1 };                   /* A field's flags. */
enum { GRID_HAS_M = 2, GRID_HAS_Z = 4 }; /* A grid's. */
enum { RASTER_PATH, RASTER_NUMBER };     /* What a raster field holds, if not the picture itself. */

typedef struct {
    sm_gdb_table *table;
    sm_gdb_bytes rest;
    uint32_t flags;
    size_t nullable; /* Such fields so far. */
    sm_codepage utf16;
    sm_error *error;
} parser;

sm_status sm_gdb_append_text(sm_span text, bool is_utf16, sm_codepage *utf16, sm_buffer *into,
                             sm_error *error)
{
    if (!is_utf16) {
        if (sm_utf8_prefix(text) < text.size)
            return sm_fail(error, SM_ERROR_DATA, NULL, "\"%s\" is not valid UTF-8", SM_EXCERPT(text));
        sm_buffer_append(into, text.data, text.size);
        return SM_OK;
    }
    if (!utf16->budget)
        SM_TRY(sm_codepage_open_stream(utf16, into->budget, "UTF-16LE", error));
    if (sm_codepage_decode(utf16, text, into) != SM_DECODED_WHOLE)
        return sm_fail(error, SM_ERROR_DATA, NULL, "a text is not valid UTF-16");
    return SM_OK;
}

static sm_status fail_damaged(const sm_gdb_table *table, const char *what, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, table->data.path, "the table is damaged, as %s; " SM_GDB_REMEDY,
                   what);
}

static sm_status take_text(parser *p, uint64_t size, size_t *at)
{
    sm_buffer *texts = &p->table->texts;
    *at = texts->size;
    sm_status status = sm_gdb_append_text(sm_gdb_take(&p->rest, size), true, &p->utf16, texts, p->error);
    sm_buffer_byte(texts, 0);
    return status == SM_ERROR_DATA ? fail_damaged(p->table, "a name in it is not text", p->error) : status;
}

static sm_status take_name(parser *p, size_t *at)
{
    return take_text(p, 2 * sm_gdb_number(&p->rest, 1), at);
}

static sm_gdb_axis take_axis(sm_gdb_bytes *rest)
{
    double origin = sm_gdb_double(rest);
    return (sm_gdb_axis){ .origin = origin, .scale = sm_gdb_double(rest) };
}

static sm_gdb_grid take_grid(sm_gdb_bytes *rest, uint64_t parts)
{
    sm_gdb_grid grid = { .x.origin = sm_gdb_double(rest) };
    size_t tolerances = 1;
    grid.y = take_axis(rest);
    grid.x.scale = grid.y.scale;
    if (parts & GRID_HAS_M) {
        grid.m = take_axis(rest);
        tolerances++;
    }
    if (parts & GRID_HAS_Z) {
        grid.z = take_axis(rest);
        tolerances++;
    }
    sm_gdb_take(rest, tolerances * sizeof(double));
    return grid;
}

static sm_status take_shape_field(parser *p)
{
    sm_gdb_table *table = p->table;
    sm_gdb_bytes *rest = &p->rest;
    SM_TRY(take_text(p, sm_gdb_number(rest, 2), &table->wkt));
    table->grid = take_grid(rest, sm_gdb_number(rest, 1));
    table->shape_kind = (uint8_t)p->flags;
    table->has_z = p->flags & HAS_Z;
    table->has_m = p->flags & HAS_M;
    sm_span extent = sm_gdb_take(rest, sizeof table->extent);
    memcpy(&table->extent, extent.data, extent.size);
    sm_gdb_take(rest, 2 * sizeof(double) * ((size_t)table->has_z + table->has_m) + 1);
    sm_gdb_take(rest, sizeof(double) * sm_gdb_number(rest, 4)); /* The cells of its spatial index. */
    if (!rest->is_short && !(table->grid.x.scale > 0))
        return fail_damaged(table, "its grid has no scale", p->error);
    if (p->flags & SHAPES_LIE_ELSEWHERE)
        return sm_fail(
            p->error, SM_ERROR_UNSUPPORTED, table->data.path,
            "its shapes are stored out of line, which cannot be read; ask its publisher for a copy "
            "made with the configuration keyword DEFAULTS, or for a GeoPackage");
    return SM_OK;
}

static void take_raster_field(sm_gdb_bytes *rest, sm_gdb_field *field)
{
    sm_gdb_take(rest, 2 * sm_gdb_number(rest, 1)); /* A description. */
    sm_gdb_take(rest, sm_gdb_number(rest, 2));     /* The CRS. */
    uint64_t grid_parts = sm_gdb_number(rest, 1);
    if (grid_parts)
        take_grid(rest, grid_parts);
    uint64_t content = sm_gdb_number(rest, 1);
    field->type = SM_GDB_BLOB;
    if (content == RASTER_PATH) {
        field->type = SM_GDB_TEXT;
        field->is_utf16 = true;
    } else if (content == RASTER_NUMBER) {
        field->type = SM_GDB_INT32;
    }
}

/* What follows a field's flags. Default values are passed over. */
static sm_status take_details(parser *p, size_t index)
{
    sm_gdb_field *field = &p->table->fields[index];
    sm_gdb_bytes *rest = &p->rest;
    switch (field->type) {
    case SM_GDB_SHAPE:
        if (p->table->shape_field != SM_GDB_NO_FIELD)
            return fail_damaged(p->table, "it has two fields of shapes", p->error);
        p->table->shape_field = index;
        return take_shape_field(p);
    case SM_GDB_RASTER:
        take_raster_field(rest, field);
        return SM_OK;
    case SM_GDB_TEXT:
        field->is_utf16 = !(p->flags & TEXT_IS_UTF8);
        sm_gdb_take(rest, sm_gdb_varint(rest));
        return SM_OK;
    case SM_GDB_OBJECT_ID:
    case SM_GDB_BLOB:
    case SM_GDB_XML:
    case SM_GDB_GUID:
    case SM_GDB_GLOBAL_ID:
        return SM_OK;
    default:
        sm_gdb_take(rest, sm_gdb_number(rest, 1));
        return SM_OK;
    }
}

static sm_status take_field(parser *p, size_t index)
{
    static const uint8_t widths[SM_GDB_TYPES] = {
        [SM_GDB_INT16] = 2, [SM_GDB_INT32] = 4,      [SM_GDB_INT64] = 8,
        [SM_GDB_FLOAT] = 4, [SM_GDB_DOUBLE] = 8,     [SM_GDB_DATETIME] = 8,
        [SM_GDB_DATE] = 8,  [SM_GDB_TIME] = 8,       [SM_GDB_DATETIME_OFFSET] = 10,
        [SM_GDB_GUID] = 16, [SM_GDB_GLOBAL_ID] = 16,
    };
    sm_gdb_field *field = &p->table->fields[index];
    SM_TRY(take_name(p, &field->name));
    SM_TRY(take_name(p, &field->alias));
    uint64_t type = sm_gdb_number(&p->rest, 1);
    if (type >= SM_GDB_TYPES)
        return sm_fail(p->error, SM_ERROR_UNSUPPORTED, p->table->data.path,
                       "field %zu has the unknown type %" PRIu64
                       ", so the table is damaged or too new; export it from ArcGIS as a GeoPackage",
                       index + 1, type);
    field->type = (sm_gdb_type)type;
    sm_gdb_take(&p->rest, type == SM_GDB_TEXT ? 4 : 1); /* Its greatest length, or its width. */
    if (sm_gdb_number(&p->rest, 1) & NULLABLE && type != SM_GDB_OBJECT_ID) {
        field->null_byte = (uint16_t)(p->nullable / 8);
        field->null_bit = (uint8_t)(1 << p->nullable++ % 8);
    }
    SM_TRY(take_details(p, index));
    field->width = widths[field->type];
    field->is_counted = !field->width && field->type != SM_GDB_OBJECT_ID;
    return p->rest.is_short ? fail_damaged(p->table, "its list of fields is cut short", p->error) : SM_OK;
}

static sm_status take_fields(parser *p)
{
    sm_gdb_table *table = p->table;
    sm_gdb_take(&p->rest, 4); /* The version of ArcGIS. */
    p->flags = (uint32_t)sm_gdb_number(&p->rest, 4);
    size_t count = (size_t)sm_gdb_number(&p->rest, 2);
    if (p->rest.is_short || count > sm_gdb_left(&p->rest))
        return fail_damaged(table, "its list of fields is cut short", p->error);
    if (!(table->fields = sm_alloc_array(table->texts.budget, count + 1, sizeof *table->fields)))
        return sm_fail_memory(p->error);
    for (; table->field_count < count; table->field_count++)
        SM_TRY(take_field(p, table->field_count));
    table->null_bytes = (p->nullable + 7) / 8;
    return sm_buffer_status(&table->texts, p->error);
}

/* The list of fields usually follows the header, but moves to the file's end when it outgrows its place. */
static sm_status read_field_section(sm_gdb_table *table, sm_buffer *section, sm_error *error)
{
    uint8_t header[HEADER_SIZE];
    uint32_t size;
    SM_TRY(sm_member_read(&table->data, 0, header, sizeof header, error));
    uint32_t version = sm_load_u32(header);
    uint64_t offset = sm_load_u64(header + 32);
    if (version != 3 && version != 4)
        return sm_fail(error, SM_ERROR_DATA, table->data.path,
                       "it is not a table of version 3 or 4, so it is damaged or too new; " SM_GDB_REMEDY);
    table->live_rows = version == 3 ? sm_load_u32(header + 4) : sm_load_u64(header + 16);
    SM_TRY(sm_member_read(&table->data, offset, &size, sizeof size, error));
    if (size > LARGEST_FIELD_SECTION)
        return fail_damaged(table, "its list of fields has an impossible size", error);
    if (!sm_buffer_reserve(section, (size_t)SM_MIN(size, table->data.size)))
        return sm_fail_memory(error);
    SM_TRY(sm_member_read(&table->data, offset + sizeof size, section->data, size, error));
    section->size = size;
    sm_member_rewind(&table->data);
    return SM_OK;
}

sm_status sm_gdb_table_open(sm_gdb_table *table, const sm_container *container, const char *name,
                            sm_workspace space, sm_error *error)
{
    sm_buffer section = sm_buffer_on(space.budget);
    *table = (sm_gdb_table){ .texts = section, .shape_field = SM_GDB_NO_FIELD };
    SM_TRY(sm_container_open(container, name, space, &table->data, error));
    sm_status status = read_field_section(table, &section, error);
    if (status == SM_OK) {
        parser p = { .table = table, .rest = sm_gdb_bytes_of(sm_buffer_span(&section)), .error = error };
        status = take_fields(&p);
        sm_codepage_close(&p.utf16);
    }
    sm_buffer_free(&section);
    return status;
}

void sm_gdb_table_close(sm_gdb_table *table)
{
    sm_member_close(&table->data);
    if (table->fields)
        sm_free(table->texts.budget, table->fields);
    sm_buffer_free(&table->texts);
    *table = (sm_gdb_table){ 0 };
}

size_t sm_gdb_table_find(const sm_gdb_table *table, sm_span name)
{
    for (size_t i = 0; i < table->field_count; i++)
        if (sm_span_is(name, sm_gdb_table_text(table, table->fields[i].name)))
            return i;
    return SM_GDB_NO_FIELD;
}
