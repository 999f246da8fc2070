#include "run/transform/proj_step.h"

#ifdef SM_HAVE_PROJ

#include <stdio.h>

/* The commonest pipeline is one projection and a change between degrees and radians. PROJ spends about as
 * long handing each point from step to step as in projecting it, so that projection is run on its own. */
static sm_step_form take_lone_projection(const sm_proj *proj, sm_proj_step *step, const char *text)
{
    static const struct {
        sm_step_form form;
        const char *head, *tail;
    } patterns[] = {
        { .form = SM_STEP_FROM_DEGREES,
          .head = "+proj=pipeline +step +proj=unitconvert +xy_in=deg +xy_out=rad +step ",
          .tail = "" },
        { .form = SM_STEP_TO_DEGREES,
          .head = "+proj=pipeline +step +inv ",
          .tail = " +step +proj=unitconvert +xy_in=rad +xy_out=deg" },
    };
    for (size_t i = 0; i < SM_COUNT(patterns); i++) {
        char middle[512];
        size_t size = strlen(text), head = strlen(patterns[i].head), tail = strlen(patterns[i].tail);
        if (size <= head + tail || size >= sizeof middle || strncmp(text, patterns[i].head, head) != 0 ||
            strcmp(text + size - tail, patterns[i].tail) != 0)
            continue;
        (void)snprintf(middle, sizeof middle, "%.*s", (int)(size - head - tail), text + head);
        /* Anything but a plain projection stays in its pipeline. */
        bool is_alone = !strstr(middle, "+step") && !strstr(middle, "+inv") && !strstr(middle, "+pm=") &&
                        !strstr(middle, "+axis=");
        PJ *lone = is_alone ? proj->proj_create(proj->context, middle) : NULL;
        sm_proj_replace(proj, &step->ready, lone);
        return lone ? patterns[i].form : SM_STEP_PIPELINE;
    }
    return SM_STEP_PIPELINE;
}

static sm_step_form start(const sm_proj *proj, sm_proj_step *step)
{
    step->ready = step->listed ? proj->proj_normalize_for_visualization(proj->context, step->listed) : NULL;
    if (!step->ready)
        return SM_STEP_BROKEN;
    const char *text = proj->proj_as_proj_string(proj->context, step->ready, PJ_PROJ_5, NULL);
    if (!text)
        return SM_STEP_BROKEN;
    return strcmp(text, "+proj=noop") == 0 ? SM_STEP_NULL : take_lone_projection(proj, step, text);
}

sm_step_form sm_proj_step_form(const sm_proj *proj, sm_proj_step *step)
{
    if (step->form == SM_STEP_UNSTARTED)
        step->form = start(proj, step);
    return step->form;
}

static void scale(sm_vertices vertices, double factor)
{
    for (size_t i = 0; i < vertices.count; i++) {
        vertices.x[i] *= factor;
        vertices.y[i] *= factor;
    }
}

void sm_proj_step_run(const sm_proj *proj, sm_proj_step *step, PJ_DIRECTION direction, double epoch,
                      sm_vertices vertices)
{
    const size_t width = sizeof(double), count = vertices.count;
    sm_step_form form = sm_proj_step_form(proj, step);
    for (size_t i = 0; form == SM_STEP_BROKEN && i < count; i++)
        vertices.x[i] = HUGE_VAL;
    if (form == SM_STEP_BROKEN || form == SM_STEP_NULL)
        return;
    if (form == SM_STEP_TO_DEGREES)
        direction = direction == PJ_FWD ? PJ_INV : PJ_FWD;
    if (form != SM_STEP_PIPELINE && direction == PJ_FWD)
        scale(vertices, M_PI / 180);
    double time = epoch != 0 ? epoch : HUGE_VAL;
    proj->proj_trans_generic(step->ready, direction, vertices.x, width, count, vertices.y, width, count,
                             vertices.z, width, count, &time, width, 1);
    proj->proj_errno_reset(step->ready);
    if (form != SM_STEP_PIPELINE && direction == PJ_INV)
        scale(vertices, 1 / (M_PI / 180));
}

void sm_proj_step_free(const sm_proj *proj, sm_proj_step *step)
{
    proj->proj_destroy(step->listed);
    proj->proj_destroy(step->ready);
    *step = (sm_proj_step){ 0 };
}

#endif
