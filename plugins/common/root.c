#include "common/root.h"

/* A CPU that stands still delays whatever is under way, so it is to blame only for most of that. */
#define MOST_PERCENT 75

static bool waits_on_idle_cpu(const struct tc_hop *last)
{
	return last->cause == TC_CAUSE_RUNNABLE && *last->culprit == '[' &&
	       strcmp(last->culprit, "[idle]") == 0;
}

/* One that is slow to leave idle has stood still as well. */
static bool is_stall(const struct tc_hop *last)
{
	return last->flags & TC_HOP_STALLED || waits_on_idle_cpu(last);
}

static struct tc_root identify(const struct tc_hop *path)
{
	const struct tc_hop *last = tc_last_hop(path);
	const bool of_group = last->cause == TC_CAUSE_THROTTLED || last->cause == TC_CAUSE_STOPPED;

	if (last->flags & TC_HOP_OWN_INTERRUPT)
		return (struct tc_root){ TC_CAUSE_RUNNING, last->comm };
	/* These hit whole groups, so with no cgroup to tell them apart they are one incident. */
	if (of_group)
		return (struct tc_root){ last->cause, last->cgroup };
	return (struct tc_root){ last->cause, *last->culprit || last->cause == TC_CAUSE_RUNNABLE
						      ? last->culprit
						      : last->comm };
}

static int compare_roots(struct tc_root a, struct tc_root b)
{
	if (a.cause != b.cause)
		return TC_COMPARE(a.cause, b.cause);
	return a.who == b.who ? 0 : strcmp(a.who, b.who);
}

static bool tells_little(const struct tc_hop *path)
{
	return tc_last_hop(path)->flags & TC_HOP_OWN_INTERRUPT || is_stall(tc_last_hop(path));
}

struct root_sum {
	struct root root;
	const struct tc_path_time *told_by; /* NULL between calls */
	bool tells_little;
	struct root_sum *next;
};

void root_sums_init(struct root_sums *sums, struct tc_pool *pool)
{
	*sums = (struct root_sums){ tc_pool_text(pool, "") };
	tc_map_init(&sums->by_root, 2);
}

void root_sums_deinit(struct root_sums *sums)
{
	tc_map_deinit(&sums->by_root);
	tc_arena_deinit(&sums->arena);
}

static bool is_larger(const struct tc_path_time *time, const struct tc_path_time *than)
{
	return time->total_ns != than->total_ns ? time->total_ns > than->total_ns
						: time->first_ns < than->first_ns;
}

/* A sum that is new to this call joins the list. */
static void add_to_root(struct root_sums *sums, const struct tc_path_time *time,
			const struct tc_hop *last, struct root_sum **list)
{
	const struct tc_root is = identify(last);
	const uint64_t key[] = { is.cause, (uintptr_t)is.who };
	struct root_sum *sum = tc_map_ensure(&sums->by_root, key, &sums->arena, sizeof *sum);
	const bool little = tells_little(last);

	if (!sum->told_by) {
		*sum = (struct root_sum){ { is, .tid = time->tid }, time, little, *list };
		*list = sum;
	} else if (little == sum->tells_little ? is_larger(time, sum->told_by) : !little) {
		sum->told_by = time;
		sum->tells_little = little;
	}
	sum->root.total_ns = tc_capped_sum(sum->root.total_ns, time->total_ns);
	sum->root.tid = sum->root.tid == time->tid ? time->tid : -1;
}

static bool outweighs(const struct root *root, const struct root *best)
{
	if (waits_on_idle_cpu(tc_last_hop(root->path)))
		return false;
	return root->total_ns != best->total_ns
		       ? root->total_ns > best->total_ns
		       : best->path && compare_roots(root->is, best->is) < 0;
}

struct root root_of(struct root_sums *sums, const struct tc_path_times *times,
		    const struct tc_root *wanted)
{
	struct root best = { { TC_CAUSE_UNKNOWN } };
	const struct tc_path_time *longest_stall = NULL;
	struct root_sum *list = NULL;
	int64_t all_ns = 0, stalled_ns = 0;

	tc_vec_for(time, times) {
		const struct tc_hop *last = tc_last_hop(time->path);

		add_to_root(sums, time, last, &list);
		all_ns = tc_capped_sum(all_ns, time->total_ns);
		if (!is_stall(last))
			continue;
		stalled_ns = tc_capped_sum(stalled_ns, time->total_ns);
		if (!longest_stall || is_larger(time, longest_stall))
			longest_stall = time;
	}
	for (struct root_sum *sum = list; sum; sum = sum->next) {
		sum->root.path = sum->told_by->path;
		sum->told_by = NULL;
		if (wanted ? !compare_roots(sum->root.is, *wanted) : outweighs(&sum->root, &best))
			best = sum->root;
	}
	if (longest_stall &&
	    (wanted ? wanted->is_stall : !best.path || stalled_ns >= all_ns / 100 * MOST_PERCENT))
		best = (struct root){ { TC_CAUSE_RUNNING, sums->none, true },
				      longest_stall->path,
				      stalled_ns };
	best.is_most = best.total_ns >= all_ns / 100 * MOST_PERCENT;
	return best;
}

