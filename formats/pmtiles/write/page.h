/* --page: one HTML file that shows the archive. */
#ifndef SM_PMTILES_WRITE_PAGE_H
#define SM_PMTILES_WRITE_PAGE_H

#include "model/job.h"

/* Before any work: fails if the page could not be written, or would replace a file that it must not. */
sm_status sm_page_check(sm_job *job, sm_error *error);

sm_status sm_page_write(sm_job *job, const char *archive, sm_error *error);

#endif
