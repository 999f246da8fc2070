#include "model/arc_growth.h"

#include "model/curves.h"
#include "model/text/wkt.h"

sm_arc_growth sm_arc_growth_begin(const sm_reader *reader)
{
    sm_buffer empty = sm_buffer_on(&reader->job->budget);
    return (sm_arc_growth){ .tolerance = sm_curves_tolerance(&reader->job->options, &reader->wanted->crs),
                            .plain = empty,
                            .scratch = empty };
}

void sm_arc_growth_free(sm_arc_growth *growth)
{
    sm_buffer_free(&growth->plain);
    sm_buffer_free(&growth->scratch);
}

static bool is_binary(sm_span geometry)
{
    return geometry.data[0] <= 1;
}

bool sm_geometry_may_hold_arcs(sm_span geometry)
{
    if (geometry.size < SM_WKB_HEADER)
        return false;
    if (is_binary(geometry)) {
        uint32_t code =
            geometry.data[0] ? sm_load_u32(geometry.data + 1) : sm_load_u32_big(geometry.data + 1);
        return sm_kind_may_hold_arcs(
            sm_wkb_kind(code & 0xFFFF)); /* Extended WKB has flags in the high bits. */
    }
    sm_span text = sm_span_trim(geometry);
    return sm_kind_may_hold_arcs(sm_hex_wkb_looks_like(text) ? sm_hex_wkb_kind(text) : sm_wkt_kind(text));
}

static sm_status parse_text(sm_arc_growth *growth, sm_span text, sm_curves *curves, sm_error *error)
{
    sm_geometry_notes notes;
    if (sm_hex_wkb_looks_like(text))
        return sm_hex_wkb_parse(text, &growth->plain, &growth->scratch, curves, &notes, error);
    /* CIRCULARSTRING has an A and the plain types have none, which spares parsing most collections. */
    if (!memchr(text.data, 'A', text.size) && !memchr(text.data, 'a', text.size))
        return SM_OK;
    return sm_wkt_parse(text, &growth->plain, curves, &notes, error);
}

size_t sm_arc_growth_of(sm_arc_growth *growth, sm_span geometry)
{
    if (!sm_geometry_may_hold_arcs(geometry))
        return 0;
    sm_curves curves = { .tolerance = growth->tolerance, .only_estimates = true };
    sm_error unread;
    sm_status status = is_binary(geometry) ? sm_wkb_import(geometry, &growth->plain, &curves, &unread)
                                           : parse_text(growth, sm_span_trim(geometry), &curves, &unread);
    sm_buffer_reset(&growth->plain, 64 * SM_KIB);
    sm_buffer_reset(&growth->scratch, 64 * SM_KIB);
    return status == SM_OK ? curves.vertices * sizeof(sm_xy) : 0;
}
