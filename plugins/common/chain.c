#include "common/chain.h"

#define MAX_VIA 16

/* Frames that every sleep of a kind passes through, whatever it is for. */
static const char sleep_plumbing[] =
	"@(*schedule*|*context_switch*|*trace_*|perf_*|*cond_resched*|wait_woken|bit_wait*|"
	"*wait_on_bit*|*wait_for_common*|wait_for_completion*|*_wait_bit*|wait_on_page_bit*|"
	"futex_wait_queue*|futex_do_wait|blk_wait_io|submit_bio_wait|bio_await*)";

/* Where a sample of the kernel lands because of the recording, or because interrupts were off. */
static const char sample_plumbing[] =
	"@(*trace_*|*perf_*|*uprobe*|*kprobe*|*_unlock_irq*|finish_task_switch*|*schedule*)";

/* Delays that the kernel imposes, which neither the system call nor the waker gives away. */
static const struct kernel_reason {
	const char *in_frame, *words;
} kernel_reasons[] = {
	{ "try_to_free_pages", "memory reclaim" },
	{ "try_to_free_mem_cgroup_pages", "memory reclaim" },
	{ "try_to_compact_pages", "memory compaction" },
	{ "mem_cgroup_handle_over_high", "memory.high throttling" },
	{ "balance_dirty_pages", "dirty-page throttling" },
	{ "do_swap_page", "swapping in" },
	{ "rwsem_down_", "kernel lock" },
	{ "__mutex_lock", "kernel lock" },
	{ "synchronize_rcu", "RCU grace period" },
};

static bool is_name(const char *frame)
{
	return !strstr(frame, "0x");
}

const struct tc_stack *chain_via(struct tc_pool *pool, const struct tc_hop *path)
{
	const char *names[MAX_VIA];
	uint32_t count = 0;

	for (; path && count < MAX_VIA; path = path->next)
		if (*path->comm && (!count || names[count - 1] != path->comm))
			names[count++] = path->comm;
	return tc_pool_frames(pool, (struct tc_frames){ names, count });
}

const char *chain_wakers(struct tc_pool *pool, const struct tc_hop *path)
{
	const char *text = tc_pool_text(pool, ""), *told_futex = NULL;

	for (; path->next; path = path->next) {
		if (*path->futex && path->futex != told_futex)
			text = tc_pool_format(pool, "%s < %s", text, told_futex = path->futex);
		/* A thread's own time must not read like that of another of its name. */
		if (path->next->comm == path->comm &&
		    (path->next->next || (!*path->futex && *text)))
			continue;
		text = tc_pool_format(pool, "%s < %s", text, path->next->comm);
		told_futex = NULL;
	}
	return text;
}

const char *chain_blocking_function(const struct tc_stack *stack)
{
	const struct tc_frames frames = tc_stack_frames(stack);

	for (uint32_t i = 0; i < frames.count - frames.truncated; i++)
		if (!tc_glob_matches(sleep_plumbing, tc_frame(frames, i)))
			return is_name(tc_frame(frames, i)) ? tc_frame(frames, i) : "";
	return "";
}

/* A system call's entry has the call's name after a prefix; a page fault's says just that. */
static const char *kernel_entry(struct tc_pool *pool, struct tc_frames frames)
{
	for (uint32_t i = frames.in_kernel; i--;) {
		const char *name = tc_frame(frames, i);
		const char *sys = tc_starts_with(name, "SyS_") ? name : strstr(name, "sys_");

		if (sys && tc_glob_matches("@(__+([a-z0-9])_?(compat_)sys|ksys|SyS|sys)_*", name))
			return tc_pool_text(pool, sys + strlen("sys_"));
		if (strstr(name, "_fault") &&
		    tc_glob_matches("@(handle_mm_fault|do_user_addr_fault|do_page_fault|"
				    "?(asm_)exc_page_fault)*",
				    name))
			return tc_pool_text(pool, "a page fault");
	}
	return NULL;
}

/* A worker's work item, or else the innermost frame that says something. */
static const char *kernel_job(struct tc_frames frames)
{
	for (uint32_t i = 1; i < frames.in_kernel; i++)
		if (strstr(tc_frame(frames, i), "process_one_work"))
			return tc_frame(frames, i - 1);
	for (uint32_t i = 0; i < frames.in_kernel; i++)
		if (!tc_glob_matches(sample_plumbing, tc_frame(frames, i)))
			return tc_frame(frames, i);
	return frames.in_kernel ? "" : tc_frame(frames, 0);
}

