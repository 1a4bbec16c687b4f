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

struct tc_unwinder {
	struct tc_finder *finder;
	struct tc_map rules; /* by binary and offset */
	struct tc_recent_code *recent;
	uint32_t generation;
	struct tc_arena arena;
};

void tc_unwinder_init(struct tc_unwinder *unwinder, struct tc_finder *finder);
void tc_unwinder_deinit(struct tc_unwinder *unwinder);
/* Call when the verdict on a file changes. */
void tc_unwinder_forget(struct tc_unwinder *unwinder);

/* What is known of a task at one sample. */
struct tc_snapshot {
	const struct tc_detail *detail;
	uint64_t register_mask;
	const struct tc_space *space;
};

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
