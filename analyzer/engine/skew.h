/*
 * Clocks differ between CPUs, so a start can be stamped on the wrong side of an event that it
 * really preceded or followed. Events of one CPU are always in order. docs/pairing.md has the
 * rules.
 */
#ifndef TC_ENGINE_SKEW_H
#define TC_ENGINE_SKEW_H

#include "engine/analysis.h"

/* With --dup alternate, these run before the matcher acts on a key that has starts or doubts. */

/* Whether the matcher should open the start. It then goes where `*place` points. */
bool tc_skew_admit_start(const struct tc_binding *binding, const struct tc_event *event,
			 struct tc_task_slot *slot, void ***place);
void tc_skew_before_end(const struct tc_binding *binding, const struct tc_event *event,
			struct tc_task_slot *slot);
void tc_skew_before_cancel(const struct tc_binding *binding, const struct tc_event *event,
			   struct tc_task_slot *slot);
/* When the recording is over. It leaves the start that is truly open, if any is. */
void tc_skew_settle(struct tc_analysis *analysis, struct tc_task_slot *slot);

/* For keys that are not one thread: an end with no start may be that of the next start. */
void tc_skew_note_orphan(const struct tc_binding *binding, const struct tc_event *event,
			 const uint64_t *key);
bool tc_skew_follows_orphan(const struct tc_leg *leg, const uint64_t *key,
			    const struct tc_start *start, uint64_t now_ns);

#endif
