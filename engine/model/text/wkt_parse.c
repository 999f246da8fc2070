/* WKT straight to WKB, with the repairs that a shapefile's rings and lines get. */
#include "base/number.h"
#include "model/curves.h"
#include "model/text/wkt.h"

typedef struct {
    const uint8_t *at, *end;
    sm_buffer *into;
    sm_curves *curves;
    sm_geometry_notes *notes;
    sm_error *error;
    uint32_t dimensions; /* The thousands of every type code in this geometry. */
    bool settled;        /* A tag or a vertex has shown them. */
} parser;

/* By kind. The two kinds that are left out are abstract. */
static const char *const TYPE_NAMES[] = { NULL,
                                          "POINT",
                                          "LINESTRING",
                                          "POLYGON",
                                          "MULTIPOINT",
                                          "MULTILINESTRING",
                                          "MULTIPOLYGON",
                                          "GEOMETRYCOLLECTION",
                                          "CIRCULARSTRING",
                                          "COMPOUNDCURVE",
                                          "CURVEPOLYGON",
                                          "MULTICURVE",
                                          "MULTISURFACE",
                                          NULL,
                                          NULL,
                                          "POLYHEDRALSURFACE",
                                          "TIN",
                                          "TRIANGLE" };

static inline void skip_blanks(parser *p)
{
    while (p->at < p->end && (*p->at == ' ' || (unsigned)*p->at - '\t' <= '\r' - '\t'))
        p->at++;
}

static inline bool accept(parser *p, uint8_t mark)
{
    skip_blanks(p);
    if (p->at == p->end || *p->at != mark)
        return false;
    p->at++;
    return true;
}

static sm_span rest_of(const parser *p)
{
    return (sm_span){ p->at, (size_t)(p->end - p->at) };
}

static sm_span peek_word(parser *p)
{
    skip_blanks(p);
    sm_span word = { p->at, 0 };
    while (p->at + word.size < p->end && (p->at[word.size] | 0x20u) - 'a' < 26)
        word.size++;
    return word;
}

static bool accept_word(parser *p, const char *wanted)
{
    skip_blanks(p);
    if (p->at == p->end || (*p->at | 0x20) != (*wanted | 0x20))
        return false;
    sm_span word = peek_word(p);
    bool found = sm_span_is(word, wanted);
    p->at += found ? word.size : 0;
    return found;
}

static sm_status expected(const parser *p, const char *what)
{
    if (p->at == p->end)
        return sm_fail(p->error, SM_ERROR_DATA, NULL, "the WKT ends where it needs %s", what);
    return sm_fail(p->error, SM_ERROR_DATA, NULL, "the WKT needs %s at \"%s\"", what, SM_EXCERPT(rest_of(p)));
}

static uint32_t dimensions_of_tag(sm_span tag)
{
    if (sm_span_is(tag, "ZM"))
        return SM_WKB_Z + SM_WKB_M;
    if (sm_span_is(tag, "Z"))
        return SM_WKB_Z;
    return sm_span_is(tag, "M") ? SM_WKB_M : 0;
}

/* The size of `name` if `word` starts with it in any letter case, or 0. Both hold only letters. */
static inline size_t match_name(sm_span word, const char *name)
{
    size_t size = 0;
    while (size < word.size && (word.data[size] & ~0x20) == name[size])
        size++;
    return name[size] ? 0 : size;
}

/* Reads "POINT", "point z" or "POINTZ" as a type code, or gives 0. */
static uint32_t take_type(parser *p)
{
    sm_span word = peek_word(p);
    for (uint32_t i = SM_WKB_POINT; i < SM_COUNT(TYPE_NAMES); i++) {
        size_t size = TYPE_NAMES[i] ? match_name(word, TYPE_NAMES[i]) : 0;
        sm_span tag = { word.data + size, word.size - size };
        if (!size || (tag.size && !dimensions_of_tag(tag)))
            continue;
        p->at += word.size;
        if (!tag.size) {
            tag = peek_word(p);
            p->at += dimensions_of_tag(tag) ? tag.size : 0;
        }
        return i + dimensions_of_tag(tag);
    }
    return 0;
}

