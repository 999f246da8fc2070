#include "base/lower_case.h"

#include "base/utf8.h"

/* Ranges of capitals, whose small letters are as long in UTF-8. A shift of 1 means that the two alternate. */
static const struct {
    uint16_t first, last;
    int16_t shift;
} capitals[] = {
    { 0x41, 0x5A, 32 },   { 0xC0, 0xD6, 32 },    { 0xD8, 0xDE, 32 },    { 0x100, 0x12E, 1 },
    { 0x132, 0x136, 1 },  { 0x139, 0x147, 1 },   { 0x14A, 0x176, 1 },   { 0x178, 0x178, -121 },
    { 0x179, 0x17D, 1 },  { 0x1A0, 0x1A4, 1 },   { 0x1AF, 0x1AF, 1 },   { 0x1CD, 0x1DB, 1 },
    { 0x218, 0x21E, 1 },  { 0x386, 0x386, 38 },  { 0x388, 0x38A, 37 },  { 0x38C, 0x38C, 64 },
    { 0x38E, 0x38F, 63 }, { 0x391, 0x3A1, 32 },  { 0x3A3, 0x3AB, 32 },  { 0x400, 0x40F, 80 },
    { 0x410, 0x42F, 32 }, { 0x460, 0x480, 1 },   { 0x48A, 0x4BE, 1 },   { 0x4D0, 0x52E, 1 },
    { 0x531, 0x556, 48 }, { 0x1E00, 0x1E94, 1 }, { 0x1EA0, 0x1EFE, 1 },
};

static int lower(int code)
{
    for (size_t i = 0; i < SM_COUNT(capitals) && code >= capitals[i].first; i++)
        if (code <= capitals[i].last && (capitals[i].shift != 1 || (code - capitals[i].first) % 2 == 0))
            return code + capitals[i].shift;
    return code;
}

void sm_lower_case(uint8_t *text, size_t size)
{
    static const uint8_t first_bits[] = { 0, 0x7F, 0x1F, 0x0F, 0x07 };
    for (size_t at = 0, length; at < size; at += SM_MAX(length, 1)) {
        length = sm_utf8_character((sm_span){ text + at, size - at });
        int code = text[at] & first_bits[length];
        for (size_t i = 1; i < length; i++)
            code = code << 6 | (text[at + i] & 0x3F);
        code = lower(code);
        for (size_t i = length; i > 1; i--, code >>= 6)
            text[at + i - 1] = (uint8_t)(0x80 | (code & 0x3F));
        text[at] = (uint8_t)((text[at] & ~first_bits[length]) | code);
    }
}
