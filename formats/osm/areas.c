#include "osm/areas.h"

#define KEY(name)                                                                                            \
    {                                                                                                        \
        (const uint8_t *)(name), sizeof(name) - 1                                                            \
    }

/* A key makes an area with any value but "no" and those in `except`, or else only with those in `only`. */
static const struct {
    sm_span key;
    const char *except, *only;
} rules[] = {
    { .key = KEY("building") },
    { .key = KEY("building:part") },
    { .key = KEY("landuse") },
    { .key = KEY("amenity") },
    { .key = KEY("area:highway") },
    { .key = KEY("boundary") },
    { .key = KEY("craft") },
    { .key = KEY("geological") },
    { .key = KEY("healthcare") },
    { .key = KEY("landcover") },
    { .key = KEY("office") },
    { .key = KEY("place") },
    { .key = KEY("public_transport") },
    { .key = KEY("shop") },
    { .key = KEY("tourism") },
    { .key = KEY("water") },
    { .key = KEY("wetland") },
    { KEY("aeroway"), .except = "runway,taxiway,taxilane" },
    { KEY("golf"), .except = "cartpath,hole,path" },
    { KEY("historic"), .except = "citywalls" },
    { KEY("indoor"), .except = "wall,yes" },
    { KEY("leisure"), .except = "slipway" },
    { KEY("man_made"), .except = "cutline,dyke,embankment,pipeline" },
    { KEY("military"), .except = "trench" },
    { KEY("natural"), .except = "arete,cliff,coastline,earth_bank,ridge,tree_row" },
    { KEY("highway"), .only = "elevator,platform,rest_area,services" },
    { KEY("power"), .only = "generator,plant,substation,transformer" },
    { KEY("railway"), .only = "platform,roundhouse,station,turntable" },
    { KEY("waterway"), .only = "boatyard,dam,dock,riverbank" },
};

static bool makes_area(sm_span key, sm_span value)
{
    for (size_t i = 0; i < SM_COUNT(rules); i++)
        if (sm_span_equal(key, rules[i].key))
            return rules[i].only ? sm_list_has(rules[i].only, value)
                                 : !sm_span_is(value, "no") && !sm_list_has(rules[i].except, value);
    return false;
}

static bool is_tagged_as_area(sm_osm_block *block, const sm_osm_object *way)
{
    bool is_area = false;
    sm_osm_string *key, *value;
    for (sm_osm_tags tags = sm_osm_tags_of(way); sm_osm_next_tag(block, &tags, &key, &value);) {
        if (sm_span_equal(sm_osm_text(key), (sm_span)KEY("area")) &&
            sm_list_has("yes,no", sm_osm_text(value)))
            return sm_span_is(sm_osm_text(value), "yes");
        is_area = is_area || makes_area(sm_osm_text(key), sm_osm_text(value));
    }
    return is_area;
}

static bool is_ring(const sm_osm_object *way)
{
    sm_message ids = sm_message_of(way->ids);
    int64_t first = sm_message_step(&ids, 0), last = first;
    size_t count = 1;
    for (; sm_message_has_more(&ids); count++)
        last = sm_message_step(&ids, last);
    return count >= 4 && last == first;
}

static bool has_tag_value(sm_osm_block *block, const sm_osm_object *object, const char *wanted_key,
                          const char *values)
{
    sm_osm_string *key, *value;
    for (sm_osm_tags tags = sm_osm_tags_of(object); sm_osm_next_tag(block, &tags, &key, &value);)
        if (sm_span_equal(sm_osm_text(key), sm_span_of(wanted_key)))
            return sm_list_has(values, sm_osm_text(value));
    return false;
}

bool sm_osm_is_area(sm_osm_block *block, const sm_osm_object *object)
{
    if (object->kind == SM_OSM_RELATION)
        return has_tag_value(block, object, "type", "multipolygon,boundary");
    return object->kind == SM_OSM_WAY && is_ring(object) && is_tagged_as_area(block, object);
}

bool sm_osm_is_route(sm_osm_block *block, const sm_osm_object *relation)
{
    sm_span kinds = relation->member_kinds;
    return kinds.size && memchr(kinds.data, SM_OSM_WAY, kinds.size) &&
           has_tag_value(block, relation, "type", "route,multilinestring");
}
