#include "model/text/geojson_geometry.h"

#include "base/number.h"
#include "model/text/coordinate.h"
#include "model/wkb.h"

#define MAX_ORDINATES 4

typedef struct {
    sm_geojson_parser *parser;
    sm_buffer *wkb;
    sm_geometry_notes notes;
    size_t ordinates; /* Written for each position. */
    size_t most;      /* In any position so far. If that is more, the geometry is read again. */
} builder;

uint32_t sm_geojson_kind(sm_span name)
{
    for (uint32_t kind = SM_WKB_POINT; kind <= SM_WKB_COLLECTION; kind++)
        if (sm_span_is(name, sm_wkb_kind_name(kind)))
            return kind;
    return 0;
}

static void put_header(builder *b, uint32_t kind)
{
    sm_buffer_byte(b->wkb, 1);
    sm_buffer_u32(b->wkb, kind + (b->ordinates > 2 ? SM_WKB_Z : 0) + (b->ordinates > 3 ? SM_WKB_M : 0));
}

/* Returns where the count is, for end_list. */
static size_t begin_list(builder *b)
{
    size_t at = b->wkb->size;
    sm_buffer_u32(b->wkb, 0);
    return at;
}

static bool end_list(builder *b, size_t at, uint32_t count)
{
    if (b->wkb->failed)
        return sm_geojson_fault(b->parser, "out of memory");
    sm_store_u32(b->wkb->data + at, count);
    return true;
}

static bool open_array(sm_geojson_parser *parser)
{
    return sm_geojson_accept(parser, '[') || sm_geojson_expected(parser, "a [ for this type's coordinates");
}

/* Also takes a number in quotes, as exports from databases often have them. */
static inline bool accept_number(sm_geojson_parser *parser, double *value)
{
    size_t quotes = sm_geojson_peek(parser) == '"';
    sm_span text = { parser->at + quotes, (size_t)(parser->end - parser->at) - quotes };
    size_t size = sm_parse_coordinate(text, value);
    if (!size || (quotes && (size == text.size || text.data[size] != '"')))
        return false;
    parser->at += size + 2 * quotes;
    return true;
}

/* Reads what follows a position's [. A Z or M that the position lacks is NaN. */
static bool read_ordinates(builder *b)
{
    sm_geojson_parser *parser = b->parser;
    uint8_t *to = sm_buffer_reserve(b->wkb, MAX_ORDINATES * sizeof(double));
    if (!to)
        return sm_geojson_fault(parser, "out of memory");
    sm_store_f64(to + 16, NAN);
    sm_store_f64(to + 24, NAN);
    size_t count = 0;
    do {
        if (count == MAX_ORDINATES)
            return sm_geojson_fault(parser, "a position has more than %d numbers", MAX_ORDINATES);
        double value;
        if (accept_number(parser, &value)) {
            sm_store_f64(to + count * sizeof value, value);
            b->most = SM_MAX(b->most, count + 1);
        } else if (count < 2 ||
                   !(sm_geojson_accept_word(parser, "null") || sm_geojson_accept_word(parser, "NaN"))) {
            return sm_geojson_expected(parser, "a coordinate");
        }
        count++;
    } while (sm_geojson_accept(parser, ','));
    if (!sm_geojson_close(parser, ']'))
        return false;
    b->wkb->size += b->ordinates * sizeof(double);
    return count > 1 || sm_geojson_fault(parser, "a position has only one number");
}

/* For what follows a point's [ and is no position: passes it if its x or y stands for no value. */
static bool pass_missing_position(builder *b, const uint8_t *start)
{
    sm_geojson_parser *parser = b->parser;
    const uint8_t *end = memchr(start, ']', (size_t)(parser->end - start));
    bool is_missing = false;
    for (size_t axis = 0; end && axis < 2 && start < end; axis++) {
        const uint8_t *comma = memchr(start, ',', (size_t)(end - start)), *stop = comma ? comma : end;
        while (start < stop && (sm_json_is_blank(*start) || *start == '"'))
            start++;
        while (start < stop && (sm_json_is_blank(stop[-1]) || stop[-1] == '"'))
            stop--;
        is_missing |= start == stop ? stop[0] == '"' || stop[-1] == '"'
                                    : sm_stands_for_none((sm_span){ start, (size_t)(stop - start) });
        start = comma ? comma + 1 : end;
    }
    if (is_missing)
        parser->at = end + 1;
    b->notes.lacks_position |= is_missing;
    return is_missing;
}

