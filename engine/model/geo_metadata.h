/* What GeoParquet's `geo` key and GeoArrow's extension types say of a geometry column. Both describe it in a
 * JSON object, its entry, with members such as `crs`, `edges` and `epoch`. */
#ifndef SM_MODEL_GEO_METADATA_H
#define SM_MODEL_GEO_METADATA_H

#include "model/schema.h"
#include "model/wkb.h"

/* The entry for `column` in the text of a `geo` key. Empty if there is none, or the text is not JSON. */
sm_span sm_geo_key_entry(sm_span key, const char *column);

/* From PROJJSON, a code or WKT: writers use all three where GeoParquet allows only the first. `path` is for a
 * warning. */
sm_status sm_geo_crs_from_text(sm_job *job, const char *text, const char *path, sm_crs *crs, sm_error *error);

/* The same from the value of an entry's `crs`. One that is neither an object nor a string is unknown. */
sm_status sm_geo_crs_from_json(sm_job *job, sm_span value, const char *path, sm_crs *crs, sm_error *error);

/* The name of a way to draw an edge over the globe, in Parquet's order; NULL past the last. */
const char *sm_geo_edges_name(uint32_t algorithm);

/* Sets the schema's epoch, and its edges if the entry says that they are not straight. */
void sm_geo_read_edges_and_epoch(sm_span entry, sm_schema *schema);

/* The reverse: appends `,"edges":...` and `,"epoch":...`, each if the schema has it. */
void sm_geo_put_edges_and_epoch(const sm_schema *schema, sm_buffer *into);

/* Appends the entry's members that make the `detail` of a field with SM_ROLE_GEOMETRY. */
void sm_geo_copy_members(sm_span entry, sm_buffer *into);

/* Whether a key of a table's metadata describes its columns, rows, CRS or writer, which a conversion may
 * change. The other keys are the publisher's own. */
bool sm_metadata_is_technical(sm_span key);
#define SM_MAX_PUBLISHER_BYTES SM_MIB

/* ---- GeoArrow's native layouts: coordinates, inside as many lists as their type needs ---- */

/* The WKB kind of the layout called `name`, such as "multipolygon"; or 0. */
uint32_t sm_geoarrow_kind(sm_span name);

/* The type code that each member of the outermost list has in WKB, or 0 if they have none. */
static inline uint32_t sm_geoarrow_member_code(uint32_t code)
{
    return sm_wkb_kind(code) > SM_WKB_POLYGON ? code - (SM_WKB_MULTIPOINT - SM_WKB_POINT) : 0;
}

static inline size_t sm_geoarrow_lists(uint32_t code)
{
    uint32_t member = sm_geoarrow_member_code(code);
    return member ? sm_wkb_kind(member) : sm_wkb_kind(code) - SM_WKB_POINT;
}

#define SM_GEOARROW_NULL_PART "the geometry has a null part or coordinate"

#endif
