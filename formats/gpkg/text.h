/* Reads the values that a GeoPackage keeps as text. Each is false unless all of the text fits exactly. */
#ifndef SM_GPKG_TEXT_H
#define SM_GPKG_TEXT_H

#include "base/buffer.h"
#include "model/schema.h"

/* An ISO 8601 date, time or timestamp, as `field` says. A timestamp names a zone if and only if the field
 * is in UTC. */
bool sm_gpkg_parse_moment(const sm_field *field, sm_span text, uint8_t *value);

bool sm_gpkg_parse_decimal(const sm_field *field, sm_span text, uint8_t *value);

/* A JSON object of strings and nulls. On false, `map` may have grown. */
bool sm_gpkg_parse_map(sm_span text, sm_buffer *map);

#endif