bool root_is_imposed(enum tc_cause cause)
{
	return (cause >= TC_CAUSE_INTERRUPTED && cause <= TC_CAUSE_DISK_QUEUE) ||
	       cause == TC_CAUSE_STOPPED;
}

bool root_waits_on_futex(const struct tc_hop *path)
{
	return path->next && (tc_starts_with(path->call, "futex") ||
			      strstr(chain_blocking_function(path->stack), "futex"));
}

bool root_is_abnormal(const struct root *root)
{
	const struct tc_hop *last = root->path ? tc_last_hop(root->path) : NULL;

	/* The stopper outranks everything, by design and briefly. */
	return last && !root->is.is_stall && !tc_starts_with(last->culprit, "migration/") &&
	       (last->cause == TC_CAUSE_THROTTLED || last->cause == TC_CAUSE_STOPPED ||
		(last->cause == TC_CAUSE_RUNNABLE &&
		 last->flags & (TC_HOP_REAL_TIME_CULPRIT | TC_HOP_REAL_TIME)));
}

static const char *remedy_for_cpu_wait(const struct tc_hop *path)
{
	const struct tc_hop *last = tc_last_hop(path);

	/* Inheritance lends the holder the victim's priority, which must be worth having. */
	if (path->next && path->flags & TC_HOP_REAL_TIME)
		return root_waits_on_futex(path)
			       ? "this is priority inversion, so give the lock priority inheritance"
			       : "if it waited for a lock, give that priority inheritance";
	if (!*last->culprit)
		return NULL;
	if (*last->culprit == '[' || tc_starts_with(last->culprit, "ksoftirqd/"))
		return "steer the interrupts to another CPU (smp_affinity, rps_cpus)";
	if (last->flags & TC_HOP_REAL_TIME_CULPRIT)
		return "lower the real-time task's priority, or give it another CPU";
	if (last->culprit == last->comm)
		return "run fewer threads, or add CPUs";
	if (strcmp(last->culprit, "perf") == 0)
		return "that is the recorder, so give it another CPU, or record less";
	return last->culprit_cgroup != last->cgroup && *last->culprit_cgroup
		       ? "change the two cgroups' cpu.weight, or keep them apart with cpuset.cpus"
		       : "change their nice values, or keep them apart with CPU affinity";
}

static const char *remedy_for_quota(struct tc_pool *pool, const char *cgroup, struct tc_quota quota)
{
	return tc_pool_format(
		pool,
		"raise the cpu.max of %s, which is \"%.64s\"; around the recording its cpu.stat "
		"counted %s throttled, in %s periods",
		tc_pool_short_cgroup(pool, cgroup), quota.limit,
		tc_pool_human(pool, TC_KIND_DURATION, (union tc_value){ .i = quota.throttled_ns }),
		tc_pool_human(pool, TC_KIND_COUNT, (union tc_value){ .i = quota.periods }));
}

static const char *remedy_for(struct tc_pool *pool, const struct tc_hop *path)
{
	const struct tc_hop *last = tc_last_hop(path);
	const char *place = chain_place(pool, last);

	if (strstr(place, "memory.high"))
		return "raise the cgroup's memory.high, or use less memory";
	if (strstr(place, "memory reclaim") || strstr(place, "dirty-page"))
		return "check the cgroup's memory limits, and the machine's free and dirty memory";
	switch (last->cause) {
	case TC_CAUSE_THROTTLED:
		return *last->cgroup && strchr(last->cgroup + 1, '/')
			       ? "raise the cpu.max of whichever has nr_throttled rising in its "
				 "cpu.stat"
			       : "raise that cgroup's cpu.max";
	case TC_CAUSE_RUNNABLE:
		return remedy_for_cpu_wait(path);
	case TC_CAUSE_INTERRUPTED:
		return last->flags & TC_HOP_OWN_INTERRUPT ? NULL
							  : "steer that interrupt to another CPU";
	case TC_CAUSE_DISK_QUEUE:
		return "check the cgroup's io.max and the device's queue";
	case TC_CAUSE_STOPPED:
		return "look for who wrote cgroup.freeze, sent SIGSTOP or attached a debugger";
	case TC_CAUSE_DISK:
	case TC_CAUSE_TIMER:
	case TC_CAUSE_NETWORK:
		return root_waits_on_futex(path) ? "if that is a lock, release it before waiting"
						 : NULL;
	default:
		return NULL;
	}
}

