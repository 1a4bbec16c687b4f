/* Which long pairs were held up, rather than usual or waiting for work, and what that cost. */
#include "common/chain.h"
#include "outlier.h"
#include "slow.h"

/* With fewer, one odd case moves the median, and nothing is said to be usual. */
#define LEAST_FOR_USUAL 8
/* No ordinary spread of one mode reaches four times its median. */
#define SLOW_OVER_USUAL 4
/* A thread's own work varies more, and a recipe with a quorum also catches unrelated pairs. */
#define SLOW_OVER_USUAL_IF_IN_DOUBT 10
/* People notice this, so it is slow even if it is usual. */
#define ALWAYS_SLOW_NS 100000000
/* A thread that is woken for fewer than this of its waits for a CPU is batch work. */
#define BATCH_WAKEUP_PERCENT 10

/* Cases that have half of the cost stand apart if they are no more than one in so many. */
#define GRAVE_ONE_IN 4

/* What some of an incident's pairs, of like length, add to it. */
struct like_cases {
	int octave;
	int64_t count, cost_ns;
};

/* The slow pairs of one victim, with one root cause. */
struct incident {
	struct tc_finding finding;
	const struct long_pairs *main; /* the costliest of them */
	int64_t main_cost_ns;
	struct long_pairs *worst;
	struct tc_cases cases;
	TC_VEC(struct like_cases) parts;
	struct tc_path_times times;
};

struct incidents {
	struct tc_analysis *analysis;
	const struct tc_policy *policy;
	struct tc_pool *pool;
	struct root_sums *roots;
	struct chain_places places;
	struct tc_map by_victim_and_root;
	TC_VEC(struct incident *) list;
	struct tc_arena arena;
};

/* -1 if that is not known. */
static int64_t usual_ns(const struct incidents *incidents, const struct activity *activity)
{
	const int64_t median_ns = activity->durations.count >= LEAST_FOR_USUAL
					  ? tc_hist_percentile(&activity->durations, 500)
					  : -1;

	/* A CPU that is always contended is no reason to expect a wait. */
	if (incidents->policy->measures == TC_MEASURES_CPU_WAIT && median_ns > TC_MAX_CLOCK_SKEW_NS)
		return -1;
	return median_ns;
}

/*
 * A wait that may be for work was a delay if the thread itself was kept from running. If it waited
 * for a task that was, that is the other task's delay, unless there is a sign of a lock between
 * them.
 */
static enum tc_certainty judge_wait(const struct root *root, bool is_unusual)
{
	const struct tc_hop *path = root->path;

	if (!path)
		return TC_HARMLESS;
	const enum tc_cause cause = root->is.cause;

	if (path->flags & TC_HOP_UNINTERRUPTIBLE)
		return TC_CERTAIN;
	/* A thread that is not made to wait for its I/O has chosen to. */
	if (!path->next)
		return tc_cause_is_sleep(cause) && cause != TC_CAUSE_STOPPED ? TC_HARMLESS
									     : TC_CERTAIN;
	const bool on_futex = root_waits_on_futex(path);
	const bool is_inversion = cause == TC_CAUSE_RUNNABLE && path->flags & TC_HOP_REAL_TIME;

	if (!root->is_most)
		return TC_HARMLESS;
	if (on_futex && root_is_imposed(cause) && (is_unusual || is_inversion))
		return TC_CERTAIN;
	return root_is_imposed(cause) || (on_futex && is_unusual) ? TC_POSSIBLE : TC_HARMLESS;
}

static bool is_own_work(const struct root *root)
{
	return root->path && !root->path->next && root->is.cause == TC_CAUSE_RUNNING &&
	       !root->is.is_stall;
}

static enum tc_certainty judge_tail(const struct incidents *incidents,
				    const struct long_pairs *pairs, const struct root *root,
				    int64_t usual)
{
	const struct tc_policy *policy = incidents->policy;
	const int64_t mean_ns = pairs->total_ns / pairs->count;
	const bool is_unusual = usual >= 0 && mean_ns / (policy->quorum || is_own_work(root)
								 ? SLOW_OVER_USUAL_IF_IN_DOUBT
								 : SLOW_OVER_USUAL) >=
						      usual;
	const bool imposed = root->path && root_is_imposed(root->is.cause);

	if (policy->measures == TC_MEASURES_CPU_WAIT)
		return TC_CERTAIN;
	if (policy->quorum && (!is_unusual || pairs->may_be_idle))
		return TC_HARMLESS;
	/* With no usual to go by, it must be plainly too long, or plainly not the task's doing. */
	if (!is_unusual && !root_is_abnormal(root) &&
	    !(mean_ns >= ALWAYS_SLOW_NS && (imposed || !pairs->may_be_idle)))
		return TC_HARMLESS;
	return pairs->may_be_idle ? judge_wait(root, is_unusual) : TC_CERTAIN;
}

