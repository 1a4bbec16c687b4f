#include "common/root.h"

#include "common/chain.h"

/* A CPU that stands still delays whatever is under way, so it is to blame only for most of that. */
#define MOST_PERCENT 75

/* One that is slow to leave idle has stood still as well. */
static bool is_stall(const struct tc_hop *last)
{
	return last->flags & TC_HOP_STALLED ||
	       (last->cause == TC_CAUSE_RUNNABLE && strcmp(last->culprit, "[idle]") == 0);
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

/* One entry of the times, with what it takes some work to know. */
struct rooted_time {
	struct tc_root is;
	const struct tc_path_time *time;
	bool tells_little;
};

/* By root, and within one the best path to tell it by comes first. */
static int compare_times(const void *left, const void *right)
{
	const struct rooted_time *a = left, *b = right;
	const int order = compare_roots(a->is, b->is);

	if (order)
		return order;
	if (a->tells_little != b->tells_little)
		return a->tells_little ? 1 : -1;
	return a->time->total_ns != b->time->total_ns
		       ? TC_COMPARE(b->time->total_ns, a->time->total_ns)
		       : TC_COMPARE(a->time->first_ns, b->time->first_ns);
}

struct root root_of(struct tc_pool *pool, const struct tc_path_times *times,
		    const struct tc_root *wanted)
{
	struct root best = { { TC_CAUSE_UNKNOWN } }, run = best, stall = best;
	int64_t all_ns = 0, longest_stall_ns = 0;
	struct rooted_time *sorted = tc_alloc(times->count, sizeof *sorted);

	for (size_t i = 0; i < times->count; i++)
		sorted[i] = (struct rooted_time){ identify(times->at[i].path), &times->at[i],
						  tells_little(times->at[i].path) };
	qsort(sorted, times->count, sizeof *sorted, compare_times);
	for (size_t i = 0; i < times->count; i++) {
		const struct tc_path_time *time = sorted[i].time;
		const struct tc_hop *last = tc_last_hop(time->path);
		const struct tc_root is = sorted[i].is;

		all_ns = tc_capped_sum(all_ns, time->total_ns);
		stall.total_ns = tc_capped_sum(stall.total_ns, is_stall(last) ? time->total_ns : 0);
		if (is_stall(last) && time->total_ns > longest_stall_ns) {
			longest_stall_ns = time->total_ns;
			stall.path = time->path;
		}
		if (!run.path || compare_roots(run.is, is))
			run = (struct root){ is, time->path, .tid = time->tid };
		run.total_ns = tc_capped_sum(run.total_ns, time->total_ns);
		run.tid = run.tid == time->tid ? run.tid : -1;
		if (wanted ? !compare_roots(is, *wanted)
			   : run.total_ns > best.total_ns &&
				     (last->flags & TC_HOP_STALLED || !is_stall(last)))
			best = run;
	}
	free(sorted);
	if (stall.path && (wanted ? wanted->is_stall
				  : !best.path || stall.total_ns >= all_ns / 100 * MOST_PERCENT)) {
		best = stall;
		best.is = (struct tc_root){ TC_CAUSE_RUNNING, tc_pool_text(pool, ""), true };
	}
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
	return path->next && (strncmp(path->call, "futex", strlen("futex")) == 0 ||
			      strstr(chain_blocking_function(path->stack), "futex"));
}

bool root_is_abnormal(const struct root *root)
{
	const struct tc_hop *last = root->path ? tc_last_hop(root->path) : NULL;

	/* The stopper outranks everything, by design and briefly. */
	return last && !root->is.is_stall &&
	       strncmp(last->culprit, "migration/", strlen("migration/")) != 0 &&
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
	if (*last->culprit == '[' ||
	    strncmp(last->culprit, "ksoftirqd/", strlen("ksoftirqd/")) == 0)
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
		return "raise that cgroup's cpu.max";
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
		if (frames.names[i] != place)
			return strstr(frames.names[i], "0x") ? "" : frames.names[i];
	return "";
}

/* A function speaks for running time only if it has a good part of it. */
static const char *place_of(struct tc_pool *pool, const struct tc_path_times *times,
			    const struct root *root)
{
	const struct tc_hop *last = tc_last_hop(root->path);
	const char *place = chain_place(pool, last), *caller = caller_of(last, place);
	int64_t there_ns = 0, all_ns = 0;

	tc_vec_for(time, times) {
		if (compare_roots(identify(time->path), root->is))
			continue;
		if (chain_place(pool, tc_last_hop(time->path)) == place)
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

void root_tell(struct tc_analysis *analysis, const struct tc_path_times *times,
	       const struct root *root, struct tc_finding *finding)
{
	struct tc_pool *pool = tc_analysis_pool(analysis);
	const struct tc_hop *last = tc_last_hop(root->path);
	const char *place = place_of(pool, times, root);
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
