/* ESRI's and OGC's WKT 1, and WKT 2. They share so much that one reader takes the keywords of all. */
#include <math.h>

#include "model/crs.h"
#include "model/crs/definition.h"
#include "model/crs/node.h"

#define GEOGRAPHIC "GEOGCS,GEOGCRS,GEOGRAPHICCRS,GEODCRS,GEODETICCRS"
#define BASE "GEOGCS,BASEGEOGCRS,BASEGEODCRS"
#define PROJECTED "PROJCS,PROJCRS,PROJECTEDCRS"
#define VERTICAL "VERTCS,VERT_CS,VERTCRS,VERTICALCRS"
#define DATUM "DATUM,GEODETICDATUM,TRF,ENSEMBLE"
#define UNIT "UNIT,ANGLEUNIT,LENGTHUNIT,SCALEUNIT"

static sm_span name_of(sm_crs_node node)
{
    return sm_crs_node_at(node, 0).word;
}

static sm_crs_id id_of(sm_crs_node node)
{
    sm_crs_node id = sm_crs_node_child(node, "AUTHORITY,ID");
    return (sm_crs_id){ name_of(id), sm_crs_node_at(id, 1).word };
}

/* Whether the node has a number at `index` that no arithmetic here can overflow with, and nothing but nodes
 * after it. A second number is what a decimal comma leaves. */
static bool last_number(sm_crs_node node, size_t index, double *number)
{
    sm_crs_node after = sm_crs_node_at(node, index + 1);
    return sm_crs_node_number(node, index, number) && fabs(*number) < 1e15 &&
           (!after.word.data || after.inside.data);
}

/* A size of 0 if there is none, and of -1 if it is damaged. */
static sm_crs_unit unit_from(sm_crs_node unit)
{
    sm_crs_unit result = { name_of(unit), 0 };
    if (unit.inside.data && (!last_number(unit, 1, &result.size) || result.size < 1e-15))
        result.size = -1;
    if (fabs(result.size / SM_CRS_DEGREE - 1) < 1e-5) /* It is often cut short. */
        result.size = SM_CRS_DEGREE;
    return result;
}

static sm_crs_unit unit_of(sm_crs_node node)
{
    return unit_from(sm_crs_node_child(node, UNIT));
}

/* Notes the axes' directions, and gives their unit. `third` has a size of 0 if there is no third axis. */
static sm_crs_unit read_axes(sm_crs_node crs, sm_crs_component *component, sm_crs_unit *third)
{
    sm_crs_node axes[3] = { 0 }, child;
    size_t count = 0;
    for (sm_span rest = crs.inside; count < SM_COUNT(axes) && sm_crs_node_next(&rest, &child);) {
        if (sm_crs_node_is(child, "AXIS"))
            axes[count++] = child;
    }
    sm_crs_set_axes(component, sm_crs_node_at(axes[0], 1).word, sm_crs_node_at(axes[1], 1).word);
    *third = count == 3 ? unit_of(axes[2]) : unit_from(sm_crs_node_child(crs, "LINUNIT"));
    sm_crs_unit own = unit_of(axes[0]);
    return own.size != 0 ? own : unit_of(crs);
}

static bool read_meridian(sm_crs_node meridian, sm_crs_unit angle, sm_crs_datum *datum)
{
    static const double paris_in_grads = 2.5969213;
    double *longitude = &datum->meridian_degrees;
    datum->meridian = name_of(meridian);
    if (meridian.inside.data && !last_number(meridian, 1, longitude))
        return false;
    /* The standard puts it in the CRS's unit, but ESRI and GDAL write degrees. */
    sm_crs_unit unit = unit_of(meridian);
    if (unit.size == 0 && fabs(*longitude - paris_in_grads) < 1e-6)
        unit = angle;
    if (unit.size > 0)
        *longitude *= unit.size / SM_CRS_DEGREE;
    return unit.size >= 0;
}

