/* perf's own options in the recorded command line, for what shows nowhere else in the file. */
#ifndef TC_PERFDATA_FORMAT_COMMAND_LINE_H
#define TC_PERFDATA_FORMAT_COMMAND_LINE_H

#include "perfdata/format/header.h"

/* False if the line is lost, is that of `perf inject`, or is from a perf that keeps no options. */
bool tc_command_is_known(const struct tc_header *header);
/* `letter` is 0 for an option with no short form. The workload's words never count. */
bool tc_command_has(const struct tc_header *header, char letter, const char *name);
/* Sets `filtered` in the types, of which there is one for each attr. */
void tc_command_mark_filtered(const struct tc_header *header, struct tc_event_type *types);

#endif
