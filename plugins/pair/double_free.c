#include "double_free.h"

#include "common/resource.h"

#define RECENT_BITS 16
/* The kernel frees far more often and reuses addresses at once, so its table stays in the cache. */
#define KERNEL_RECENT_BITS 10
#define MOST_REPLAYS 256
/* Events are switched on and off one by one, so the first and last 1/20 may lack some. */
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
	bool may_be_reissued;	      /* by an allocator that has no probe */
	struct tc_replay *replays[2]; /* for the stacks that were not kept */
};

struct tc_double_frees {
	struct tc_analysis *analysis;
	struct tc_want key, site, place, unseen_until, unprobed, thread_cache;
	bool owned;
	uint64_t events, edge_events;
	struct tc_map suspects, threads;
	TC_VEC(struct suspect *) in_order;
	struct tc_map orphan_sites; /* the set of those that freed what was never seen allocated */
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

struct tc_error *tc_double_frees_create(struct tc_analysis *analysis, struct tc_double_frees **out)
{
	/* The kernel frees too often to name each stack, so suspects get theirs from a replay. */
	const bool stacks = tc_analysis_event_type(analysis, 0)->source == TC_SOURCE_ADAPTER;
	struct tc_want unseen_until;

	TC_TRY(tc_analysis_want(analysis, "unseen_until", &unseen_until));
	if (!unseen_until.found || tc_analysis_missing_ends(analysis))
		return NULL;
	const uint32_t bits = stacks ? RECENT_BITS : KERNEL_RECENT_BITS;
	struct tc_double_frees *detector = *out =
		tc_alloc(1, sizeof *detector + (sizeof *detector->recent << bits));

	detector->recent_bits = bits;
	detector->analysis = analysis;
	detector->unseen_until = unseen_until;
	detector->owned = true;
	detector->edge_events = count_samples(analysis) / PARTS_OF_EDGE;
	tc_map_init(&detector->suspects, 4);
	tc_map_init(&detector->threads, 1);
	tc_map_init(&detector->orphan_sites, 1);
	TC_TRY(tc_analysis_want(analysis, "end.unprobed", &detector->unprobed));
	TC_TRY(tc_analysis_want(analysis, "thread_cache", &detector->thread_cache));
	TC_TRY(tc_analysis_want(analysis, "end._key", &detector->key));
	TC_TRY(tc_analysis_want(analysis, stacks ? "end.site" : "caller(end.call_site)",
				&detector->site));
	return tc_analysis_want(analysis, stacks ? "end.stack" : "end.call_site", &detector->place);
}

void tc_double_frees_destroy(struct tc_double_frees *detector)
{
	if (!detector)
		return;
	tc_map_deinit(&detector->suspects);
	free(detector->in_order.at);
	tc_map_deinit(&detector->threads);
	tc_map_deinit(&detector->orphan_sites);
	tc_arena_deinit(&detector->arena);
	free(detector);
}

static struct thread *thread_of(struct tc_double_frees *detector, const struct tc_event *event)
{
	const struct tc_task *task =
		tc_machine_task_of(tc_analysis_machine(detector->analysis), event);
	const uint64_t serial = task->life.serial;
	struct thread *thread =
		tc_map_ensure(&detector->threads, &serial, &detector->arena, sizeof *thread);

	thread->life = &task->life;
	thread->leads = task->life.id == task->process->id;
	return thread;
}

void tc_double_frees_add_start(struct tc_double_frees *detector, const struct tc_pair *start)
{
	detector->events++;
	if (detector->thread_cache.found)
		thread_of(detector, start->event)->last_start = detector->events;
}

static union tc_value as_stack(const struct tc_double_frees *detector, const struct tc_event *event,
			       union tc_value place)
{
	if (detector->place.kind == TC_KIND_STACK)
		return place;
	const char *site = tc_machine_symbol(tc_analysis_machine(detector->analysis), event,
					     place.u, TC_ADDRESS_RETURN);

