/* The names of a .dbf's fields: at most 10 bytes of letters, digits and "_", as Esri's programs demand. */
#ifndef SM_SHAPEFILE_WRITE_NAMES_H
#define SM_SHAPEFILE_WRITE_NAMES_H

#include "model/writer.h"
#include "shapefile/write/fields.h"

/* Names the fields of a plan that has just begun, and reports those that change. */
sm_status sm_dbf_name_fields(sm_dbf_plan *plan, sm_writer *writer, sm_error *error);

#endif
