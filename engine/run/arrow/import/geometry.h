/* Which columns are geometries, by GeoArrow's extension types or by the `geo` key that a table has kept from
 * a GeoParquet file. */
#ifndef SM_RUN_ARROW_IMPORT_GEOMETRY_H
#define SM_RUN_ARROW_IMPORT_GEOMETRY_H

#include "model/reader.h"
#include "run/arrow/import/node.h"

/* Sets `geometry`, to NULL for a plain table, and all that the reader's schema says of it. It and its
 * covering are then left out of the root, and the other geometries have SM_ROLE_GEOMETRY. */
sm_status sm_arrow_find_geometry(sm_reader *reader, sm_arrow_node *root, const sm_arrow_node **geometry,
                                 sm_error *error);

/* Gives `field` the `detail` of one of those others. */
sm_status sm_arrow_describe_other_geometry(sm_reader *reader, const sm_arrow_node *node, sm_field *field,
                                           sm_error *error);

#endif
