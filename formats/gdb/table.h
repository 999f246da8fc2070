/* One table of a geodatabase: its fields, and how a row holds their values. */
#ifndef SM_GDB_TABLE_H
#define SM_GDB_TABLE_H

#include "base/bounds.h"
#include "base/codepage.h"
#include "gdb/bytes.h"
#include "io/container.h"

#define SM_GDB_NO_FIELD SIZE_MAX
#define SM_GDB_REMEDY "fetch or export the geodatabase again"

typedef enum {
    SM_GDB_INT16,
    SM_GDB_INT32,
    SM_GDB_FLOAT,
    SM_GDB_DOUBLE,
    SM_GDB_TEXT,
    SM_GDB_DATETIME,
    SM_GDB_OBJECT_ID,
    SM_GDB_SHAPE,
    SM_GDB_BLOB,
    SM_GDB_RASTER, /* Such a field is given the type of what it holds: a path, a number or bytes. */
    SM_GDB_GUID,
    SM_GDB_GLOBAL_ID,
    SM_GDB_XML,
    SM_GDB_INT64,
    SM_GDB_DATE,
    SM_GDB_TIME,
    SM_GDB_DATETIME_OFFSET,
    SM_GDB_TYPES
} sm_gdb_type;

typedef struct {
    sm_gdb_type type;
    uint8_t width;      /* In a row, unless it `is_counted`. */
    uint8_t null_bit;   /* 0 if it cannot be null. */
    uint16_t null_byte; /* Of a row. */
    bool is_counted;    /* A count of its bytes comes first. */
    bool is_utf16;
    size_t name, alias; /* In the table's `texts`. */
} sm_gdb_field;

/* A coordinate is a whole number of 1 / scale from the origin. */
typedef struct {
    double origin, scale;
} sm_gdb_axis;

typedef struct {
    sm_gdb_axis x, y, z, m; /* Z and M may have a scale of 0, if the table has no grid for them. */
} sm_gdb_grid;

/* A zeroed table may be closed. */
typedef struct {
    sm_member data; /* The .gdbtable. */
    uint64_t live_rows;
    sm_gdb_field *fields;
    size_t field_count, null_bytes;
    sm_buffer texts; /* UTF-8, each with a NUL. */

    size_t shape_field; /* Or SM_GDB_NO_FIELD, and then the rest are unset. */
    uint8_t shape_kind; /* 1 point, 2 multipoint, 3 polyline, 4 polygon or 9 multipatch. */
    bool has_z, has_m;
    size_t wkt;
    sm_gdb_grid grid;
    sm_box extent;
} sm_gdb_table;

/* Close the table whatever the result. */
sm_status sm_gdb_table_open(sm_gdb_table *table, const sm_container *container, const char *name,
                            sm_workspace space, sm_error *error);
void sm_gdb_table_close(sm_gdb_table *table);

static inline const char *sm_gdb_table_text(const sm_gdb_table *table, size_t at)
{
    return (const char *)table->texts.data + at;
}

/* In any letter case. Gives SM_GDB_NO_FIELD if there is none. */
size_t sm_gdb_table_find(const sm_gdb_table *table, sm_span name);

/* Points `values` at those of the first `count` fields. A null has no `data`, and the object id no bytes.
 * False if the row is too short. It must lie in a buffer, whose slack may be read. */
static inline bool sm_gdb_split_row(const sm_gdb_table *table, sm_span row, size_t count, sm_span *values)
{
    if (row.size < table->null_bytes)
        return false;
    const sm_gdb_field *field = table->fields;
    sm_gdb_bytes rest = { .at = row.data + table->null_bytes, .end = row.data + row.size };
    for (const sm_span *last = values + count; values < last; values++, field++) {
        /* Nulls come at random, so this masks in place of branching. */
        size_t if_present = (size_t)((row.data[field->null_byte] & field->null_bit) != 0) - 1;
        uint64_t size = field->width;
        if (field->is_counted) {
            size = *rest.at & if_present;
            if (size < 0x80)
                rest.at += if_present & 1;
            else
                size = sm_gdb_varint(&rest);
        }
        size &= if_present;
        if (rest.at > rest.end || size > sm_gdb_left(&rest))
            return false;
        *values = (sm_span){ (const uint8_t *)((uintptr_t)rest.at & if_present), (size_t)size };
        rest.at += size;
    }
    return !rest.is_short;
}

/* Appends text as UTF-8. `utf16` starts zeroed, is opened when first needed, and is the caller's to close.
 * SM_ERROR_DATA says that the text is not valid, and `into` may then have grown. */
sm_status sm_gdb_append_text(sm_span text, bool is_utf16, sm_codepage *utf16, sm_buffer *into,
                             sm_error *error);

#endif
