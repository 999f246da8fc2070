#include "gdb/shape.h"

#include "gdb/steps.h"

/* The general types have these in their high bits. */
#define TYPE_HAS_Z 0x80000000u
#define TYPE_HAS_M 0x40000000u
#define TYPE_HAS_CURVES 0x20000000u
#define FIRST_GENERAL_TYPE 50

#define NO_MEASURES 0x42 /* This one byte stands for a whole shape's M. */

enum { CIRCULAR_ARC = 1, BEZIER = 4, ELLIPTIC_ARC = 5 };

/* An arc's flags. One that is degenerate is empty, a point or straight. */
enum { ARC_DEGENERATE = 0x61, ARC_COUNTER_CLOCKWISE = 0x8, ARC_HAS_POINT_ON_IT = 0x80 };
enum { ELLIPSE_DEGENERATE = 0x6C1, ELLIPSE_COUNTER_CLOCKWISE = 0x800 };

/* What comes before the vertices. */
typedef struct {
    bool is_known, has_z, has_m;
    sm_shape_kind kind;
} shape_type;

typedef struct {
    shape_type type;
    uint64_t points, parts, curves; /* An empty shape has no points. */
    uint64_t left, bottom, width, height;
} header;

bool sm_gdb_form_of(const sm_gdb_table *table, sm_gdb_form *form)
{
    static const shape_type kinds[] = { [1] = { .is_known = true, .kind = SM_SHAPE_POINT },
                                        [2] = { .is_known = true, .kind = SM_SHAPE_MULTIPOINT },
                                        [3] = { .is_known = true, .kind = SM_SHAPE_LINES },
                                        [4] = { .is_known = true, .kind = SM_SHAPE_RINGS },
                                        [9] = { .is_known = true, .kind = SM_SHAPE_PATCHES, .has_z = true } };
    if (table->shape_kind >= SM_COUNT(kinds) || !kinds[table->shape_kind].is_known)
        return false;
    shape_type type = kinds[table->shape_kind];
    *form = (sm_gdb_form){ .grid = table->grid,
                           .kind = type.kind,
                           .code = sm_shape_code(type.kind, table->has_z || type.has_z, table->has_m) };
    return true;
}

#define TYPE(kind_, z, m)                                                                                    \
    {                                                                                                        \
        .is_known = true, .kind = SM_SHAPE_##kind_, .has_z = (z), .has_m = (m)                               \
    }
#define TYPES(kind, xy, z, m, zm, general)                                                                   \
    [xy] = TYPE(kind, false, false), [z] = TYPE(kind, true, false), [m] = TYPE(kind, false, true),           \
    [zm] = TYPE(kind, true, true), [general] = TYPE(kind, false, false)

static const shape_type shape_types[256] = {
    TYPES(POINT, 1, 9, 21, 11, 52),    TYPES(MULTIPOINT, 8, 20, 28, 18, 53),
    TYPES(LINES, 3, 10, 23, 13, 50),   TYPES(RINGS, 5, 19, 25, 15, 51),
    [31] = TYPE(PATCHES, true, true),  [32] = TYPE(PATCHES, true, false),
    [54] = TYPE(PATCHES, false, false)
};

/* Reads as far as the counts. Returns what is wrong, or NULL. */
static inline const char *take_counts(const sm_gdb_form *form, sm_gdb_bytes *rest, header *head)
{
    uint64_t stored = sm_gdb_varint(rest);
    uint8_t plain = (uint8_t)stored;
    *head = (header){ .type = shape_types[plain] };
    if (!plain)
        return NULL;
    if (!head->type.is_known || head->type.kind != form->kind)
        return "the shape is not of its layer's type, so the table is damaged";
    bool is_general = plain >= FIRST_GENERAL_TYPE;
    if (is_general) {
        head->type.has_z = stored & TYPE_HAS_Z;
        head->type.has_m = stored & TYPE_HAS_M;
    }
    head->points = form->kind == SM_SHAPE_POINT ? 1 : sm_gdb_varint(rest);
    if (form->kind == SM_SHAPE_POINT || !head->points)
        return NULL;
    if (form->kind == SM_SHAPE_PATCHES)
        sm_gdb_varint(rest); /* Its size in another form. */
    head->parts = form->kind == SM_SHAPE_MULTIPOINT ? 1 : sm_gdb_varint(rest);
    if (is_general && stored & TYPE_HAS_CURVES &&
        (form->kind == SM_SHAPE_LINES || form->kind == SM_SHAPE_RINGS))
        head->curves = sm_gdb_varint(rest);
    size_t left = sm_gdb_left(rest);
    bool fits = head->points <= left / 2 && head->parts && head->parts <= left && head->curves < head->points;
    return fits ? NULL : "the shape's counts do not fit its size, so the table is damaged";
}