static const char *kernel_reason(struct tc_frames frames)
{
	for (uint32_t i = 0; i < frames.in_kernel; i++)
		for (size_t j = 0; j < TC_COUNT_OF(kernel_reasons); j++)
			if (strstr(tc_frame(frames, i), kernel_reasons[j].in_frame))
				return kernel_reasons[j].words;
	return NULL;
}

static const char *sleeping_place(struct tc_pool *pool, const struct tc_hop *hop)
{
	const char *place =
		*hop->call ? hop->call : kernel_entry(pool, tc_stack_frames(hop->stack));

	place = place ? place : chain_blocking_function(hop->stack);
	/* An idle worker is in no place: it waits for the work that a completion brings. */
	return strcmp(place, "worker_thread") == 0 ? "" : place;
}

static const char *running_place(struct tc_pool *pool, struct tc_frames frames)
{
	const uint32_t own = frames.in_kernel + frames.in_runtime;

	if (own < frames.count - frames.truncated && is_name(tc_frame(frames, own)))
		return tc_frame(frames, own);
	const char *place = kernel_entry(pool, frames);

	place = place ? place : kernel_job(frames);
	return is_name(place) ? place : "";
}

const char *chain_place(struct tc_pool *pool, const struct tc_hop *hop)
{
	const struct tc_frames frames = tc_stack_frames(hop->stack);
	const bool slept = tc_cause_is_sleep(hop->cause) && hop->cause != TC_CAUSE_STOPPED;

	if (!slept && !(hop->cause == TC_CAUSE_RUNNING && frames.count))
		return tc_pool_text(pool, "");
	const char *place = slept ? sleeping_place(pool, hop) : running_place(pool, frames);
	const char *reason = kernel_reason(frames);

	if (!reason)
		return tc_pool_text(pool, place);
	return *place ? tc_pool_format(pool, "%s (%s)", place, reason) : tc_pool_text(pool, reason);
}

void chain_places_init(struct chain_places *places, struct tc_pool *pool)
{
	places->pool = pool;
	tc_map_init(&places->known, 3);
}

void chain_places_deinit(struct chain_places *places)
{
	tc_map_deinit(&places->known);
}

const char *chain_places_get(struct chain_places *places, const struct tc_hop *hop)
{
	const uint64_t key[] = { (uintptr_t)hop->stack, (uintptr_t)hop->call, hop->cause };
	const char *place = tc_map_get(&places->known, key);

	if (!place)
		tc_map_put(&places->known, key, (void *)(place = chain_place(places->pool, hop)));
	return place;
}

/* "batch (tid 7, real-time, in /pods/batch)". */
static const char *name_culprit(struct tc_pool *pool, const struct tc_hop *hop, int32_t tid)
{
	char *about = NULL;

	if (tid > 0)
		tc_append(&about, ", tid %d", tid);
	if (hop->flags & TC_HOP_REAL_TIME_CULPRIT)
		tc_append(&about, ", real-time");
	if (tc_glob_matches("ksoftirqd/*", hop->culprit))
		tc_append(&about, ", soft interrupts");
	/* The root is where every kernel thread is, and so says little. */
	if (*hop->culprit_cgroup && hop->culprit_cgroup[1] && hop->culprit_cgroup != hop->cgroup)
		tc_append(&about, ", in %s", tc_pool_short_cgroup(pool, hop->culprit_cgroup));
	const char *name =
		about ? tc_pool_format(pool, "%s (%s)", hop->culprit, about + 2) : hop->culprit;

	free(about);
	return name;
}

static const char *tell_wait(struct tc_pool *pool, const struct tc_hop *hop, int32_t tid)
{
	if (!*hop->culprit)
		return "waited for a CPU whose holder the recording does not show";
	if (strcmp(hop->culprit, "[idle]") == 0)
		return "waited for an idle CPU to wake (a deep idle state, or a busy host under a "
		       "virtual machine)";
	if (*hop->culprit == '[' && !*hop->culprit_cgroup && tid <= 0)
		return tc_pool_format(pool, "waited for a CPU that served the interrupt %s",
				      hop->culprit);
	return tc_pool_format(pool, "waited for a CPU that %s held%s", name_culprit(pool, hop, tid),
			      hop->flags & TC_HOP_MAYBE_THROTTLED ? ", or else stood throttled"
								  : "");
}

