/*
 * Each event that some window takes is stored once, with the numbers of those windows, in a spill
 * file. A window is a range of that file.
 */
#include "engine/replay.h"

#include "engine/analysis.h"
#include "engine/spill_file.h"
#include "expr/describe.h"
#include "machine/sched/event.h"

#include <tracecat/replay.h>

#define MAX_NAMED_THREADS 4

struct key_ops {
	const struct tc_op *parts[TC_KEY_PARTS];
};

/* The ways in which one type of event can carry an analysis's key. */
struct key_readers {
	TC_VEC(struct key_ops) ways;
};

struct tc_replay {
	struct tc_replay_spec spec;
	struct tc_analysis *analysis;
	struct tc_replays *all;
	uint32_t number;
	uint64_t first_offset, end_offset, next_offset;
};

/* Followed by the event, the numbers of the windows that choose among events, and the text. */
struct stored {
	const char *comm;
	const struct tc_stack *stack;
	uint32_t event_bytes, taker_count;
};

struct replayed_type {
	struct tc_detail_need detail;
	bool described;
	struct tc_description description;
	const struct tc_field *threads[MAX_NAMED_THREADS]; /* fields that name other threads */
	size_t thread_count;
};

struct tc_replays {
	struct tc_run *run;
	TC_VEC(struct tc_replay *) windows; /* by begin_ns while they are filled */
	TC_VEC(struct tc_replay *) active;
	size_t begun;
	uint64_t last_ns; /* of the last window */
	TC_VEC(struct tc_window) spans;
	struct tc_read_plan plan; /* of those spans, and no types */
	TC_VEC(struct tc_replay *) takers;
	struct replayed_type *types;
	struct tc_map key_readers; /* by analysis and type */
	struct tc_map field_names; /* to an op, by field */
	struct tc_expr_world world;
	struct tc_spill spill;
	struct tc_moment moment;
	const char *stored_text; /* of the moment */
};

struct tc_replay *tc_analysis_replay(struct tc_analysis *analysis,
				     const struct tc_replay_spec *spec)
{
	struct tc_run *run = analysis->run;
	struct tc_replay *replay = TC_NEW(&analysis->plan.arena, struct tc_replay);

	if (!run->replays) {
		run->replays = tc_alloc(1, sizeof *run->replays);
		run->replays->run = run;
		tc_map_init(&run->replays->key_readers, 2);
		tc_map_init(&run->replays->field_names, 1);
	}
	*replay = (struct tc_replay){ *spec, analysis, run->replays,
				      (uint32_t)run->replays->windows.count };
	if (spec->begin_ns <= spec->end_ns)
		tc_vec_push(&run->replays->windows, replay);
	return replay;
}

void tc_replays_destroy(struct tc_replays *replays)
{
	if (!replays)
		return;
	free(replays->windows.at);
	free(replays->active.at);
	free(replays->takers.at);
	free(replays->spans.at);
	tc_map_for(slot, &replays->key_readers)
		free(((struct key_readers *)slot->value)->ways.at);
	tc_map_deinit(&replays->key_readers);
	tc_map_deinit(&replays->field_names);
	tc_arena_deinit(&replays->world.arena);
	tc_machine_destroy(replays->world.machine);
	tc_spill_deinit(&replays->spill);
	free(replays);
}

static struct tc_scope scope_of(struct tc_replays *replays, uint16_t type_index)
{
	return (struct tc_scope){ &replays->world, replays->run->recording->types[type_index],
				  &replays->types[type_index].detail };
}

static void add_way(struct key_readers *readers, const struct tc_scope *scope, struct tc_terms key)
{
	struct key_ops ops = { 0 };

	for (size_t i = 0; i < key.count; i++) {
		TC_AUTO(tc_error)
		struct tc_error *err = tc_compile(scope, key.at[i].value, &ops.parts[i]);

		if (err || tc_op_is_missing(ops.parts[i]))
			return;
	}
	if (key.count)
		tc_vec_push(&readers->ways, ops);
}

