/* All that follows the last row group: the page index, the schema, the metadata and the closing magic. */
#ifndef SM_PARQUET_WRITE_FOOTER_H
#define SM_PARQUET_WRITE_FOOTER_H

#include "model/writer.h"
#include "parquet/write/groups.h"
#include "parquet/write/thrift.h"

sm_status sm_write_footer(sm_groups *groups, const sm_write_request *request, sm_error *error);

/* The list of SchemaElement, as field 2 of FileMetaData. */
void sm_put_schema(const sm_layout *layout, sm_struct *file);

/* The JSON of GeoParquet's `geo` key. */
void sm_put_geo(const sm_layout *layout, const sm_extent *extent, sm_buffer *json);

/* The JSON value of "crs" or "edges" for a field with SM_ROLE_GEOMETRY; empty if it has none. */
sm_span sm_other_geometry_member(const sm_field *field, const char *key);

/* Whether some type says more than Parquet's can. */
bool sm_needs_arrow_schema(const sm_layout *layout);

/* The value of that entry. pyarrow takes the others from it, so it repeats them: `pairs`, a map. */
void sm_put_arrow_schema(const sm_layout *layout, sm_span pairs, size_t pair_count, sm_buffer *into);

#endif
