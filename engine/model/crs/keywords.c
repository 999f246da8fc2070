/* The .prj of ArcInfo Workstation: a keyword and a value on each line, then "Parameters" and a line for each.
 */
#include <math.h>

#include "base/number.h"
#include "model/crs/definition.h"
#include "model/crs/node.h"

#define MAX_VALUES 6

typedef struct {
    sm_span projection, datum, units, zone, x_shift, y_shift;
    double values[MAX_VALUES];
    size_t value_count;
} keywords;

#define GEOGCS(name, spheroid) "GEOGCS[\"" name "\",DATUM[\"" name "\",SPHEROID[" spheroid "]]]"

/* The keyword, and the name and the WKT that stand for it. */
static const char *const datums[][3] = {
    { "NAD27", "NAD27", GEOGCS("NAD27", "\"Clarke 1866\",6378206.4,294.978698213898") },
    { "NAD83", "NAD83", GEOGCS("NAD83", "\"GRS 1980\",6378137,298.257222101") },
    { "WGS72", "WGS 72", GEOGCS("WGS 72", "\"WGS 72\",6378135,298.26") },
    { "WGS84", "WGS 84", GEOGCS("WGS 84", "\"WGS 84\",6378137,298.257223563") },
    { "GDA94", "GDA94", GEOGCS("GDA94", "\"GRS 1980\",6378137,298.257222101") },
};

#define CONIC "Standard_Parallel_1,Standard_Parallel_2,Central_Meridian,Latitude_Of_Origin"
#define SHIFTS ",False_Easting,False_Northing"

/* The keyword, the method, and its parameters in the order of their lines. */
static const char *const projections[][3] = {
    { "ALBERS", "Albers", CONIC SHIFTS },
    { "LAMBERT", "Lambert_Conformal_Conic", CONIC SHIFTS },
    { "TRANSVERSE", "Transverse_Mercator", "Scale_Factor,Central_Meridian,Latitude_Of_Origin" SHIFTS },
};

static double number_of(sm_span word)
{
    double number;
    return word.size && sm_parse_double(word, '.', &number) == word.size ? number : 0;
}

/* One number, or degrees, minutes and seconds. */
static double value_of(sm_crs_node line)
{
    sm_span first = sm_crs_node_at(line, 0).word;
    double minutes = 0, seconds = 0;
    if (sm_crs_node_number(line, 1, &minutes))
        sm_crs_node_number(line, 2, &seconds);
    return (fabs(number_of(first)) + minutes / 60 + seconds / 3600) * (first.data[0] == '-' ? -1 : 1);
}

static void read_keywords(sm_span text, keywords *found)
{
    const char *const names[] = { "Projection", "Datum", "Units", "Zone", "Xshift", "Yshift" };
    sm_span *const slots[] = { &found->projection, &found->datum,   &found->units,
                               &found->zone,       &found->x_shift, &found->y_shift };
    while (text.size) {
        const uint8_t *end = memchr(text.data, '\n', text.size);
        sm_crs_node line = { 0 };
        double number;
        sm_span_take(&text, end ? (size_t)(end - text.data) + 1 : text.size, 1, &line.inside);
        for (size_t i = 0; i < SM_COUNT(names); i++) {
            if (sm_span_is(sm_crs_node_at(line, 0).word, names[i]))
                *slots[i] = sm_crs_node_at(line, 1).word;
        }
        if (sm_crs_node_number(line, 0, &number) && found->value_count++ < MAX_VALUES)
            found->values[found->value_count - 1] = value_of(line);
    }
}

static void put_parameter(sm_buffer *wkt, sm_span name, double value)
{
    sm_buffer_format(wkt, ",PARAMETER[\"%.*s\",", (int)name.size, (const char *)name.data);
    sm_buffer_double(wkt, value);
    sm_buffer_byte(wkt, ']');
}

static bool put_projected(sm_buffer *wkt, keywords *found, const char *const datum[3])
{
    bool feet = sm_span_is(found->units, "FEET"), utm = sm_span_is(found->projection, "UTM");
    double metres = feet ? 1200.0 / 3937 : 1, zone = number_of(found->zone);
    if (!feet && !sm_span_is(found->units, "METERS"))
        return false;
    if (utm && !(fabs(zone) >= 1 && fabs(zone) <= 60))
        return false;
    if (utm) {
        const double values[MAX_VALUES] = { 0.9996, fabs(zone) * 6 - 183, 0, 500000, zone < 0 ? 1e7 : 0 };
        memcpy(found->values, values, sizeof values);
        found->value_count = 5;
        found->projection = sm_span_of("TRANSVERSE");
        bool south = zone < 0 || number_of(found->y_shift) == 1e7;
        sm_buffer_format(wkt, "PROJCS[\"%s / UTM zone %d%c\",", datum[1], (int)fabs(zone), south ? 'S' : 'N');
    } else {
        sm_buffer_format(wkt, "PROJCS[\"%s / %s\",", datum[1], SM_CRS_KEY(found->projection));
    }
    size_t kind = 0, count = 0;
    while (kind < SM_COUNT(projections) && !sm_span_is(found->projection, projections[kind][0]))
        kind++;
    if (kind == SM_COUNT(projections))
        return false;
    sm_buffer_format(wkt, "%s,PROJECTION[\"%s\"]", datum[2], projections[kind][1]);
    const char *names = projections[kind][2];
    for (sm_span name; sm_list_next(&names, &name); count++) {
        double value = found->values[count];
        if (sm_crs_name_holds(name, "false")) /* In metres, whatever the unit. */
            value = value / metres + number_of(names ? found->x_shift : found->y_shift);
        put_parameter(wkt, name, value);
    }
    sm_buffer_text(wkt, feet ? ",UNIT[\"US survey foot\",0.304800609601219]]" : ",UNIT[\"metre\",1]]");
    return count == found->value_count;
}

bool sm_crs_keywords_to_wkt(sm_span text, sm_buffer *wkt)
{
    keywords found = { 0 };
    read_keywords(text, &found);
    for (size_t i = 0; i < SM_COUNT(datums); i++) {
        if (!sm_span_is(found.datum, datums[i][0]))
            continue;
        if (!sm_span_is(found.projection, "GEOGRAPHIC"))
            return put_projected(wkt, &found, datums[i]);
        sm_buffer_text(wkt, datums[i][2]);
        return !found.units.size || sm_span_is(found.units, "DD");
    }
    return false;
}
