#include "run/transform/builtin/projection.h"

#include "run/transform/builtin/latitudes.h"

#define LEAST_INVERSE_FLATTENING 100 /* The series would lose accuracy on a flatter body. */
#define BESSEL_NAMIBIA 6377483.865   /* PROJ rounds this ellipsoid's semi-major axis to the millimetre. */

/* EPSG's codes for methods. */
enum {
    WEB_MERCATOR = 1024,
    LAMBERT_AZIMUTHAL_SPHERICAL = 1027,
    LAMBERT_CONIC_MICHIGAN = 1051,
    LAMBERT_CONIC_1SP_B = 1102,
    LAMBERT_CONIC_1SP = 9801,
    LAMBERT_CONIC_2SP = 9802,
    MERCATOR_A = 9804,
    MERCATOR_B = 9805,
    TRANSVERSE_MERCATOR = 9807,
    TRANSVERSE_MERCATOR_SOUTH = 9808,
    OBLIQUE_STEREOGRAPHIC = 9809,
    POLAR_STEREOGRAPHIC_A = 9810,
    HOTINE_A = 9812,
    HOTINE_B = 9815,
    LAMBERT_AZIMUTHAL = 9820,
    ALBERS = 9822,
    LAMBERT_CONIC_WEST = 9826,
    POLAR_STEREOGRAPHIC_B = 9829,
    POLAR_STEREOGRAPHIC_C = 9830
};

/* Row k has the factors of n^(k + 1), n^(k + 2) and so on, where n is the third flattening. */
typedef double series_table[SM_SERIES_TERMS][SM_SERIES_TERMS];

static const series_table to_conformal = {
    { -2, 2. / 3, 4. / 3, -82. / 45, 32. / 45, 4642. / 4725 },
    { 5. / 3, -16. / 15, -13. / 9, 904. / 315, -1522. / 945 },
    { -26. / 15, 34. / 21, 8. / 5, -12686. / 2835 },
    { 1237. / 630, -12. / 5, -24832. / 14175 },
    { -734. / 315, 109598. / 31185 },
    { 444337. / 155925 },
};
static const series_table from_conformal = {
    { 2, -2. / 3, -2, 116. / 45, 26. / 45, -2854. / 675 },
    { 7. / 3, -8. / 5, -227. / 45, 2704. / 315, 2323. / 945 },
    { 56. / 15, -136. / 35, -1262. / 105, 73814. / 2835 },
    { 4279. / 630, -332. / 35, -399572. / 14175 },
    { 4174. / 315, -144838. / 6237 },
    { 601676. / 22275 },
};
static const series_table to_authalic = {
    { -4. / 3, -4. / 45, 88. / 315, 538. / 4725, 20824. / 467775, -44732. / 2837835 },
    { 34. / 45, 8. / 105, -2482. / 14175, -37192. / 467775, -12467764. / 212837625 },
    { -1532. / 2835, -898. / 14175, 54968. / 467775, 100320856. / 1915538625 },
    { 6007. / 14175, 24496. / 467775, -5884124. / 70945875 },
    { -23356. / 66825, -839792. / 19348875 },
    { 570284222. / 1915538625 },
};
static const series_table from_authalic = {
    { 4. / 3, 4. / 45, -16. / 35, -2582. / 14175, 60136. / 467775, 28112932. / 212837625 },
    { 46. / 45, 152. / 945, -11966. / 14175, -21016. / 51975, 251310128. / 638512875 },
    { 3044. / 2835, 3802. / 14175, -94388. / 66825, -8797648. / 10945935 },
    { 6059. / 4725, 41072. / 93555, -1472637812. / 638512875 },
    { 768272. / 467775, 455935736. / 638512875 },
    { 4210684958. / 1915538625 },
};
static const series_table krueger_alpha = {
    { 1. / 2, -2. / 3, 5. / 16, 41. / 180, -127. / 288, 7891. / 37800 },
    { 13. / 48, -3. / 5, 557. / 1440, 281. / 630, -1983433. / 1935360 },
    { 61. / 240, -103. / 140, 15061. / 26880, 167603. / 181440 },
    { 49561. / 161280, -179. / 168, 6601661. / 7257600 },
    { 34729. / 80640, -3418889. / 1995840 },
    { 212378941. / 319334400 },
};
static const series_table krueger_beta = {
    { 1. / 2, -2. / 3, 37. / 96, -1. / 360, -81. / 512, 96199. / 604800 },
    { 1. / 48, 1. / 15, -437. / 1440, 46. / 105, -1118711. / 3870720 },
    { 17. / 480, -37. / 840, -209. / 4480, 5569. / 90720 },
    { 4397. / 161280, -11. / 504, -830251. / 7257600 },
    { 4583. / 161280, -108847. / 3991680 },
    { 20648693. / 638668800 },
};

