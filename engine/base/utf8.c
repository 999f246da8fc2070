#include "base/utf8.h"

#include "base/letters.h"

size_t sm_utf8_character(sm_span text)
{
    if (!text.size)
        return 0;
    uint8_t lead = text.data[0];
    if (lead < 0x80)
        return 1;
    size_t length = 4;
    if (lead < 0xE0)
        length = 2;
    else if (lead < 0xF0)
        length = 3;
    if (lead < 0xC2 || lead > 0xF4 || text.size < length)
        return 0;
    uint8_t least = 0x80;
    if (lead == 0xE0)
        least = 0xA0;
    else if (lead == 0xF0)
        least = 0x90;
    uint8_t most = 0xBF;
    if (lead == 0xED)
        most = 0x9F;
    else if (lead == 0xF4)
        most = 0x8F;
    if (text.data[1] < least || text.data[1] > most)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((text.data[i] & 0xC0) != 0x80)
            return 0;
    return length;
}

bool sm_utf8_is_alphanumeric(sm_span character)
{
    uint32_t code = character.size == 1 ? character.data[0] : character.data[0] & (0x7Fu >> character.size);
    for (size_t i = 1; i < character.size; i++)
        code = code << 6 | (character.data[i] & 0x3Fu);
    size_t passed = 0;
    while (passed < SM_COUNT(letter_edges) && letter_edges[passed] <= code)
        passed++;
    return passed % 2 && sm_utf8_character(character);
}

size_t sm_utf8_prefix(sm_span text)
{
    size_t at = 0;
    while (at < text.size) {
        if (text.size - at >= 8) {
            uint64_t high_bits = sm_load_u64(text.data + at) & 0x8080808080808080u;
            at += high_bits ? (size_t)__builtin_ctzll(high_bits) / 8 : 8;
            if (!high_bits)
                continue;
        }
        size_t length = sm_utf8_character((sm_span){ text.data + at, text.size - at });
        if (!length)
            break;
        at += length;
    }
    return at;
}

sm_span sm_utf8_encode(uint32_t code, uint8_t into[4])
{
    static const uint8_t LEADS[] = { 0, 0, 0xC0, 0xE0, 0xF0 };
    size_t size = 4;
    if (code < 0x80)
        size = 1;
    else if (code < 0x800)
        size = 2;
    else if (code < 0x10000)
        size = 3;
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        into[i] = (uint8_t)(0x80 | (code & 0x3F));
    into[0] = (uint8_t)(LEADS[size] | code);
    return (sm_span){ into, size };
}
