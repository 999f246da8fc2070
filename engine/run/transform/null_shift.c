#include "run/transform/null_shift.h"

#include "model/crs/definition.h"
#include "model/crs/units.h"
#include "run/transform/proj_backend.h"

typedef struct {
    const char *datum, *operation;
    double accuracy;
    bool has_rivals; /* EPSG has other shifts too, which PROJ may prefer in places. */
} null_shift;

#include "run/transform/null_shifts.inc"

static const null_shift wgs84 = { .datum = "World Geodetic System 1984" };
static const null_shift declared = { .operation = "TOWGS84 of zeros", .accuracy = -1 };

static bool is_datum(sm_span name, const null_shift *shift)
{
    static const char ending[] = " ensemble";
    size_t size = sizeof ending - 1;
    if (name.size > size && memcmp(name.data + name.size - size, ending, size) == 0)
        name.size -= size;
    return sm_crs_names_agree(name, sm_span_of(shift->datum));
}

static const null_shift *find_shift(const sm_crs *crs, bool *has_heights)
{
    sm_crs_definition definition;
    if (sm_crs_units_per_degree(crs) != 1 || !sm_crs_read_projjson(sm_span_of(crs->projjson), &definition))
        return NULL;
    const sm_crs_datum *datum = &definition.horizontal.datum;
    *has_heights = definition.vertical.kind != SM_CRS_NONE || definition.horizontal.length.size > 0;
    bool is_shifted = false;
    for (size_t i = 0; datum->has_shift && i < SM_COUNT(datum->to_wgs84); i++)
        is_shifted |= datum->to_wgs84[i] != 0;
    /* The ellipsoids of GRS 1980 and WGS 84 differ by a tenth of a millimetre. */
    bool has_figure = datum->semi_major == 6378137 && fabs(datum->inverse_flattening - 298.257223) < 1e-5;
    if (is_shifted || !has_figure || datum->meridian_degrees != 0 ||
        !sm_crs_axes_are_usual(definition.horizontal.axes))
        return NULL;
    if (is_datum(datum->name, &wgs84))
        return &wgs84;
    for (size_t i = 0; i < SM_COUNT(null_shifts); i++)
        if (is_datum(datum->name, &null_shifts[i]))
            return &null_shifts[i];
    return datum->has_shift ? &declared : NULL;
}

bool sm_crs_passes_for_wgs84(const sm_crs *crs)
{
    return find_shift(crs, &(bool){ false }) != NULL;
}

static sm_status open_route(sm_route *route, sm_error *error)
{
    bool source_has_heights = false, target_has_heights = false;
    if (route->transformation || find_shift(route->target, &target_has_heights) != &wgs84)
        return SM_OK;
    const null_shift *shift = find_shift(route->source, &source_has_heights);
    if (!shift || (source_has_heights && target_has_heights))
        return SM_OK;
    if (shift->has_rivals) {
        sm_status status = sm_proj_load(route->router, error);
        if (status != SM_ERROR_UNSUPPORTED)
            return status;
    }
    if (!(route->operations = sm_alloc(&route->router->job->budget, sizeof *route->operations)))
        return sm_fail_memory(error);
    *route->operations = (sm_operation){ .name = shift->operation, .accuracy = shift->accuracy };
    route->count = 1;
    route->changes_nothing = true;
    return SM_OK;
}

static void run(sm_route *route, sm_operation *operation, sm_vertices vertices)
{
    (void)route, (void)operation, (void)vertices;
}

static void keep_degrees(sm_route *route, sm_route_end end, sm_vertices vertices)
{
    (void)route, (void)end, (void)vertices;
}

const sm_backend sm_null_shift_backend = {
    .open = open_route, .run = run, .to_degrees = keep_degrees, .from_degrees = keep_degrees
};
