/*
 * --at: what each row held at one moment, or at two. A block is counted when it ends, for each
 * moment that it spanned. The peak is the highest so far, so a new one voids what was counted.
 */
#ifndef TC_COMMON_MOMENTS_H
#define TC_COMMON_MOMENTS_H

#include "kmemprof/peak.h"

#define TC_AT_OPTION(offset)                                                                       \
	{                                                                                          \
		"at", 0, TC_OPTION_TEXT, offset, "TIME[,TIME]",                                    \
			"what was held at a time, a share such as 50%, or peak; or what grew "     \
			"between two"                                                              \
	}

struct tc_held {
	int64_t count, bytes, uncertain, reclaimable_bytes, oldest_ns;
};

struct tc_held_at {
	bool is_peak;
	uint64_t time_ns;
	uint64_t peaks, last_serial; /* for the peak: which one, and the block that made it */
};

/* All zeros, without --at. */
struct tc_moments {
	size_t count;
	struct tc_held_at at[2];
	bool needs_peak;
	int64_t least_age_ns;
	uint64_t last_serial;
	struct tc_map tallies; /* by moment, and row or block */
	struct tc_arena arena;
};

/* A block, or the part of it that ends now. */
struct tc_block_end {
	const struct tc_pair *pair;
	const void *row; /* whatever stands for it */
	uint64_t serial;
	int64_t bytes;
	bool is_part, never_ends, uncertain, reclaimable;
};

/* In `begin`. `text` may be NULL. */
struct tc_error *tc_moments_init(struct tc_moments *moments, struct tc_analysis *analysis,
				 const char *text);
void tc_moments_deinit(struct tc_moments *moments);

/* For each new block, once the peak has had it. Returns its serial. */
uint64_t tc_moments_begin_block(struct tc_moments *moments, const struct tc_peak *peak);
/* Returns a whole block's bytes at the last moment; -1 if it was not held then, or at the first. */
int64_t tc_moments_end_block(struct tc_moments *moments, const struct tc_block_end *ending);

/* What the row held; with two moments, `count` and `bytes` are their changes. */
struct tc_held tc_moments_held(const struct tc_moments *moments, const void *row);
/* Adds the fact `name` with the total bytes, and the times. */
void tc_moments_add_facts(const struct tc_moments *moments, const char *name, int64_t bytes,
			  struct tc_table *table);

#endif
