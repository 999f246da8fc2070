/* Growable bytes. A failed append is remembered, so that a run of them needs one check at its end. */
#ifndef SM_BASE_BUFFER_H
#define SM_BASE_BUFFER_H

#include <stdarg.h>

#include "base/budget.h"

/* Bytes past `capacity` that may be read and written, so that short values move as whole vectors. */
#define SM_BUFFER_SLACK 32

typedef struct {
    sm_budget *budget;
    uint8_t *data; /* Aligned for any scalar. */
    size_t size, capacity;
    bool failed;
} sm_buffer;

static inline sm_buffer sm_buffer_on(sm_budget *budget)
{
    return (sm_buffer){ .budget = budget };
}

uint8_t *sm_buffer_grow(sm_buffer *buffer, size_t extra);

/* Room for `extra` more bytes. Returns where they go, or NULL; the caller then advances `size`. */
static inline uint8_t *sm_buffer_reserve(sm_buffer *buffer, size_t extra)
{
    if (buffer->data && extra <= buffer->capacity - buffer->size)
        return buffer->data + buffer->size;
    return sm_buffer_grow(buffer, extra);
}

static inline void sm_buffer_append(sm_buffer *buffer, const void *data, size_t size)
{
    uint8_t *to = sm_buffer_reserve(buffer, size);
    if (to && size) {
        memcpy(to, data, size);
        buffer->size += size;
    }
}

/* Both sides must lie in a buffer, whose slack a short value may spill into. */
static inline void sm_copy_with_slack(uint8_t *to, const uint8_t *from, size_t size)
{
    if (size <= SM_BUFFER_SLACK)
        memcpy(to, from, SM_BUFFER_SLACK);
    else
        memcpy(to, from, size);
}

static inline void sm_buffer_byte(sm_buffer *buffer, uint8_t value)
{
    sm_buffer_append(buffer, &value, sizeof value);
}

static inline void sm_buffer_u32(sm_buffer *buffer, uint32_t value)
{
    sm_buffer_append(buffer, &value, sizeof value);
}

static inline void sm_buffer_text(sm_buffer *buffer, const char *text)
{
    sm_buffer_append(buffer, text, strlen(text));
}

/* Leaves a NUL after the bytes. Not for doubles, whose spelling follows the locale: see number.h. */
void sm_buffer_format(sm_buffer *buffer, const char *format, ...) SM_PRINTF(2);
void sm_buffer_vformat(sm_buffer *buffer, const char *format, va_list arguments);

static inline sm_span sm_buffer_span(const sm_buffer *buffer)
{
    return (sm_span){ buffer->data, buffer->size };
}

static inline sm_status sm_buffer_status(const sm_buffer *buffer, sm_error *error)
{
    return buffer->failed ? sm_fail_memory(error) : SM_OK;
}

/* Empties the buffer, and frees it if it has grown past `keep` bytes, as for one huge feature. */
void sm_buffer_reset(sm_buffer *buffer, size_t keep);

/* The buffer stays usable. A zeroed one may be freed. */
void sm_buffer_free(sm_buffer *buffer);

#endif
