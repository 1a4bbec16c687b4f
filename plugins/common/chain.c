#include "common/chain.h"

#include <fnmatch.h>

#define MAX_VIA 16

/* Frames that every sleep of a kind passes through, whatever it is for. */
static const char sleep_plumbing[] =
	"@(*schedule*|*context_switch*|*trace_*|perf_*|*cond_resched*|wait_woken|bit_wait*|"
	"*wait_on_bit*|*wait_for_common*|wait_for_completion*|*_wait_bit*|wait_on_page_bit*|"
	"futex_wait_queue*|futex_do_wait|blk_wait_io|submit_bio_wait|bio_await*)";

static bool matches(const char *pattern, const char *name)
{
	return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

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
		if (path->next->comm == path->comm && (path->next->next || !*path->futex))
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
		if (!matches(sleep_plumbing, frames.names[i]))
			return is_name(frames.names[i]) ? frames.names[i] : "";
	return "";
}

/* A system call's entry has the call's name after a prefix; a page fault's says just that. */
static const char *kernel_entry(struct tc_pool *pool, struct tc_frames frames)
{
	for (uint32_t i = frames.in_kernel; i--;) {
		const char *name = frames.names[i];

		if (matches("@(__+([a-z0-9])_?(compat_)sys|ksys|SyS|sys)_*", name))
			return tc_pool_text(pool, strcasestr(name, "sys_") + strlen("sys_"));
		if (matches("@(handle_mm_fault|do_user_addr_fault|do_page_fault)*", name))
			return tc_pool_text(pool, "a page fault");
	}
	return NULL;
}

const char *chain_place(struct tc_pool *pool, const struct tc_hop *hop)
{
	const struct tc_frames frames = tc_stack_frames(hop->stack);
	const char *place = NULL;

	if (tc_cause_is_sleep(hop->cause)) {
		place = *hop->call ? hop->call : kernel_entry(pool, frames);
		place = place ? place : chain_blocking_function(hop->stack);
	} else if (hop->cause == TC_CAUSE_RUNNING && frames.count) {
		const uint32_t own = frames.in_kernel + frames.in_runtime;

		place = own < frames.count - frames.truncated && is_name(frames.names[own])
				? frames.names[own]
				: kernel_entry(pool, frames);
		place = place || !is_name(frames.names[0]) ? place : frames.names[0];
	}
	return tc_pool_text(pool, place ? place : "");
}

/* "batch (tid 7, real-time, in /pods/batch)". */
static const char *name_culprit(struct tc_pool *pool, const struct tc_hop *hop, int32_t tid)
{
	char *about = NULL;

	if (tid > 0)
		tc_append(&about, ", tid %d", tid);
	if (hop->flags & TC_HOP_REAL_TIME_CULPRIT)
		tc_append(&about, ", real-time");
	if (*hop->culprit_cgroup && hop->culprit_cgroup != hop->cgroup)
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
	return tc_pool_format(pool, "waited for a CPU that %s held", name_culprit(pool, hop, tid));
}

static const char *tell_cause(struct tc_pool *pool, const struct tc_hop *hop, int32_t tid)
{
	const char *disk = *hop->culprit ? tc_pool_format(pool, "disk %s", hop->culprit) : "a disk";

	switch (hop->cause) {
	case TC_CAUSE_RUNNING:
		return "ran on a CPU";
	case TC_CAUSE_INTERRUPTED:
		return tc_pool_format(pool, "lost the CPU to the interrupt handler %s",
				      hop->culprit);
	case TC_CAUSE_RUNNABLE:
		return tell_wait(pool, hop, tid);
	case TC_CAUSE_THROTTLED:
		return tc_pool_format(pool, "stood throttled by the CPU quota of %s",
				      *hop->cgroup ? tc_pool_short_cgroup(pool, hop->cgroup)
						   : "a cgroup");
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
		return *hop->culprit
			       ? tc_pool_format(pool, "slept until the interrupt %s", hop->culprit)
		       : hop->flags & TC_HOP_NO_WAKEUP
			       ? "slept or waited for a CPU, with no wakeup recorded"
			       : "slept until something that the recording does not show";
	default:
		return "cannot be followed in this recording";
	}
}

const char *chain_story(struct tc_pool *pool, const struct tc_hop *path, struct chain_end end)
{
	const struct tc_hop *last = tc_last_hop(path);
	const char *story = tell_cause(pool, last, end.tid);

	if (*end.place && last->cause != TC_CAUSE_STOPPED)
		story = tc_pool_format(pool, "%s, in %s", story, end.place);
	if (last == path)
		return tc_pool_text(pool, story);
	const struct tc_frames via = tc_stack_frames(chain_via(pool, path));
	const char *place = chain_place(pool, path), *through = "";

	for (uint32_t i = 1; i + 1 < via.count; i++)
		through = tc_pool_format(pool, "%s%s%s%s", through, i > 1 ? ", " : " (through ",
					 via.names[i], i + 2 == via.count ? ")" : "");
	return tc_pool_format(pool, "waited%s%s for %s%s%s, which %s",
			      *path->futex ? " on "
			      : *place	   ? " in "
					   : "",
			      *path->futex ? path->futex : place, via.count > 1 ? "" : "another ",
			      last->comm, through, story);
}
