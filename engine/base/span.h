/* Borrowed bytes, and loads and stores that need no alignment. */
#ifndef SM_BASE_SPAN_H
#define SM_BASE_SPAN_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/system.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "coordinates are copied as they lie in memory");

#define SM_KIB ((size_t)1 << 10)
#define SM_MIB ((size_t)1 << 20)
#define SM_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SM_MAX(a, b) ((a) > (b) ? (a) : (b))

typedef struct {
    const uint8_t *data;
    size_t size;
} sm_span;

static inline sm_span sm_span_of(const char *text)
{
    return (sm_span){ (const uint8_t *)text, strlen(text) };
}

static inline bool sm_span_equal(sm_span a, sm_span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Ignores the case of ASCII letters, in any locale. */
static inline bool sm_span_equal_any_case(sm_span a, sm_span b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++) {
        unsigned x = a.data[i], y = b.data[i];
        if (x != y && ((x ^ y) != 0x20 || (x | 0x20) - 'a' > 'z' - 'a'))
            return false;
    }
    return true;
}

static inline bool sm_span_is(sm_span span, const char *text)
{
    return sm_span_equal_any_case(span, sm_span_of(text));
}

/* Splits `count` items of `width` (> 0) bytes off the front. On false, nothing changes. */
static inline bool sm_span_take(sm_span *from, size_t count, size_t width, sm_span *taken)
{
    if (count > from->size / width) /* Divide: a count read from a file can overflow a product. */
        return false;
    *taken = (sm_span){ from->data, count * width };
    if (taken->size) {
        from->data += taken->size;
        from->size -= taken->size;
    }
    return true;
}

static inline sm_span sm_span_trim(sm_span text)
{
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    while (text.size && text.data[0] == ' ')
        text = (sm_span){ text.data + 1, text.size - 1 };
    return text;
}

/* -1 if it is not a hexadecimal digit. */
static inline int sm_hex_digit(uint8_t byte)
{
    unsigned digit = byte - (unsigned)'0', letter = (byte | 0x20u) - 'a';
    if (digit < 10)
        return (int)digit;
    return letter < 6 ? (int)letter + 10 : -1;
}

/* Splits the next item off a comma-separated list. False once the list, NULL at its end, is used up. */
static inline bool sm_list_next(const char **list, sm_span *item)
{
    if (!*list)
        return false;
    *item = (sm_span){ (const uint8_t *)*list, strcspn(*list, ",") };
    *list = (*list)[item->size] ? *list + item->size + 1 : NULL;
    return true;
}

/* Whether a comma-separated list, which may be NULL, has `name` in any letter case. */
static inline bool sm_list_has(const char *list, sm_span name)
{
    for (sm_span item; sm_list_next(&list, &item);)
        if (sm_span_equal_any_case(sm_span_trim(item), name))
            return true;
    return false;
}

/* Defines sm_load_NAME(at) and sm_store_NAME(at, value), both little-endian. */
#define SM_DEFINE_ACCESS(name, type)                                                                         \
    static inline type sm_load_##name(const void *at)                                                        \
    {                                                                                                        \
        type value;                                                                                          \
        memcpy(&value, at, sizeof value);                                                                    \
        return value;                                                                                        \
    }                                                                                                        \
    static inline void sm_store_##name(void *at, type value)                                                 \
    {                                                                                                        \
        memcpy(at, &value, sizeof value);                                                                    \
    }
SM_DEFINE_ACCESS(u16, uint16_t)
SM_DEFINE_ACCESS(u32, uint32_t)
SM_DEFINE_ACCESS(u64, uint64_t)
SM_DEFINE_ACCESS(i32, int32_t)
SM_DEFINE_ACCESS(i64, int64_t)
SM_DEFINE_ACCESS(f32, float)
SM_DEFINE_ACCESS(f64, double)

static inline uint32_t sm_load_u32_big(const void *at)
{
    return __builtin_bswap32(sm_load_u32(at));
}

#endif
