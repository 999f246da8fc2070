/* A zip archive as a container. Its directory is read once, and kept with an index by name. */
#include <stdlib.h>
#include <xxhash.h>

#include "io/container.h"
#include "io/path.h"

/* The name follows, with a NUL, and then padding. */
typedef struct {
    sm_zip_entry entry;
    uint16_t name_size;
    bool is_repeat;    /* An earlier member has the same name. */
    bool is_ambiguous; /* A later one has the same name, and other bytes. */
    char name[];
} zip_record;

typedef struct {
    sm_container base;
    sm_budget *budget;
    sm_file file;
    sm_buffer records; /* In the archive's order. */
    zip_record **index;
    size_t count;
} zip_container;

static size_t size_of_record(size_t name_size)
{
    return (sizeof(zip_record) + name_size + 8) / 8 * 8;
}

static sm_span name_of(const zip_record *record)
{
    return (sm_span){ (const uint8_t *)record->name, record->name_size };
}

/* Gives the first if `record` is NULL, and NULL after the last. */
static zip_record *next_record(const zip_container *zip, const zip_record *record)
{
    size_t at = 0;
    if (record)
        at = (size_t)((const uint8_t *)record - zip->records.data) + size_of_record(record->name_size);
    return at < zip->records.size ? (void *)(zip->records.data + at) : NULL;
}

/* macOS adds such a file beside each real one. */
static bool is_mac_litter(sm_span name)
{
    sm_span last = sm_name_basename(name);
    return (last.size >= 2 && !memcmp(last.data, "._", 2)) || sm_memmem(name.data, name.size, "__MACOSX", 8);
}

static sm_status add_record(void *context, sm_span name, const sm_zip_entry *entry, sm_error *error)
{
    zip_container *zip = context;
    bool is_folder = !sm_name_basename(name).size;
    if (is_folder || is_mac_litter(name) || memchr(name.data, 0, name.size))
        return SM_OK;
    zip_record *record = (void *)sm_buffer_reserve(&zip->records, size_of_record(name.size));
    if (!record)
        return sm_fail_memory(error);
    *record = (zip_record){ .entry = *entry, .name_size = (uint16_t)name.size };
    memcpy(record->name, name.data, name.size);
    record->name[name.size] = '\0';
    zip->records.size += size_of_record(name.size);
    zip->count++;
    return SM_OK;
}