static const char *read_geographic(sm_crs_node crs, sm_crs_component *component)
{
    sm_crs_datum *datum = &component->datum;
    sm_crs_node frame = sm_crs_node_child(crs, DATUM), shift = sm_crs_node_child(frame, "TOWGS84");
    sm_crs_node ellipsoid = sm_crs_node_child(frame, "SPHEROID,ELLIPSOID");
    sm_crs_node meridian = sm_crs_node_child(crs, "PRIMEM,PRIMEMERIDIAN");
    component->base_name = name_of(crs);
    datum->name = name_of(frame);
    datum->ellipsoid = name_of(ellipsoid);
    if (!sm_crs_node_number(ellipsoid, 1, &datum->semi_major) || datum->semi_major <= 0 ||
        datum->semi_major > 1e15 || !last_number(ellipsoid, 2, &datum->inverse_flattening) ||
        (datum->inverse_flattening != 0 && datum->inverse_flattening <= 1))
        return "its ellipsoid is missing or damaged";
    if (unit_of(ellipsoid).size > 0)
        datum->semi_major *= unit_of(ellipsoid).size;
    for (size_t i = 0; i < SM_COUNT(datum->to_wgs84); i++)
        datum->has_shift |= sm_crs_node_number(shift, i, &datum->to_wgs84[i]);

    component->angle = read_axes(crs, component, &component->length);
    if (component->angle.size == 0) /* WKT 2 leaves a base CRS's unit to its prime meridian. */
        component->angle = unit_of(meridian);
    if (component->angle.size == 0)
        component->angle = (sm_crs_unit){ sm_span_of("degree"), SM_CRS_DEGREE };
    if (component->angle.size < 0 || component->length.size < 0 ||
        !read_meridian(meridian, component->angle, datum))
        return "its unit or prime meridian is damaged";
    return NULL;
}

#define WGS84_RADIUS 6378137

static bool says_web_mercator(sm_crs_node crs, const sm_crs_component *component)
{
    static const char *const names[] = { "pseudomercator", "webmercator", "googlemapsglobalmercator",
                                         "googlemercator", "popularvisualisation" };
    static const char *const spheres[] = { "+b=6378137", "+R=6378137" };
    sm_span extension = sm_crs_node_at(sm_crs_node_child(crs, "EXTENSION"), 1).word;
    bool says = sm_list_has(SM_WEB_MERCATOR_CODES, component->id.code);
    for (size_t i = 0; i < SM_COUNT(names); i++)
        says |= sm_crs_name_holds(component->name, names[i]);
    for (size_t i = 0; extension.size && i < SM_COUNT(spheres); i++)
        says |= sm_memmem(extension.data, extension.size, spheres[i], strlen(spheres[i])) != NULL;
    return says;
}

static bool is_mercator_true_at_equator(const sm_crs_component *component)
{
    bool is_so =
        sm_list_has("mercator,mercator1sp,mercator2sp,mercatorvarianta,mercatorvariantb,mercatorspherical,"
                    "mercator1spspherical,mercatorauxiliarysphere,popularvisualisationpseudomercator",
                    sm_span_of(SM_CRS_KEY(component->method)));
    for (size_t i = 0; i < component->parameter_count; i++) {
        const sm_crs_parameter *parameter = &component->parameters[i];
        if (sm_crs_name_holds(parameter->name, "scalefactor"))
            is_so &= parameter->value == 1;
        else if (sm_crs_name_holds(parameter->name, "parallel") ||
                 sm_crs_name_holds(parameter->name, "spheretype"))
            is_so &= parameter->value == 0;
    }
    return is_so;
}

/* Many writers give Web Mercator as plain Mercator, and say elsewhere that they mean a sphere. Its retired
 * forms make that sphere the datum, though their latitudes are WGS 84's. */
