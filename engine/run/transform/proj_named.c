#include "run/transform/proj_named.h"

#ifdef SM_HAVE_PROJ

#include <ctype.h>
#include <stdio.h>

/* From "EPSG:1173", "epsg::1173" or "1173". NULL if there is no such shift. */
static PJ *create_shift(const sm_proj *proj, const char *code)
{
    char authority[16] = "EPSG", urn[96];
    const char *colon = strrchr(code, ':');
    if (colon)
        (void)snprintf(authority, sizeof authority, "%.*s", (int)strcspn(code, ":"), code);
    for (char *letter = authority; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    (void)snprintf(urn, sizeof urn, "urn:ogc:def:coordinateOperation:%s::%.32s", authority,
                   colon ? colon + 1 + strspn(colon + 1, " ") : code);
    PJ *shift = proj->proj_create(proj->context, strncmp(code, "urn:", 4) == 0 ? code : urn);
    PJ_TYPE type = shift ? proj->proj_get_type(shift) : PJ_TYPE_UNKNOWN;
    bool is_shift = type == PJ_TYPE_TRANSFORMATION || type == PJ_TYPE_CONCATENATED_OPERATION;
    return is_shift ? shift : proj->proj_destroy(shift);
}

/* The operation between two CRSs on one datum, or else NULL. */
static PJ *find_conversion(const sm_proj *proj, const PJ *from, const PJ *to)
{
    PJ *operation = sm_proj_first_operation(proj, from, to);
    return operation && sm_proj_accuracy(proj, operation) == 0 ? operation : proj->proj_destroy(operation);
}

static bool connect(const sm_proj *proj, const PJ *source, const PJ *target, sm_proj_step *steps)
{
    PJ *start = proj->proj_get_source_crs(proj->context, steps[SM_SHIFT].listed);
    PJ *end = proj->proj_get_target_crs(proj->context, steps[SM_SHIFT].listed);
    PJ *before = find_conversion(proj, source, start);
    PJ *after = before ? find_conversion(proj, end, target) : NULL;
    proj->proj_destroy(start);
    proj->proj_destroy(end);
    steps[SM_BEFORE_SHIFT].listed = after ? before : proj->proj_destroy(before);
    steps[SM_AFTER_SHIFT].listed = after;
    return after != NULL;
}

static sm_status find_steps(const sm_proj *proj, const char *code, const PJ *source, const PJ *target,
                            sm_proj_step *steps, sm_error *error)
{
    sm_proj_step *shift = &steps[SM_SHIFT];
    char name[128];
    if (!(shift->listed = create_shift(proj, code)))
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "--transformation %s is not the code of a datum shift that PROJ knows, such as "
                       "EPSG:1173; projinfo -s CRS -t CRS --summary lists them",
                       SM_EXCERPT(sm_span_of(code)));
    (void)snprintf(name, sizeof name, "%s", proj->proj_get_name(shift->listed));
    PJ *direct = find_conversion(proj, source, target);
    if (direct) {
        proj->proj_destroy(direct);
        sm_proj_step_free(proj, shift);
        return SM_OK;
    }
    if (!connect(proj, source, target, steps)) {
        sm_proj_replace(proj, &shift->listed,
                        proj->proj_coordoperation_create_inverse(proj->context, shift->listed));
        if (!connect(proj, source, target, steps))
            return sm_fail(error, SM_ERROR_DATA, NULL,
                           "--transformation %s is %s, which does not lead from %s to %s; name another, or "
                           "leave it out",
                           SM_EXCERPT(sm_span_of(code)), name,
                           SM_EXCERPT(sm_span_of(proj->proj_get_name(source))),
                           SM_EXCERPT(sm_span_of(proj->proj_get_name(target))));
    }
    const char *grid = sm_proj_missing_grid(proj, shift->listed);
    if (grid)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "%s needs the grid %s: put it in PROJ's data folder, or name another --transformation",
                       name, grid);
    if (sm_proj_step_form(proj, shift) == SM_STEP_BROKEN)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "PROJ cannot run %s; name another --transformation",
                       name);
    return SM_OK;
}

sm_status sm_proj_find_named(const sm_proj *proj, const char *code, const PJ *source, const PJ *target,
                             sm_proj_step steps[SM_NAMED_STEPS], sm_error *error)
{
    /* The shift that is named takes the place of any that a CRS carries. */
    PJ *from = sm_proj_unbound(proj, source), *to = sm_proj_unbound(proj, target);
    sm_status status = from && to ? find_steps(proj, code, from, to, steps, error) : sm_fail_memory(error);
    proj->proj_destroy(from);
    proj->proj_destroy(to);
    return status;
}

#endif