/* The parameters by what they do, as methods name them differently. They are in degrees and metres. */
typedef struct {
    int method;
    double semi_major, n, e2; /* The third flattening, and the square of the eccentricity. */
    double latitude, longitude, scale, false_latitude, parallels[2], azimuth, skew, easting, northing;
} parameters;

/* What a method adds to the kernel's map. */
typedef struct {
    double x_scale, y_scale;
    double origin_latitude; /* The false easting and northing hold here, on the central meridian. */
    double y_offset;        /* Or this far before it, in the kernel's units. */
    double rotation;        /* In degrees, clockwise. */
} placing;

static bool read_parameters(const sm_crs_component *crs, parameters *given)
{
    const struct {
        double *value;
        int codes[4];
    } roles[] = {
        { &given->latitude, { 8801, 8811 } },
        { &given->longitude, { 8802, 8812, 8822, 8833 } },
        { &given->scale, { 8805, 8815, 1038 } },
        { &given->false_latitude, { 8821 } },
        { &given->parallels[0], { 8823, 8832 } },
        { &given->parallels[1], { 8824 } },
        { &given->azimuth, { 8813 } },
        { &given->skew, { 8814 } },
        { &given->easting, { 8806, 8816, 8826 } },
        { &given->northing, { 8807, 8817, 8827 } },
    };
    double flattening = crs->datum.inverse_flattening != 0 ? 1 / crs->datum.inverse_flattening : 0;
    *given = (parameters){ .method = crs->method_code,
                           .semi_major = fabs(crs->datum.semi_major - BESSEL_NAMIBIA) < 1e-3
                                             ? BESSEL_NAMIBIA
                                             : crs->datum.semi_major,
                           .n = flattening / (2 - flattening),
                           .e2 = flattening * (2 - flattening),
                           .scale = 1,
                           .skew = NAN };
    for (size_t i = 0; i < crs->parameter_count; i++) {
        double *value = NULL;
        for (size_t role = 0; role < SM_COUNT(roles); role++)
            for (size_t j = 0; j < SM_COUNT(roles->codes) && roles[role].codes[j]; j++)
                value = roles[role].codes[j] == crs->parameters[i].code ? roles[role].value : value;
        if (!value)
            return false;
        *value = sm_crs_parameter_value(&crs->parameters[i]);
    }
    given->skew = isnan(given->skew) ? given->azimuth : given->skew;
    bool is_mercator =
        given->method == MERCATOR_A || given->method == MERCATOR_B || given->method == WEB_MERCATOR;
    if ((is_mercator && given->latitude != 0) ||
        (given->method == POLAR_STEREOGRAPHIC_A && fabs(given->latitude) != 90))
        return false;
    return flattening >= 0 && flattening <= 1.0 / LEAST_INVERSE_FLATTENING && given->scale > 0 &&
           fabs(given->parallels[0]) <= 90 && fabs(given->parallels[1]) <= 90;
}

static sm_series evaluate(const series_table table, double n)
{
    sm_series series = { 0 };
    double power = 1;
    for (size_t row = 0; row < SM_SERIES_TERMS; row++) {
        for (size_t i = SM_SERIES_TERMS; i > 0; i--)
            series.terms[row] = series.terms[row] * n + table[row][i - 1];
        power *= n;
        series.terms[row] *= power;
    }
    return series;
}

static void begin(sm_projection *projection, sm_projection_kind kind, double n)
{
    bool keeps_area = kind == SM_EQUAL_AREA_CONIC || kind == SM_EQUAL_AREA_AZIMUTHAL;
    projection->kind = kind;
    projection->is_spherical = n == 0;
    projection->to_sphere = evaluate(keeps_area ? to_authalic : to_conformal, n);
    projection->from_sphere = evaluate(keeps_area ? from_authalic : from_conformal, n);
}

