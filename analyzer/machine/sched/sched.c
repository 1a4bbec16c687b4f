/* The model's life: which events it takes, and the questions that it answers. */
#include "machine/sched/model.h"

static bool shows_every_hit(const struct tc_event_type *type)
{
	return !type->thinned && !type->filtered;
}

/* Whether a type is recorded whose name differs from this one's only in the given word. */
static bool has_counterpart(const struct tc_recording *recording, const struct tc_event_type *type,
			    const char *word, const char *other)
{
	const char *at = strstr(type->name, word);
	TC_FREED char *name =
		tc_format("%.*s%s%s", (int)(at - type->name), type->name, other, at + strlen(word));

	for (uint32_t i = 0; i < recording->type_count; i++)
		if (!recording->types[i]->thinned && strcmp(recording->types[i]->name, name) == 0)
			return true;
	return false;
}

/* Whether the model can rely on the type's events. */
static bool is_usable(const struct tc_recording *recording, const struct tc_event_type *type,
		      enum tc_sched_kind kind)
{
	if (!(type->has & TC_HAS_TIME) || !(type->has & TC_HAS_TID))
		return false;
	if (kind == TC_SCHED_CPU_SAMPLE)
		return type->has & (TC_HAS_IP | TC_HAS_CHAIN);
	if (kind == TC_SCHED_HANDLER_ENTRY)
		return shows_every_hit(type) && type->has & TC_HAS_CPU &&
		       has_counterpart(recording, type, "_entry", "_exit");
	if (kind == TC_SCHED_CALL_ENTRY)
		return !type->thinned && has_counterpart(recording, type, "_enter", "_exit");
	return kind == TC_SCHED_SWITCH ? shows_every_hit(type) : !type->thinned;
}

/* "local_timer" of irq_vectors:local_timer_entry, and "read" of syscalls:sys_enter_read. */
static const char *name_in_type(struct tc_pool *pool, const struct tc_event_type *type,
				enum tc_sched_kind kind)
{
	const char *name = strchr(type->name, ':');

	if (kind == TC_SCHED_CALL_ENTRY)
		return tc_pool_text(pool, strstr(name, "_enter_") + strlen("_enter_"));
	return kind == TC_SCHED_HANDLER_ENTRY
		       ? tc_pool_bytes(pool, name + 1, strlen(name + 1) - strlen("_entry"))
		       : NULL;
}

static void note_input(struct tc_sched *sched, const struct tc_event_type *type,
		       const struct tc_sched_format *format)
{
	const bool whole = shows_every_hit(type);

	sched->has_switches |= format->kind == TC_SCHED_SWITCH;
	sched->has_switch_records |= format->kind == TC_SCHED_SWITCH_RECORD;
	sched->has_waking |= format->kind == TC_SCHED_WAKING && whole;
	sched->has_wakeups |= format->kind == TC_SCHED_WAKEUP && whole;
	sched->has_raw_calls |= format->kind == TC_SCHED_CALL_ENTRY && format->named && whole;
	sched->has_device_handlers |=
		format->kind == TC_SCHED_HANDLER_ENTRY && format->handler == TC_HANDLER_DEVICE;
	sched->sees_refills |= format->kind == TC_SCHED_UNTHROTTLE;
	if (format->kind == TC_SCHED_SWITCH || format->kind == TC_SCHED_SWITCH_RECORD)
		sched->knows_holders |= sched->recording->all_tasks && type->has & TC_HAS_CPU;
}

static void choose_inputs(struct tc_sched *sched)
{
	const struct tc_recording *recording = sched->recording;
	TC_DEFER(tc_map_deinit) struct tc_map names;

	tc_map_init(&names, 1);
	sched->inputs =
		tc_arena_alloc(&sched->arena, recording->type_count * sizeof *sched->inputs);
	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];
		struct tc_sched_input *input = &sched->inputs[i];
		const uint64_t name = (uintptr_t)tc_pool_text(sched->pool, type->name);

		*input = (struct tc_sched_input){ sched, tc_sched_format_of(type) };
		const enum tc_sched_kind kind = input->format.kind;

		/* An event that was recorded twice over would switch everything twice. */
		if (!kind || !is_usable(recording, type, kind) ||
		    tc_map_put(&names, &name, input)) {
			input->format = (struct tc_sched_format){ .flags = input->format.flags };
			continue;
		}
		input->name = input->format.named ? sched->paths->none
						  : name_in_type(sched->pool, type, kind);
		input->has_stack =
			kind == TC_SCHED_CPU_SAMPLE ||
			(kind <= TC_SCHED_WAKEUP && type->has & (TC_HAS_CHAIN | TC_HAS_USER_STACK));
		note_input(sched, type, &input->format);
	}
	for (uint32_t i = 0; i < recording->type_count; i++) {
		struct tc_sched_input *input = &sched->inputs[i];

		if (input->format.kind == TC_SCHED_SWITCH_RECORD && sched->has_switches &&
		    recording->all_tasks)
			input->format.kind = TC_SCHED_NONE;
		input->has_stack &= input->format.kind != TC_SCHED_WAKEUP || !sched->has_waking;
	}
	sched->sees_switch_ins = recording->all_tasks || sched->has_switch_records;
}