static enum tc_certainty judge_hang(const struct long_pairs *pairs, const struct root *root)
{
	if (pairs->may_be_idle && (!root->path || root->is.cause == TC_CAUSE_RUNNING ||
				   judge_wait(root, false) != TC_CERTAIN))
		return TC_HARMLESS;
	return pairs->surely_open ? TC_CERTAIN : TC_POSSIBLE;
}

/* Whether the victim asked to give way, is batch work, or takes turns with its own kind or peer. */
static bool waits_by_choice(const struct incidents *incidents, const struct activity *activity,
			    const struct root *root, int64_t count)
{
	const struct tc_analysis *analysis = incidents->analysis;
	const struct tc_hop *path = root->path;
	const struct tc_hop *last = tc_last_hop(path);
	const struct habit *habit = activity->habit;
	const bool is_batch =
		(habit->waits - habit->preemptions) * 100 < habit->waits * BATCH_WAKEUP_PERCENT;

	if (root->is.cause == TC_CAUSE_THROTTLED)
		return is_batch;
	if (root->is.cause != TC_CAUSE_RUNNABLE || root_is_abnormal(root))
		return false;
	const int64_t turns = tc_analysis_wakeups(analysis, last->comm, last->culprit) +
			      tc_analysis_wakeups(analysis, last->culprit, last->comm);

	return path->flags & TC_HOP_NICED || last->culprit == last->comm || turns > count ||
	       is_batch;
}

static void add_pairs(struct incidents *incidents, struct long_pairs *pairs)
{
	const struct activity *activity = pairs->activity;
	const struct root root = root_of(incidents->roots, &pairs->times, NULL);
	const int64_t usual = usual_ns(incidents, activity);
	const enum tc_certainty certainty = pairs->kind == TC_FINDING_HANG
						    ? judge_hang(pairs, &root)
						    : judge_tail(incidents, pairs, &root, usual);

	if (certainty == TC_HARMLESS || activity->durations.count < incidents->policy->quorum)
		return;
	/* The thread's other events show that the start of its wait was stamped out of order. */
	if (incidents->policy->measures == TC_MEASURES_CPU_WAIT && root.path &&
	    (tc_cause_is_sleep(root.path->cause) || root.path->cause == TC_CAUSE_RUNNING))
		return;
	const uint64_t key[] = { activity->row->index, (uintptr_t)activity->comm,
				 (uintptr_t)activity->function, (uintptr_t)root.is.who,
				 (uint64_t)root.is.cause << 16 | pairs->kind << 8 | certainty };
	struct incident *incident = tc_map_ensure(&incidents->by_victim_and_root, key,
						  &incidents->arena, sizeof *incident);
	struct tc_finding *finding = &incident->finding;
	const bool is_usual = incidents->policy->measures != TC_MEASURES_CPU_WAIT &&
			      usual > pairs->total_ns / pairs->count / 2;
	const int64_t excess_ns =
		pairs->total_ns - (is_usual ? 0 : pairs->count * TC_MAX(usual, 0));
	/* A cause answers for its own length, and one behind a waker for all that waker's work. */
	const int64_t cost_ns =
		root.path && (!root.path->next || root.is.is_stall || pairs->may_be_idle)
			? TC_MIN(excess_ns, root.total_ns)
			: excess_ns;

	if (!incident->main) {
		*finding = (struct tc_finding){ pairs->kind, certainty, .comm = activity->comm,
						.root = root.is };
		tc_vec_push(&incidents->list, incident);
	}
	if (!incident->main || cost_ns > incident->main_cost_ns) {
		incident->main = pairs;
		incident->main_cost_ns = cost_ns;
		finding->usual_ns = TC_MAX(usual, 0);
		finding->is_usual = is_usual;
	}
	finding->count += pairs->count;
	finding->cost = tc_capped_sum(finding->cost, cost_ns);
	tc_vec_push(&incident->parts, (struct like_cases){ pairs->octave, pairs->count, cost_ns });
	tc_path_times_add(incidents->analysis, &incident->times, &pairs->times);
	incident->cases.count += pairs->count;
	incident->cases.total_ns = tc_capped_sum(incident->cases.total_ns, pairs->total_ns);
	slow_add_causes(&incident->cases, &pairs->times);
	if (incident->worst && pairs->worst.length_ns <= finding->worst_ns)
		return;
	incident->worst = pairs;
	finding->worst_ns = pairs->worst.length_ns;
	finding->time_ns = pairs->worst.start_ns;
	finding->tid = pairs->worst.tid;
	finding->remark = pairs->worst.remark;
}

/* A request says more than a call within it, and that more than the time off a CPU within that. */
static int32_t breadth_of(const struct incidents *incidents, const struct root *root)
{
	const enum tc_measure measures = incidents->policy->measures;

	if (tc_analysis_key_shape(incidents->analysis).nests && measures == TC_MEASURES_CALL)
		return 5;
	if (root->path && root->path->next)
		return 3 + (measures != TC_MEASURES_OFF_CPU);
	if (measures == TC_MEASURES_CPU_WAIT)
		return root->path && root->path->culprit == root->path->comm ? 2 : 3;
	return measures == TC_MEASURES_OFF_CPU ? 0 : 1 + (measures != TC_MEASURES_CALL);
}

