#include "model/arc_growth.h"

#include "model/curves.h"
#include "model/text/cells.h"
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

static size_t conclude(sm_arc_growth *growth, sm_status status, const sm_curves *curves)
{
    sm_buffer_reset(&growth->plain, 64 * SM_KIB);
    sm_buffer_reset(&growth->scratch, 64 * SM_KIB);
    return status == SM_OK ? curves->vertices * sizeof(sm_xy) : 0;
}

static bool is_curved_wkb(sm_span wkb)
{
    if (wkb.size < 5)
        return false;
    uint32_t code = sm_load_u32(wkb.data + 1);
    code = wkb.data[0] ? code : __builtin_bswap32(code);
    return sm_kind_is_curved((code & 0xFFFF) % 1000); /* Extended WKB has flags in the high bits. */
}

size_t sm_arc_growth_of_wkb(sm_arc_growth *growth, sm_span wkb)
{
    if (!is_curved_wkb(wkb))
        return 0;
    sm_curves curves = { .tolerance = growth->tolerance, .only_estimates = true };
    sm_error unread;
    return conclude(growth, sm_wkb_import(wkb, &growth->plain, &curves, &unread), &curves);
}

size_t sm_arc_growth_of_text(sm_arc_growth *growth, sm_span text)
{
    if (!text.size || text.data[0] == '{' || !sm_geometry_text_looks_like(text) ||
        !sm_geometry_text_is_curved(text))
        return 0;
    sm_curves curves = { .tolerance = growth->tolerance, .only_estimates = true };
    sm_geometry_notes notes;
    sm_error unread;
    sm_status status =
        sm_hex_wkb_looks_like(text)
            ? sm_hex_wkb_parse(text, &growth->plain, &growth->scratch, &curves, &notes, &unread)
            : sm_wkt_parse(text, &growth->plain, &curves, &notes, &unread);
    return conclude(growth, status, &curves);
}
