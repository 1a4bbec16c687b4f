/* -p, -t, -C, --comm and --time: which pairs count, by their subject and start time. */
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
	TC_SELECT_COMM,
	TC_SELECTORS,
};

extern const char *const tc_selection_inputs[TC_SELECTORS];

struct tc_range {
	uint64_t first, last;
};

struct tc_selection {
	bool uses[TC_SELECTORS];
	TC_VEC(struct tc_range) ranges[TC_SELECT_COMM];
	struct tc_texts comms;
	struct tc_map verdict_by_comm;
	struct tc_arena arena;
};

/* The span is for percentages in --time. Deinit is needed after a failure too. */
struct tc_error *tc_selection_init(struct tc_selection *selection,
				   const struct tc_selection_request *request, uint64_t first_ns,
				   uint64_t last_ns);
void tc_selection_deinit(struct tc_selection *selection);
bool tc_selection_takes(struct tc_selection *selection, enum tc_selector selector,
			union tc_value value);

#endif
