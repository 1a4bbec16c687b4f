#include "double_free.h"

#include "common/resource.h"

#define RECENT_BITS 16
/* The kernel frees far more often and reuses addresses at once, so its table stays in the cache. */
#define KERNEL_RECENT_BITS 10
#define MOST_REPLAYS 256
/* Events are switched on and off one by one, so this part at each end of a recording lacks some. */
#define PARTS_OF_EDGE 20

struct release {
	uint64_t key, time_ns, position;
	const struct tc_life *owner;
	const struct tc_row *row;
	union tc_value place; /* its stack, or else the address of its caller */
};

/* Numbers count the starts and ends of all threads. */
struct thread {
	const struct tc_life *life;
	bool leads;
	uint64_t last_start, last_end;
};

/* The second frees of one path, after the first frees of one other. */
struct suspect {
	struct release first, second; /* the earliest case */
	const char *site;
	int64_t count;
	const struct thread *thread; /* only where threads have a cache */
	uint64_t number;
	struct tc_replay *replays[2]; /* for the stacks that were not kept */
};

struct tc_twice {
	struct tc_analysis *analysis;
	struct tc_want key, site, place, unseen_until, thread_cache;
	bool owned;
	uint64_t events, edge_events;
	struct tc_map suspects, threads;
	TC_VEC(struct suspect *) in_order;
	struct tc_map frees_the_unseen; /* a set of sites */
	struct tc_arena arena;
	uint32_t recent_bits;
	struct release recent[];
};

static uint64_t count_samples(const struct tc_analysis *analysis)
{
	const struct tc_event_type *type;
	uint64_t samples = 0;

	for (size_t i = 0; (type = tc_analysis_event_type(analysis, i)); i++)
		samples += type->source == TC_SOURCE_ADAPTER ? 0 : type->samples;
	return samples;
}

struct tc_error *tc_twice_create(struct tc_analysis *analysis, struct tc_twice **out)
{
	/* The kernel frees too often to name each stack, so suspects get theirs from a replay. */
	const bool stacks = tc_analysis_event_type(analysis, 0)->source == TC_SOURCE_ADAPTER;
	struct tc_want unseen_until;

	TC_TRY(tc_analysis_want(analysis, "unseen_until", &unseen_until));
	if (!unseen_until.found || tc_analysis_missing_ends(analysis))
		return NULL;
	const uint32_t bits = stacks ? RECENT_BITS : KERNEL_RECENT_BITS;
	struct tc_twice *twice = *out =
		tc_alloc(1, sizeof *twice + (sizeof *twice->recent << bits));

	twice->recent_bits = bits;
	twice->analysis = analysis;
	twice->unseen_until = unseen_until;
	twice->owned = true;
	twice->edge_events = count_samples(analysis) / PARTS_OF_EDGE;
	tc_map_init(&twice->suspects, 4);
	tc_map_init(&twice->threads, 1);
	tc_map_init(&twice->frees_the_unseen, 1);
	TC_TRY(tc_analysis_want(analysis, "thread_cache", &twice->thread_cache));
	TC_TRY(tc_analysis_want(analysis, "end._key", &twice->key));
	TC_TRY(tc_analysis_want(analysis, stacks ? "end.site" : "caller(end.call_site)",
				&twice->site));
	return tc_analysis_want(analysis, stacks ? "end.stack" : "end.call_site", &twice->place);
}

void tc_twice_destroy(struct tc_twice *twice)
{
	if (!twice)
		return;
	tc_map_deinit(&twice->suspects);
	free(twice->in_order.at);
	tc_map_deinit(&twice->threads);
	tc_map_deinit(&twice->frees_the_unseen);
	tc_arena_deinit(&twice->arena);
	free(twice);
}

static struct thread *thread_of(struct tc_twice *twice, const struct tc_event *event)
{
	const struct tc_task *task =
		tc_machine_task_of(tc_analysis_machine(twice->analysis), event);
	const uint64_t serial = task->life.serial;
	struct thread *thread = tc_map_get(&twice->threads, &serial);