/* A latitude's measures. They come from our own functions, so that no C library changes a bit. */
typedef struct {
    double sin, cos;
    double radius; /* Of its parallel, for a semi-major axis of 1. */
    double sin_on_sphere, cos_on_sphere, isometric;
} parallel;

static parallel measure(const parameters *given, const sm_projection *projection, double degrees)
{
    angle geodetic = latitude_of(all(degrees)), on_sphere = add_series(&projection->to_sphere, geodetic);
    double sine = geodetic.sin[0], cosine = geodetic.cos[0];
    return (parallel){ .sin = sine,
                       .cos = cosine,
                       .radius = cosine / sqrt(1 - given->e2 * sine * sine),
                       .sin_on_sphere = on_sphere.sin[0],
                       .cos_on_sphere = on_sphere.cos[0],
                       .isometric = to_isometric(on_sphere)[0] };
}

/* Of the sphere with the ellipsoid's area, for a semi-major axis of 1. */
static double authalic_radius(double e2)
{
    double sum = 0;
    for (int odd = 21; odd > 0; odd -= 2)
        sum = sum * e2 + 1.0 / odd;
    return sqrt((1 + (1 - e2) * sum) / 2);
}

static placing scaled(double scale, double origin_latitude)
{
    return (placing){ .x_scale = scale, .y_scale = scale, .origin_latitude = origin_latitude };
}

static placing mercator(const parameters *given, sm_projection *projection)
{
    begin(projection, SM_MERCATOR, given->method == WEB_MERCATOR ? 0 : given->n);
    double scale =
        given->method == MERCATOR_B ? measure(given, projection, given->parallels[0]).radius : given->scale;
    return scaled(scale, 0);
}

static placing transverse_mercator(const parameters *given, sm_projection *projection)
{
    double n = given->n, n2 = n * n,
           rectifying_radius = (1 + n2 * (1. / 4 + n2 * (1. / 64 + n2 / 256))) / (1 + n);
    begin(projection, SM_TRANSVERSE_MERCATOR, n);
    projection->to_plane = evaluate(krueger_alpha, n);
    projection->from_plane = evaluate(krueger_beta, n);
    return scaled(given->scale * rectifying_radius, given->latitude);
}

static bool has_two_parallels(const parameters *given)
{
    return fabs(given->parallels[0] - given->parallels[1]) > 1e-8;
}

static placing conformal_conic(const parameters *given, sm_projection *projection)
{
    int method = given->method;
    bool is_secant = method == LAMBERT_CONIC_2SP || method == LAMBERT_CONIC_MICHIGAN;
    bool is_polar = method == POLAR_STEREOGRAPHIC_B || method == POLAR_STEREOGRAPHIC_C;
    double standard = is_secant || is_polar ? given->parallels[0] : given->latitude, origin = standard;
    begin(projection, SM_CONFORMAL_CONIC, given->n);
    parallel first = measure(given, projection, standard),
             second = measure(given, projection, given->parallels[1]);
    double ratio = is_polar ? copysign(1, standard) : first.sin;
    if (is_secant && has_two_parallels(given))
        ratio = logarithm(all(first.radius / second.radius))[0] / (second.isometric - first.isometric);
    if (is_secant || method == LAMBERT_CONIC_1SP_B)
        origin = given->false_latitude;
    if (method == POLAR_STEREOGRAPHIC_B)
        origin = copysign(90, standard);
    projection->turn_ratio = ratio;
    double growth = exponentials_of(all(ratio * first.isometric)).rising[0];
    return scaled(given->scale * first.radius * growth / ratio, origin);
}

static placing equal_area_conic(const parameters *given, sm_projection *projection)
{
    begin(projection, SM_EQUAL_AREA_CONIC, given->n);
    parallel first = measure(given, projection, given->parallels[0]);
    parallel second = measure(given, projection, given->parallels[1]);
    double radius = authalic_radius(given->e2), q = 2 * radius * radius, ratio = first.sin;
    if (has_two_parallels(given))
        ratio = (first.radius * first.radius - second.radius * second.radius) /
                (q * (second.sin_on_sphere - first.sin_on_sphere));
    projection->turn_ratio = ratio;
    projection->constant = first.radius * first.radius / q + ratio * first.sin_on_sphere;
    return scaled(sqrt(q) / ratio, given->false_latitude);
}