/* The same for a flat line or ring of one part, which most shapes are. Gives its count of points, or else 0.
 */
static inline size_t take_simple_counts(const sm_gdb_form *form, sm_gdb_bytes *rest)
{
    enum { FLAT_LINES = 3, FLAT_RINGS = 5 };
    uint64_t type = sm_gdb_varint(rest);
    if (!(type == FLAT_RINGS && form->code == SM_WKB_MULTIPOLYGON) &&
        !(type == FLAT_LINES && form->code == SM_WKB_MULTILINESTRING))
        return 0;
    uint64_t points = sm_gdb_varint(rest);
    return sm_gdb_varint(rest) == 1 && points <= SM_MIN(sm_gdb_left(rest), SM_MIB) ? (size_t)points : 0;
}

static inline void take_box(sm_gdb_bytes *rest, header *head)
{
    head->left = sm_gdb_varint(rest);
    head->bottom = sm_gdb_varint(rest);
    head->width = sm_gdb_varint(rest);
    head->height = sm_gdb_varint(rest);
}

uint64_t sm_gdb_shape_cost(const sm_gdb_form *form, sm_span stored, double tolerance)
{
    sm_gdb_bytes rest = sm_gdb_bytes_of(stored);
    size_t simple_count = take_simple_counts(form, &rest);
    if (simple_count)
        return (simple_count + 1) * sizeof(sm_xy);
    header head;
    rest = sm_gdb_bytes_of(stored);
    if (take_counts(form, &rest, &head))
        return 0;
    uint64_t vertices = head.points + head.parts;
    if (form->kind == SM_SHAPE_PATCHES) /* Triangles repeat their points. */
        vertices *= 5;
    if (head.curves) {
        take_box(&rest, &head);
        double size = hypot((double)head.width, (double)head.height) / form->grid.x.scale;
        vertices += head.curves * sm_curves_most_vertices(size, tolerance);
    }
    return vertices * sm_wkb_stride(form->code);
}

bool sm_gdb_shape_misses(const sm_gdb_form *form, sm_span stored, const sm_region *region)
{
    const double margin = 2; /* Boxes are often a step short, and a point's numbers are one too high. */
    sm_gdb_bytes rest = sm_gdb_bytes_of(stored);
    header head;
    if (take_counts(form, &rest, &head) || !head.points ||
        head.curves) /* A curve may bulge out of the box. */
        return false;
    if (form->kind == SM_SHAPE_POINT) {
        head.left = sm_gdb_varint(&rest);
        head.bottom = sm_gdb_varint(&rest);
    } else {
        take_box(&rest, &head);
    }
    double left = (double)(int64_t)head.left, bottom = (double)(int64_t)head.bottom;
    sm_box box = { .xmin = on_axis(form->grid.x, left - margin),
                   .ymin = on_axis(form->grid.y, bottom - margin),
                   .xmax = on_axis(form->grid.x, left + (double)head.width + margin),
                   .ymax = on_axis(form->grid.y, bottom + (double)head.height + margin) };
    return !rest.is_short && !sm_region_intersects(region, &box);
}

/* ---- Shapes ---- */

/* A point's numbers are one too high, so that 0 can stand for none. */
static double take_ordinate(sm_gdb_bytes *rest, sm_gdb_axis axis)
{
    uint64_t stored = sm_gdb_varint(rest);
    return stored ? on_axis(axis, (double)(int64_t)(stored - 1)) : NAN;
}

typedef struct {
    const sm_gdb_form *form;
    sm_gdb_shape_scratch *scratch;
    sm_gdb_bytes rest;
    header head;
    sm_shape shape;
    sm_error *error;
} decoder;

static sm_status fail_damaged(const decoder *d, const char *what)
{
    return sm_fail(d->error, SM_ERROR_DATA, NULL, "%s, so the table is damaged", what);
}

