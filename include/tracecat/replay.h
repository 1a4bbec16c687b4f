/*
 * A second look at chosen stretches of the recording. In `settle` an impl asks for windows; the
 * engine reads the recording once more for all of them; in `report` the impl steps through each.
 * The events wait in a temporary file, so a window may be as long as the recording.
 */
#ifndef TRACECAT_REPLAY_H
#define TRACECAT_REPLAY_H

#include <tracecat/impl.h>

/* One window, and a place in it. Lives as long as the analysis. */
struct tc_replay;

enum tc_replay_scope {
	TC_REPLAY_ALL,
	TC_REPLAY_CPU,
	/* What fired in the thread, and scheduler events that name it: its wakeups and switches. */
	TC_REPLAY_THREAD,
	/* Events that the analysis pairs, or that have the fields of its key, with this key. */
	TC_REPLAY_KEY,
	TC_REPLAY_SAMPLE, /* the one at this position, as "_position" gives it */
};

struct tc_replay_spec {
	uint64_t begin_ns, end_ns; /* both included */
	enum tc_replay_scope scope;
	/* The CPU, the tid, the position, or the parts of the key. */
	union tc_value of[TC_KEY_PARTS];
	const bool *types; /* which to take, by index, or NULL for all; must outlast `settle` */
	bool stacks;
};

/* A recorded event, with the names of its time. Valid until the next step of any replay. */
struct tc_moment {
	const struct tc_event *event; /* without its tc_detail */
	const struct tc_event_type *type;
	const char *comm;	      /* of the task that it fired in; from the pool */
	const struct tc_stack *stack; /* NULL unless asked for, and recorded */
};

/* In `settle`. */
TC_EXPORT struct tc_replay *tc_analysis_replay(struct tc_analysis *analysis,
					       const struct tc_replay_spec *spec);

/* In `report`. NULL past the end of the window. */
TC_EXPORT const struct tc_moment *tc_replay_next(struct tc_replay *replay);
/* Back to before the first event, where a replay starts. */
TC_EXPORT void tc_replay_reset(struct tc_replay *replay);

/* These two read the event that the last step gave. Their texts are from the pool. */

/* Its fields, as `dump` shows them. */
TC_EXPORT const char *tc_replay_describe(struct tc_replay *replay);
/* The name that the kernel prints for a field's value, such as "R+". */
TC_EXPORT const char *tc_replay_field_name(struct tc_replay *replay, const struct tc_field *field);

#endif
