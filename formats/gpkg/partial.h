/* The file while it is being written: starting a table in it, resuming one, and handing it to SQLite. */
#ifndef SM_GPKG_PARTIAL_H
#define SM_GPKG_PARTIAL_H

#include "gpkg/output.h"

/* Opens the output and the table, which is empty or has the rows that the journal vouches for. */
sm_status sm_gpkg_partial_open(sm_gpkg_output *writer, sm_error *error);
void sm_gpkg_partial_close(sm_gpkg_output *writer);

/* Writes out every row, and has the journal vouch for them. */
sm_status sm_gpkg_partial_checkpoint(sm_gpkg_output *writer, sm_error *error);

/* Reads the table's records back, in order. The geometry is a record's second value. */
typedef sm_status sm_gpkg_record_visitor(void *context, int64_t key, sm_span record, sm_error *error);
sm_status sm_gpkg_partial_scan(sm_gpkg_output *writer, const char *phase, sm_gpkg_record_visitor *visit,
                               void *context, sm_error *error);

/* Empties the table, so that its rows can be written again. The tally and the index stay. */
sm_status sm_gpkg_partial_rewind(sm_gpkg_output *writer, sm_error *error);

/* Syncs the pages, and has SQLite add them to the catalog. Sets `bytes_out`. */
sm_status sm_gpkg_partial_finish(sm_gpkg_output *writer, const sm_gpkg_summary *summary,
                                 const sm_gpkg_roots *roots, sm_error *error);

#endif
