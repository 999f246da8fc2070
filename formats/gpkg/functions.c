#ifdef SM_HAVE_SQLITE

#include "gpkg/functions.h"

#include "gpkg/blob.h"

/* The blob may be another program's, whose WKB has to be checked before it is measured. */
static sm_box box_of(sqlite3_context *context, sqlite3_value *value)
{
    const uint8_t *bytes = sqlite3_value_blob(value);
    sm_gpkg_blob blob;
    if (sm_gpkg_blob_parse((sm_span){ bytes, (size_t)sqlite3_value_bytes(value) }, &blob) || blob.is_empty)
        return SM_EMPTY_BOX;
    if (blob.has_envelope)
        return blob.envelope;
    sm_buffer wkb = sm_buffer_on(sqlite3_user_data(context));
    sm_error unused;
    sm_status status = sm_wkb_import(blob.wkb, &wkb, NULL, &unused);
    sm_box box = status == SM_OK ? sm_wkb_box(sm_buffer_span(&wkb)) : SM_EMPTY_BOX;
    if (status == SM_ERROR_MEMORY)
        sqlite3_result_error_nomem(context);
    sm_buffer_free(&wkb);
    return box;
}

#define DEFINE(name, result)                                                                                 \
    static void name(sqlite3_context *context, int count, sqlite3_value **values)                            \
    {                                                                                                        \
        (void)count;                                                                                         \
        sm_box box = box_of(context, values[0]);                                                             \
        sqlite3_result_double(context, result);                                                              \
    }
DEFINE(is_empty, sm_box_is_empty(&box))
DEFINE(min_x, box.xmin)
DEFINE(min_y, box.ymin)
DEFINE(max_x, box.xmax)
DEFINE(max_y, box.ymax)

sm_status sm_gpkg_add_functions(sm_db *db, sm_error *error)
{
    static const struct {
        const char *name;
        void (*call)(sqlite3_context *context, int count, sqlite3_value **values);
    } functions[] = { { "ST_IsEmpty", is_empty },
                      { "ST_MinX", min_x },
                      { "ST_MinY", min_y },
                      { "ST_MaxX", max_x },
                      { "ST_MaxY", max_y } };
    for (size_t i = 0; i < SM_COUNT(functions); i++)
        SM_TRY(sm_db_status(db,
                            sqlite3_create_function(db->handle, functions[i].name, 1,
                                                    SQLITE_UTF8 | SQLITE_DETERMINISTIC, &db->job->budget,
                                                    functions[i].call, NULL, NULL),
                            error));
    return SM_OK;
}

#endif
