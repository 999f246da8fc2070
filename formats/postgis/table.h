/* The table as the server will know it. */
#ifndef SM_POSTGIS_TABLE_H
#define SM_POSTGIS_TABLE_H

#include "model/writer.h"

#define SM_POSTGIS_NAME_BYTES 63 /* The server cuts longer ones. */

typedef struct {
    char text[SM_POSTGIS_NAME_BYTES + 1];
} sm_postgis_name;

typedef struct {
    const sm_schema *schema;
    sm_postgis_name schema_name; /* Empty for the session's current one. */
    sm_postgis_name name;
    sm_postgis_name *columns; /* One for each field. */
    uint32_t srid;
    uint32_t promoted; /* Types, as bits, that are written as their multi types. */
} sm_postgis_table;

/* Fills a zeroed table, and warns of what changes. Free its `columns` whatever the result. */
sm_status sm_postgis_table_make(sm_writer *writer, sm_postgis_table *table, sm_error *error);

/* The one type that geometries of these types are stored as: SM_WKB_Z or SM_WKB_M or both, plus a kind or
 * else 0 for any kind. False if there is none, as their dimensions differ or are not known. */
bool sm_postgis_geometry_type(const sm_postgis_table *table, uint32_t types, uint32_t *code);

static inline bool sm_postgis_is_json(const sm_field *field)
{
    return sm_type_is_nested(field->type) || sm_field_is_json(field);
}

const char *sm_postgis_column_type(const sm_field *field);

#endif
