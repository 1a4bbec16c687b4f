/*
 * Who asked for which sectors. A bio is queued in the task that wants it, but its request is issued
 * by whichever task runs the queue, after merges and splits. So only the sectors tie the two.
 */
#ifndef TC_ADAPTERS_BLOCK_ASKERS_H
#define TC_ADAPTERS_BLOCK_ASKERS_H

#include <tracecat/tracecat.h>

#define NO_ASKER (-1)

enum block_op {
	OP_READ,
	OP_WRITE,
	OP_FLUSH,
	OP_DISCARD,
	OP_OTHER,
	OPS,
};

struct block_range {
	uint64_t dev;
	enum block_op op;
	uint64_t sector, sectors;
};

struct askers;

struct askers *askers_create(void);
void askers_destroy(struct askers *askers);
void askers_add(struct askers *askers, struct block_range range, const struct tc_event *event);
/* Who asked for the range since that time, or NO_ASKER. Of several, the likely one or the first. */
int32_t askers_find(struct askers *askers, struct block_range range, uint64_t since_ns,
		    int32_t likely_tid);
/* For a range that is issued: the first of those who asked for its parts, which are forgotten. */
int32_t askers_take(struct askers *askers, struct block_range range, uint64_t since_ns);
/* The driver handed back a range that was just taken. */
void askers_restore(struct askers *askers, struct block_range range);

#endif
