/* Events in time order. As an impl that prints, it gets -e and the selectors from the engine. */
#ifndef TC_INSPECT_DUMP_H
#define TC_INSPECT_DUMP_H

#include "inspect/event_line.h"
#include "render/outfile.h"

/* What every timeline shares. The impl makes the last two, and the owner releases them. */
struct tc_dump_output {
	const char *path;
	enum tc_line_format format;
	bool stacks;
	uint64_t last; /* samples of each CPU; 0 for all */
	struct tc_outfile *file;
	char *csv_heading;
};

extern const struct tc_impl tc_dump_impl;
/* For the request. */
const void *tc_dump_state(struct tc_dump_output *to, struct tc_arena *arena);

#endif
