/* -p, -t, -C, --comm, --cgroup and --time: which pairs count, by their subject and start time. */
#ifndef TC_ENGINE_SELECTION_H
#define TC_ENGINE_SELECTION_H

#include "base/map.h"
#include "engine/engine.h"

/* What a selection looks at, in the order of tc_selection_inputs. */
enum tc_selector {
	TC_SELECT_PID,
	TC_SELECT_TID,
	TC_SELECT_CPU,
	TC_SELECT_TIME,
	TC_SELECT_COMM, /* from here on they take texts */
	TC_SELECT_CGROUP,
	TC_SELECTORS,
};

extern const char *const tc_selection_inputs[TC_SELECTORS];

struct tc_range {
	uint64_t first, last;
};

struct tc_selection {
	bool uses[TC_SELECTORS];
	TC_VEC(struct tc_range) ranges[TC_SELECT_COMM];
	struct tc_texts comms, cgroups;
	struct tc_map verdicts; /* by selector and text */
	struct tc_arena arena;
};

/* Without a recording only the spelling is checked. Deinit is needed after a failure too. */
struct tc_error *tc_selection_init(struct tc_selection *selection,
				   const struct tc_selection_request *request,
				   const struct tc_recording *recording);
void tc_selection_deinit(struct tc_selection *selection);
/* Refuses what the trace lacks the data for, and notes what lies outside it. */
struct tc_error *tc_selection_check(const struct tc_selection_request *request,
				    const struct tc_trace *trace, struct tc_notes *notes);
/* True if that selector is not in use. Texts must be from the run's pool. */
bool tc_selection_takes(struct tc_selection *selection, enum tc_selector selector,
			union tc_value value);
bool tc_selection_takes_thread(struct tc_selection *selection, int32_t pid, int32_t tid,
			       const char *comm, const char *cgroup);

#endif
