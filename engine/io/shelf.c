#include "io/shelf.h"

#include <sys/mman.h>

#define ALIGNMENT (64 * SM_KIB) /* A multiple of every page size. */

sm_status sm_shelf_put(sm_shelf *shelf, sm_span bytes, sm_shelved *item, sm_error *error)
{
    sm_shelved_drop(item);
    if (!shelf->file.path)
        SM_TRY(sm_file_open_temporary(&shelf->file, shelf->budget, shelf->folder, error));
    if (bytes.size > item->room) { /* With room to grow, so that little of the file is ever given up. */
        item->room = (bytes.size + bytes.size / 2 + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
        item->offset = shelf->end;
        shelf->end += item->room;
    }
    SM_TRY(sm_file_write_at(&shelf->file, item->offset, bytes, error));
    void *data = mmap(NULL, bytes.size, PROT_READ, MAP_PRIVATE, shelf->file.fd, (off_t)item->offset);
    if (data == MAP_FAILED)
        return sm_fail_errno(error, shelf->file.path, "map");
    item->data = data;
    item->fd = shelf->file.fd;
    item->size = bytes.size;
    return SM_OK;
}

void sm_shelved_rest(const sm_shelved *item)
{
    if (item->data)
        sm_system_drop_pages(item->data, item->fd, item->offset, item->size);
}

void sm_shelved_drop(sm_shelved *item)
{
    if (item->data)
        munmap(item->data, item->size);
    item->data = NULL;
}
