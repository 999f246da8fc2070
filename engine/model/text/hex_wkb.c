/* WKB as databases dump it: hex digits, perhaps after \x or 0x. */
#include "model/text/wkt.h"

#define SHORTEST 9          /* Bytes of an empty line. */
#define HAS_SRID 0x20000000 /* In the type of PostGIS's extended WKB. */

static sm_span without_prefix(sm_span text)
{
    bool has_prefix = text.size > 2 && (text.data[0] == '\\' || text.data[0] == '0') && text.data[1] == 'x';
    return has_prefix ? (sm_span){ text.data + 2, text.size - 2 } : text;
}

static bool decode(const uint8_t *digits, size_t size, uint8_t *to)
{
    bool sound = true;
    for (size_t i = 0; i < size; i++) {
        unsigned high = digits[2 * i], low = digits[2 * i + 1];
        sound &= (high - '0' < 10 || (high | 0x20) - 'a' < 6) & (low - '0' < 10 || (low | 0x20) - 'a' < 6);
        to[i] = (uint8_t)(((high & 15) + 9 * (high >> 6)) << 4 | ((low & 15) + 9 * (low >> 6)));
    }
    return sound;
}

static uint32_t word_at(const uint8_t *wkb, size_t offset)
{
    return wkb[0] ? sm_load_u32(wkb + offset) : sm_load_u32_big(wkb + offset);
}

bool sm_hex_wkb_looks_like(sm_span text)
{
    uint8_t head[SHORTEST];
    text = without_prefix(text);
    if (text.size < 2 * sizeof head || text.data[0] != '0' || !decode(text.data, sizeof head, head))
        return false;
    uint32_t code = word_at(head, 1) & (HAS_SRID - 1), kind = sm_wkb_kind(code);
    /* A long code of digits can start as WKB does, but is too short for even one vertex. */
    return head[0] <= 1 && code < 4000 && kind && kind <= 17 &&
           (text.size >= 2 * (SM_WKB_HEADER + (size_t)16) || (kind != SM_WKB_POINT && !word_at(head, 5)) ||
            word_at(head, 1) & HAS_SRID);
}

uint32_t sm_hex_wkb_srid(sm_span text)
{
    uint8_t head[SHORTEST];
    decode(without_prefix(text).data, sizeof head, head);
    return word_at(head, 1) & HAS_SRID ? word_at(head, SM_WKB_HEADER) : 0;
}

uint32_t sm_hex_wkb_kind(sm_span text)
{
    uint8_t head[SHORTEST];
    decode(without_prefix(text).data, sizeof head, head);
    return sm_wkb_kind(word_at(head, 1) & (HAS_SRID - 1));
}

sm_status sm_hex_wkb_parse(sm_span text, sm_buffer *into, sm_buffer *scratch, sm_curves *curves,
                           sm_geometry_notes *notes, sm_error *error)
{
    text = without_prefix(text);
    scratch->size = 0;
    size_t size = text.size / 2;
    uint8_t *wkb = sm_buffer_reserve(scratch, size);
    if (!wkb)
        return sm_fail_memory(error);
    if (text.size % 2 || !decode(text.data, size, wkb))
        return sm_fail(error, SM_ERROR_DATA, NULL, "the WKB is not all pairs of hex digits");
    *notes = (sm_geometry_notes){ 0 };
    SM_TRY(sm_wkb_import((sm_span){ wkb, size }, into, curves, error));
    notes->srid = sm_hex_wkb_srid(text);
    return SM_OK;
}
