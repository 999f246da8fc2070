/* What a CRS says, whether WKT or PROJJSON said it. Spans borrow from that text, and are unquoted. */
#ifndef SM_MODEL_CRS_DEFINITION_H
#define SM_MODEL_CRS_DEFINITION_H

#include "base/buffer.h"
#include "model/crs/name.h"

#define SM_CRS_MAX_PARAMETERS 32
#define SM_CRS_CODE_SIZE 32
#define SM_CRS_DEGREE 0.017453292519943295 /* In radians. */

/* EPSG's code for it, and those that EPSG, Esri and web maps had before. */
#define SM_WEB_MERCATOR_CODES "3857,3785,102100,102113,900913"

typedef enum { SM_CRS_SCALE, SM_CRS_ANGLE, SM_CRS_LENGTH } sm_crs_quantity;

typedef struct {
    sm_span name;
    double size; /* In radians or metres; 0 if the text gave no unit. */
} sm_crs_unit;

typedef struct {
    sm_span authority, code;
} sm_crs_id;

typedef struct {
    sm_span name;
    int code; /* EPSG's, or 0. */
    sm_crs_quantity quantity;
    double value;
    sm_crs_unit unit;
} sm_crs_parameter;

typedef struct {
    sm_span name, ellipsoid, meridian;
    double semi_major, inverse_flattening; /* Metres; 0 for a sphere. */
    double meridian_degrees;
    double to_wgs84[7]; /* As in WKT 1. */
    bool has_shift;
} sm_crs_datum;

/* A CRS that has no components. */
typedef enum { SM_CRS_NONE, SM_CRS_GEOGRAPHIC, SM_CRS_PROJECTED, SM_CRS_VERTICAL } sm_crs_kind;

typedef struct {
    sm_crs_kind kind;
    sm_span name, base_name;
    sm_crs_id id;
    sm_crs_datum datum;           /* Only the name, if vertical. */
    sm_crs_unit angle, length;    /* `length` is 0 for a geographic CRS without heights. */
    char axes[2];                 /* Of "ewnsud", by the first letter of each direction; 0 if not given. */
    bool has_ellipsoidal_heights; /* This and `conversion`, the projection's own name, come only from
                                     PROJJSON. */
    sm_span conversion, method;
    int method_code;
    sm_crs_parameter parameters[SM_CRS_MAX_PARAMETERS];
    size_t parameter_count;
} sm_crs_component;

typedef struct {
    sm_crs_component horizontal, vertical; /* The CRS is compound if `vertical` has a kind. */
    sm_span name;                          /* Of the compound, like `id`. */
    sm_crs_id id;
} sm_crs_definition;

/* Notes the directions of the first two axes. Polar grids, whose axes follow meridians, get the usual. */
void sm_crs_set_axes(sm_crs_component *component, sm_span first, sm_span second);

/* Whether two axes point the usual way, in either order: east and north, or up. */
bool sm_crs_axes_are_usual(const char axes[2]);

double sm_crs_semi_minor(const sm_crs_datum *datum);

/* The value in degrees, in metres or as a plain ratio. */
double sm_crs_parameter_value(const sm_crs_parameter *parameter);

/* Each of these allows for the rounding that writers apply, which is a few millimetres on the ground. */
bool sm_crs_same_unit(double a, double b);
bool sm_crs_same_figure(const sm_crs_datum *a, const sm_crs_datum *b); /* Ellipsoid and prime meridian. */
bool sm_crs_same_datum(const sm_crs_datum *a, const sm_crs_datum *b);  /* Its name too. */
bool sm_crs_same_projection(sm_crs_component a, sm_crs_component b);
bool sm_crs_same_component(const sm_crs_component *a, const sm_crs_component *b);

/* False if the text is not a geographic, projected or vertical CRS, or a compound or bound one of those. */
bool sm_crs_read_projjson(sm_span text, sm_crs_definition *definition);
bool sm_crs_read_json_parameter(sm_span object, sm_crs_parameter *parameter);
void sm_crs_read_json_method(sm_span conversion, sm_crs_component *component);
sm_crs_id sm_crs_read_json_id(sm_span object);

/* Leaves the projection as the text spells it. Returns NULL, or what is wrong with the text. */
const char *sm_crs_read_wkt(sm_span text, sm_crs_definition *definition);

/* Respells a projection from WKT in PROJJSON's terms, which then borrow from `rules`. False if no rule fits.
 */
bool sm_crs_translate_method(sm_crs_component *component, sm_buffer *rules);

/* For a component read from WKT. `base` is the PROJJSON of a geographic CRS with its datum, or empty. */
void sm_crs_write_projjson(const sm_crs_component *component, sm_span base, sm_buffer *json);

/* For a definition read from PROJJSON. False if WKT 1 cannot express it. */
bool sm_crs_write_wkt(const sm_crs_definition *definition, sm_buffer *wkt);

/* The same in Esri's dialect, which cannot say everything: read the result back to be sure of it. */
bool sm_crs_write_esri(const sm_crs_definition *definition, sm_buffer *wkt);

/* False if it is a kind of CRS that this does not know. */
bool sm_crs_write_wkt2(sm_span projjson, sm_buffer *wkt);

/* Appends PROJJSON for a definition read from WKT: the table's if it has that very CRS. False if the
 * projection is unknown. */
bool sm_crs_identify(sm_crs_definition *definition, sm_buffer *json);

/* Gives the code of the table's plainest geographic CRS on this datum, or empty text. False if memory runs
 * out. */
bool sm_crs_find_datum(sm_budget *budget, const sm_crs_datum *datum, char code[SM_CRS_CODE_SIZE]);

/* Appends the PROJJSON of a compound CRS: the table's if it has one of this name with these components. */
void sm_crs_combine(sm_span horizontal, sm_span vertical, sm_span name, sm_crs_id id, sm_buffer *json);

/* Rewrites ArcInfo's keyword-per-line .prj as WKT. False if the text is anything else. */
bool sm_crs_keywords_to_wkt(sm_span text, sm_buffer *wkt);

#endif
