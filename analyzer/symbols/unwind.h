/* Walks a copy of a task's stack by the call-frame information of its programs. */
#ifndef TC_SYMBOLS_UNWIND_H
#define TC_SYMBOLS_UNWIND_H

#include "symbols/binary.h"

#define TC_MAX_UNWOUND_FRAMES 1024

/* Beside perf's own markers in a chain: the callers past this point are missing. */
#define TC_CHAIN_TRUNCATED ((uint64_t)-4000)

struct tc_chain {
	TC_VEC(uint64_t) words;
};

/* For one thread at a time. */
struct tc_unwinder {
	struct tc_finder *finder;
	struct tc_recent_code *recent;
	bool may_load; /* only the thread that names addresses may search for files and load them */
	bool gave_up;  /* for want of that; the caller clears it */
	/* Two: the steps of the last walk, and room for the next. */
	struct tc_brief_step *trails;
	size_t last_trail;
	uint64_t trail_context;
};

void tc_unwinder_init(struct tc_unwinder *unwinder, struct tc_finder *finder, bool may_load);
void tc_unwinder_deinit(struct tc_unwinder *unwinder);

/* What is known of a task at one sample. */
struct tc_snapshot {
	const struct tc_detail *detail;
	uint64_t register_mask;
	const struct tc_space *space;
	uint32_t verdicts; /* how often the verdict on any file has changed */
};

/* Stands for all that unwinding depends on, beside the sample itself. Never 0. */
uint64_t tc_unwind_context(const struct tc_finder *finder, const struct tc_snapshot *snapshot);

/*
 * Appends the task's own address and its callers. PERF_CONTEXT_USER comes before each address that
 * is not a return address. False, with nothing appended, for an architecture that it cannot unwind.
 */
bool tc_unwind(struct tc_unwinder *unwinder, const struct tc_snapshot *snapshot,
	       struct tc_chain *chain);

/* The return address of a function that still has it in a register, as on arm64; else 0. */
uint64_t tc_unwind_leaf_caller(struct tc_unwinder *unwinder, const struct tc_snapshot *snapshot,
			       uint64_t pc);

#endif