/* SM_REDO if what has been written so far has the wrong dimensions. */
static sm_status settle(parser *p, uint32_t dimensions)
{
    if (p->settled && dimensions != p->dimensions)
        return sm_fail(p->error, SM_ERROR_DATA, NULL, "the WKT mixes dimensions just before \"%s\"",
                       SM_EXCERPT(rest_of(p)));
    bool changed = dimensions != p->dimensions;
    p->dimensions = dimensions;
    p->settled = true;
    return changed ? SM_REDO : SM_OK;
}

static bool take_special(parser *p, double *value)
{
    const uint8_t *start = p->at;
    double infinity = accept(p, '-') ? -INFINITY : INFINITY;
    bool is_nan = accept_word(p, "NaN");
    *value = is_nan ? (double)NAN : infinity;
    if (is_nan || accept_word(p, "Infinity") || accept_word(p, "Inf"))
        return true;
    p->at = start;
    return false;
}

/* Most vertices are two numbers with one blank between them, and then a comma or a bracket. */
static inline bool take_plain_vertex(parser *p, uint8_t *to)
{
    const uint8_t *at = p->at, *end = p->end;
    double x, y;
    at += at < end && *at == ' ';
    size_t size = sm_parse_coordinate((sm_span){ at, (size_t)(end - at) }, &x);
    if (!size || (at += size) == end || *at++ != ' ')
        return false;
    size = sm_parse_coordinate((sm_span){ at, (size_t)(end - at) }, &y);
    if (!size || (at += size) == end || (*at != ',' && *at != ')'))
        return false;
    sm_store_f64(to, x);
    sm_store_f64(to + sizeof x, y);
    p->into->size += sizeof x + sizeof y;
    p->at = at;
    return true;
}

static inline sm_status take_vertex(parser *p)
{
    uint8_t *to = sm_buffer_reserve(p->into, 4 * sizeof(double));
    if (!to)
        return sm_fail_memory(p->error);
    if (!p->dimensions && take_plain_vertex(p, to)) {
        p->settled = true;
        return SM_OK;
    }
    size_t size = 0;
    for (skip_blanks(p); size < 4 * sizeof(double) && p->at < p->end && *p->at != ',' && *p->at != ')';) {
        double value;
        size_t length = sm_parse_double(rest_of(p), '.', &value);
        if (!length && !take_special(p, &value))
            return expected(p, "a number");
        sm_store_f64(to + size, value);
        size += sizeof value;
        const uint8_t *after = p->at += length;
        skip_blanks(p);
        if (p->at == after) /* Or "1.2.3" would pass for two numbers. */
            break;
    }
    p->into->size += size;
    if (size < 2 * sizeof(double))
        return expected(p, "a blank and a number");
    if (p->settled && size == sm_wkb_stride(p->dimensions))
        return SM_OK;
    if (size == 16)
        return settle(p, 0);
    return settle(p, size == 24 ? SM_WKB_Z : SM_WKB_Z + SM_WKB_M);
}

static sm_status put_empty_point(parser *p)
{
    for (size_t size = 0; size < sm_wkb_stride(p->dimensions); size += sizeof(double))
        sm_buffer_append(p->into, &(double){ NAN }, sizeof(double));
    return SM_OK;
}

static sm_status close_list(parser *p, size_t count_at, size_t count)
{
    SM_TRY(sm_buffer_status(p->into, p->error));
    sm_store_u32(p->into->data + count_at, (uint32_t)count);
    return accept(p, ')') ? SM_OK : expected(p, "a comma or a closing bracket");
}

static sm_status take_kind(parser *p, uint32_t *kind)
{
    uint32_t code = take_type(p);
    *kind = sm_wkb_kind(code);
    if (!code)
        return expected(p, "a type such as POINT or POLYGON");
    p->curves->is_straightened |= *kind > SM_WKB_COLLECTION;
    return code == *kind ? SM_OK : settle(p, code - *kind);
}

/* A part of a curve or a surface may name its kind, which must come to the plain one in `kind`. */
static sm_status take_part_kind(parser *p, uint32_t *kind)
{
    uint32_t plain = *kind;
    sm_span word = peek_word(p);
    if (!word.size || sm_span_is(word, "EMPTY"))
        return SM_OK;
    SM_TRY(take_kind(p, kind));
    p->at = sm_wkb_plain_kind(*kind) == plain ? p->at : word.data;
    return p->at == word.data ? expected(p, "another kind of part") : SM_OK;
}

