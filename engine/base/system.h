/* Every call to the operating system that is not plain POSIX. Each has a POSIX fallback, which is all that
 * the `posix` build variant uses. Those that return a number or a pointer set errno when they fail. */
#ifndef SM_BASE_SYSTEM_H
#define SM_BASE_SYSTEM_H

#include <stddef.h>
#include <stdint.h>

struct stat;

/* The processors that this process may run on; at least 1. */
size_t sm_system_processors(void);

/* The most memory that this process has had resident, in bytes; 0 if it is unknown. */
uint64_t sm_system_peak_memory(void);

/* 0 if `fd` is not a terminal, or does not tell its width. */
int sm_system_terminal_columns(int fd);

/* Zeroed memory that goes back to the system when it is freed, or NULL. */
void *sm_system_allocate(size_t size);
void sm_system_free(void *block, size_t size);

/* The same in huge pages, where there are any. `size` is a multiple of SM_HUGE_PAGE. */
#define SM_HUGE_PAGE ((size_t)2 << 20)
void *sm_system_allocate_huge(size_t size);

/* A hint that such memory is about to be filled. */
void sm_system_prefer_huge_pages(void *block, size_t size);

/* A read-only map of a file whose pages are all about to be read, or NULL. Undo it with munmap. */
void *sm_system_map(int fd, uint64_t offset, size_t size);

/* Takes the pages of such a map out of resident memory. They come back when they are read. */
void sm_system_drop_pages(void *map, int fd, uint64_t offset, size_t size);

/* Opens a file in `folder` that never has a name, so that a kill leaves nothing. -1 where there are none. */
int sm_system_open_unnamed(const char *folder);

/* Opens a file again, for writes of whole blocks that bypass the page cache. -1 where there are none. */
int sm_system_open_direct(int fd);

/* As mkstemp, but child processes do not inherit the file. */
int sm_system_open_temporary(char *pattern);

/* Takes an exclusive lock without waiting. If another holds it, gives -1 with EWOULDBLOCK. */
int sm_system_lock(int fd);

/* Waits until the file's bytes are on the disk. */
int sm_system_sync(int fd);

/* Hints, which may do nothing: that a file is read in order, and to start writing a range to the disk. */
void sm_system_advise_sequential(int fd);
void sm_system_start_writeback(int fd, uint64_t offset, uint64_t size);

/* A hint that a range of a file will not be read again, so that its disk space can be given back. */
void sm_system_discard(int fd, uint64_t offset, uint64_t size);

/* In nanoseconds. */
int64_t sm_system_modified_time(const struct stat *facts);

/* NULL if it is not installed. It stays loaded, as a library in C++ may not survive being unloaded. */
void *sm_system_open_library(const char *name);

/* The first place in `bytes` that holds `wanted`, or NULL. */
const void *sm_memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size);

#endif
