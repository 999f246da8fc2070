/* Coordinate reference systems. These only describe; reprojection is a stage. */
#ifndef SM_MODEL_CRS_H
#define SM_MODEL_CRS_H

#include "model/job.h"

/* A zeroed CRS is unknown. The strings are owned, and valid UTF-8. */
typedef struct {
    char *projjson;     /* A complete PROJJSON object, or NULL if unknown. */
    char *wkt;          /* The WKT that the input gave, even if we could make nothing of it; or NULL. */
    char *name;         /* NULL if unknown. */
    char authority[16]; /* "EPSG", "ESRI", "OGC", or empty if no code is known. */
    char code[16];
    bool is_geographic;   /* Longitude and latitude. */
    bool is_unrecognized; /* It is unknown although the input names one. */
} sm_crs;

static inline bool sm_crs_is_declared(const sm_crs *crs)
{
    return crs->projjson || crs->is_unrecognized;
}

/* WKT that we can make nothing of counts, since PROJ may. */
static inline bool sm_crs_has_definition(const sm_crs *crs)
{
    return crs->projjson || crs->wkt;
}

const char *sm_crs_name(const sm_crs *crs); /* For a message. */

/* The option to advise for an input with no CRS. Among several inputs, --crs would relabel the others. */
static inline const char *sm_crs_option_to_advise(const sm_job *job)
{
    return job->has_several_inputs ? "--default-crs" : "--crs";
}

/* Each of these fills a zeroed `crs`, which must be freed whatever the result. */

/* From a .prj or other WKT. Blank text is unknown. Text that can be neither matched nor translated is
 * unknown too, with `wkt` kept and a warning that names `path`. */
sm_status sm_crs_from_wkt(sm_job *job, sm_span text, const char *path, sm_crs *crs, sm_error *error);
sm_status sm_crs_from_projjson(sm_job *job, sm_span text, sm_crs *crs, sm_error *error);

/* WKT 2 can wrap a CRS with its coordinates' epoch. If `wkt` does, this sets `epoch` and gives the CRS. */
sm_span sm_crs_split_epoch(sm_span wkt, double *epoch);

/* From "EPSG:4326", "ESRI:54030" or "OGC:CRS84". An unknown code is SM_ERROR_UNSUPPORTED. */
sm_status sm_crs_from_code(sm_job *job, const char *code, sm_crs *crs, sm_error *error);

/* From the `value` of an option such as --crs: a code, or WKT or PROJJSON, or a file of those. */
sm_status sm_crs_from_option(sm_job *job, const char *option, const char *value, sm_crs *crs,
                             sm_error *error);

sm_status sm_crs_copy(sm_budget *budget, const sm_crs *from, sm_crs *crs, sm_error *error);
void sm_crs_free(sm_budget *budget, sm_crs *crs);

/* Whether coordinates mean the same in both. Axis order does not count: EPSG:4326 equals OGC:CRS84. */
bool sm_crs_equal(const sm_crs *a, const sm_crs *b);
bool sm_crs_equal_in_plane(const sm_crs *a, const sm_crs *b); /* Nor do heights. */

/* WKT 1 for a GeoPackage, as a new string, or NULL in `wkt` if the CRS cannot be written that way. */
sm_status sm_crs_to_wkt(sm_job *job, const sm_crs *crs, char **wkt, sm_error *error);
sm_status sm_crs_to_wkt2(sm_job *job, const sm_crs *crs, char **wkt,
                         sm_error *error); /* The same in WKT 2. */

/* The same for a .prj: in Esri's dialect, unless that would change its meaning. */
sm_status sm_crs_to_prj(sm_job *job, const sm_crs *crs, char **wkt, sm_error *error);

#endif