static sm_status check_whole(const decoder *d)
{
    return d->rest.is_short ? fail_damaged(d, "the shape is cut short") : SM_OK;
}

static sm_status append_point(decoder *d, sm_buffer *into, sm_box *box)
{
    const sm_gdb_grid *grid = &d->form->grid;
    uint32_t code = d->form->code;
    double vertex[4];
    vertex[0] = take_ordinate(&d->rest, grid->x);
    vertex[1] = take_ordinate(&d->rest, grid->y);
    if (!d->rest.is_short && isnan(vertex[0]))
        return SM_OK;
    vertex[2] = d->head.type.has_z ? take_ordinate(&d->rest, grid->z) : NAN;
    vertex[2 + sm_wkb_has_z(code)] = d->head.type.has_m ? take_ordinate(&d->rest, grid->m) : NAN;
    SM_TRY(check_whole(d));
    uint8_t *to = sm_buffer_reserve(into, SM_WKB_HEADER + sizeof vertex);
    if (!to)
        return sm_fail_memory(d->error);
    memcpy(sm_wkb_put_header(to, code), vertex, sizeof vertex);
    into->size += SM_WKB_HEADER + sm_wkb_stride(code);
    sm_box_add_points(box, to + SM_WKB_HEADER, 1, sizeof(sm_xy));
    return SM_OK;
}

static void *room_in(sm_buffer *buffer, uint64_t count, size_t width)
{
    buffer->size = 0;
    return sm_buffer_reserve(buffer, (size_t)SM_MIN(count, SIZE_MAX / 2 / width) * width);
}

static sm_status take_parts(decoder *d)
{
    size_t count = (size_t)d->head.parts;
    uint32_t *starts = room_in(&d->scratch->starts, count, sizeof *starts);
    uint32_t *types = room_in(&d->scratch->types, count, sizeof *types);
    if (!starts || !types)
        return sm_fail_memory(d->error);
    starts[0] = 0;
    for (size_t i = 1; i < count; i++) {
        uint64_t size = sm_gdb_varint(&d->rest);
        if (size > d->head.points - starts[i - 1])
            return fail_damaged(d, "the shape's parts have more vertices than it has");
        starts[i] = starts[i - 1] + (uint32_t)size;
    }
    for (size_t i = 0; d->form->kind == SM_SHAPE_PATCHES && i < count; i++)
        types[i] = sm_gdb_varint(&d->rest) & 0xF;
    d->shape.part_count = (uint32_t)count;
    d->shape.part_starts = (const uint8_t *)starts;
    d->shape.part_types = (const uint8_t *)types;
    return SM_OK;
}

/* Z or M. The shape has it if the layer does, as NaN where none is stored. */
static sm_status take_dimension(decoder *d, bool is_measure)
{
    sm_gdb_bytes *rest = &d->rest;
    size_t count = d->shape.point_count;
    bool is_stored = is_measure ? d->head.type.has_m : d->head.type.has_z;
    bool is_wanted = is_measure ? sm_wkb_has_m(d->form->code) : sm_wkb_has_z(d->form->code);
    if (is_measure && is_stored && (!sm_gdb_left(rest) || *rest->at == NO_MEASURES)) {
        sm_gdb_take(rest, SM_MIN(sm_gdb_left(rest), 1));
        is_stored = false;
    }
    if (!is_stored && !is_wanted)
        return SM_OK;
    double *values = room_in(is_measure ? &d->scratch->m : &d->scratch->z, count, sizeof *values);
    if (!values)
        return sm_fail_memory(d->error);
    if (is_stored)
        take_extras(rest, is_measure ? d->form->grid.m : d->form->grid.z, is_measure, count, values);
    for (size_t i = 0; !is_stored && i < count; i++)
        values[i] = NAN;
    if (is_wanted)
        *(is_measure ? &d->shape.m : &d->shape.z) = (const uint8_t *)values;
    return SM_OK;
}

static sm_status take_vertices(decoder *d)
{
    d->shape.point_count = (uint32_t)d->head.points;
    uint8_t *xy = room_in(&d->scratch->xy, d->head.points, sizeof(sm_xy));
    if (!(d->shape.xy = xy))
        return sm_fail_memory(d->error);
    take_xy(&d->rest, &d->form->grid, d->shape.point_count, xy);
    SM_TRY(take_dimension(d, false));
    SM_TRY(take_dimension(d, true));
    return check_whole(d);
}