static int compare_records(const void *left, const void *right)
{
    const zip_record *a = *(zip_record *const *)left, *b = *(zip_record *const *)right;
    int order = sm_name_compare(name_of(a), name_of(b));
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

static sm_status make_index(zip_container *zip, sm_error *error)
{
    if (!(zip->index = sm_alloc_array(zip->budget, zip->count + 1, sizeof(zip_record *))))
        return sm_fail_memory(error);
    for (size_t i = 0; i < zip->count; i++)
        zip->index[i] = next_record(zip, i ? zip->index[i - 1] : NULL);
    qsort(zip->index, zip->count, sizeof(zip_record *), compare_records);
    for (size_t i = 1, first = 0; i < zip->count; i++) {
        zip_record *record = zip->index[i];
        record->is_repeat = strcmp(record->name, zip->index[first]->name) == 0;
        first = record->is_repeat ? first : i;
        zip->index[first]->is_ambiguous |= record->entry.crc != zip->index[first]->entry.crc;
    }
    return SM_OK;
}

/* Finds `name` in any letter case, and prefers one whose first `exact_size` bytes are the same. */
static const zip_record *look_up(const zip_container *zip, sm_span name, size_t exact_size)
{
    size_t low = 0;
    for (size_t high = zip->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sm_name_compare(name_of(zip->index[middle]), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const zip_record *found = NULL;
    for (; low < zip->count && sm_span_equal_any_case(name_of(zip->index[low]), name); low++) {
        found = zip->index[low]->is_repeat ? found : zip->index[low];
        if (memcmp(zip->index[low]->name, name.data, exact_size) == 0)
            break;
    }
    return found;
}

static const zip_record *look_up_exactly(const zip_container *zip, const char *name)
{
    const zip_record *record = look_up(zip, sm_span_of(name), strlen(name));
    return record && strcmp(record->name, name) == 0 ? record : NULL;
}

static sm_status list(const sm_container *self, sm_budget *budget, const char *folder,
                      sm_entry_visitor *visit, void *context, sm_error *error)
{
    (void)budget;
    const zip_container *zip = (const zip_container *)self;
    size_t size = strlen(folder);
    for (const zip_record *record = NULL; (record = next_record(zip, record));) {
        bool is_inside = !size || (strncmp(record->name, folder, size) == 0 &&
                                   (record->name[size] == '/' || record->name[size] == '\\'));
        if (is_inside && !record->is_repeat)
            SM_TRY(visit(context, &(sm_container_entry){ .name = record->name }, error));
    }
    return SM_OK;
}

static sm_status inspect(const sm_container *self, const char *name, sm_member_facts *facts, sm_error *error)
{
    (void)error;
    const zip_record *record = look_up_exactly((const zip_container *)self, name);
    *facts = (sm_member_facts){ .exists = record != NULL };
    if (record) {
        facts->size = record->entry.size;
        facts->fingerprint = XXH3_64bits_withSeed(&record->entry.crc, sizeof record->entry.crc, facts->size);
    }
    return SM_OK;
}

static sm_status find(const sm_container *self, sm_sidecar_query query, sm_buffer *found, sm_error *error)
{
    found->size = 0;
    sm_buffer_format(found, "%.*s%s", (int)query.stem.size, (const char *)query.stem.data, query.extension);
    SM_TRY(sm_buffer_status(found, error));
    const zip_record *record = look_up((const zip_container *)self, sm_buffer_span(found), query.stem.size);
    if (record)
        memcpy(found->data, record->name, found->size);
    else
        found->size = 0;
    return SM_OK;
}

static sm_status open_member(const sm_container *self, const char *name, sm_member *member, sm_error *error)
{
    const zip_container *zip = (const zip_container *)self;
    const zip_record *record = look_up_exactly(zip, name);
    if (!record)
        return sm_fail(error, SM_ERROR_DATA, member->path, "the archive has no such file");
    if (record->is_ambiguous)
        return sm_fail(error, SM_ERROR_DATA, member->path,
                       "the archive holds different files of this name; unpack the one that you want");
    member->size = record->entry.size;
    member->archive = &zip->file;
    return sm_zip_open(member->space.budget, &zip->file, &record->entry, member->path, &member->packed,
                       error);
}

static void close_container(sm_container *self)
{
    zip_container *zip = (zip_container *)self;
    sm_file_close(&zip->file);
    sm_buffer_free(&zip->records);
    sm_free(zip->budget, zip->index);
    sm_free(zip->budget, zip);
}

static const sm_container_ops ops = {
    .list = list, .inspect = inspect, .find = find, .open = open_member, .close = close_container
};

static sm_status starts_with(const sm_file *file, const char *magic, bool *does, sm_error *error)
{
    char first[4] = { 0 };
    SM_TRY(sm_file_read_at(file, 0, first, (size_t)SM_MIN(sizeof first, file->size), error));
    *does = memcmp(first, magic, strlen(magic)) == 0;
    return SM_OK;
}

static sm_status read_directory(zip_container *zip, sm_error *error)
{
    bool is_zip;
    if (zip->file.is_stream)
        return sm_fail(error, SM_ERROR_USAGE, zip->file.path,
                       "a zip cannot be read from a pipe; save it first");
    SM_TRY(starts_with(&zip->file, "PK", &is_zip, error));
    if (!is_zip)
        return sm_fail(error, SM_ERROR_DATA, zip->file.path,
                       "it is not a zip archive; check what the file holds");
    SM_TRY(sm_zip_list(&zip->file, add_record, zip, error));
    return make_index(zip, error);
}

sm_status sm_zip_container_open(const sm_container *parent, const char *name, sm_workspace space,
                                sm_container **opened, sm_error *error)
{
    *opened = NULL;
    zip_container *zip = sm_alloc(space.budget, sizeof *zip);
    if (!zip)
        return sm_fail_memory(error);
    zip->budget = space.budget;
    zip->records = sm_buffer_on(space.budget);
    sm_status status = sm_container_open_file(parent, name, space, &zip->file, error);
    zip->base = (sm_container){ .ops = &ops, .path = zip->file.path, .is_archive = true };
    if (status == SM_OK && (status = read_directory(zip, error)) == SM_OK)
        *opened = &zip->base;
    else
        close_container(&zip->base);
    return status;
}

sm_status sm_file_is_zip(const sm_container *root, const char *path, sm_workspace space, bool *is_zip,
                         sm_error *error)
{
    sm_file file;
    sm_member_facts facts;
    *is_zip = false;
    SM_TRY(root->ops->inspect(root, path, &facts, error));
    if (!facts.exists || sm_path_is_pipe(path))
        return SM_OK;
    SM_TRY(sm_container_open_file(root, path, space, &file, error));
    sm_status status = starts_with(&file, SM_ZIP_MAGIC, is_zip, error);
    sm_file_close(&file);
    return status;
}