/* The vertices of a line after its first. */
static inline sm_status take_edges(parser *p)
{
    while (accept(p, ','))
        SM_TRY(take_vertex(p));
    return SM_OK;
}

/* The same for a circular string. */
static sm_status take_arcs(parser *p)
{
    size_t count = 0;
    while (accept(p, ',')) {
        SM_TRY(take_vertex(p));
        if (++count % 2 == 0)
            SM_TRY(sm_curves_replace_arc(p->curves, sm_wkb_stride(p->dimensions), p->into, p->error));
    }
    return count && count % 2 == 0 ? SM_OK : sm_fail(p->error, SM_ERROR_DATA, NULL, SM_ARC_LACKS_VERTEX);
}

/* One part of a compound curve. It leaves out its first vertex if the part before ended there. */
static sm_status take_segment(parser *p, bool is_first)
{
    uint32_t kind = SM_WKB_LINESTRING;
    SM_TRY(take_part_kind(p, &kind));
    if (!accept(p, '('))
        return expected(p, "an opening bracket");
    SM_TRY(take_vertex(p));
    size_t stride = sm_wkb_stride(p->dimensions);
    const uint8_t *last = p->into->data + p->into->size - stride;
    if (!is_first && memcmp(last - stride, last, sizeof(sm_xy)) == 0)
        p->into->size -= stride;
    SM_TRY(kind == SM_WKB_CIRCULAR_STRING ? take_arcs(p) : take_edges(p));
    return accept(p, ')') ? SM_OK : expected(p, "a comma or a closing bracket");
}

static inline sm_status take_vertices(parser *p, uint32_t kind)
{
    if (kind != SM_WKB_COMPOUND_CURVE) {
        SM_TRY(take_vertex(p));
        return kind == SM_WKB_CIRCULAR_STRING ? take_arcs(p) : take_edges(p);
    }
    SM_TRY(take_segment(p, true));
    while (accept(p, ','))
        SM_TRY(take_segment(p, false));
    return SM_OK;
}

/* The next three start after an opening bracket. They clear `kept` if too little is left to keep. */

static sm_status take_run(parser *p, uint32_t kind, bool is_ring, bool *kept)
{
    sm_buffer *into = p->into;
    size_t start = into->size;
    sm_buffer_u32(into, 0);
    SM_TRY(sm_buffer_status(into, p->error));
    SM_TRY(take_vertices(p, kind));
    size_t count = (into->size - start - 4) / sm_wkb_stride(p->dimensions);
    bool is_open = is_ring && sm_ring_close(into, start + 4, sm_wkb_stride(p->dimensions));
    count += is_open;
    *kept = count >= (is_ring ? 4u : 2u);
    if (!*kept)
        p->notes->repairs[is_ring ? SM_REPAIR_RING_DROPPED : SM_REPAIR_LINE_DROPPED]++;
    p->notes->repairs[SM_REPAIR_RING_CLOSED] += is_open && *kept;
    return close_list(p, start, count);
}

static sm_status take_rings(parser *p, uint32_t kind, bool *kept)
{
    size_t start = p->into->size, count = 0;
    sm_buffer_u32(p->into, 0);
    do {
        size_t ring_start = p->into->size;
        bool ring_kept = false;
        uint32_t ring_kind = SM_WKB_LINESTRING;
        if (kind == SM_WKB_CURVE_POLYGON)
            SM_TRY(take_part_kind(p, &ring_kind));
        if (accept(p, '('))
            SM_TRY(take_run(p, ring_kind, true, &ring_kept));
        else if (accept_word(p, "EMPTY"))
            p->notes->repairs[SM_REPAIR_RING_DROPPED]++;
        else
            return expected(p, "an opening bracket");
        p->notes->repairs[SM_REPAIR_RING_DROPPED] += ring_kept && !*kept; /* A hole goes with its shell. */
        *kept &= ring_kept || count;
        if (ring_kept)
            count++;
        else
            p->into->size = ring_start;
    } while (accept(p, ','));
    return close_list(p, start, count);
}

static sm_status take_geometry(parser *p, uint32_t kind, int depth, bool *kept);

