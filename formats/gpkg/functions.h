/* The SQL functions that the triggers of a GeoPackage's R-tree call. */
#ifndef SM_GPKG_FUNCTIONS_H
#define SM_GPKG_FUNCTIONS_H

#include "gpkg/database.h"

sm_status sm_gpkg_add_functions(sm_db *db, sm_error *error);

#endif
