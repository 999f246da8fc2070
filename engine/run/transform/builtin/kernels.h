/* Projections and datum shifts as plain numbers, and the kernels that run them on arrays. */
#ifndef SM_RUN_TRANSFORM_BUILTIN_KERNELS_H
#define SM_RUN_TRANSFORM_BUILTIN_KERNELS_H

#include "run/transform/backend.h"

#define SM_SERIES_TERMS 6

typedef enum {
    SM_PLAIN_DEGREES, /* From Greenwich, so there is nothing to do. */
    SM_OTHER_ANGLES,
    SM_MERCATOR,
    SM_TRANSVERSE_MERCATOR,
    SM_CONFORMAL_CONIC, /* The polar stereographic is the flattest such cone. */
    SM_EQUAL_AREA_CONIC,
    SM_EQUAL_AREA_AZIMUTHAL,
    SM_OBLIQUE_STEREOGRAPHIC,
    SM_OBLIQUE_MERCATOR
} sm_projection_kind;

/* The factors of sin 2x, sin 4x and so on. */
typedef struct {
    double terms[SM_SERIES_TERMS];
} sm_series;

/* A projection takes the ellipsoid to a sphere, maps that at a scale of its own, and ends with a linear map
 * that holds the true scale, the false origin, the unit and the axes. */
typedef struct {
    sm_projection_kind kind;
    double meridian; /* In degrees from Greenwich. */
    bool is_spherical;
    sm_series to_sphere, from_sphere; /* The conformal or the authalic latitude. */
    sm_series to_plane, from_plane;   /* Krueger's, for the transverse Mercator. */
    double turn_ratio;                /* Of an angle on the cone, or on Gauss's sphere, to its longitude. */
    double constant;               /* Of Albers's radius, or of the isometric latitude on Gauss's sphere. */
    double sin_centre, cos_centre; /* Its latitude on the sphere. */
    double sin_azimuth, cos_azimuth;
    double matrix[2][2], inverse[2][2], origin[2];
} sm_projection;

typedef struct {
    double semi_major, flattening;
} sm_ellipsoid;

/* It adds an offset in degrees, or else is an affine map of geocentric coordinates. */
typedef struct {
    bool is_offset;
    double offset[2];
    sm_ellipsoid from, to;
    double matrix[3][4];
} sm_shift_step;

/* Degrees count from Greenwich. Z is left alone. */
typedef struct {
    void (*project)(const sm_projection *projection, sm_vertices degrees);
    void (*unproject)(const sm_projection *projection, sm_vertices coordinates);
    void (*shift)(const sm_shift_step *step, sm_vertices degrees);
} sm_kernels;

/* All give the same bits. */
extern const sm_kernels sm_kernels_portable, sm_kernels_avx2;

static inline const sm_kernels *sm_fastest_kernels(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2"))
        return &sm_kernels_avx2;
#endif
    return &sm_kernels_portable;
}

#endif