	return (union tc_value){ .stack = tc_pool_frames(
					 tc_analysis_pool(detector->analysis),
					 (struct tc_frames){ &site, detector->place.found }) };
}

static void suspect(struct tc_double_frees *detector, const struct release *first,
		    const struct release *second, const struct tc_pair *end,
		    const struct thread *thread)
{
	const uint64_t key[] = { (uintptr_t)first->row, first->place.u, second->place.u,
				 (uintptr_t)thread };

	if (!first->owner && (!first->row || detector->events <= detector->edge_events))
		return;
	if (tc_pair_get(end, detector->unseen_until).u >= first->time_ns ||
	    tc_machine_lost_until_ns(tc_analysis_machine(detector->analysis), second->time_ns) >
		    first->time_ns)
		return;
	struct suspect *found = tc_map_get(&detector->suspects, key);

	if (!found) {
		found = TC_NEW(&detector->arena, struct suspect);
		*found = (struct suspect){
			*first, *second,	  tc_pair_get(end, detector->site).text, 0,
			thread, detector->events, tc_pair_get(end, detector->unprobed).u
		};
		found->first.place = as_stack(detector, end->event, first->place);
		found->second.place = as_stack(detector, end->event, second->place);
		tc_map_put(&detector->suspects, key, found);
		tc_vec_push(&detector->in_order, found);
	}
	found->count++;
}

void tc_double_frees_add_end(struct tc_double_frees *detector, const struct tc_pair *end)
{
	struct thread *thread =
		detector->thread_cache.found ? thread_of(detector, end->event) : NULL;
	const struct release now = {
		tc_pair_get(end, detector->key).u,
		end->end_ns,
		end->event->position,
		detector->owned ? tc_analysis_owner(detector->analysis, end->event) : NULL,
		end->row,
		tc_pair_get(end, detector->place),
	};
	const uint64_t mixed = now.key + (now.owner ? (uint64_t)now.owner->serial << 20 : 0);
	struct release *last =
		&detector->recent[mixed * 0x9e3779b97f4a7c15U >> (64 - detector->recent_bits)];

	detector->owned = now.owner;
	detector->events++;
	if (thread)
		thread->last_end = detector->events;
	if (!now.row && last->time_ns && last->key == now.key && last->owner == now.owner) {
		suspect(detector, last, &now, end, thread);
		return;
	}
	*last = now;
	if (!now.row && !now.owner)
		tc_map_put(&detector->orphan_sites,
			   (uint64_t[]){ tc_pair_get(end, detector->site).u }, detector);
}

static bool is_false_alarm(const struct tc_double_frees *detector, const struct suspect *suspect)
{
	const struct thread *thread = suspect->thread;

	/* A site with orphan frees gets objects with no event, as from a bulk allocation. */
	if (!suspect->first.owner)
		return detector->events - suspect->number < detector->edge_events ||
		       tc_map_get(&detector->orphan_sites, &(uint64_t){ (uintptr_t)suspect->site });
	/* glibc aborts on a real double free, but repeats frees itself when a thread exits. */
	if (!thread ||
	    (suspect->first.row && suspect->number == TC_MAX(thread->last_start, thread->last_end)))
		return false;
	return suspect->may_be_reissued ||
	       (!thread->leads && thread->life->end_ns && suspect->number > thread->last_start);
}

static struct tc_replay *replay_of(const struct tc_double_frees *detector,
				   const struct release *release)
{
	return tc_analysis_replay(detector->analysis,
				  &(struct tc_replay_spec){ release->time_ns,
							    release->time_ns,
							    TC_REPLAY_SAMPLE,
							    { { release->position } },
							    .stacks = true });
}

void tc_double_frees_settle(struct tc_double_frees *detector)
{
	size_t replays = 0;

	tc_vec_for(each, &detector->in_order) {
		struct suspect *suspect = *each;

		if (detector->place.kind == TC_KIND_STACK || is_false_alarm(detector, suspect) ||
		    replays++ >= MOST_REPLAYS)
			continue;
		suspect->replays[0] = replay_of(detector, &suspect->first);
		suspect->replays[1] = replay_of(detector, &suspect->second);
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

static struct tc_table *add_table(const struct tc_double_frees *detector)
{
	struct tc_analysis *analysis = detector->analysis;
	const struct tc_column columns[] = {
		{ "count", TC_KIND_COUNT, TC_ROLE_SUM },
		{ "time_ns", TC_KIND_TIME, TC_ROLE_MAX },
		{ "pid", TC_KIND_INT, TC_ROLE_MAX, TC_SHOW_IF_NONZERO },
		{ "key", detector->key.kind, TC_ROLE_MAX },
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

void tc_double_frees_report(struct tc_double_frees *detector)
{
	const int stack = tc_group_index(detector->analysis, "stack", TC_KIND_STACK);
	const char *name = tc_analysis_name(detector->analysis);
	struct tc_table *table = add_table(detector);

	tc_analysis_searched(detector->analysis, TC_FINDING_DOUBLE_FREE);
	tc_vec_for(entry, &detector->in_order) {
		const struct suspect *each = *entry;
		const struct tc_row *row = each->first.row;

		if (is_false_alarm(detector, each))
			continue;
		const struct tc_finding finding = {
			TC_FINDING_DOUBLE_FREE,
			.time_ns = each->second.time_ns,
			.count = each->count,
			.stack = whole_stack(each->replays[1], each->second.place).stack,
			.origin = row && stack >= 0 ? row->group[stack].stack : NULL,
		};

		tc_analysis_found(detector->analysis, &finding);
		tc_analysis_note(detector->analysis,
				 "%s: something %s released twice: see %s-double-frees", name,
				 detector->owned ? "was" : "may have been", name);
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
