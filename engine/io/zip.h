/* Zip and ZIP64 archives, whose members are read in place from front to back. */
#ifndef SM_IO_ZIP_H
#define SM_IO_ZIP_H

#include "io/file.h"

typedef struct {
    uint64_t header_offset, packed_size, size;
    uint32_t crc;
    uint16_t method, flags;
} sm_zip_entry;

/* `name` is the archive's own bytes, and is borrowed for the call. */
typedef sm_status (*sm_zip_visit)(void *context, sm_span name, const sm_zip_entry *entry, sm_error *error);

/* Calls `visit` for each member in the archive's directory, until one call fails. */
sm_status sm_zip_list(const sm_file *archive, sm_zip_visit visit, void *context, sm_error *error);

typedef struct sm_zip_member sm_zip_member;

/* `archive` and `path`, the member's name in messages, must outlive it. Close it whatever the result. */
sm_status sm_zip_open(sm_budget *budget, const sm_file *archive, const sm_zip_entry *entry, const char *path,
                      sm_zip_member **member, sm_error *error);

/* Exactly `size` bytes, which are passed over if `into` is NULL. Reading the last byte checks the CRC. */
sm_status sm_zip_read(sm_zip_member *member, uint8_t *into, uint64_t size, sm_error *error);

uint64_t sm_zip_position(const sm_zip_member *member);
void sm_zip_rewind(sm_zip_member *member);
void sm_zip_close(sm_zip_member *member); /* `member` may be NULL. */

#endif
