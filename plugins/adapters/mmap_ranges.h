/*
 * The anonymous mappings of each address space. A mapping is followed from the call that made it
 * until its last page is unmapped, though holes may cut it into many ranges before that.
 */
#ifndef TC_PLUGINS_MMAP_RANGES_H
#define TC_PLUGINS_MMAP_RANGES_H

#include <tracecat/tracecat.h>

/* Texts and the stack are the pool's. */
struct tc_anon_origin {
	const char *kind, *site;
	const struct tc_stack *stack;
	bool in_heap; /* the allocator's, whose blocks `heap` follows; it gives no events */
};

struct tc_anon_mapping {
	struct tc_anon_origin origin;
	uint64_t serial, address;
	uint64_t bytes; /* that remain */
	bool had_thread;
};

struct tc_anon_range {
	uint64_t image, start, end;
	struct tc_anon_mapping *mapping;
};

struct tc_anon_ranges {
	struct tc_host *host;
	const struct tc_event_type *map, *unmap, *trim, *overlap;
	struct tc_tree *tree; /* by image and start */
	uint64_t last_serial;
	uint64_t in_heap_bytes, most_in_heap_bytes;
};

/* In `bind`: declares the derived events. */
void tc_anon_ranges_init(struct tc_anon_ranges *ranges, struct tc_host *host);
/* Accepts all zeros. */
void tc_anon_ranges_deinit(struct tc_anon_ranges *ranges);

/* These are about the address space of the event's task. */

/* The range that holds the address, or NULL. */
const struct tc_anon_range *tc_anon_find(const struct tc_anon_ranges *ranges,
					 const struct tc_event *event, uint64_t address);
/* The addresses must be vacant. */
struct tc_anon_mapping *tc_anon_map(struct tc_anon_ranges *ranges, const struct tc_event *event,
				    uint64_t start, uint64_t end, struct tc_anon_origin origin);
/* Spares the mappings made after `last_serial`. `unseen` if no recorded call unmapped them. */
void tc_anon_unmap(struct tc_anon_ranges *ranges, const struct tc_event *event, uint64_t start,
		   uint64_t end, uint64_t last_serial, bool unseen);

#endif