/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static sm_status take_members(parser *p, uint32_t kind, int depth, bool *kept)
{
    size_t start = p->into->size, count = 0;
    sm_buffer_u32(p->into, 0);
    do {
        bool member_kept;
        uint32_t member = kind == SM_WKB_COLLECTION ? 0 : sm_wkb_plain_kind(kind) - SM_WKB_POLYGON;
        if (kind > SM_WKB_COLLECTION)
            SM_TRY(take_part_kind(p, &member));
        SM_TRY(take_geometry(p, member, depth + 1, &member_kept));
        count += member_kept;
    } while (accept(p, ','));
    *kept = count > 0;
    return close_list(p, start, count);
}

/* `kind` is 0 where the text has to name it. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static sm_status take_geometry(parser *p, uint32_t kind, int depth, bool *kept)
{
    bool may_be_bare = kind == SM_WKB_POINT; /* As in MULTIPOINT (1 2, 3 4). */
    *kept = true;
    if (depth > SM_WKB_MAX_DEPTH)
        return sm_fail(p->error, SM_ERROR_DATA, NULL, "the WKT nests more than %d deep", SM_WKB_MAX_DEPTH);
    if (!kind)
        SM_TRY(take_kind(p, &kind));
    size_t start = p->into->size;
    sm_buffer_byte(p->into, 1);
    uint32_t plain = sm_wkb_plain_kind(kind);
    sm_buffer_u32(p->into, plain + p->dimensions);
    if (!accept(p, '(')) {
        if (!accept_word(p, "EMPTY"))
            return may_be_bare ? take_vertex(p) : expected(p, "an opening bracket or EMPTY");
        if (kind == SM_WKB_POINT)
            return put_empty_point(p);
        sm_buffer_u32(p->into, 0);
        return SM_OK;
    }
    if (kind == SM_WKB_POINT) {
        SM_TRY(take_vertex(p));
        return accept(p, ')') ? SM_OK : expected(p, "a closing bracket");
    }
    if (plain == SM_WKB_LINESTRING)
        SM_TRY(take_run(p, kind, false, kept));
    else if (plain == SM_WKB_POLYGON)
        SM_TRY(take_rings(p, kind, kept));
    else
        SM_TRY(take_members(p, kind, depth, kept));
    if (!*kept)
        p->into->size = start;
    return SM_OK;
}

/* Passes PostGIS's "SRID=4326;", and returns the number, or 0. */
static uint32_t take_srid(parser *p)
{
    const uint8_t *start = p->at;
    int64_t srid = 0;
    if (accept_word(p, "SRID") && accept(p, '=')) {
        skip_blanks(p);
        p->at += sm_parse_int64(rest_of(p), &srid);
        if (accept(p, ';'))
            return srid > 0 && srid <= INT32_MAX ? (uint32_t)srid : 0;
    }
    p->at = start;
    return 0;
}

bool sm_wkt_looks_like(sm_span text)
{
    parser p = { .at = text.data, .end = text.data + text.size };
    take_srid(&p);
    return take_type(&p) && (accept(&p, '(') || accept_word(&p, "EMPTY"));
}

uint32_t sm_wkt_srid(sm_span text)
{
    return take_srid(&(parser){ .at = text.data, .end = text.data + text.size });
}

uint32_t sm_wkt_kind(sm_span text)
{
    parser p = { .at = text.data, .end = text.data + text.size };
    take_srid(&p);
    return sm_wkb_kind(take_type(&p));
}

sm_status sm_wkt_parse(sm_span text, sm_buffer *into, sm_curves *curves, sm_geometry_notes *notes,
                       sm_error *error)
{
    parser p = {
        .end = text.data + text.size, .into = into, .curves = curves, .notes = notes, .error = error
    };
    size_t start = into->size;
    sm_status status;
    bool kept;
    do {
        p.at = text.data;
        into->size = start;
        *notes = (sm_geometry_notes){ .srid = take_srid(&p) };
        status = take_geometry(&p, 0, 1, &kept);
    } while (status == SM_REDO);
    SM_TRY(status);
    notes->repairs[SM_REPAIR_GEOMETRY_NULLED] = !kept;
    skip_blanks(&p);
    return p.at == p.end ? sm_buffer_status(into, error) : expected(&p, "to end");
}