static bool read_point(builder *b, bool *kept)
{
    const uint8_t *start = b->parser->at;
    *kept = read_ordinates(b);
    return *kept || pass_missing_position(b, start);
}

static void put_empty(builder *b, uint32_t kind)
{
    if (kind != SM_WKB_POINT)
        sm_buffer_u32(b->wkb, 0);
    for (size_t i = 0; kind == SM_WKB_POINT && i < b->ordinates; i++)
        sm_buffer_append(b->wkb, &(double){ NAN }, sizeof(double));
}

/* Reads what follows the [ of a list of positions that is not empty. */
static bool read_positions(builder *b, uint32_t *count)
{
    size_t at = begin_list(b);
    *count = 0;
    do {
        if (!open_array(b->parser) || !read_ordinates(b))
            return false;
        ++*count;
    } while (sm_geojson_accept(b->parser, ','));
    return sm_geojson_close(b->parser, ']') && end_list(b, at, *count);
}

/* Closes the ring if it is open. `kept` is false if it is too short to enclose anything. */
static bool read_ring(builder *b, bool *kept)
{
    size_t at = b->wkb->size, stride = b->ordinates * sizeof(double);
    uint32_t count;
    *kept = false;
    if (!open_array(b->parser))
        return false;
    if (sm_geojson_accept(b->parser, ']'))
        return true;
    if (!read_positions(b, &count))
        return false;
    bool was_open = sm_ring_close(b->wkb, at + 4, stride);
    *kept = count + was_open >= 4;
    b->notes.repairs[SM_REPAIR_RING_CLOSED] += was_open && *kept;
    return end_list(b, at, count + was_open);
}

static bool read_rings(builder *b, bool *kept)
{
    size_t at = begin_list(b);
    uint32_t count = 0, seen = 0;
    do {
        size_t start = b->wkb->size;
        if (!read_ring(b, kept))
            return false;
        if (*kept && (count || !seen)) { /* Holes go with their shell. */
            count++;
        } else {
            b->wkb->size = start;
            b->notes.repairs[SM_REPAIR_RING_DROPPED]++;
        }
        seen++;
    } while (sm_geojson_accept(b->parser, ','));
    *kept = count > 0;
    return sm_geojson_close(b->parser, ']') && end_list(b, at, count);
}

static bool read_object(builder *b, int depth, bool *kept);
static bool read_shape(builder *b, uint32_t kind, int depth, bool *kept);

static bool read_parts(builder *b, uint32_t kind, int depth, bool *kept)
{
    size_t at = begin_list(b);
    uint32_t count = 0;
    do {
        size_t start = b->wkb->size;
        if (!(kind == SM_WKB_COLLECTION ? read_object(b, depth + 1, kept)
                                        : read_shape(b, kind - SM_WKB_POLYGON, depth + 1, kept)))
            return false;
        if (*kept)
            count++;
        else
            b->wkb->size = start;
    } while (sm_geojson_accept(b->parser, ','));
    *kept = count > 0;
    return sm_geojson_close(b->parser, ']') && end_list(b, at, count);
}

/* Reads "coordinates" or "geometries". If `kept` is false, the caller drops what was written. */
static bool read_shape(builder *b, uint32_t kind, int depth, bool *kept)
{
    if (depth >= SM_WKB_MAX_DEPTH)
        return sm_geojson_fault(b->parser, "geometries are nested more than %d deep, which is the limit",
                                SM_WKB_MAX_DEPTH);
    *kept = true;
    put_header(b, kind);
    bool is_null = sm_geojson_accept_word(b->parser, "null");
    if (!is_null && !open_array(b->parser))
        return false;
    if (is_null || sm_geojson_accept(b->parser, ']')) {
        put_empty(b, kind);
        return true;
    }
    if (kind == SM_WKB_POINT)
        return read_point(b, kept);
    if (kind == SM_WKB_POLYGON)
        return read_rings(b, kept);
    if (kind != SM_WKB_LINESTRING)
        return read_parts(b, kind, depth, kept);
    uint32_t count;
    if (!read_positions(b, &count))
        return false;
    *kept = count > 1;
    b->notes.repairs[SM_REPAIR_LINE_DROPPED] += !*kept;
    return true;
}