/* An event that the analysis does not pair has a key if it has the fields of the start's. */
static const struct key_readers *
key_readers_of(struct tc_replays *replays, const struct tc_analysis *analysis, uint16_t type_index)
{
	const uint64_t key[] = { (uintptr_t)analysis, type_index };
	struct key_readers *readers = tc_map_get(&replays->key_readers, key);

	if (readers)
		return readers;
	const struct tc_scope scope = scope_of(replays, type_index);
	const struct tc_binding *start = tc_first_binding(&analysis->plan, 0, TC_EFFECT_OPEN);

	readers = TC_NEW(&replays->world.arena, struct key_readers);
	tc_vec_for(binding, &analysis->plan.bindings)
		if ((*binding)->event.type == scope.type)
			add_way(readers, &scope, (*binding)->key_terms);
	if (!readers->ways.count && start)
		add_way(readers, &scope, start->key_terms);
	tc_map_put(&replays->key_readers, key, readers);
	return readers;
}

static bool has_key(const struct tc_replay *window, const struct tc_event *event)
{
	const struct key_readers *readers =
		key_readers_of(window->all, window->analysis, event->type_index);

	tc_vec_for(way, &readers->ways) {
		bool same = true;

		for (size_t i = 0; same && i < TC_KEY_PARTS && way->parts[i]; i++)
			same = tc_eval(way->parts[i], event, NULL).u == window->spec.of[i].u;
		if (same)
			return true;
	}
	return false;
}

/* `threads` are those that the event's fields name, and -1 for the rest. */
TC_INLINE bool takes(const struct tc_replay *window, const struct tc_event *event,
		     const int32_t *threads)
{
	const struct tc_replay_spec *spec = &window->spec;
	bool named = event->tid == spec->of[0].i;

	if (spec->types && !spec->types[event->type_index])
		return false;
	switch (spec->scope) {
	case TC_REPLAY_CPU:
		return event->cpu == spec->of[0].i;
	case TC_REPLAY_THREAD:
		for (size_t i = 0; i < MAX_NAMED_THREADS; i++)
			named |= threads[i] == spec->of[0].i;
		return named && spec->of[0].i >= 0;
	case TC_REPLAY_KEY:
		return has_key(window, event);
	case TC_REPLAY_SAMPLE:
		return event->position == spec->of[0].u;
	default:
		return true;
	}
}

/* A window that takes everything need not be named beside each event. */
static bool chooses(const struct tc_replay *window)
{
	return window->spec.scope != TC_REPLAY_ALL || window->spec.types;
}

static char *describe(struct tc_replays *replays, const struct tc_event *event)
{
	struct replayed_type *type = &replays->types[event->type_index];
	const struct tc_scope scope = scope_of(replays, event->type_index);

	if (!type->described)
		type->description = tc_describe_type(&scope);
	type->described = true;
	return tc_describe_event(type->description, event);
}

static struct tc_error *store(struct tc_replays *replays, const struct tc_event *event)
{
	const struct tc_event_type *type = replays->run->recording->types[event->type_index];
	struct tc_machine *machine = replays->world.machine;
	struct stored head = {
		tc_machine_task_of(machine, event)->comm,
		.event_bytes =
			(uint32_t)((const char *)tc_event_detail(event) - (const char *)event),
	};
	bool stacks = false;

	tc_vec_for(window, &replays->takers) {
		stacks |= (*window)->spec.stacks;
		head.taker_count += chooses(*window);
	}
	if (stacks && type->has & TC_HAS_STACKS)
		head.stack = tc_machine_stack(machine, event);
	/* What a counter has to show is in its detail, which is not stored. */
	TC_FREED char *text = type->field_count ? NULL : describe(replays, event);
	const size_t text_bytes = text ? strlen(text) : 0;
	const uint64_t offset = replays->spill.size_bytes;
	void *room;

	/* Eight bytes can be read from anywhere in a payload. */
	TC_TRY(tc_spill_add(&replays->spill,
			    sizeof head + head.event_bytes + head.taker_count * sizeof(uint32_t) +
				    text_bytes + sizeof(uint64_t),
			    &room));
	uint32_t *number = mempcpy(mempcpy(room, &head, sizeof head), event, head.event_bytes);