bool tc_sched_can_follow(const struct tc_recording *recording)
{
	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];
		const enum tc_sched_kind kind = strstr(type->name, "switch")
							? tc_sched_format_of(type).kind
							: TC_SCHED_NONE;

		if ((kind == TC_SCHED_SWITCH || kind == TC_SCHED_SWITCH_RECORD) &&
		    is_usable(recording, type, kind))
			return true;
	}
	return false;
}

struct tc_sched *tc_sched_create(struct tc_machine *machine, const struct tc_recording *recording,
				 struct tc_pool *pool, uint64_t first_ns, uint64_t last_ns)
{
	struct tc_sched *sched = tc_alloc(1, sizeof *sched);
	struct tc_history *history = tc_alloc(1, sizeof *history);
	struct tc_paths *paths = &history->paths;

	*sched = (struct tc_sched){ .paths = paths,
				    .machine = machine,
				    .recording = recording,
				    .pool = pool,
				    .first_ns = first_ns,
				    .last_ns = last_ns };
	tc_history_init(history, pool);
	tc_journal_init(&sched->journal, history);
	tc_losses_init(&sched->losses, recording);
	tc_map_init(&sched->handlers, 2);
	tc_map_init(&sched->interruptions, 2);
	tc_map_init(&sched->wakeups_by_names, 2);
	tc_map_init(&sched->wake_clues, 1);
	tc_map_init(&sched->sleep_clues, 1);
	tc_map_init(&sched->suspected, 2);
	tc_map_init(&sched->disks.issued_by_request, 2);
	tc_map_init(&sched->disks.by_name, 1);
	tc_map_init(&sched->quotas.throttles, 2);
	tc_map_init(&sched->quotas.groups, 1);
	tc_map_init(&sched->quotas.refills, 1);
	tc_map_init(&sched->quotas.suspicions, 2);
	sched->idle =
		tc_path_of(paths, (struct tc_hop){ .culprit = tc_pool_text(pool, "[idle]") }, NULL);
	sched->unseen_holder = tc_path_of(paths, (struct tc_hop){ 0 }, NULL);
	sched->nobody = tc_path_of(
		paths, (struct tc_hop){ .comm = paths->none, .cause = TC_CAUSE_UNKNOWN }, NULL);
	sched->no_cpu = tc_sched_cpu(sched, -1);
	choose_inputs(sched);
	return sched;
}

void tc_sched_destroy(struct tc_sched *sched)
{
	if (!sched)
		return;
	struct tc_map *const maps[] = {
		&sched->handlers,	   &sched->interruptions,
		&sched->wakeups_by_names,  &sched->wake_clues,
		&sched->sleep_clues,	   &sched->suspected,
		&sched->disks.by_name,	   &sched->disks.issued_by_request,
		&sched->quotas.throttles,  &sched->quotas.groups,
		&sched->quotas.suspicions, &sched->quotas.refills,
	};

	for (size_t i = 0; i < TC_COUNT_OF(maps); i++)
		tc_map_deinit(maps[i]);
	tc_journal_deinit(&sched->journal);
	free(sched->journal.history);
	tc_losses_deinit(&sched->losses);
	free(sched->by_serial.at);
	free(sched->threads.at);
	free(sched->by_number.at);
	free(sched->cpus.at);
	tc_arena_deinit(&sched->arena);
	free(sched);
}

const struct tc_sched_input *tc_sched_input(const struct tc_sched *sched, uint16_t type_index)
{
	return &sched->inputs[type_index];
}

void tc_sched_finish(struct tc_sched *sched)
{
	const uint64_t end_ns = sched->recording->last_ns;
	struct tc_stretch stretches[TC_MAX_ABSENCE_STRETCHES];

	tc_vec_for(cpu, &sched->cpus)
		tc_sched_flush(sched, *cpu, end_ns);
	tc_vec_for(each, &sched->threads) {
		struct tc_sched_thread *thread = *each;
		const size_t count =
			thread->phase == TC_PHASE_RUNNING || thread->is_dead
				? 0
				: tc_absence_describe(sched, thread, NULL, end_ns, stretches);

		tc_sched_add(sched, thread, stretches, count);
	}
	tc_map_for(slot, &sched->suspected) {
		const struct tc_suspected_time *time = slot->value;
		const int64_t moved_ns =
			tc_suspicion_is_confirmed(time->suspicion) ? time->total_ns : 0;

		time->thread->totals.state_ns[TC_THREAD_RUNNABLE] -= moved_ns;
		time->thread->totals.state_ns[TC_THREAD_THROTTLED] += moved_ns;
	}
	tc_journal_finish(&sched->journal);
	sched->finished = true;
}

