#include "io/shelf.h"

#include <assert.h>
#include <sys/mman.h>

#include "base/buffer.h"

#define ALIGNMENT (64 * SM_KIB) /* A multiple of every page size. */

sm_status sm_shelf_begin(sm_shelf *shelf, size_t size, sm_shelved *item, sm_error *error)
{
    sm_shelved_drop(item);
    if (!shelf->file.path)
        SM_TRY(sm_file_open_temporary(&shelf->file, shelf->budget, shelf->folder, error));
    if (size + SM_BUFFER_SLACK >
        item->room) { /* With room to grow, so that little of the file is ever given up. */
        item->room = (size + size / 2 + SM_BUFFER_SLACK + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
        item->offset = shelf->end;
        shelf->end += item->room;
    }
    item->file = &shelf->file;
    item->size = 0;
    return SM_OK;
}

sm_status sm_shelved_append(sm_shelved *item, sm_span bytes, sm_error *error)
{
    assert(!item->data && bytes.size <= item->room - item->size);
    SM_TRY(sm_file_write_at(item->file, item->offset + item->size, bytes, error));
    item->size += bytes.size;
    return SM_OK;
}

sm_status sm_shelved_map(sm_shelved *item, sm_error *error)
{
    static const uint8_t slack[SM_BUFFER_SLACK];
    SM_TRY(sm_shelved_append(item, (sm_span){ slack, sizeof slack }, error));
    void *data = mmap(NULL, item->size, PROT_READ, MAP_PRIVATE, item->file->fd, (off_t)item->offset);
    if (data == MAP_FAILED)
        return sm_fail_errno(error, item->file->path, "map");
    item->data = data;
    return SM_OK;
}

sm_status sm_shelved_read(const sm_shelved *item, size_t start, void *into, size_t size, sm_error *error)
{
    assert(start <= item->size && size <= item->size - start);
    return sm_file_read_at(item->file, item->offset + start, into, size, error);
}

void sm_shelved_rest(const sm_shelved *item)
{
    if (item->data)
        sm_system_drop_pages(item->data, item->file->fd, item->offset, item->size);
}

void sm_shelved_drop(sm_shelved *item)
{
    if (item->data)
        munmap(item->data, item->size);
    item->data = NULL;
}