/* What the recording leaves open, and what would settle it; NULL if nothing. */
static const char *doubt_about(const struct tc_hop *last)
{
	if (last->flags & TC_HOP_INFERRED)
		return "Throttling is inferred from when the waits end; nr_throttled in "
		       "the cgroup's cpu.stat would confirm it";
	if (last->cause == TC_CAUSE_RUNNING && !last->stack)
		return "No CPU sample shows what it ran, and a stalled virtual CPU looks the same; "
		       "`tracecat record why` adds samples";
	if (last->flags & TC_HOP_MAYBE_THROTTLED)
		return "The wait outlasts a fair turn, as under a CPU quota or a low cpu.weight; "
		       "nr_throttled in the cgroup's cpu.stat tells which, and `tracecat record` "
		       "keeps it";
	if (last->cause == TC_CAUSE_RUNNABLE && !*last->culprit)
		return "To see who held the CPU, record every task, with -a";
	if (last->cause == TC_CAUSE_BLOCKED && strcmp(last->culprit, "NET_RX") == 0)
		return "The packet may be from a task here or from outside; to tell, record with "
		       "`tracecat record why`, and give --kallsyms";
	if ((last->cause == TC_CAUSE_BLOCKED && !*last->culprit) || last->cause == TC_CAUSE_UNKNOWN)
		return "To see further, record with `tracecat record why`, and give --kallsyms";
	return NULL;
}

/* The first named function of the program's own that is not the place itself, or "". */
static const char *caller_of(const struct tc_hop *hop, const char *place)
{
	const struct tc_frames frames = tc_stack_frames(hop->stack);

	for (uint32_t i = frames.in_kernel + frames.in_runtime; i < frames.count - frames.truncated;
	     i++)
		if (tc_frame(frames, i) != place)
			return strstr(tc_frame(frames, i), "0x") ? "" : tc_frame(frames, i);
	return "";
}

/* A function speaks for running time only if it has a good part of it. */
static const char *place_of(struct chain_places *places, const struct tc_path_times *times,
			    const struct root *root)
{
	struct tc_pool *pool = places->pool;
	const struct tc_hop *last = tc_last_hop(root->path);
	const char *place = chain_places_get(places, last), *caller = caller_of(last, place);
	int64_t there_ns = 0, all_ns = 0;

	tc_vec_for(time, times) {
		if (compare_roots(identify(time->path), root->is))
			continue;
		if (chain_places_get(places, tc_last_hop(time->path)) == place)
			there_ns = tc_capped_sum(there_ns, time->total_ns);
		if (!tells_little(time->path))
			all_ns = tc_capped_sum(all_ns, time->total_ns);
	}
	if (there_ns < all_ns / 3)
		return "";
	if (!*place || !*caller)
		return place;
	const int end = (int)strlen(place) - 1;

	return place[end] == ')' ? tc_pool_format(pool, "%.*s, from %s)", end, place, caller)
				 : tc_pool_format(pool, "%s (from %s)", place, caller);
}

void root_tell(struct tc_analysis *analysis, struct chain_places *places,
	       const struct tc_path_times *times, const struct root *root,
	       struct tc_finding *finding)
{
	struct tc_pool *pool = tc_analysis_pool(analysis);
	const struct tc_hop *last = tc_last_hop(root->path);
	const char *place = place_of(places, times, root);
	const struct tc_quota quota =
		last->cause == TC_CAUSE_THROTTLED && !root->is.is_stall
			? tc_cgroup_quota(tc_analysis_recording(analysis), last->cgroup)
			: (struct tc_quota){ TC_QUOTA_UNKNOWN };
	const char *limited = quota.verdict == TC_QUOTA_HIT
				      ? tc_pool_bytes(pool, last->cgroup, quota.cgroup_bytes)
				      : NULL;

	finding->root = root->is;
	/* One quota is one incident, for all the cgroups below it. */
	if (limited)
		finding->root.who = limited;
	finding->stack = tc_cause_is_sleep(last->cause) ? last->stack : NULL;
	finding->cause =
		chain_story(pool, root->path, (struct chain_end){ place, root->tid, limited });
	if (!root->is.is_stall)
		finding->remedy = limited ? remedy_for_quota(pool, limited, quota)
					  : remedy_for(pool, root->path);
	finding->doubt = doubt_about(last);
	if (!root->is.is_stall)
		return;
	if (last->flags & TC_HOP_STALLED)
		finding->cause = "was held up by a CPU that stood still, and took no samples";
	finding->doubt =
		"The host of a virtual machine, firmware or the kernel, with interrupts off, "
		"can each do that; look at steal time in /proc/stat first";
}