static void notice_web_mercator(sm_crs_node crs, sm_crs_component *component, bool on_sphere)
{
    sm_crs_datum *datum = &component->datum;
    bool has_sphere_for_datum = datum->inverse_flattening == 0;
    if (datum->semi_major != WGS84_RADIUS || !is_mercator_true_at_equator(component) ||
        !(on_sphere || has_sphere_for_datum || says_web_mercator(crs, component)))
        return;
    component->method = sm_span_of("Popular Visualisation Pseudo Mercator");
    for (size_t i = component->parameter_count; i--;) /* The method has no scale. */
        if (sm_crs_name_holds(component->parameters[i].name, "scalefactor"))
            component->parameters[i] = component->parameters[--component->parameter_count];
    if (has_sphere_for_datum)
        *datum = (sm_crs_datum){ .name = sm_span_of("WGS_1984"),
                                 .ellipsoid = sm_span_of("WGS 84"),
                                 .semi_major = WGS84_RADIUS,
                                 .inverse_flattening = 298.257223563,
                                 .meridian = datum->meridian,
                                 .meridian_degrees = datum->meridian_degrees };
    /* A code is only ever taken if the parameters agree with it. */
    component->id = (sm_crs_id){ sm_span_of("EPSG"), sm_span_of("3857") };
}

static const char *read_projection(sm_crs_node crs, sm_crs_component *component)
{
    sm_crs_node conversion = sm_crs_node_child(crs, "CONVERSION"), child;
    sm_crs_node holder = conversion.inside.data ? conversion : crs;
    bool on_sphere = false;
    component->method = name_of(sm_crs_node_child(holder, "PROJECTION,METHOD"));
    for (sm_span rest = holder.inside; sm_crs_node_next(&rest, &child);) {
        if (!sm_crs_node_is(child, "PARAMETER"))
            continue;
        sm_crs_parameter parameter = { .name = name_of(child), .unit = unit_of(child) };
        double code = 0;
        if (!last_number(child, 1, &parameter.value) || parameter.unit.size < 0)
            return "a parameter's value is not a number";
        if (sm_crs_node_number(sm_crs_node_child(child, "AUTHORITY,ID"), 1, &code) && code > 0 && code < 1e6)
            parameter.code = (int)code;
        /* GeoTools repeats the ellipsoid here. */
        if (sm_crs_name_is(parameter.name, "semimajor") || sm_crs_name_is(parameter.name, "semiminor")) {
            bool is_major = fabs(parameter.value - component->datum.semi_major) < 0.01;
            on_sphere |= is_major && sm_crs_name_is(parameter.name, "semiminor");
            if (is_major || fabs(parameter.value - sm_crs_semi_minor(&component->datum)) < 0.01)
                continue;
        }
        if (component->parameter_count == SM_CRS_MAX_PARAMETERS)
            return "it has too many parameters";
        component->parameters[component->parameter_count++] = parameter;
    }
    notice_web_mercator(crs, component, on_sphere);
    return component->method.size ? NULL : "it names no projection";
}

static const char *read_projected(sm_crs_node crs, sm_crs_component *component)
{
    sm_crs_unit height;
    const char *fault = read_geographic(sm_crs_node_child(crs, BASE), component);
    if (fault)
        return fault;
    memset(component->axes, 0, sizeof component->axes);
    component->length = read_axes(crs, component, &height);
    return component->length.size > 0 ? read_projection(crs, component) : "its unit is missing or damaged";
}

static const char *read_vertical(sm_crs_node crs, sm_crs_component *component)
{
    const double ellipsoidal = 2002;
    sm_crs_node datum = sm_crs_node_child(crs, "VDATUM,VERT_DATUM,VERTICALDATUM,VRF,ENSEMBLE"), child;
    sm_crs_unit unused;
    double number;
    /* Heights above the ellipsoid are what Z means when there is no vertical CRS. */
    if (sm_crs_node_child(crs, "DATUM").inside.data ||
        (sm_crs_node_number(datum, 1, &number) && number == ellipsoidal))
        return NULL;
    *component = (sm_crs_component){ .kind = SM_CRS_VERTICAL, .name = name_of(crs), .id = id_of(crs) };
    component->datum.name = name_of(datum);
    component->length = read_axes(crs, component, &unused);
    for (sm_span rest = crs.inside; sm_crs_node_next(&rest, &child);) {
        if (!sm_crs_node_is(child, "PARAMETER") || !last_number(child, 1, &number) || number == 0)
            continue;
        if (!sm_crs_name_is(name_of(child), "direction"))
            return "PROJJSON cannot hold its vertical shift";
        component->axes[0] = number < 0 ? 'd' : 'u';
    }
    return component->length.size > 0 ? NULL : "its vertical unit is missing or damaged";
}