	tc_vec_for(each, &replays->takers) {
		struct tc_replay *window = *each;

		if (chooses(window))
			*number++ = window->number;
		if (!window->end_offset)
			window->first_offset = window->next_offset = offset;
		window->end_offset = replays->spill.size_bytes;
	}
	if (text)
		memcpy(number, text, text_bytes);
	return NULL;
}

static struct tc_error *offer(struct tc_replays *replays, const struct tc_event *event)
{
	const struct replayed_type *type = &replays->types[event->type_index];
	int32_t threads[MAX_NAMED_THREADS] = { -1, -1, -1, -1 };

	while (replays->begun < replays->windows.count &&
	       replays->windows.at[replays->begun]->spec.begin_ns <= event->time_ns)
		tc_vec_push(&replays->active, replays->windows.at[replays->begun++]);
	for (size_t i = 0; i < type->thread_count; i++)
		threads[i] = (int32_t)tc_field_number(type->threads[i], event, 0);
	replays->takers.count = 0;
	for (size_t i = 0; i < replays->active.count;) {
		struct tc_replay *window = replays->active.at[i];

		if (window->spec.end_ns < event->time_ns) {
			replays->active.at[i] = replays->active.at[--replays->active.count];
			continue;
		}
		if (takes(window, event, threads))
			tc_vec_push(&replays->takers, window);
		i++;
	}
	return replays->takers.count ? store(replays, event) : NULL;
}

static void find_thread_fields(struct replayed_type *out, const struct tc_event_type *type)
{
	for (uint32_t i = 0; i < type->field_count; i++)
		if (tc_sched_field_is_tid(type, &type->fields[i]) &&
		    out->thread_count < MAX_NAMED_THREADS)
			out->threads[out->thread_count++] = &type->fields[i];
}

/* What the reader must deliver. */
static uint8_t *plan_types(struct tc_replays *replays)
{
	const struct tc_recording *recording = replays->run->recording;
	uint8_t *delivery = tc_alloc(recording->type_count, sizeof *delivery);

	replays->types = tc_arena_alloc(&replays->world.arena,
					recording->type_count * sizeof *replays->types);
	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];

		tc_vec_for(window, &replays->windows) {
			const struct tc_replay_spec *spec = &(*window)->spec;
			const bool detail = (spec->stacks && type->has & TC_HAS_STACKS) ||
					    !type->field_count || spec->scope == TC_REPLAY_KEY;

			if (!spec->types || spec->types[i])
				delivery[i] = TC_MAX(delivery[i],
						     detail ? TC_DELIVER_DETAIL : TC_DELIVER_EVENT);
		}
		if (recording->pid_namespace)
			delivery[i] = TC_MAX(delivery[i], TC_DELIVER_EVENT);
		replays->types[i].detail =
			(struct tc_detail_need){ delivery[i] == TC_DELIVER_DETAIL, true };
		find_thread_fields(&replays->types[i], type);
	}
	return delivery;
}

static int compare_windows(const void *left, const void *right)
{
	const struct tc_replay *a = *(struct tc_replay *const *)left;
	const struct tc_replay *b = *(struct tc_replay *const *)right;

	return TC_COMPARE(a->spec.begin_ns, b->spec.begin_ns);
}

/* Returns false once every window is over. */
static bool take_event(void *context, const struct tc_event *event)
{
	struct tc_replays *replays = context;
	struct tc_run *run = replays->run;

	if (event->type_index >= TC_RECORD_FIRST) {
		tc_machine_apply(replays->world.machine, event);
		return true;
	}
	if (event->time_ns > replays->last_ns)
		return false;
	tc_machine_move_tasks(replays->world.machine, event->time_ns);
	if (run->recording->pid_namespace)
		tc_machine_task_of(replays->world.machine, event);
	run->failure = offer(replays, event);
	return !run->failure;
}

static struct tc_error *read_windows(struct tc_replays *replays, struct tc_symbol_options symbols)
{
	struct tc_run *run = replays->run;
	/* Only samples tell which task in a namespace is which outside it, so all are read. */
	const bool reads_all = run->recording->pid_namespace;

