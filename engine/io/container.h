/* Where files lie: the file system, an archive, or a server. Readers get their files from a container, never
 * by path. A member's name is its whole path in the container, so in the file system it is any path, or "-".
 */
#ifndef SM_IO_CONTAINER_H
#define SM_IO_CONTAINER_H

#include "base/buffer.h"
#include "io/member.h"

typedef struct sm_container sm_container;

typedef enum { SM_LISTED_FILE, SM_LISTED_FOLDER, SM_LISTED_LINKED_FOLDER } sm_listed_kind;

typedef struct {
    const char *name;
    sm_listed_kind kind;
    bool is_skipped; /* Set it to leave out what a folder holds. Links to folders are never followed. */
} sm_container_entry;

typedef sm_status sm_entry_visitor(void *context, sm_container_entry *entry, sm_error *error);

typedef struct {
    bool exists;
    uint64_t size;
    uint64_t fingerprint; /* Differs once the bytes have changed. */
} sm_member_facts;

typedef struct {
    sm_span stem;          /* With its folder. */
    const char *extension; /* With its dot. */
    bool is_thorough;      /* Unlikely spellings are worth listing a folder for. */
    bool is_part_of_set;   /* The format has several files by design, so it is worth asking a server for. */
} sm_sidecar_query;

typedef struct {
    /* Visits the files under `folder`, at any depth; "" is the whole of an archive. Only a container that has
     * real folders visits those too, each before what it holds. */
    sm_status (*list)(const sm_container *self, sm_budget *budget, const char *folder,
                      sm_entry_visitor *visit, void *context, sm_error *error);
    sm_status (*inspect)(const sm_container *self, const char *name, sm_member_facts *facts, sm_error *error);
    /* Looks for a name in any letter case, and prefers the stem as it is given. Leaves the name in `found`
     * with a NUL after it, or leaves that empty. */
    sm_status (*find)(const sm_container *self, sm_sidecar_query query, sm_buffer *found, sm_error *error);
    /* Gets a member with `space` and `path` set, and fills in the rest. */
    sm_status (*open)(const sm_container *self, const char *name, sm_member *member, sm_error *error);
    void (*close)(sm_container *self);
} sm_container_ops;

/* A container's own struct starts with this. */
struct sm_container {
    const sm_container_ops *ops;
    const char *path; /* What comes before a member's name in messages. NULL if nothing does. */
    bool is_archive;
};

extern const sm_container sm_file_system;

#define SM_SPOOLED_INPUT "standard input" /* The name of "-" once it is in a file. */

#define SM_ZIP_EXTENSIONS ".zip,.shz"
#define SM_ZIP_MAGIC "PK\3\4"

/* Opens a member of `parent` as a container, and reads its directory. It does not need `parent` afterwards,
 * nor anything of `space` but the budget. On failure `zip` is NULL. */
sm_status sm_zip_container_open(const sm_container *parent, const char *name, sm_workspace space,
                                sm_container **zip, sm_error *error);

/* Whether `path` is a file, and no pipe, that starts as a zip archive does. `root` is not an archive. */
sm_status sm_file_is_zip(const sm_container *root, const char *path, sm_workspace space, bool *is_zip,
                         sm_error *error);

void sm_container_close(sm_container *container); /* `container` may be NULL. */

/* What to call a member in messages. A new string, or NULL when out of memory. */
char *sm_container_path_of(const sm_container *container, sm_budget *budget, const char *name);

/* The container must outlive the member. Close that whatever the result. */
sm_status sm_container_open(const sm_container *container, const char *name, sm_workspace space,
                            sm_member *member, sm_error *error);

/* The same for a reader that has to seek, so a packed member is unpacked first. */
sm_status sm_container_open_file(const sm_container *container, const char *name, sm_workspace space,
                                 sm_file *file, sm_error *error);

/* Orders names as memcmp would if their ASCII letters were all in lower case. */
int sm_name_compare(sm_span a, sm_span b);

#endif
