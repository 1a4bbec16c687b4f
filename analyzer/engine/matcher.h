/* What changes as events flow: the open starts, and the counts of what became of them. */
#ifndef TC_ENGINE_MATCHER_H
#define TC_ENGINE_MATCHER_H

#include "engine/bind.h"

/* An open start. It keeps only the values that will be needed. */
struct tc_start {
	/* The one below it in a stack; in a queue, a ring from newest to oldest. */
	struct tc_start *next;
	/* If rows are settled at the start, its own if it is selected. Else see `group_at`. */
	struct tc_row *row;
	int32_t cpu;
	uint16_t binding;
	bool withdrawn;
	bool nested;	  /* a part of another start's time, so it makes no pair */
	uint64_t saved[]; /* the time; what its binding saves; then see struct tc_start_layout */
};

struct tc_stamp {
	uint64_t time_ns;
	int32_t cpu;
};

struct tc_task_slot {
	void *starts;
	const struct tc_life *life;
	struct tc_row *last_row;
	/* The rest is for --dup alternate. */
	struct tc_stamp last; /* of the latest end or cancel */
	bool last_was_end;
	enum tc_fate doubted_reason; /* unless an end turns out to lack a start */
	void *rival;		     /* a second start; the next end decides between the two */
	struct tc_start *doubted;
	uint64_t doubted_end_ns; /* of the first end after it, or 0 */
};

/* From one stage to the next: the open starts, by key. */
struct tc_leg {
	struct tc_leg_key key; /* a copy of the plan's */
	TC_VEC(struct tc_task_slot) tasks;
	struct tc_map map;
	struct tc_map last_orphans; /* to a struct tc_stamp */
	uint64_t starts, closed, orphans;
};

struct tc_accounts {
	int64_t paired, ignored, orphan_ends, chains, unselected, unselected_ends;
	int64_t unpaired[TC_FATE_SKEWED + 1];
	int64_t open_across_loss, longest_across_loss_ns, oldest_open_ns;
	int64_t reordered, longest_skewed_ns, mismatched;
};

struct tc_matcher {
	void (*two)(void *state, const struct tc_pair *pair); /* tells every consumer */
	void *two_state;
	struct tc_leg *legs;
	struct tc_start *spare_starts;
	TC_VEC(struct tc_start *) all_starts; /* open and spare, if the analysis follows threads */
	const struct tc_event *nested_event; /* the one being handled, if a `nested` rule took it */
	struct tc_accounts accounts;
	struct tc_lost_returns *lost_returns; /* or NULL */
	/* From the pair that a middle stage has just closed, to the start that it opens. */
	struct tc_start *carried_origin[TC_MAX_STAGES];
	uint64_t carried_position[TC_MAX_STAGES], carried_size[TC_MAX_STAGES + 1];
	struct tc_arena arena;
};

/* Once the plan is complete. It may read the recording, to find calls whose returns are lost. */
struct tc_error *tc_matcher_init(struct tc_analysis *analysis);
/* Accepts a matcher that is all zeros. */
void tc_matcher_deinit(struct tc_analysis *analysis);
/* Adds its actions to the run's routes. */
void tc_matcher_connect(struct tc_analysis *analysis);
/* Retires the starts that are open when the recording ends. */
void tc_matcher_finish(struct tc_analysis *analysis);

#endif
