#include "engine/blocked.h"

#include "engine/findings.h"
#include "engine/selection.h"
#include "perfdata/kept.h"
#include "table/table.h"

#define MAX_FRAMES 64
/* Longer than any healthy device or kernel lock keeps a thread. */
#define HUNG_NS 1000000000

/* Threads of one name, state and stack. */
struct alike_threads {
	struct tc_finding finding; /* with the state as its cause */
	bool is_kernel;
};

struct census {
	struct tc_pool *pool;
	struct tc_selection selection;
	struct tc_map by_key;
	TC_VEC(struct alike_threads *) groups;
	struct tc_arena arena;
};

static void census_deinit(struct census *census)
{
	tc_selection_deinit(&census->selection);
	tc_map_deinit(&census->by_key);
	free(census->groups.at);
	tc_arena_deinit(&census->arena);
}

static size_t length_of(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static const struct tc_stack *stack_of(struct tc_pool *pool, struct json_object *thread)
{
	struct json_object *frames = json_object_object_get(thread, "stack");
	const uint32_t count = (uint32_t)TC_MIN(length_of(frames), MAX_FRAMES);
	const char *names[MAX_FRAMES];

	for (uint32_t i = 0; i < count; i++) {
		const char *name = json_object_get_string(json_object_array_get_idx(frames, i));

		names[i] = name ? name : "";
	}
	return tc_pool_frames(pool, (struct tc_frames){ names, count, .in_kernel = count });
}

/* A thread of a frozen cgroup shows as asleep, in the code that delivers signals. */
static const char *state_of(const char *letter, const struct tc_stack *stack)
{
	const struct tc_frames frames = tc_stack_frames(stack);

	if (frames.count &&
	    tc_glob_matches("@(do_freezer_trap|__refrigerator|get_signal)?(.*)",
			    tc_frame(frames, 0)) &&
	    strchr("SD", *letter))
		return "frozen";
	return *letter == 'D' ? "uninterruptible" : *letter == 'S' ? "asleep" : "stopped";
}

static void add_thread(struct census *census, struct json_object *thread)
{
	struct tc_pool *pool = census->pool;
	const char *comm = tc_pool_text(pool, tc_json_text(thread, "comm"));
	const char *cgroup = tc_pool_text(pool, tc_json_text(thread, "cgroup"));
	const int32_t pid = (int32_t)tc_json_number(thread, "pid");
	const int32_t tid = (int32_t)tc_json_number(thread, "tid");
	const int64_t blocked_ns = tc_json_number(thread, "blocked_ns");

	if (blocked_ns <= 0 ||
	    !tc_selection_takes_thread(&census->selection, pid, tid, comm, cgroup))
		return;
	const struct tc_stack *stack = stack_of(pool, thread);
	const char *state = state_of(tc_json_text(thread, "state"), stack);
	const bool woke = tc_json_number(thread, "woke");
	const uint64_t key[] = { (uintptr_t)comm, (uintptr_t)stack, (uintptr_t)state, woke };
	struct alike_threads *group =
		tc_map_ensure(&census->by_key, key, &census->arena, sizeof *group);
	struct tc_finding *finding = &group->finding;

	if (!finding->count++) {
		*group = (struct alike_threads){ { TC_FINDING_HANG, .comm = comm, .count = 1,
						   .stack = stack, .cause = state, .name = cgroup,
						   .has_ended = woke },
						 tc_json_number(thread, "kernel") };
		tc_vec_push(&census->groups, group);
	}
	if (blocked_ns > finding->worst_ns) {
		finding->worst_ns = finding->cost = blocked_ns;
		finding->pid = pid;
		finding->tid = tid;
	}
}

/* Most threads sleep for want of work, a shell stops its jobs, and some drivers idle in state D. */
static enum tc_certainty judge(const struct alike_threads *group)
{
	if (group->finding.worst_ns < HUNG_NS)
		return TC_HARMLESS;
	return !group->is_kernel &&
			       tc_glob_matches("@(uninterruptible|frozen)", group->finding.cause)
		       ? TC_CERTAIN
		       : TC_POSSIBLE;
}

static void add_table(const struct census *census, struct tc_search *search,
		      struct tc_result *result)
{
	static const struct tc_column columns[] = {
		{ "comm", TC_KIND_TEXT },
		{ "state", TC_KIND_TEXT },
		{ "until", TC_KIND_TEXT },
		{ "threads", TC_KIND_COUNT, TC_ROLE_SUM },
		{ "at_least_ns", TC_KIND_DURATION, TC_ROLE_MAX },
		{ "stack", TC_KIND_STACK },
	};
	struct tc_table *table = tc_result_add_table(
		result, "blocked", "threads that were blocked before the recording began",
		TC_VIEW_ROWS, NULL, 0);

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_sort_by(table, "state,at_least_ns");
	search->table = tc_pool_text(census->pool, "blocked");
	tc_vec_for(each, &census->groups) {
		struct tc_finding *finding = &(*each)->finding;

		tc_table_add_row(
			table, NULL,
			(union tc_value[]){ { .text = finding->comm },
					    { .text = finding->cause },
					    { .text = finding->has_ended ? "it woke" : "the end" },
					    { .i = finding->count },
					    { .i = finding->worst_ns },
					    { .stack = finding->stack } });
		tc_finding_keep_texts(finding, census->pool);
		finding->certainty = judge(*each);
		if (finding->certainty != TC_HARMLESS)
			tc_vec_push(&search->found, *finding);
	}
}

struct tc_error *tc_add_blocked_threads(const struct tc_recording *recording,
					const struct tc_request *request, struct tc_result *result)
{
	const struct tc_selection_request *selection = &request->selection;
	TC_DEFER(tc_json_release) struct json_object *threads = NULL;
	TC_DEFER(census_deinit) struct census census = { result->pool };

	tc_map_init(&census.by_key, 4);
	/* They are on no CPU, began at no time of the recording, and have no event to test. */
	if (!tc_kept_folder(recording) || selection->cpus || selection->times || selection->where)
		return NULL;
	TC_AUTO(tc_error)
	struct tc_error *err = tc_kept_read(tc_kept_folder(recording), TC_KEPT_THREADS, &threads);

	if (err)
		tc_note(&result->notes,
			"%s: the threads that were blocked before it are left out: %s",
			recording->path, tc_error_message(err));
	TC_TRY(tc_selection_init(&census.selection, selection, recording));
	for (size_t i = 0; i < length_of(threads); i++)
		add_thread(&census, json_object_array_get_idx(threads, i));
	if (census.groups.count)
		add_table(&census, &request->findings->blocked, result);
	return NULL;
}
