/* All other sources are compiled with only POSIX declared. */
#if defined(__linux__) && !defined(SM_POSIX_ONLY)
#define ON_LINUX
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#elif defined(__APPLE__) && !defined(SM_POSIX_ONLY)
#define ON_MACOS
#define _DARWIN_C_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#endif

/* For the calls that Linux and macOS both have from BSD. */
#if defined(ON_LINUX) || defined(ON_MACOS)
#define HAS_BSD_CALLS
#endif

#include "base/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef ON_LINUX
#include <sched.h>
#endif
#ifdef HAS_BSD_CALLS
#include <sys/file.h>
#include <sys/ioctl.h>
#endif

size_t sm_system_processors(void)
{
#ifdef ON_LINUX
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
#ifdef _SC_NPROCESSORS_ONLN
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    if (online > 0)
        return (size_t)online;
#endif
    return 1;
}

/* getrusage comes second because it counts the memory of the parent that we were forked from. */
uint64_t sm_system_peak_memory(void)
{
    uint64_t kib = 0;
#ifdef ON_LINUX
    FILE *status = fopen("/proc/self/status", "r");
    if (status) {
        char line[128];
        while (kib == 0 && fgets(line, sizeof line, status))
            if (strncmp(line, "VmHWM:", 6) == 0)
                kib = strtoull(line + 6, NULL, 10);
        fclose(status);
    }
#endif
    struct rusage usage;
    if (kib == 0 && getrusage(RUSAGE_SELF, &usage) == 0)
        kib = (uint64_t)usage.ru_maxrss;
#ifdef ON_MACOS
    kib /= 1024; /* It counts bytes. */
#endif
    return kib * 1024;
}

int sm_system_terminal_columns(int fd)
{
#ifdef HAS_BSD_CALLS
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
#else
    (void)fd;
    return 0;
#endif
}

void *sm_system_allocate(size_t size)
{
#ifdef HAS_BSD_CALLS
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return block == MAP_FAILED ? NULL : block;
#else
    return calloc(1, size);
#endif
}

void sm_system_free(void *block, size_t size)
{
#ifdef HAS_BSD_CALLS
    munmap(block, size);
#else
    (void)size;
    free(block);
#endif
}

void *sm_system_allocate_huge(size_t size)
{
#ifdef ON_LINUX
    char *block = sm_system_allocate(size + SM_HUGE_PAGE);
    if (!block)
        return NULL;
    size_t lead = -(uintptr_t)block % SM_HUGE_PAGE;
    if (lead)
        munmap(block, lead);
    munmap(block + lead + size, SM_HUGE_PAGE - lead);
    sm_system_prefer_huge_pages(block + lead, size);
    return block + lead;
#else
    return sm_system_allocate(size);
#endif
}

void sm_system_prefer_huge_pages(void *block, size_t size)
{
#ifdef ON_LINUX
    size_t lead = -(uintptr_t)block % SM_HUGE_PAGE;
    if (size >= lead + SM_HUGE_PAGE)
        madvise((char *)block + lead, (size - lead) / SM_HUGE_PAGE * SM_HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)block, (void)size;
#endif
}

void *sm_system_map(int fd, uint64_t offset, size_t size)
{
    int flags = MAP_SHARED;
#ifdef ON_LINUX
    flags |= MAP_POPULATE; /* Filling the page table in one call costs far less than a fault for every few
                              pages. */
#endif
    void *map = mmap(NULL, size, PROT_READ, flags, fd, (off_t)offset);
    return map == MAP_FAILED ? NULL : map;
}

void sm_system_drop_pages(void *map, int fd, uint64_t offset, size_t size)
{
#ifdef ON_LINUX
    (void)fd, (void)offset;
    madvise(map, size, MADV_DONTNEED);
#else
    (void)mmap(map, size, PROT_READ, MAP_SHARED | MAP_FIXED, fd, (off_t)offset);
#endif
}

int sm_system_open_unnamed(const char *folder)
{
#ifdef ON_LINUX
    return open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
#else
    (void)folder;
    errno = EOPNOTSUPP;
    return -1;
#endif
}

int sm_system_open_direct(int fd)
{
#ifdef ON_LINUX
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd); /* Its own name may be another file's by now. */
    return open(path, O_WRONLY | O_DIRECT | O_CLOEXEC);
#else
    (void)fd;
    errno = EOPNOTSUPP;
    return -1;
#endif
}

int sm_system_open_temporary(char *pattern)
{
#ifdef ON_LINUX
    return mkostemp(pattern, O_CLOEXEC);
#else
    int fd = mkstemp(pattern);
    if (fd >= 0)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fd;
#endif
}

int sm_system_lock(int fd)
{
#ifdef HAS_BSD_CALLS
    return flock(fd, LOCK_EX | LOCK_NB);
#else
    /* This lock belongs to the process, so it keeps out other processes but not other threads. */
    int result = fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK, .l_whence = SEEK_SET });
    if (result != 0 && (errno == EACCES || errno == EAGAIN))
        errno = EWOULDBLOCK;
    return result;
#endif
}

int sm_system_sync(int fd)
{
#ifdef ON_LINUX
    return fdatasync(fd);
#elif defined(ON_MACOS)
    return fcntl(fd, F_FULLFSYNC) == 0 ? 0 : fsync(fd); /* Its fsync leaves bytes in the disk's cache. */
#else
    return fsync(fd);
#endif
}

/* POSIX_FADV_WILLNEED would fill the page cache with single pages, which take twice as long to read and to
 * map as the larger blocks of the system's own read-ahead. */
void sm_system_advise_sequential(int fd)
{
#ifdef ON_LINUX
    posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
#else
    (void)fd;
#endif
}

void sm_system_start_writeback(int fd, uint64_t offset, uint64_t size)
{
#ifdef ON_LINUX
    sync_file_range(fd, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
#else
    (void)fd, (void)offset, (void)size;
#endif
}

void sm_system_discard(int fd, uint64_t offset, uint64_t size)
{
#ifdef ON_LINUX
    fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
#else
    (void)fd, (void)offset, (void)size;
#endif
}

int64_t sm_system_modified_time(const struct stat *facts)
{
#ifdef ON_MACOS
    struct timespec time = facts->st_mtimespec;
#else
    struct timespec time = facts->st_mtim;
#endif
    return (int64_t)((uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec);
}

void *sm_system_open_library(const char *name)
{
#ifdef ON_LINUX
    return dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
#elif defined(ON_MACOS)
    const char *ending = strstr(name, ".so"); /* libproj.so.25 is libproj.25.dylib here. */
    char own[64];
    snprintf(own, sizeof own, "%.*s%s.dylib", (int)(ending - name), name, ending + strlen(".so"));
    return dlopen(own, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
#else
    /* It is opened twice and closed once. */
    return dlopen(name, RTLD_NOW | RTLD_LOCAL) ? dlopen(name, RTLD_NOW | RTLD_LOCAL) : NULL;
#endif
}

const void *sm_memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size)
{
#ifdef HAS_BSD_CALLS
    return memmem(bytes, size, wanted, wanted_size);
#else
    for (size_t at = 0; at + wanted_size <= size; at++)
        if (memcmp((const char *)bytes + at, wanted, wanted_size) == 0)
            return (const char *)bytes + at;
    return NULL;
#endif
}
