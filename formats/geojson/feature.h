/* One feature, taken apart: its geometry as WKB, and its id and properties as spans of its text. */
#ifndef SM_GEOJSON_FEATURE_H
#define SM_GEOJSON_FEATURE_H

#include "model/schema.h"
#include "model/text/geojson_geometry.h"

typedef enum { SM_FORM_BARE, SM_FORM_STRING, SM_FORM_ESCAPED, SM_FORM_NESTED } sm_geojson_form;

typedef struct {
    sm_span key;
    sm_span text; /* As written, less a string's quotes. */
    sm_type type; /* The least that holds it. SM_TYPE_UNKNOWN for null. */
    sm_geojson_form form;
    union {
        int64_t integer; /* Also a boolean. */
        double real;
    };
} sm_geojson_property;

/* Reused from one feature to the next. Zero it, and give `parser.keys` and `properties` a budget. */
typedef struct {
    sm_geojson_parser parser;
    sm_buffer properties; /* Of sm_geojson_property. */
    sm_geojson_property id;
    sm_geometry_notes notes;
    sm_span foreign; /* The name of a member that GeoJSON does not define, and that is left out. */
} sm_geojson_feature;

/* Reads the feature or bare geometry at the parser's cursor, and appends its WKB, if it has any. */
bool sm_geojson_read_feature(sm_geojson_feature *feature, sm_buffer *wkb);

static inline sm_geojson_property *sm_geojson_properties(const sm_geojson_feature *feature, size_t *count)
{
    *count = feature->properties.size / sizeof(sm_geojson_property);
    return (sm_geojson_property *)(void *)feature->properties.data;
}

sm_status sm_geojson_feature_status(const sm_geojson_feature *feature, sm_error *error);
void sm_geojson_feature_free(sm_geojson_feature *feature);

#endif