static placing equal_area_azimuthal(const parameters *given, sm_projection *projection)
{
    bool is_on_sphere = given->method == LAMBERT_AZIMUTHAL_SPHERICAL;
    begin(projection, SM_EQUAL_AREA_AZIMUTHAL, is_on_sphere ? 0 : given->n);
    parallel centre = measure(given, projection, given->latitude);
    /* For that sphere PROJ cuts the series short, which moves a far point by a fifth of a millimetre. */
    double e2 = given->e2, short_radius = 1 - e2 * (1. / 6 + e2 * (17. / 360 + e2 * 67 / 3024));
    double radius = is_on_sphere ? short_radius : authalic_radius(e2);
    double stretch = is_on_sphere ? 1 : centre.radius / (radius * centre.cos_on_sphere);
    projection->sin_centre = centre.sin_on_sphere;
    projection->cos_centre = centre.cos_on_sphere;
    return (placing){ .x_scale = radius * stretch,
                      .y_scale = radius / stretch,
                      .origin_latitude = given->latitude };
}

static placing on_gauss_sphere(const parameters *given, sm_projection *projection, sm_projection_kind kind)
{
    begin(projection, kind, given->n);
    parallel centre = measure(given, projection, given->latitude);
    double e2 = given->e2, excess = e2 / (1 - e2) * centre.cos * centre.cos;
    projection->turn_ratio = sqrt(1 + excess * centre.cos * centre.cos);
    projection->sin_centre = centre.sin / projection->turn_ratio;
    projection->cos_centre = centre.cos * sqrt(1 + excess) / projection->turn_ratio;
    angle on_sphere = { .sin = all(projection->sin_centre), .cos = all(projection->cos_centre) };
    projection->constant = to_isometric(on_sphere)[0] - projection->turn_ratio * centre.isometric;
    return scaled(given->scale * sqrt(1 - e2) / (1 - e2 * centre.sin * centre.sin), given->latitude);
}

static placing oblique_stereographic(const parameters *given, sm_projection *projection)
{
    return on_gauss_sphere(given, projection, SM_OBLIQUE_STEREOGRAPHIC);
}

static placing oblique_mercator(const parameters *given, sm_projection *projection)
{
    placing placed = on_gauss_sphere(given, projection, SM_OBLIQUE_MERCATOR);
    angle azimuth = angle_of(all(given->azimuth));
    projection->sin_azimuth = azimuth.sin[0];
    projection->cos_azimuth = fabs(azimuth.cos[0]); /* EPSG's formulas always lead the initial line north. */
    placed.rotation = given->skew;
    /* Old versions of GDAL wrote the Swiss grid as variant A with the easting of its centre, which PROJ
     * accepts. */
    bool is_swiss = fabs(given->azimuth - 90) < 1e-4 && fabs(given->skew - 90) < 1e-4 && given->easting >= 0;
    if (given->method == HOTINE_A && !is_swiss) /* Its origin is where the line meets the sphere's equator. */
        placed.y_offset =
            RADIANS_PER_DEGREE *
            degrees_of(all(projection->sin_centre), all(projection->cos_centre * projection->cos_azimuth))[0];
    return placed;
}

static const struct {
    int code;
    placing (*prepare)(const parameters *given, sm_projection *projection);
} methods[] = {
    { TRANSVERSE_MERCATOR, transverse_mercator },
    { TRANSVERSE_MERCATOR_SOUTH, transverse_mercator },
    { MERCATOR_A, mercator },
    { MERCATOR_B, mercator },
    { WEB_MERCATOR, mercator },
    { LAMBERT_CONIC_1SP, conformal_conic },
    { LAMBERT_CONIC_1SP_B, conformal_conic },
    { LAMBERT_CONIC_2SP, conformal_conic },
    { LAMBERT_CONIC_MICHIGAN, conformal_conic },
    { LAMBERT_CONIC_WEST, conformal_conic },
    { POLAR_STEREOGRAPHIC_A, conformal_conic },
    { POLAR_STEREOGRAPHIC_B, conformal_conic },
    { POLAR_STEREOGRAPHIC_C, conformal_conic },
    { ALBERS, equal_area_conic },
    { LAMBERT_AZIMUTHAL, equal_area_azimuthal },
    { LAMBERT_AZIMUTHAL_SPHERICAL, equal_area_azimuthal },
    { OBLIQUE_STEREOGRAPHIC, oblique_stereographic },
    { HOTINE_A, oblique_mercator },
    { HOTINE_B, oblique_mercator },
};

