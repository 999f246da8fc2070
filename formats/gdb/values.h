/* A field's values as a column holds them. */
#ifndef SM_GDB_VALUES_H
#define SM_GDB_VALUES_H

#include "gdb/table.h"
#include "model/schema.h"

#define SM_GDB_GUID_TEXT 38

/* Sets only the type. `is_utc` says that the table's plain times are. */
sm_field sm_gdb_column_type(sm_gdb_type type, bool is_utc);

/* For a number or a time. False if it is a time that lies outside the years 1 to 9999, or is no number. */
bool sm_gdb_convert_value(sm_gdb_type type, const uint8_t *stored, uint8_t *to);

/* In braces and upper case, as ArcGIS shows it. */
void sm_gdb_append_guid(const uint8_t *stored, sm_buffer *into);

#endif