	if (!thread) {
		thread = TC_NEW(&twice->arena, struct thread);
		*thread = (struct thread){ &task->life, task->life.id == task->process->id };
		tc_map_put(&twice->threads, &serial, thread);
	}
	return thread;
}

void tc_twice_see_start(struct tc_twice *twice, const struct tc_pair *start)
{
	twice->events++;
	if (twice->thread_cache.found)
		thread_of(twice, start->event)->last_start = twice->events;
}

static union tc_value as_stack(const struct tc_twice *twice, const struct tc_event *event,
			       union tc_value place)
{
	if (twice->place.kind == TC_KIND_STACK)
		return place;
	const char *site = tc_machine_symbol(tc_analysis_machine(twice->analysis), event, place.u,
					     TC_ADDRESS_RETURN);

	return (union tc_value){ .stack = tc_pool_frames(
					 tc_analysis_pool(twice->analysis),
					 (struct tc_frames){ &site, twice->place.found }) };
}

static void suspect(struct tc_twice *twice, const struct release *first,
		    const struct release *second, const struct tc_pair *end,
		    const struct thread *thread)
{
	const uint64_t key[] = { (uintptr_t)first->row, first->place.u, second->place.u,
				 (uintptr_t)thread };

	if (!first->owner && (!first->row || twice->events <= twice->edge_events))
		return;
	if (tc_pair_get(end, twice->unseen_until).u >= first->time_ns ||
	    tc_machine_lost_until_ns(tc_analysis_machine(twice->analysis), second->time_ns) >
		    first->time_ns)
		return;
	struct suspect *found = tc_map_get(&twice->suspects, key);

	if (!found) {
		found = TC_NEW(&twice->arena, struct suspect);
		*found = (struct suspect){ *first, *second, tc_pair_get(end, twice->site).text,
					   0,	   thread,  twice->events };
		found->first.place = as_stack(twice, end->event, first->place);
		found->second.place = as_stack(twice, end->event, second->place);
		tc_map_put(&twice->suspects, key, found);
		tc_vec_push(&twice->in_order, found);
	}
	found->count++;
}

void tc_twice_see(struct tc_twice *twice, const struct tc_pair *end)
{
	struct thread *thread = twice->thread_cache.found ? thread_of(twice, end->event) : NULL;
	const struct release now = {
		tc_pair_get(end, twice->key).u,
		end->end_ns,
		end->event->position,
		twice->owned ? tc_analysis_owner(twice->analysis, end->event) : NULL,
		end->row,
		tc_pair_get(end, twice->place),
	};
	const uint64_t mixed = now.key + (now.owner ? (uint64_t)now.owner->serial << 20 : 0);
	struct release *last =
		&twice->recent[mixed * 0x9e3779b97f4a7c15U >> (64 - twice->recent_bits)];

	twice->owned = now.owner;
	twice->events++;
	if (thread)
		thread->last_end = twice->events;
	if (!now.row && last->time_ns && last->key == now.key && last->owner == now.owner) {
		suspect(twice, last, &now, end, thread);
		return;
	}
	*last = now;
	if (!now.row && !now.owner)
		tc_map_put(&twice->frees_the_unseen,
			   (uint64_t[]){ tc_pair_get(end, twice->site).u }, twice);
}

static bool is_innocent(const struct tc_twice *twice, const struct suspect *suspect)
{
	const struct thread *thread = suspect->thread;

	/* Code that frees what was never seen gets objects with no event, as from a bulk
	 * allocation. */
	if (!suspect->first.owner)
		return twice->events - suspect->number < twice->edge_events ||
		       tc_map_get(&twice->frees_the_unseen,
				  &(uint64_t){ (uintptr_t)suspect->site });
	/* glibc aborts on a real one. Its own come as it empties a thread's cache. */
	if (!thread ||
	    (suspect->first.row && suspect->number == TC_MAX(thread->last_start, thread->last_end)))
		return false;
	return !thread->leads && thread->life->end_ns && suspect->number > thread->last_start;
}

