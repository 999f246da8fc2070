#include "shapefile/set.h"

#include "io/path.h"

#define MAX_TEXT_FILE SM_MIB
#define EXTENSION_SIZE 4

static const char *const extensions[SM_SHP_ROLES] = {
    ".shp", ".shx", ".dbf", ".prj", ".cpg", ".dbt", ".fpt"
};

static sm_span stem_of(sm_span name)
{
    return (sm_span){ name.data, name.size - EXTENSION_SIZE };
}

sm_shp_role sm_shp_role_of(sm_span name)
{
    sm_shp_role role = SM_SHP;
    while (role < SM_SHP_ROLES && !sm_name_ends_in(name, extensions[role]))
        role++;
    return role;
}

/* A search for the other files of the set that `member` belongs to. */
typedef struct {
    const sm_container *container;
    sm_span member;
    bool has_mixed_case;
    sm_buffer found, twin;
} search;

static search search_beside(sm_job *job, const sm_container *container, const char *member)
{
    sm_buffer empty = sm_buffer_on(&job->budget);
    return (search){ .container = container, .member = sm_span_of(member), .found = empty, .twin = empty };
}

static sm_status end_search(search *s, sm_status status)
{
    sm_buffer_free(&s->found);
    sm_buffer_free(&s->twin);
    return status;
}

/* Leaves the file's name in `found`, or leaves that empty. */
static sm_status find(search *s, sm_shp_role role, sm_error *error)
{
    const sm_container *container = s->container;
    sm_shp_role own_role = sm_shp_role_of(s->member);
    if (role == own_role) {
        s->found.size = 0;
        sm_buffer_format(&s->found, "%s", (const char *)s->member.data);
        return sm_buffer_status(&s->found, error);
    }
    sm_sidecar_query query = { .stem = stem_of(s->member),
                               .extension = extensions[role],
                               .is_thorough = role <= SM_PRJ || s->has_mixed_case,
                               .is_part_of_set = true };
    SM_TRY(container->ops->find(container, query, &s->found, error));
    if (!s->found.size || sm_span_equal(stem_of(sm_buffer_span(&s->found)), query.stem))
        return SM_OK;
    /* Another set's name may differ from ours only in case. */
    s->has_mixed_case = true;
    query =
        (sm_sidecar_query){ .stem = stem_of(sm_buffer_span(&s->found)), .extension = extensions[own_role] };
    SM_TRY(container->ops->find(container, query, &s->twin, error));
    if (s->twin.size && sm_span_equal(stem_of(sm_buffer_span(&s->twin)), query.stem))
        s->found.size = 0;
    return SM_OK;
}

sm_status sm_shp_identify(sm_job *job, const sm_container *container, const char *member,
                          sm_identity *identity, sm_error *error)
{
    search s = search_beside(job, container, member);
    bool is_table = sm_shp_role_of(s.member) == SM_DBF;
    sm_status status = is_table ? find(&s, SM_SHP, error) : SM_OK;
    identity->rank = is_table ? SM_RANK_FILE_SET_TABLE : SM_RANK_FILE_SET;
    identity->is_sidecar = s.found.size > 0;
    return end_search(&s, status);
}

sm_status sm_shp_list_files(sm_job *job, const sm_dataset *dataset, sm_file_visitor *visit, void *context,
                            sm_error *error)
{
    search s = search_beside(job, dataset->container, dataset->member);
    sm_member_facts facts;
    SM_TRY(s.container->ops->inspect(s.container, dataset->member, &facts, error));
    if (!facts.exists || sm_shp_role_of(s.member) == SM_SHP_ROLES)
        return SM_OK; /* Opening it says what is wrong. */
    sm_status status = SM_OK;
    for (sm_shp_role role = SM_SHP; status == SM_OK && role < SM_SHP_ROLES; role++)
        if ((status = find(&s, role, error)) == SM_OK && s.found.size)
            status = visit(context, (const char *)s.found.data,
                           role == SM_SHP || role == SM_DBF ? SM_FILE_OF_ROWS : SM_FILE_SIDECAR, error);
    return end_search(&s, status);
}

static sm_status open_member(search *s, sm_job *job, sm_shp_role role, sm_member *member, sm_error *error)
{
    SM_TRY(find(s, role, error));
    const char *name = (const char *)s->found.data;
    if (!s->found.size)
        return SM_OK;
    if (!s->container->is_archive && sm_path_is_pipe(name))
        return sm_fail(error, SM_ERROR_DATA, name, "it is a pipe or a device; save it as a file first");
    return sm_container_open(s->container, name, sm_job_workspace(job), member, error);
}

static sm_status open_files(search *s, sm_shp_set *set, sm_job *job, const char *path, sm_error *error)
{
    sm_shp_role own_role = sm_shp_role_of(s->member);
    if (own_role == SM_SHP_ROLES)
        return sm_fail(error, SM_ERROR_DATA, path,
                       "it is not a zip archive, and is not named .shp or .dbf; check what the file holds");
    SM_TRY(open_member(s, job, own_role, &set->files[own_role], error));
    for (sm_shp_role role = SM_SHP; role < SM_SHP_ROLES; role++)
        if (role != own_role)
            SM_TRY(open_member(s, job, role, &set->files[role], error));
    if (!set->files[SM_SHP].path && set->files[SM_SHX].path && set->files[SM_DBF].path)
        sm_job_warn(job, "%.*s.shp is missing, so there is no geometry",
                    (int)strlen(set->files[SM_DBF].path) - EXTENSION_SIZE, set->files[SM_DBF].path);
    if (!set->files[SM_SHP].path && !set->files[SM_DBF].path)
        return sm_fail(error, SM_ERROR_DATA, path, "there is no .shp or .dbf beside it");
    return SM_OK;
}

sm_status sm_shp_set_open(sm_shp_set *set, sm_job *job, const sm_dataset *dataset, sm_error *error)
{
    search s = search_beside(job, dataset->container, dataset->member);
    return end_search(&s, open_files(&s, set, job, dataset->path, error));
}

sm_status sm_shp_set_read_text(sm_shp_set *set, sm_shp_role role, sm_buffer *into, sm_error *error)
{
    sm_member *member = &set->files[role];
    if (!member->size)
        return SM_OK;
    if (member->size > MAX_TEXT_FILE)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, member->path,
                       "it is larger than 1 MiB, which no %s is; replace it, or move it away",
                       extensions[role]);
    uint8_t *to = sm_buffer_reserve(into, (size_t)member->size);
    if (!to)
        return sm_fail_memory(error);
    SM_TRY(sm_member_read(member, 0, to, (size_t)member->size, error));
    into->size += (size_t)member->size;
    return SM_OK;
}

sm_status sm_shp_set_finish(sm_shp_set *set, sm_error *error)
{
    for (size_t role = SM_SHP; role <= SM_DBF; role++)
        SM_TRY(sm_member_finish(&set->files[role], error));
    return SM_OK;
}

void sm_shp_set_close(sm_shp_set *set)
{
    for (size_t role = 0; role < SM_SHP_ROLES; role++)
        sm_member_close(&set->files[role]);
}