/* The CRS inside a BOUNDCRS, or else the node itself. */
static sm_crs_node unbound(sm_crs_node crs)
{
    return sm_crs_node_is(crs, "BOUNDCRS") ? sm_crs_node_at(sm_crs_node_child(crs, "SOURCECRS"), 0) : crs;
}

/* Keeps a BOUNDCRS's shift if it is a Helmert transformation to WGS 84, whose units are always the same. */
static void read_bound_shift(sm_crs_node bound, sm_crs_datum *datum)
{
    sm_crs_node shift = sm_crs_node_child(bound, "ABRIDGEDTRANSFORMATION"), child;
    sm_crs_node target = sm_crs_node_at(sm_crs_node_child(bound, "TARGETCRS"), 0);
    sm_span method = id_of(sm_crs_node_child(shift, "METHOD")).code;
    bool reversed = sm_span_is(method, "9607");
    if (!sm_span_is(id_of(target).code, "4326") ||
        !(reversed || sm_span_is(method, "9603") || sm_span_is(method, "9606")))
        return;
    datum->has_shift = true;
    for (size_t i = 0; i < SM_COUNT(datum->to_wgs84) && sm_crs_node_next(&shift.inside, &child);) {
        double value;
        if (!sm_crs_node_is(child, "PARAMETER") || !last_number(child, 1, &value))
            continue;
        if (i == 6)
            datum->to_wgs84[i] = round((value - 1) * 1e15) / 1e9;
        else if (i >= 3 && reversed)
            datum->to_wgs84[i] = -value;
        else
            datum->to_wgs84[i] = value;
        i++;
    }
}

static const char *read_horizontal(sm_crs_node node, sm_crs_component *component)
{
    sm_crs_node crs = unbound(node);
    sm_span system = name_of(sm_crs_node_child(crs, "CS"));
    component->name = name_of(crs);
    component->id = id_of(crs);
    read_bound_shift(node, &component->datum);
    if (sm_crs_node_is(crs, PROJECTED)) {
        component->kind = SM_CRS_PROJECTED;
        return read_projected(crs, component);
    }
    if (!sm_crs_node_is(crs, GEOGRAPHIC) || (system.size && !sm_span_is(system, "ellipsoidal")))
        return "it is neither a geographic nor a projected CRS";
    component->kind = SM_CRS_GEOGRAPHIC;
    return read_geographic(crs, component);
}

sm_span sm_crs_split_epoch(sm_span wkt, double *epoch)
{
    sm_span rest = wkt;
    sm_crs_node whole, crs;
    if (!sm_crs_node_next(&rest, &whole) || !sm_crs_node_is(whole, "COORDINATEMETADATA"))
        return wkt;
    if (!last_number(sm_crs_node_child(whole, "EPOCH,COORDEPOCH"), 0, epoch))
        *epoch = 0;
    crs = sm_crs_node_at(whole, 0);
    if (!crs.inside.data)
        return wkt;
    return (sm_span){ crs.word.data, (size_t)(crs.inside.data - crs.word.data) + crs.inside.size + 1 };
}

const char *sm_crs_read_wkt(sm_span text, sm_crs_definition *definition)
{
    sm_crs_node first, second;
    *definition = (sm_crs_definition){ 0 };
    if (!sm_crs_node_next(&text, &first))
        return "a bracket or a quote is never closed";
    if (!first.inside.data)
        return "it is not WKT";
    if (sm_crs_node_is(unbound(first), "COMPD_CS,COMPOUNDCRS")) {
        read_bound_shift(first, &definition->horizontal.datum);
        first = unbound(first);
        definition->name = name_of(first);
        definition->id = id_of(first);
        second = sm_crs_node_at(first, 2);
        first = sm_crs_node_at(first, 1);
    } else if (!sm_crs_node_next(&text, &second) || !sm_crs_node_is(second, VERTICAL)) {
        second = sm_crs_node_child(first, VERTICAL); /* ESRI has put it both after and inside. */
    }
    const char *fault = read_horizontal(first, &definition->horizontal);
    if (!fault && sm_crs_node_is(unbound(second), VERTICAL))
        fault = read_vertical(unbound(second), &definition->vertical);
    return fault;
}
