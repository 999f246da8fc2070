#include "shapefile_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const extensions[] = { "zip" };
    read_files((sm_span){ data, size }, extensions, SM_COUNT(extensions));
    return 0;
}