/* ---- Curves ---- */

static sm_xy take_pair(sm_gdb_bytes *rest)
{
    double x = sm_gdb_double(rest);
    return (sm_xy){ x, sm_gdb_double(rest) };
}

/* Sets all but its ends. `is_plain` says that the straight edge stands. */
static sm_status take_curve(decoder *d, sm_curve *curve, bool *is_plain)
{
    sm_gdb_bytes *rest = &d->rest;
    uint64_t kind = sm_gdb_varint(rest), flags;
    *curve = (sm_curve){ .points[0] = take_pair(rest) };
    *is_plain = false;
    if (kind == CIRCULAR_ARC) {
        flags = sm_gdb_number(rest, 4);
        curve->kind = flags & ARC_HAS_POINT_ON_IT ? SM_CURVE_THROUGH : SM_CURVE_AROUND;
        curve->is_clockwise = !(flags & ARC_COUNTER_CLOCKWISE);
        *is_plain = flags & ARC_DEGENERATE;
    } else if (kind == BEZIER) {
        curve->kind = SM_CURVE_BEZIER;
        curve->points[1] = take_pair(rest);
    } else if (kind == ELLIPTIC_ARC) {
        curve->kind = SM_CURVE_ELLIPSE;
        curve->rotation = sm_gdb_double(rest);
        curve->semi_major = sm_gdb_double(rest);
        curve->semi_minor = sm_gdb_double(rest) * curve->semi_major;
        flags = sm_gdb_number(rest, 4);
        curve->is_clockwise = !(flags & ELLIPSE_COUNTER_CLOCKWISE);
        *is_plain = flags & ELLIPSE_DEGENERATE;
    } else {
        return sm_fail(d->error, SM_ERROR_DATA, NULL,
                       "the shape has a curve that is no arc, Bezier curve or ellipse; densify it in ArcGIS");
    }
    return check_whole(d);
}

static sm_curve_vertex vertex_at(const sm_shape *shape, size_t index)
{
    sm_curve_vertex vertex = { .extras = { shape->z ? sm_load_f64(shape->z + 8 * index) : 0,
                                           shape->m ? sm_load_f64(shape->m + 8 * index) : 0 } };
    memcpy(&vertex.xy, shape->xy + sizeof vertex.xy * index, sizeof vertex.xy);
    return vertex;
}

/* Writes all the vertices to the scratch's `line`, with those of the curves among them. */
static sm_status follow_curves(decoder *d, sm_curves *curves, size_t stride)
{
    const sm_shape *shape = &d->shape;
    sm_buffer *line = &d->scratch->line;
    uint32_t *starts = (void *)d->scratch->starts.data;
    uint64_t left = d->head.curves, next_curve = sm_gdb_varint(&d->rest);
    line->size = 0;
    for (size_t part = 0, i = 0; part < shape->part_count; part++) {
        size_t end = sm_shape_part_start(shape, part + 1);
        starts[part] = (uint32_t)(line->size / stride);
        for (; i < end; i++) {
            sm_curve_vertex from = vertex_at(shape, i);
            sm_buffer_append(line, &from, stride);
            if (!left || i != next_curve || i + 1 == end)
                continue;
            sm_curve curve;
            bool is_plain;
            SM_TRY(take_curve(d, &curve, &is_plain));
            curve.from = from;
            curve.to = vertex_at(shape, i + 1);
            if (!is_plain)
                SM_TRY(sm_curves_append(curves, curve, stride, line, d->error));
            if (--left)
                next_curve = sm_gdb_varint(&d->rest);
        }
    }
    return left ? fail_damaged(d, "a curve belongs to none of the shape's edges")
                : sm_buffer_status(line, d->error);
}

