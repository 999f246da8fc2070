/* On x86-64, musl copies with `rep movs`, which takes longer to start than a field or a footprint takes
 * to copy. The static build sends memcpy and memmove here, with the linker's --wrap. */
#include <stddef.h>
#include <stdint.h>

void *__real_memcpy(void *to, const void *from, size_t size);
void *__real_memmove(void *to, const void *from, size_t size);

#define BLOCK ((size_t)16)
#define LONG_COPY 1024

/* Copies from one to two times `width` bytes. Both ends are read before either is written. */
#define COPY_ENDS(width, to, from, size)                                                                     \
    do {                                                                                                     \
        typedef char piece __attribute__((vector_size(width), aligned(1), may_alias));                       \
        piece head = *(const piece *)(from), tail = *(const piece *)((from) + (size) - (width));             \
        *(piece *)(to) = head;                                                                               \
        *(piece *)((to) + (size) - (width)) = tail;                                                          \
    } while (0)

static inline void *copy_short(char *to, const char *from, size_t size)
{
    if (size >= BLOCK)
        COPY_ENDS(BLOCK, to, from, size);
    else if (size >= 8)
        COPY_ENDS(8, to, from, size);
    else if (size >= 4)
        COPY_ENDS(4, to, from, size);
    else if (size >= 2)
        COPY_ENDS(2, to, from, size);
    else if (size)
        *to = *from;
    return to;
}

void *__wrap_memcpy(void *to, const void *from, size_t size)
{
    if (size <= 2 * BLOCK)
        return copy_short(to, from, size);
    if (size > LONG_COPY)
        return __real_memcpy(to, from, size);
    size_t last = size - 2 * BLOCK;
    for (size_t at = 0; at < last; at += 2 * BLOCK)
        copy_short((char *)to + at, (const char *)from + at, 2 * BLOCK);
    copy_short((char *)to + last, (const char *)from + last, 2 * BLOCK);
    return to;
}

void *__wrap_memmove(void *to, const void *from, size_t size)
{
    if (size <= 2 * BLOCK)
        return copy_short(to, from, size);
    if ((uintptr_t)to - (uintptr_t)from >= size && (uintptr_t)from - (uintptr_t)to >= size)
        return __wrap_memcpy(to, from, size);
    return __real_memmove(to, from, size);
}
