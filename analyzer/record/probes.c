#include "record/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* The kernel's limit. With the default, most returns of a function that sleeps are missed. */
#define KERNEL_RETURN_PROBE "r4096"

static const char *find_tracefs(void)
{
	static const char usual[] = "/sys/kernel/tracing", older[] = "/sys/kernel/debug/tracing";
	const char *chosen = getenv("TRACEFS_PATH"); /* as perf does */

	if (chosen)
		return chosen;
	return access("/sys/kernel/tracing/events", F_OK) && !access(older, F_OK) ? older : usual;
}

void tc_probes_init(struct tc_probes *probes, struct tc_arena *arena)
{
	/* Not the pid: containers share the kernel's probes. */
	unsigned tag = tc_random_seed() & 0xffffff;

	*probes = (struct tc_probes){
		.arena = arena,
		.tracefs = find_tracefs(),
		.group = tc_arena_format(arena, "probe_tracecat_%06x", tag),
	};
}

const char *tc_probe_control_file(const struct tc_probes *probes, const struct tc_probe *probe)
{
	return tc_arena_format(probes->arena, "%s/%cprobe_events", probes->tracefs,
			       probe->file ? 'u' : 'k');
}

const char *tc_probe_definition(const struct tc_probes *probes, const struct tc_probe *probe)
{
	const char *at_return = probe->file ? "r" : KERNEL_RETURN_PROBE;

	return tc_arena_format(probes->arena, "%s:%s/%s %s%s%s%s%s",
			       probe->at_return ? at_return : "p", probes->group, probe->event,
			       probe->file ? probe->file : "", probe->file ? ":" : "", probe->place,
			       *probe->fetches ? " " : "", probe->fetches);
}

const char *tc_probe_removal(const struct tc_probes *probes, const struct tc_probe *probe)
{
	return tc_arena_format(probes->arena, "-:%s/%s", probes->group, probe->event);
}

bool tc_probe_is_first(const struct tc_probes *probes, const struct tc_probe *probe)
{
	for (const struct tc_probe *earlier = probes->list.at; earlier < probe; earlier++)
		if (!strcmp(earlier->event, probe->event))
			return false;
	return true;
}

/* Returns errno or 0. Opening with O_TRUNC would remove everyone's probes. */
static int append_line(const char *path, const char *line)
{
	TC_DEFER(tc_close) int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

	return fd < 0 || dprintf(fd, "%s\n", line) < 0 ? errno : 0;
}

static struct tc_error *place(const struct tc_probes *probes, struct tc_probe probe)
{
	const char *control = tc_probe_control_file(probes, &probe);
	const char *where = probe.file ? probe.file : "the kernel";
	TC_DEFER(tc_close) int fd = -1;

	if (access(control, W_OK))
		return tc_fail("cannot add probes: %s: %s\nProbes need root, and tracefs: mount -t "
			       "tracefs tracefs /sys/kernel/tracing",
			       control, strerror(errno));
	/* The kernel's syntax has no quotes. */
	if (probe.file && strpbrk(probe.file, " \t\n\v\f\r\xa0#%()")) {
		fd = open(probe.file, O_PATH | O_CLOEXEC);
		probe.file = tc_arena_format(probes->arena, "/proc/self/fd/%d", fd);
	}
	int failure = append_line(control, tc_probe_definition(probes, &probe));

	if (failure == ENOENT && !probe.file)
		return tc_fail(
			"the kernel has no function '%s'; for one in a program, write FILE:%s",
			probe.place, probe.place);
	if (failure)
		return tc_fail("cannot probe %s in %s: %s (%s/error_log may say more)", probe.event,
			       where, strerror(failure), probes->tracefs);
	return NULL;
}

struct tc_error *tc_probes_place(struct tc_probes *probes)
{
	tc_vec_for(probe, &probes->list) {
		TC_TRY(place(probes, *probe));
		probe->in_place = true;
	}
	return NULL;
}

struct tc_error *tc_probes_remove(struct tc_probes *probes)
{
	int failure = 0;

	tc_vec_for(probe, &probes->list) {
		if (probe->in_place && tc_probe_is_first(probes, probe)) {
			int status = append_line(tc_probe_control_file(probes, probe),
						 tc_probe_removal(probes, probe));

			if (status && status != ENOENT)
				failure = status;
		}
		probe->in_place = false;
	}
	if (failure)
		return tc_fail("some probes could not be removed: %s\nRemove them with: perf probe "
			       "-d '%s:*'",
			       strerror(failure), probes->group);
	return NULL;
}