/* Whether nothing has happened on its CPU since then, as is so for most pairs. */
static bool ran_throughout(struct tc_sched *sched, const struct tc_sched_thread *thread,
			   uint64_t begin_ns, uint64_t end_ns)
{
	const struct tc_sched_cpu *cpu = thread->cpu;

	return begin_ns >= cpu->flushed_ns && begin_ns < end_ns && !cpu->handler_count &&
	       !tc_losses_since(&sched->losses, cpu->flushed_ns, end_ns);
}

void tc_sched_explain(struct tc_sched *sched, const struct tc_task *task, uint64_t begin_ns,
		      uint64_t end_ns, struct tc_path_times *times)
{
	struct tc_journal *journal = &sched->journal;
	struct tc_sched_thread *thread = task ? tc_sched_thread(sched, task) : NULL;

	if (!thread) {
		tc_journal_walk(journal, (struct tc_stretch){ end_ns, sched->nobody, .tid = -1 },
				begin_ns, times);
		return;
	}
	if (thread->phase == TC_PHASE_RUNNING && ran_throughout(sched, thread, begin_ns, end_ns)) {
		tc_journal_walk(journal,
				(struct tc_stretch){ end_ns, thread->running, .tid = thread->tid },
				begin_ns, times);
		return;
	}
	if (thread->phase == TC_PHASE_RUNNING)
		tc_sched_flush(sched, thread->cpu, end_ns);
	if (end_ns <= thread->tracked_ns || sched->finished) {
		tc_journal_walk_track(journal, thread->track, begin_ns, end_ns, times);
		return;
	}
	struct tc_stretch stretches[TC_MAX_ABSENCE_STRETCHES];
	const size_t count = tc_absence_describe(sched, thread, NULL, end_ns, stretches);

	if (begin_ns < thread->tracked_ns)
		tc_journal_walk_track(journal, thread->track, begin_ns, thread->tracked_ns, times);
	begin_ns = TC_MAX(begin_ns, thread->tracked_ns);
	for (struct tc_stretch *stretch = stretches; stretch < stretches + count; stretch++) {
		stretch->end_ns = TC_MIN(stretch->end_ns, end_ns);
		tc_journal_walk(journal, *stretch, begin_ns, times);
		begin_ns = TC_MAX(begin_ns, stretch->end_ns);
	}
}

void tc_sched_settle(struct tc_sched *sched, struct tc_path_times *times)
{
	tc_journal_finish(&sched->journal);
	tc_paths_settle(sched->paths, times, tc_suspicion_proof);
}

struct tc_journal *tc_sched_journal(struct tc_sched *sched)
{
	return &sched->journal;
}

/* Marks the times at which a stretch that is yet to be added may begin or end. */
static void mark_pending(struct tc_sched *sched)
{
	struct tc_journal *journal = &sched->journal;

	tc_vec_for(each, &sched->threads) {
		const struct tc_absence *absence = &(*each)->absence;

		/* A start that its thread's exit ends is explained last of all. */
		if ((*each)->totals.task->life.end_ns)
			tc_journal_mark(journal, (*each)->track, (*each)->totals.task->life.end_ns);
		if ((*each)->phase == TC_PHASE_ASLEEP || (*each)->phase == TC_PHASE_QUEUED)
			tc_journal_mark(journal, NULL, absence->begin_ns);
		if ((*each)->phase == TC_PHASE_QUEUED)
			tc_journal_mark(journal, NULL, absence->queued_ns);
	}
	tc_vec_for(cpu, &sched->cpus)
		tc_journal_mark(journal, NULL, (*cpu)->went_idle_ns);
	tc_map_for(slot, &sched->quotas.throttles) {
		const struct tc_quota_holds *throttles = slot->value;

		for (size_t i = 0; i < TC_KEPT_THROTTLES; i++) {
			tc_journal_mark(journal, NULL, throttles->at[i].begin_ns);
			tc_journal_mark(journal, NULL, throttles->at[i].end_ns);
		}
	}
	tc_journal_mark(journal, NULL, sched->quotas.refill_ns);
	tc_journal_mark(journal, NULL, sched->losses.end_ns);
}

void tc_sched_compact(struct tc_sched *sched, uint64_t oldest_ns, uint64_t now_ns)
{
	tc_losses_since(&sched->losses, 0, now_ns);
	mark_pending(sched);
	tc_journal_compact(&sched->journal, oldest_ns);
}

const struct tc_thread_totals *tc_sched_thread_totals(struct tc_sched *sched, size_t index)
{
	return index < sched->threads.count ? &sched->threads.at[index]->totals : NULL;
}

const struct tc_cpu_totals *tc_sched_cpu_totals(const struct tc_sched *sched, size_t index)
{
	return sched->knows_holders && index < sched->cpus.count ? &sched->cpus.at[index]->totals
								 : NULL;
}