static const char *name_activity(const struct incidents *incidents, const struct activity *activity)
{
	const enum tc_measure measures = incidents->policy->measures;

	if (measures == TC_MEASURES_OFF_CPU || measures == TC_MEASURES_CPU_WAIT)
		return "";
	return *activity->function
		       ? activity->function
		       : outlier_name_row(incidents->analysis, activity->row, !*activity->comm);
}

static int compare_parts(const void *left, const void *right)
{
	const struct like_cases *a = left, *b = right;

	return TC_COMPARE(b->octave, a->octave);
}

static void find_grave_cases(struct incident *incident)
{
	struct tc_finding *finding = &incident->finding;
	struct like_cases grave = { 0 };

	tc_vec_sort(&incident->parts, compare_parts);
	tc_vec_for(part, &incident->parts) {
		if (part->octave != grave.octave && grave.cost_ns > finding->cost / 2)
			break;
		grave = (struct like_cases){ part->octave, grave.count + part->count,
					     tc_capped_sum(grave.cost_ns, part->cost_ns) };
	}
	if (grave.count * GRAVE_ONE_IN > finding->count)
		return;
	finding->grave_count = grave.count;
	finding->grave_ns = grave.cost_ns;
}

static void emit(struct incidents *incidents, struct incident *incident, struct tc_table *table)
{
	const struct activity *activity = incident->main->activity;
	struct tc_finding *finding = &incident->finding;
	const struct root root = root_of(incidents->roots, &incident->times, &finding->root);
	const struct tc_column *groups;

	find_grave_cases(incident);
	finding->name = name_activity(incidents, activity);
	finding->activity = incident->main->label;
	finding->out_of = activity->durations.count;
	finding->breadth = breadth_of(incidents, &root);
	finding->key = activity->row->group;
	finding->key_count = tc_analysis_group_columns(incidents->analysis, &groups);
	if (root.path) {
		root_tell(incidents->analysis, &incidents->places, &incident->times, &root,
			  finding);
		/* The cost of a wait for a task is all its work, whatever the root's part. */
		if (root.total_ns < finding->cost / 4 * 3)
			finding->cause = tc_pool_format(
				incidents->pool, "%s; that is the largest part, at %.0f%%",
				finding->cause,
				100 * (double)root.total_ns / (double)finding->cost);
		finding->cause_has_name = *finding->name && !*activity->function &&
					  strcmp(root.path->call, finding->name) == 0 &&
					  tc_cause_is_sleep(root.path->cause) && !*root.path->futex;
		finding->is_own_work = is_own_work(&root);
		finding->is_abnormal = root_is_abnormal(&root);
		finding->by_choice = waits_by_choice(incidents, activity, &root, finding->count);
	}
	slow_found(incidents->analysis, *finding, incident->worst, &incident->cases);
	if (finding->certainty != TC_CERTAIN || finding->kind != TC_FINDING_TAIL)
		return;
	tc_table_add_row(table, NULL,
			 (union tc_value[]){
				 { .text = finding->comm },
				 { .text = finding->name },
				 { .i = finding->count },
				 { .i = finding->cost },
				 { .i = finding->worst_ns },
				 { .text = !root.path	      ? ""
					   : root.is.is_stall ? TC_STALLED_CPU
							      : tc_cause_name(root.is.cause) },
				 { .text = finding->root.who },
			 });
}

void slow_add_findings(struct tc_analysis *analysis, struct root_sums *roots,
		       struct long_pairs *const *all, size_t count)
{
	static const struct tc_column columns[] = {
		{ "victim", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
		{ "in", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
		{ "count", TC_KIND_COUNT, TC_ROLE_SUM },
		{ "lost_ns", TC_KIND_DURATION, TC_ROLE_SUM },
		{ "max_ns", TC_KIND_DURATION, TC_ROLE_MAX },
		{ "cause", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
		{ "root", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
	};
	struct incidents incidents = { analysis, tc_analysis_policy(analysis),
				       tc_analysis_pool(analysis), roots };
	struct tc_table *table = tc_analysis_table(
		analysis,
		&(struct tc_table_spec){ .suffix = "slow",
					 .summary = "time lost beyond the usual, by root cause" });

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_sort_by(table, "lost_ns");
	chain_places_init(&incidents.places, incidents.pool);
	tc_map_init(&incidents.by_victim_and_root, 5);
	for (size_t i = 0; i < count; i++)
		add_pairs(&incidents, all[i]);
	tc_vec_for(incident, &incidents.list) {
		emit(&incidents, *incident, table);
		free((*incident)->parts.at);
		free((*incident)->times.at);
	}
	free(incidents.list.at);
	chain_places_deinit(&incidents.places);
	tc_map_deinit(&incidents.by_victim_and_root);
	tc_arena_deinit(&incidents.arena);
}