/* A quota holds all the cgroups below its own, and no event says whose it is. */
static const char *tell_throttle(struct tc_pool *pool, const char *cgroup, const char *quota)
{
	if (quota)
		return tc_pool_format(pool, "stood throttled by the CPU quota of %s",
				      tc_pool_short_cgroup(pool, quota));
	if (!cgroup[0] || !cgroup[1])
		return "stood throttled by a cgroup's CPU quota";
	return tc_pool_format(pool, "stood throttled by the CPU quota of %s%s",
			      tc_pool_short_cgroup(pool, cgroup),
			      strchr(cgroup + 1, '/') ? " or a cgroup above it" : "");
}

static const char *tell_block(struct tc_pool *pool, const struct tc_hop *hop)
{
	if (strcmp(hop->culprit, "[signal]") == 0)
		return "slept until it was killed or frozen";
	if (*hop->culprit)
		return tc_pool_format(pool, "slept until the interrupt %s", hop->culprit);
	if (hop->flags & TC_HOP_NO_WAKEUP)
		return "slept or waited for a CPU, with no wakeup recorded";
	return tc_pool_format(pool, "slept%s %s",
			      hop->flags & TC_HOP_UNINTERRUPTIBLE ? " uninterruptibly" : "",
			      hop->flags & TC_HOP_WOKEN_BY_INTERRUPT
				      ? "until an interrupt that the recording does not name"
				      : "for something that the recording does not show");
}

static const char *tell_cause(struct tc_pool *pool, const struct tc_hop *hop, struct chain_end end)
{
	const char *disk = *hop->culprit ? tc_pool_format(pool, "disk %s", hop->culprit) : "a disk";

	switch (hop->cause) {
	case TC_CAUSE_RUNNING:
		return "ran on a CPU";
	case TC_CAUSE_INTERRUPTED:
		return tc_pool_format(pool, "lost the CPU to the interrupt handler %s",
				      hop->culprit);
	case TC_CAUSE_RUNNABLE:
		return tell_wait(pool, hop, end.tid);
	case TC_CAUSE_THROTTLED:
		return tell_throttle(pool, hop->cgroup, end.quota);
	case TC_CAUSE_DISK:
		return tc_pool_format(pool, "waited for %s", disk);
	case TC_CAUSE_DISK_QUEUE:
		return tc_pool_format(pool, "waited for I/O that was held back before %s", disk);
	case TC_CAUSE_TIMER:
		return "slept until a timer";
	case TC_CAUSE_NETWORK:
		return "waited for a packet from outside";
	case TC_CAUSE_STOPPED:
		return "stood frozen or stopped";
	case TC_CAUSE_BLOCKED:
		return tell_block(pool, hop);
	default:
		return "cannot be followed in this recording";
	}
}

/* " (through committer, flusher in fsync)". Only a wait in the kernel has its place told. */
static const char *tell_through(struct tc_pool *pool, const struct tc_hop *path)
{
	const struct tc_hop *last = tc_last_hop(path);
	const char *text = "", *told = path->comm;

	for (const struct tc_hop *hop = path->next; hop != last; hop = hop->next) {
		if (!*hop->comm || hop->comm == hop->next->comm || hop->comm == told)
			continue;
		const char *place =
			hop->flags & TC_HOP_UNINTERRUPTIBLE ? chain_place(pool, hop) : "";

		text = tc_pool_format(pool, "%s, %s%s%s", text, told = hop->comm,
				      *place ? " in " : "", place);
	}
	return *text ? tc_pool_format(pool, " (through %s)", text + 2) : "";
}

const char *chain_story(struct tc_pool *pool, const struct tc_hop *path, struct chain_end end)
{
	const struct tc_hop *last = tc_last_hop(path);
	const char *story = tell_cause(pool, last, end);

	if (*end.place)
		story = tc_pool_format(pool, "%s, in %s", story, end.place);
	if (last == path)
		return tc_pool_text(pool, story);
	const char *place = chain_place(pool, path);

	return tc_pool_format(pool, "waited%s%s for %s%s%s, which %s",
			      *path->futex ? " on "
			      : *place	   ? " in "
					   : "",
			      *path->futex ? path->futex : place,
			      tc_stack_frames(chain_via(pool, path)).count > 1 ? "" : "another ",
			      last->comm, tell_through(pool, path), story);
}
