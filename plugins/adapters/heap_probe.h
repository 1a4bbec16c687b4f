/* Recognising probes on allocators, however their events and arguments were named. */
#ifndef TC_PLUGINS_HEAP_PROBE_H
#define TC_PLUGINS_HEAP_PROBE_H

#include <tracecat/tracecat.h>

enum tc_heap_action {
	TC_HEAP_ALLOCATES,
	TC_HEAP_STORES, /* allocates, stores the address through an argument, returns a status */
	TC_HEAP_FREES,
	TC_HEAP_DELETES, /* frees, by way of other deletes and then free */
};

struct tc_heap_function {
	const char *name; /* a glob */
	/* A letter for each argument: pointer, number of elements, size, alignment, out. */
	const char *arguments;
	enum tc_heap_action action;
	bool throws;
};

/* Fields that the probe does not have are NULL. */
struct tc_heap_probe {
	const struct tc_event_type *type;
	const struct tc_heap_function *function;
	bool is_return;
	bool is_left_out;		/* its other half was not recorded */
	const struct tc_field *address; /* of the probe; for a return, of the caller */
	const struct tc_field *place;	/* of the probe, for a return too */
	const struct tc_field *pointer, *count, *size, *out, *status, *caller;
	/* Of a function that is probed at its return instructions: where the call returns to. */
	const struct tc_field *call_site;
};

/* Whether the type is a probe on an allocator, with the values that are needed from it. */
bool tc_heap_probe_init(struct tc_heap_probe *probe, const struct tc_event_type *type);

/*
 * At an entry: a number that differs between calls from different places. Returns whether it is
 * also the same only for the same place, which needs the return address to be in the sample.
 */
bool tc_heap_mark_call(const struct tc_recording *recording, const struct tc_heap_probe *probe,
		       const struct tc_event *event, uint64_t *mark);

#endif
