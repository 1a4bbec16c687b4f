/* What each system call does to a process's descriptors. */
#ifndef TC_PLUGINS_FD_CALLS_H
#define TC_PLUGINS_FD_CALLS_H

#include <tracecat/tracecat.h>

#define TC_FD_ARGUMENTS 6

enum tc_fd_effect {
	TC_FD_NOTHING,
	TC_FD_OPENS,
	TC_FD_COPIES,	  /* opens a copy of argument 0 */
	TC_FD_OVERWRITES, /* the same, onto a number that may be open */
	TC_FD_CLOSES,
	TC_FD_CLOSES_RANGE, /* from argument 0 to argument 1 */
	TC_FD_FLAGS_RANGE,  /* sets close-on-exec there */
	TC_FD_FLAGS,	    /* sets or clears close-on-exec on argument 0 */
	TC_FD_STORES_TWO,   /* opens two, and stores their numbers where an argument points */
	TC_FD_HIDES,	    /* the same, but that pointer is in memory too */
	TC_FD_MAY_HIDE,
};

static inline bool tc_fd_returns_one(enum tc_fd_effect effect)
{
	return effect == TC_FD_OPENS || effect == TC_FD_COPIES || effect == TC_FD_OVERWRITES;
}

enum tc_fd_on_exec {
	TC_FD_KEPT,
	TC_FD_CLOSED,
	TC_FD_UNKNOWN,
};

struct tc_fd_outcome {
	enum tc_fd_effect effect;
	enum tc_fd_on_exec on_exec;
};

/* The constants that differ between architectures. */
struct tc_fd_abi {
	const char *arch; /* a glob */
	uint32_t o_cloexec, fioclex, fionclex;
};

struct tc_fd_call {
	const char *name;
	struct tc_fd_outcome outcome;
	/* Close-on-exec is this bit of that argument, if the bit is not 0. */
	uint32_t flags_argument, flag;
	/* For calls whose outcome depends on their arguments. */
	struct tc_fd_outcome (*decide)(const struct tc_fd_abi *abi, const uint32_t *arguments);
	uint32_t out_argument; /* of TC_FD_STORES_TWO */
	bool hides_closes;     /* the process has a way to close descriptors with no system call */
};

const struct tc_fd_abi *tc_fd_abi_of(const char *arch);
/* NULL past the last. */
const struct tc_fd_call *tc_fd_call_at(size_t index);
/* Of a call that succeeded. `arguments` is NULL if its entry was not recorded. */
struct tc_fd_outcome tc_fd_call_outcome(const struct tc_fd_abi *abi, const struct tc_fd_call *call,
					const uint32_t *arguments);

#endif
