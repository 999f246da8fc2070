/* The embedded extract of PROJ's database, which tools/crs_table/generate.py writes. Values are JSON:
 *
 *   EPSG:2263     the PROJJSON of a code; ESRI and OGC codes likewise
 *   name:NAME     the codes that go by a name, best first
 *   datum:NAME    for each datum of that name, the code of a geographic CRS that uses it
 *   vdatum:NAME   the same for vertical datums
 *   grid:NNAME    EPSG's projected systems with their origin in degree N, on the datum of that name
 *   method:NAME   the rules by which to read a projection of that name
 *   wkt:NAME      what WKT 1 calls a method and its parameters
 *   esri:NAME     what Esri calls it, and where each of Esri's parameters comes from
 *   prj:NAME      Esri's WKT for a code, or WKT 1 where that would be misread, as plain text
 *   area:NAME     a code's area of use, as west, south, east and north
 *   shifts:NAME   the shifts from a datum, by the code that datum: gives it; WGS 84 has no entry
 *
 * Each NAME is as sm_crs_name_key spells it.
 *
 * A shift has the datum that it leads `to`, its `name`, `code`, `accuracy` and `area`, and the flags
 * `reversed`, `offshore` and `only_if_named`. If EPSG prefers a detour, it has that datum as `via`. Then it
 * has `steps`, or needs a `grid`, or has a method that we are `lacking`. A step may be `reversed` too. It is
 * an `offset` in degrees, or a `helmert` as in TOWGS84 `from` one ellipsoid `to` another, perhaps about a
 * `pivot` or with a whole `matrix` for its rotation. */
#ifndef SM_MODEL_CRS_TABLE_H
#define SM_MODEL_CRS_TABLE_H

#include "base/buffer.h"

/* Each of these appends nothing if the table has no such entry, and only marks `into` as failed if memory
 * runs out. */

void sm_crs_table_find(const char *prefix, sm_span name, sm_buffer *into);

/* The complete PROJJSON of a code such as "EPSG:2263". */
void sm_crs_table_projjson(sm_span code, sm_buffer *into);

#endif
