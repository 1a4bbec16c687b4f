/* Where open starts are kept: under their keys, and when done with, on a list of spares. */
#ifndef TC_ENGINE_STARTS_H
#define TC_ENGINE_STARTS_H

#include "engine/analysis.h"

/* Where the starts of one key hang. */
struct tc_key_slot {
	void **starts;
	struct tc_task_slot *task; /* on a leg that is by task */
	struct tc_map_slot *entry; /* on any other */
	uint64_t key[TC_KEY_PARTS];
};

/* A task that seemed to have ended, as at a setuid exec, is brought back by a sample of its own. */
static inline const struct tc_task *tc_task_named_in(struct tc_machine *machine, int32_t tid,
						     const struct tc_event *event)
{
	const struct tc_task *task = tc_machine_task(machine, tid, event->cpu);

	return task->life.end_ns && tid == event->tid ? tc_machine_task_of(machine, event) : task;
}

TC_INLINE const struct tc_life *tc_life_of(const struct tc_run *run, const struct tc_op *op,
					   enum tc_identity identity, const struct tc_event *event)
{
	if (identity == TC_IDENTITY_TASK)
		return &tc_task_named_in(run->machine, (int32_t)tc_eval(op, event, NULL).i, event)
				->life;
	const struct tc_task *task = tc_machine_task_of(run->machine, event);

	return identity == TC_IDENTITY_PROCESS ? task->process : task->image;
}

TC_INLINE struct tc_task_slot *tc_slot_of_task(const struct tc_binding *binding,
					       const struct tc_event *event)
{
	struct tc_leg *leg = binding->leg;
	int32_t tid;

	memcpy(&tid, (const char *)event + binding->tid_offset, sizeof tid);
	const size_t at = (uint32_t)tid % TC_TASK_CACHE_SLOTS;
	const struct tc_task *task = binding->tasks->slots[at].task;
	size_t serial = binding->tasks->slots[at].serial;

	if (tc_unlikely(binding->tasks->slots[at].id != tid || serial >= leg->tasks.count)) {
		task = tc_task_named_in(tc_analysis_of(binding)->run->machine, tid, event);
		serial = task->life.serial;
		tc_vec_reserve(&leg->tasks, serial + 1);
		leg->tasks.count = leg->tasks.capacity;
	}
	leg->tasks.at[serial].life = &task->life;
	return &leg->tasks.at[serial];
}

/* `form` is the leg's; a caller that knows it at compile time gets the code for that alone. */
TC_INLINE void tc_key_slot_find(const struct tc_binding *binding, const struct tc_event *event,
				enum tc_key_form form, struct tc_key_slot *slot)
{
	const struct tc_leg *leg = binding->leg;

	slot->entry = NULL;
	slot->task = NULL;
	if (form == TC_KEY_TASK) {
		slot->task = tc_slot_of_task(binding, event);
		slot->starts = &slot->task->starts;
		return;
	}
	if (form == TC_KEY_FIELD) {
		slot->key[0] = tc_load(&binding->key[0]->load, event);
		slot->entry = tc_map_seek_words(&leg->map, slot->key, 1);
	} else {
		for (uint32_t i = 0; i < TC_MIN(leg->key.parts, TC_KEY_PARTS); i++)
			slot->key[i] =
				leg->key.identities[i] < TC_IDENTITY_TASK
					? tc_eval(binding->key[i], event, NULL).u
					: (uintptr_t)tc_life_of(tc_analysis_of(binding)->run,
								binding->key[i],
								leg->key.identities[i], event);
		slot->entry = tc_map_seek(&leg->map, slot->key);
	}
	slot->starts = &slot->entry->value;
}

/* The slot is not valid afterwards. */
TC_INLINE void tc_key_slot_set(struct tc_leg *leg, const struct tc_key_slot *slot,
			       struct tc_start *starts)
{
	if (!slot->entry || (starts && *slot->starts))
		*slot->starts = starts;
	else if (starts)
		tc_map_fill(&leg->map, slot->entry, slot->key, starts);
	else
		tc_map_clear(&leg->map, slot->entry);
}

TC_INLINE struct tc_start *tc_start_origin(const struct tc_analysis *analysis,
					   const struct tc_start *start)
{
	struct tc_start *origin = NULL;

	if (analysis->plan.layout.origin)
		memcpy(&origin, &start->saved[analysis->plan.layout.origin], sizeof origin);
	return origin;
}

TC_INLINE void tc_start_release(struct tc_analysis *analysis, struct tc_start *start)
{
	start->next = analysis->matcher.spare_starts;
	analysis->matcher.spare_starts = start;
}

#endif