	tc_vec_sort(&replays->windows, compare_windows);
	tc_vec_for(window, &replays->windows) {
		const struct tc_replay_spec *spec = &(*window)->spec;

		if (!replays->spans.count || (spec->begin_ns > replays->last_ns && !reads_all))
			tc_vec_push(&replays->spans,
				    (struct tc_window){ reads_all ? 0 : spec->begin_ns });
		replays->last_ns = TC_MAX(replays->last_ns, spec->end_ns);
		replays->spans.at[replays->spans.count - 1].end_ns = replays->last_ns;
	}
	replays->plan = (struct tc_read_plan){ NULL, replays->spans.at, replays->spans.count };
	symbols.trial = &replays->plan;
	TC_TRY(tc_machine_create(run->trace, &symbols, run->result->pool, &run->result->notes,
				 &replays->world.machine));
	TC_FREED uint8_t *delivery = plan_types(replays);
	struct tc_read_plan plan = replays->plan;

	plan.delivery = delivery;
	return tc_trace_visit(run->trace, &plan, take_event, replays);
}

struct tc_error *tc_replays_fill(struct tc_run *run, const struct tc_symbol_options *symbols)
{
	struct tc_replays *replays = run->replays;

	if (!replays || !replays->windows.count)
		return NULL;
	replays->world.recording = run->recording;
	replays->world.pool = run->result->pool;
	TC_TRY(read_windows(replays, *symbols));
	TC_TRY(TC_TAKE(run->failure));
	return tc_spill_finish(&replays->spill);
}

void tc_replays_settle(struct tc_replays *replays)
{
	if (replays && replays->world.machine)
		tc_machine_settle(replays->world.machine);
}

/* The stored event, or NULL if it is there for other windows only. */
static const struct tc_moment *moment_of(const struct tc_replay *replay,
					 const struct stored *stored)
{
	const struct tc_event *event = (const void *)(stored + 1);
	const uint32_t *numbers = (const void *)((const char *)event + stored->event_bytes);
	struct tc_replays *all = replay->all;
	bool taken = !chooses(replay);

	for (uint32_t i = 0; i < stored->taker_count; i++)
		taken |= numbers[i] == replay->number;
	if (!taken)
		return NULL;
	all->moment = (struct tc_moment){
		event,
		all->run->recording->types[event->type_index],
		stored->comm,
		replay->spec.stacks ? stored->stack : NULL,
	};
	all->stored_text = (const char *)(numbers + stored->taker_count);
	return &all->moment;
}

const struct tc_moment *tc_replay_next(struct tc_replay *replay)
{
	struct tc_replays *all = replay->all;
	const struct tc_moment *moment = NULL;

	while (!moment && replay->next_offset < replay->end_offset && !all->run->failure) {
		const void *stored = NULL;

		all->run->failure = tc_spill_read(&all->spill, &replay->next_offset, &stored);
		moment = stored ? moment_of(replay, stored) : NULL;
	}
	return moment;
}

void tc_replay_reset(struct tc_replay *replay)
{
	replay->next_offset = replay->first_offset;
}

const char *tc_replay_describe(struct tc_replay *replay)
{
	struct tc_replays *all = replay->all;
	TC_FREED char *text =
		all->moment.type->field_count ? describe(all, all->moment.event) : NULL;

	return tc_pool_text(all->world.pool, text ? text : all->stored_text);
}

const char *tc_replay_field_name(struct tc_replay *replay, const struct tc_field *field)
{
	struct tc_replays *all = replay->all;
	struct tc_expr_world *world = &all->world;
	const uint64_t key = (uintptr_t)field;
	const struct tc_op *op = tc_map_get(&all->field_names, &key);

	if (!op) {
		TC_FREED char *text = tc_format("name(%s)", field->name);

		op = tc_try_compile(&(struct tc_scope){ world, all->moment.type }, text);
		if (!op || op->kind != TC_KIND_TEXT)
			op = tc_op_blank(world, TC_KIND_TEXT);
		tc_map_put(&all->field_names, &key, (void *)op);
	}
	return tc_eval(op, all->moment.event, NULL).text;
}
