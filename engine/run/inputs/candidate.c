#include "run/inputs/candidate.h"

#include "io/path.h"

bool sm_candidate_by_name(const char *name, const sm_format *from, sm_candidate *candidate)
{
    *candidate = (sm_candidate){
        .identity = { .is_format_given = from != NULL, .rank = SM_RANK_SPATIAL, .member_size = strlen(name) }
    };
    const sm_format *format = sm_format_by_extension(name, &candidate->stem_size);
    if (sm_name_ends_in(sm_span_of(name), SM_ZIP_EXTENSIONS)) {
        candidate->identity.rank = SM_RANK_ARCHIVE;
        return true;
    }
    candidate->format = format;
    return format && sm_format_is_read(format) && (!from || format == from);
}

sm_status sm_candidate_identify(sm_candidate *candidate, sm_job *job, const sm_container *container,
                                const char *name, sm_error *error)
{
    const sm_format *format = candidate->format;
    if (!format || !format->reader || !format->reader->identify)
        return SM_OK;
    SM_TRY(format->reader->identify(job, container, name, &candidate->identity, error));
    candidate->stem_size = SM_MIN(candidate->stem_size, candidate->identity.member_size);
    if (!candidate->identity.other_format)
        return SM_OK;
    return sm_format_for_input(name, candidate->identity.other_format, &candidate->format, error);
}
