/* The database while it is being written: starting one, adding to one, or taking over that of a stopped run.
 */
#ifndef SM_GPKG_PARTIAL_H
#define SM_GPKG_PARTIAL_H

#include "gpkg/output.h"

/* Opens the database, in a transaction. Its table is empty, or has the rows that the journal vouches for. */
sm_status sm_gpkg_partial_open(sm_gpkg_output *writer, sm_error *error);

/* Rolls back what is not committed. May be called twice. */
void sm_gpkg_partial_close(sm_gpkg_output *writer);

/* For after stored rows have been changed. */
sm_status sm_gpkg_partial_rehash(sm_gpkg_output *writer, sm_error *error);

#endif