/* The directions of x and y. As in PROJ and GDAL, only northing and easting change places. */
static const char *axes_of(const sm_crs_component *crs)
{
    if (!sm_crs_axes_are_usual(crs->axes))
        return crs->axes;
    if (crs->method_code == TRANSVERSE_MERCATOR_SOUTH)
        return "ws";
    return crs->method_code == LAMBERT_CONIC_WEST ? "wn" : "en";
}

static void place(const sm_crs_component *crs, const parameters *given, placing placed,
                  sm_projection *projection)
{
    double x = projection->meridian, y = placed.origin_latitude;
    projection->matrix[0][0] = projection->matrix[1][1] = 1;
    sm_kernels_portable.project(projection, (sm_vertices){ .x = &x, .y = &y, .count = 1 });
    y -= placed.y_offset;

    /* These two methods give a false westing, and the first a false southing. */
    bool is_south = given->method == TRANSVERSE_MERCATOR_SOUTH,
         is_west = is_south || given->method == LAMBERT_CONIC_WEST;
    angle turn = angle_of(all(placed.rotation));
    double x_scale = given->semi_major * placed.x_scale, y_scale = given->semi_major * placed.y_scale;
    const double east[] = { turn.cos[0] * x_scale, turn.sin[0] * y_scale,
                            is_west ? -given->easting : given->easting };
    const double north[] = { -turn.sin[0] * x_scale, turn.cos[0] * y_scale,
                             is_south ? -given->northing : given->northing };
    for (size_t i = 0; i < 2; i++) {
        char axis = axes_of(crs)[i];
        const double *row = axis == 'e' || axis == 'w' ? east : north;
        double unit = axis == 'w' || axis == 's' ? -crs->length.size : crs->length.size;
        double *matrix = projection->matrix[i];
        matrix[0] = row[0] / unit;
        matrix[1] = row[1] / unit;
        projection->origin[i] = row[2] / unit - (matrix[0] * x + matrix[1] * y);
    }
}

static bool invert(sm_projection *projection)
{
    double(*m)[2] = projection->matrix, determinant = m[0][0] * m[1][1] - m[0][1] * m[1][0];
    projection->inverse[0][0] = m[1][1] / determinant;
    projection->inverse[0][1] = -m[0][1] / determinant;
    projection->inverse[1][0] = -m[1][0] / determinant;
    projection->inverse[1][1] = m[0][0] / determinant;
    return isnormal(determinant) && isfinite(projection->origin[0] + projection->origin[1]);
}

bool sm_projection_prepare(const sm_crs_component *crs, sm_projection *projection)
{
    *projection = (sm_projection){ .meridian = crs->datum.meridian_degrees };
    if (crs->kind == SM_CRS_GEOGRAPHIC) {
        bool is_in_degrees = sm_crs_same_unit(crs->angle.size, SM_CRS_DEGREE);
        projection->kind = is_in_degrees && projection->meridian == 0 ? SM_PLAIN_DEGREES : SM_OTHER_ANGLES;
        projection->matrix[0][0] = projection->matrix[1][1] =
            is_in_degrees ? 1 : SM_CRS_DEGREE / crs->angle.size;
        return sm_crs_axes_are_usual(crs->axes) && invert(projection);
    }
    parameters given;
    for (size_t i = 0; crs->kind == SM_CRS_PROJECTED && i < SM_COUNT(methods); i++) {
        if (methods[i].code == crs->method_code && read_parameters(crs, &given)) {
            projection->meridian += given.longitude;
            place(crs, &given, methods[i].prepare(&given, projection), projection);
            return invert(projection);
        }
    }
    return false;
}