/* For "coordinates" that come before "type". They hold no colon, so the next one is the next member's. */
static uint32_t find_kind_ahead(const sm_geojson_parser *parser)
{
    const uint8_t *next = memchr(parser->at, ':', (size_t)(parser->end - parser->at));
    if (!next || memchr(parser->at, '}', (size_t)(next - parser->at)))
        return 0;
    while (next > parser->at && *next != ',')
        next--;
    sm_span name;
    if (!sm_json_member((sm_span){ next, (size_t)(parser->end - next) }, "type", &name) || name.size < 2)
        return 0;
    return sm_geojson_kind((sm_span){ name.data + 1, name.size - 2 });
}

static bool read_kind(sm_geojson_parser *parser, uint32_t *kind)
{
    sm_span name;
    if (!sm_geojson_string(parser, &name))
        return false;
    uint32_t named = sm_geojson_kind(name);
    if (!named)
        return sm_geojson_fault(parser, "'%s' is not a GeoJSON geometry type", SM_EXCERPT(name));
    if (*kind && *kind != named)
        return sm_geojson_fault(parser, "the geometry's members do not fit its type, %s", SM_EXCERPT(name));
    *kind = named;
    return true;
}

static bool read_object(builder *b, int depth, bool *kept)
{
    sm_geojson_parser *parser = b->parser;
    uint32_t kind = 0;
    bool has_shape = false;
    if (!sm_geojson_accept(parser, '{'))
        return sm_geojson_expected(parser, "a geometry object");
    do {
        sm_span key, value;
        if (!sm_geojson_key(parser, &key))
            return false;
        bool is_collection = sm_geojson_is(key, "geometries"), sound;
        if (sm_geojson_is(key, "type")) {
            sound = read_kind(parser, &kind);
        } else if (is_collection || sm_geojson_is(key, "coordinates")) {
            if (!kind)
                kind = is_collection ? SM_WKB_COLLECTION : find_kind_ahead(parser);
            if (!kind)
                return sm_geojson_fault(parser, "the geometry has no \"type\" that GeoJSON knows");
            if (has_shape || is_collection != (kind == SM_WKB_COLLECTION))
                return sm_geojson_fault(parser, "the %s has a stray \"%s\"", sm_wkb_kind_name(kind),
                                        SM_EXCERPT(key));
            sound = has_shape = read_shape(b, kind, depth, kept);
        } else if (!kind &&
                   (sm_geojson_is(key, "rings") || sm_geojson_is(key, "paths") || sm_geojson_is(key, "x"))) {
            return sm_geojson_fault(parser, "this is Esri JSON: export it as GeoJSON (f=geojson) instead");
        } else {
            sound = sm_geojson_value(parser, sm_geojson_is(key, "crs") ? &b->notes.crs : &value);
        }
        if (!sound)
            return false;
    } while (sm_geojson_accept(parser, ','));
    return sm_geojson_close(parser, '}') &&
           (has_shape || sm_geojson_fault(parser, "the geometry has no \"coordinates\""));
}

bool sm_geojson_read_geometry(sm_geojson_parser *parser, sm_buffer *wkb, sm_geometry_notes *notes)
{
    const uint8_t *text = parser->at;
    size_t start = wkb->size, keys = parser->keys.size;
    builder b = { .parser = parser, .wkb = wkb, .most = 2 };
    bool kept;
    do {
        parser->at = text;
        parser->keys.size = keys;
        wkb->size = start;
        b.notes = *notes;
        b.ordinates = b.most;
        if (!read_object(&b, 0, &kept))
            return false;
    } while (b.most > b.ordinates);
    *notes = b.notes;
    notes->repairs[SM_REPAIR_GEOMETRY_NULLED] = !kept && !notes->lacks_position;
    if (!kept)
        wkb->size = start;
    return true;
}
