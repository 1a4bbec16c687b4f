/* Reading a program's variables from the stack that --call-graph dwarf copies into a sample. */
#ifndef TC_PLUGINS_STACK_COPY_H
#define TC_PLUGINS_STACK_COPY_H

#include <tracecat/tracecat.h>

/* False if the number at that address is not in the copy. */
bool tc_read_stack_variable(const struct tc_recording *recording, const struct tc_event *event,
			    uint64_t address, uint32_t size_bytes, uint64_t *value);

#endif
