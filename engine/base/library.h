/* Libraries that are loaded on demand. Linked in, they would cost every job megabytes. */
#ifndef SM_BASE_LIBRARY_H
#define SM_BASE_LIBRARY_H

#include <dlfcn.h>

#include "base/span.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declarator. */
#define SM_DECLARE_FUNCTION(name) __typeof__(name) *name;

/* NULL if it is not installed. */
static inline void *sm_library_open(const char *name)
{
    return sm_system_open_library(name);
}

/* Sets the pointer to a function that `pointer` leads to. `library` may be NULL. */
static inline bool sm_library_find(void *library, const char *name, void *pointer)
{
    void *address = library ? dlsym(library, name) : NULL;
    memcpy(pointer, (const void *)&address, sizeof address);
    return address != NULL;
}

static inline void sm_library_close(void *library)
{
    if (library)
        dlclose(library);
}

#endif