static sm_status add_curves(decoder *d, sm_curves *curves)
{
    sm_gdb_shape_scratch *scratch = d->scratch;
    sm_shape *shape = &d->shape;
    size_t stride = shape->z || shape->m ? sizeof(sm_curve_vertex) : sizeof(sm_xy);
    SM_TRY(follow_curves(d, curves, stride));
    size_t count = scratch->line.size / stride;
    shape->point_count = (uint32_t)count;
    shape->xy = scratch->line.data;
    if (stride == sizeof(sm_xy))
        return SM_OK;
    const sm_curve_vertex *line = (const void *)scratch->line.data;
    sm_xy *xy = room_in(&scratch->xy, count, sizeof *xy);
    double *z = room_in(&scratch->z, count, sizeof *z), *m = room_in(&scratch->m, count, sizeof *m);
    if (!xy || !z || !m)
        return sm_fail_memory(d->error);
    for (size_t i = 0; i < count; i++) {
        xy[i] = line[i].xy;
        z[i] = line[i].extras[0];
        m[i] = line[i].extras[1];
    }
    shape->xy = (const uint8_t *)xy;
    shape->z = shape->z ? (const uint8_t *)z : NULL;
    shape->m = shape->m ? (const uint8_t *)m : NULL;
    return SM_OK;
}

/* ---- All of it ---- */

static sm_status append_any(decoder *d, sm_batch *batch, size_t row)
{
    sm_buffer *into = &batch->geometry.bytes;
    size_t start = into->size;
    sm_curves curves = sm_curves_begin(batch);
    d->shape = (sm_shape){ .kind = d->form->kind };
    SM_TRY(take_parts(d));
    SM_TRY(take_vertices(d));
    if (d->head.curves)
        SM_TRY(add_curves(d, &curves));
    SM_TRY(sm_shape_append(&d->shape, d->form->code, &d->scratch->polygons, into, &batch->counts, d->error));
    sm_curves_count(&curves, &batch->counts);
    batch->boxes[row] = sm_wkb_box((sm_span){ into->data + start, into->size - start });
    return SM_OK;
}

/* Most shapes are one flat line or one closed ring, whose vertices can go straight into the WKB. Returns
 * false, with nothing changed, for any other. */
static inline bool append_simple(const sm_gdb_form *form, sm_span stored, sm_buffer *into, sm_box *box)
{
    sm_gdb_bytes rest = sm_gdb_bytes_of(stored);
    bool is_ring = form->code == SM_WKB_MULTIPOLYGON;
    size_t count = take_simple_counts(form, &rest);
    if (count < (is_ring ? 4u : 2u))
        return false;
    size_t size = count * sizeof(sm_xy);
    uint8_t *start = sm_buffer_reserve(into, SM_SHAPE_SIMPLE_HEAD + size);
    if (!start)
        return false;
    const uint8_t *at = rest.at;
    for (int side = 0; side < 4 && at <= rest.end; side++) /* Of its box. */
        take_step(&at);
    move_to(&rest, at);
    uint8_t *xy = sm_shape_put_simple_head(start, is_ring, (uint32_t)count);
    sm_box found = take_xy(&rest, &form->grid, count, xy);
    if (rest.is_short || (is_ring && memcmp(xy, xy + size - sizeof(sm_xy), sizeof(sm_xy)) != 0))
        return false;
    into->size += (size_t)(xy - start) + size;
    *box = found;
    return true;
}

sm_status sm_gdb_append_shape(const sm_gdb_form *form, sm_span stored, sm_gdb_shape_scratch *scratch,
                              sm_batch *batch, size_t row, sm_error *error)
{
    if (append_simple(form, stored, &batch->geometry.bytes, &batch->boxes[row]))
        return SM_OK;
    decoder d = { .form = form, .scratch = scratch, .rest = sm_gdb_bytes_of(stored), .error = error };
    const char *fault = take_counts(form, &d.rest, &d.head);
    if (fault)
        return sm_fail(error, SM_ERROR_DATA, NULL, "%s", fault);
    if (!d.head.points)
        return stored.size ? check_whole(&d) : SM_OK;
    if (form->kind == SM_SHAPE_POINT)
        return append_point(&d, &batch->geometry.bytes, &batch->boxes[row]);
    take_box(&d.rest, &d.head);
    return append_any(&d, batch, row);
}

void sm_gdb_shape_scratch_reset(sm_gdb_shape_scratch *scratch, sm_budget *budget, size_t keep)
{
    sm_buffer *buffers[] = { &scratch->starts, &scratch->types, &scratch->xy,
                             &scratch->z,      &scratch->m,     &scratch->line };
    for (size_t i = 0; i < SM_COUNT(buffers); i++) {
        buffers[i]->budget = budget;
        sm_buffer_reset(buffers[i], keep);
    }
    sm_shape_scratch_reset(&scratch->polygons, budget, keep);
}
