#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

uint8_t *sm_buffer_grow(sm_buffer *buffer, size_t extra)
{
    uint8_t *data = NULL;
    size_t capacity = 0;
    if (extra <= SIZE_MAX / 2 - buffer->size) {
        /* Some headroom on even the first request, as the next one is often a little larger. */
        size_t needed = buffer->size + extra, headroom = SM_MIN(needed / 8, 64 * SM_KIB) + 32;
        capacity = SM_MAX(needed + headroom, buffer->size + buffer->size / 2);
        if (!buffer->size)
            sm_buffer_reset(buffer, 0); /* Nothing to copy, so the two blocks need not coexist. */
        data = sm_alloc(buffer->budget, capacity + SM_BUFFER_SLACK);
    }
    if (!data) {
        buffer->failed = true;
        return NULL;
    }
    if (buffer->size)
        memcpy(data, buffer->data, buffer->size);
    sm_free(buffer->budget, buffer->data);
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->size;
}

void sm_buffer_format(sm_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sm_buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

void sm_buffer_vformat(sm_buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(NULL, 0, format, again);
    va_end(again);
    uint8_t *to = sm_buffer_reserve(buffer, size < 0 ? SIZE_MAX : (size_t)size + 1);
    if (to)
        buffer->size += (size_t)vsnprintf((char *)to, (size_t)size + 1, format, arguments);
}

void sm_buffer_reset(sm_buffer *buffer, size_t keep)
{
    buffer->size = 0;
    if (buffer->capacity > keep) {
        sm_free(buffer->budget, buffer->data);
        buffer->data = NULL;
        buffer->capacity = 0;
    }
}

void sm_buffer_free(sm_buffer *buffer)
{
    sm_free(buffer->budget, buffer->data);
    *buffer = sm_buffer_on(buffer->budget);
}
