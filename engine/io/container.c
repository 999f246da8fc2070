#include "io/container.h"

#include "io/path.h"

void sm_container_close(sm_container *container)
{
    if (container)
        container->ops->close(container);
}

char *sm_container_path_of(const sm_container *container, sm_budget *budget, const char *name)
{
    return container->path ? sm_path_format(budget, "%s/%s", container->path, name)
                           : sm_copy_text(budget, sm_span_of(name));
}

sm_status sm_container_open(const sm_container *container, const char *name, sm_workspace space,
                            sm_member *member, sm_error *error)
{
    *member = (sm_member){ .space = space, .path = sm_container_path_of(container, space.budget, name) };
    return member->path ? container->ops->open(container, name, member, error) : sm_fail_memory(error);
}

sm_status sm_container_open_file(const sm_container *container, const char *name, sm_workspace space,
                                 sm_file *file, sm_error *error)
{
    sm_member member;
    *file = (sm_file){ 0 };
    sm_status status = sm_container_open(container, name, space, &member, error);
    if (status == SM_OK && (status = sm_member_unpack(&member, error)) == SM_OK) {
        *file = member.file;
        member.file = (sm_file){ 0 };
    }
    sm_member_close(&member);
    return status;
}

static int lower(uint8_t byte)
{
    return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

int sm_name_compare(sm_span a, sm_span b)
{
    for (size_t i = 0; i < a.size && i < b.size; i++)
        if (lower(a.data[i]) != lower(b.data[i]))
            return lower(a.data[i]) - lower(b.data[i]);
    return (a.size > b.size) - (a.size < b.size);
}
