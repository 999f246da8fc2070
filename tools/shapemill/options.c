#include "options.h"

#define REPORTING (SM_CONVERT | SM_INFO | SM_VERIFY)

static const sm_option own_options[] = {
    { "source", "INPUT", "verify: compare every row with this input; may be repeated",
      "Checking and reporting", SM_VERIFY, 1 },
    { "json", NULL, "print a line of JSON for each output", NULL, REPORTING, 0 },
    { "quiet", NULL, "print only warnings and errors", NULL, REPORTING | SM_HEAD | SM_INDEX, 0 },
};

static size_t library_count(void)
{
    size_t count = 0;
    while (sm_option_at(count))
        count++;
    return count;
}

size_t option_count(void)
{
    return library_count() + sizeof own_options / sizeof *own_options;
}

const sm_option *option_at(size_t index)
{
    const sm_option *option = sm_option_at(index);
    return option ? option : &own_options[index - library_count()];
}
