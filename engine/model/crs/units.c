#include "model/crs/units.h"

#include "base/json.h"
#include "model/crs/definition.h"

static bool read_definition(const sm_crs *crs, sm_crs_definition *definition)
{
    return crs->projjson && sm_crs_read_projjson(sm_span_of(crs->projjson), definition);
}

double sm_crs_units_per_degree(const sm_crs *crs)
{
    sm_crs_definition definition;
    if (!crs->is_geographic || !read_definition(crs, &definition))
        return 0;
    double size = definition.horizontal.angle.size;
    return sm_crs_same_unit(size, SM_CRS_DEGREE) ? 1 : SM_CRS_DEGREE / size;
}

double sm_crs_metres_per_unit(const sm_crs *crs)
{
    sm_crs_definition definition;
    bool is_projected = read_definition(crs, &definition) && definition.horizontal.kind == SM_CRS_PROJECTED;
    return is_projected ? definition.horizontal.length.size : 0;
}

double sm_crs_metres_per_z(const sm_crs *crs)
{
    sm_crs_definition definition;
    if (!read_definition(crs, &definition))
        return 1;
    const sm_crs_component *vertical = &definition.vertical;
    if (vertical->kind == SM_CRS_VERTICAL)
        return vertical->axes[0] == 'd' ? -vertical->length.size : vertical->length.size;
    /* A geographic or projected CRS may have a third axis of its own. A unit without a factor is the metre.
     */
    sm_span axes = sm_json_get(sm_json_get(sm_span_of(crs->projjson), "coordinate_system"), "axis"), axis;
    double size = 1;
    for (size_t i = 0; sm_json_next(&axes, NULL, &axis); i++)
        if (i == 2 && sm_json_number(sm_json_get(sm_json_get(axis, "unit"), "conversion_factor"), &size))
            return size;
    return 1;
}

double sm_crs_central_meridian(const sm_crs *crs)
{
    sm_crs_definition definition;
    if (!read_definition(crs, &definition))
        return 0;
    const sm_crs_component *component = &definition.horizontal;
    for (size_t i = 0; i < component->parameter_count; i++)
        if (sm_crs_name_holds(component->parameters[i].name, "longitude") ||
            sm_crs_name_holds(component->parameters[i].name, "centralmeridian"))
            return component->datum.meridian_degrees + sm_crs_parameter_value(&component->parameters[i]);
    return component->datum.meridian_degrees;
}
