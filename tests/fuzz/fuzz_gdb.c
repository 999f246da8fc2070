/* The input is the three tables of a geodatabase, each with its .gdbtablx. Its last byte picks the options.
 */
#include "shapefile_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = { "a00000001.gdbtable", "a00000001.gdbtablx", "a00000002.gdbtable",
                                         "a00000002.gdbtablx", "a00000003.gdbtablx", "a00000003.gdbtable" };
    static const double box[] = { 0, 0, 5, 5 };
    if (!size)
        return 0;
    sm_options options = SM_OPTIONS_INIT;
    options.domains = data[size - 1] & 1 ? SM_DOMAINS_LABELS : SM_DOMAINS_CODES;
    options.bbox = data[size - 1] & 2 ? box : NULL;
    options.memory = 8 * SM_MIB; /* A few bytes of arcs can ask for millions of vertices. */
    read_files((sm_span){ data, size - 1 }, names, SM_COUNT(names), "", options);
    return 0;
}