static struct tc_replay *replay_of(const struct tc_twice *twice, const struct release *release)
{
	return tc_analysis_replay(twice->analysis,
				  &(struct tc_replay_spec){ release->time_ns,
							    release->time_ns,
							    TC_REPLAY_SAMPLE,
							    { { release->position } },
							    .stacks = true });
}

void tc_twice_settle(struct tc_twice *twice)
{
	size_t replays = 0;

	tc_vec_for(each, &twice->in_order) {
		struct suspect *suspect = *each;

		if (twice->place.kind == TC_KIND_STACK || is_innocent(twice, suspect) ||
		    replays++ >= MOST_REPLAYS)
			continue;
		suspect->replays[0] = replay_of(twice, &suspect->first);
		suspect->replays[1] = replay_of(twice, &suspect->second);
	}
}

/* Without a call chain, the caller that the event names says more than its own address. */
static union tc_value whole_stack(struct tc_replay *replay, union tc_value kept)
{
	const struct tc_moment *moment = replay ? tc_replay_next(replay) : NULL;

	return moment && tc_stack_frames(moment->stack).count > 1
		       ? (union tc_value){ .stack = moment->stack }
		       : kept;
}

static struct tc_table *add_table(const struct tc_twice *twice)
{
	struct tc_analysis *analysis = twice->analysis;
	const struct tc_column columns[] = {
		{ "count", TC_KIND_COUNT, TC_ROLE_SUM },
		{ "time_ns", TC_KIND_TIME, TC_ROLE_MAX },
		{ "pid", TC_KIND_INT, TC_ROLE_MAX, TC_SHOW_IF_NONZERO },
		{ "key", twice->key.kind, TC_ROLE_MAX },
		{ "first_free", TC_KIND_STACK, TC_ROLE_MAX },
		{ "second_free", TC_KIND_STACK, TC_ROLE_MAX },
		{ "allocation", TC_KIND_STACK, TC_ROLE_MAX },
	};
	struct tc_table *table = tc_analysis_table(
		analysis, &(struct tc_table_spec){
				  .suffix = "double-frees",
				  .summary = "released twice, with no allocation seen between",
				  .view = TC_VIEW_LIST });

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_sort_by(table, "+time_ns");
	return table;
}

void tc_twice_report(struct tc_twice *twice)
{
	const int stack = tc_group_index(twice->analysis, "stack", TC_KIND_STACK);
	const char *name = tc_analysis_name(twice->analysis);
	struct tc_table *table = add_table(twice);

	tc_analysis_searched(twice->analysis, TC_FINDING_DOUBLE_FREE);
	tc_vec_for(entry, &twice->in_order) {
		const struct suspect *each = *entry;
		const struct tc_row *row = each->first.row;

		if (is_innocent(twice, each))
			continue;
		const struct tc_finding finding = {
			TC_FINDING_DOUBLE_FREE,
			.time_ns = each->second.time_ns,
			.count = each->count,
			.stack = whole_stack(each->replays[1], each->second.place).stack,
			.origin = row && stack >= 0 ? row->group[stack].stack : NULL,
		};

		tc_analysis_found(twice->analysis, &finding);
		tc_analysis_note(twice->analysis,
				 "%s: something %s released twice: see %s-double-frees", name,
				 twice->owned ? "was" : "may have been", name);
		tc_table_add_row(table, NULL,
				 (union tc_value[]){
					 { .i = each->count },
					 { each->second.time_ns },
					 { .i = each->first.owner ? each->first.owner->id : 0 },
					 { each->first.key },
					 whole_stack(each->replays[0], each->first.place),
					 { .stack = finding.stack },
					 { .stack = finding.origin },
				 });
	}
}
