/* The SQL before and after a table's rows. Names appear only in quotes, and never in a comment. */
#ifndef SM_POSTGIS_STATEMENTS_H
#define SM_POSTGIS_STATEMENTS_H

#include "postgis/table.h"

/* Up to and including the COPY. The script's first table also begins the transaction. */
void sm_postgis_put_opening(const sm_writer *writer, const sm_postgis_table *table, sm_buffer *sql);

/* From the end of the COPY on. The last table also commits. `late_types` are those of all the geometries, if
 * they were not known at the opening, and else 0. */
void sm_postgis_put_closing(const sm_writer *writer, const sm_postgis_table *table, uint32_t late_types,
                            sm_buffer *sql);

/* Ends a script whose job has failed, so that psql fails too. */
#define SM_POSTGIS_BROKEN_END                                                                                \
    "\\.\nDO $$ BEGIN RAISE EXCEPTION 'shapemill failed before the last row, so nothing is loaded'; END "    \
    "$$;\n"

#endif
