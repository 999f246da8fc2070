#include "base/base64.h"

static const char alphabet[64 + 1] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void sm_base64_encode(sm_span bytes, sm_buffer *into)
{
    sm_buffer_reserve(into, bytes.size / 3 * 4 + 4);
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = SM_MIN(bytes.size - at, 3);
        uint8_t group[4] = { 0 };
        memcpy(group, bytes.data + at, count);
        for (size_t i = 0; i < 4; i++)
            sm_buffer_byte(
                into, (uint8_t)(i <= count ? alphabet[sm_load_u32_big(group) >> (26 - 6 * i) & 63] : '='));
    }
}

bool sm_base64_decode(sm_span text, sm_buffer *into)
{
    uint32_t bits = 0, count = 0;
    sm_buffer_reserve(into, text.size / 4 * 3 + 2);
    for (size_t i = 0; i < text.size && text.data[i] != '='; i++) {
        const char *digit = memchr(alphabet, text.data[i], 64);
        if (!digit)
            return false;
        bits = bits << 6 | (uint32_t)(digit - alphabet);
        count += 6;
        if (count >= 8) {
            count -= 8;
            sm_buffer_byte(into, (uint8_t)(bits >> count));
        }
    }
    return true;
}
