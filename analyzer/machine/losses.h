/* Whether records were lost between two times. Asked in time order, so it costs one comparison. */
#ifndef TC_MACHINE_LOSSES_H
#define TC_MACHINE_LOSSES_H

#include "base/base.h"
#include "base/map.h"

#include <tracecat/event.h>

/*
 * Once a CPU is no longer recorded, every pair overlaps a gap. But a start meets the wrong end only
 * if its task went to that CPU and came back, so a pair that is this brief is kept.
 */
#define TC_BRIEF_PAIR_NS 1000000

struct tc_losses {
	uint64_t next_begin_ns;
	/* The latest end among the gaps that have begun: all, those of no one CPU, and by CPU. */
	uint64_t end_ns, anywhere_end_ns;
	uint64_t strict_end_ns; /* and among those that spare no brief pair */
	struct tc_map latest_by_cpu;
	const struct tc_gap *gaps;
	size_t begun, count;
};

void tc_losses_init(struct tc_losses *losses, const struct tc_recording *recording);
void tc_losses_deinit(struct tc_losses *losses);
void tc_losses_advance(struct tc_losses *losses, uint64_t now_ns);
/* Narrows a yes from tc_losses_since to one CPU. */
bool tc_losses_on_cpu(const struct tc_losses *losses, uint64_t start_ns, int32_t cpu);

/* For any times, in any order, at the cost of a search. */
bool tc_lost_during(const struct tc_recording *recording, uint64_t begin_ns, uint64_t end_ns);

/* `now_ns` never goes back. */
TC_INLINE bool tc_losses_since(struct tc_losses *losses, uint64_t start_ns, uint64_t now_ns)
{
	if (tc_unlikely(now_ns > losses->next_begin_ns))
		tc_losses_advance(losses, now_ns);
	return tc_unlikely(losses->end_ns > start_ns) &&
	       (losses->strict_end_ns > start_ns || now_ns - start_ns > TC_BRIEF_PAIR_NS);
}

#endif
