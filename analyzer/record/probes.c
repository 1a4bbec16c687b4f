#include "record/probes.h"

#include "perfdata/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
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

void tc_probes_add(struct tc_probes *probes, struct tc_probe probe)
{
	if (probe.kind != TC_PROBE_ENTRY)
		probe.namesakes = probes->list.at[probes->list.count - 1].namesakes;
	else
		tc_vec_for(earlier, &probes->list)
			probe.namesakes += !strcmp(earlier->event, probe.event);
	tc_vec_push(&probes->list, probe);
}

bool tc_probe_is_further_place(const struct tc_probe *probe)
{
	return probe->kind == TC_PROBE_RETURN_INSTRUCTION && probe[-1].kind == probe->kind;
}

/* Before Linux 5.4, a second probe of an event replaces the first: namesakes get other groups. */
static const char *group_of(const struct tc_probes *probes, const struct tc_probe *probe)
{
	if (!probe->namesakes)
		return probes->group;
	return tc_arena_format(probes->arena, "%s_%u", probes->group, probe->namesakes);
}

const char *tc_probe_event(const struct tc_probes *probes, const struct tc_probe *probe)
{
	return tc_arena_format(probes->arena, "%s:%s", group_of(probes, probe), probe->event);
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
			       probe->kind == TC_PROBE_RETURN ? at_return : "p",
			       group_of(probes, probe), probe->event,
			       probe->file ? probe->file : "", probe->file ? ":" : "", probe->place,
			       *probe->fetches ? " " : "", probe->fetches);
}

const char *tc_probe_removal(const struct tc_probes *probes, const struct tc_probe *probe)
{
	return tc_arena_format(probes->arena, "-:%s/%s", group_of(probes, probe), probe->event);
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

static void drop_event(const char **argv, const char *event)
{
	while (*argv && strcmp(*argv, event) != 0)
		argv++;
	/* The word before it is -e. */
	for (; *argv; argv++)
		argv[-1] = argv[1];
}

struct tc_error *tc_probes_place(struct tc_probes *probes, const char **argv)
{
	tc_vec_for(probe, &probes->list) {
		TC_AUTO(tc_error) struct tc_error *err = place(probes, *probe);

		if (err && !probe->optional)
			return TC_TAKE(err);
		if (err)
			drop_event(argv, tc_probe_event(probes, probe));
		probe->in_place = !err;
	}
	return NULL;
}

struct tc_error *tc_probes_remove(struct tc_probes *probes)
{
	int failure = 0;

	tc_vec_for(probe, &probes->list) {
		if (probe->in_place && !tc_probe_is_further_place(probe)) {
			int status = append_line(tc_probe_control_file(probes, probe),
						 tc_probe_removal(probes, probe));

			if (status && status != ENOENT)
				failure = status;
		}
		probe->in_place = false;
	}
	if (failure)
		return tc_fail("some probes could not be removed: %s\nRemove them with: perf probe "
			       "-d '%s*:*'",
			       strerror(failure), probes->group);
	return NULL;
}

static bool has_fired(const struct tc_probes *probes, const struct tc_recording *recording,
		      const struct tc_probe *probe)
{
	const char *event = tc_probe_event(probes, probe);

	for (uint32_t i = 0; i < recording->type_count; i++)
		if (!strcmp(recording->types[i]->name, event))
			return recording->types[i]->samples;
	/* This is some other run's file, and says nothing. */
	return true;
}

struct tc_error *tc_probes_check_fired(const struct tc_probes *probes, const char *recording)
{
	TC_DEFER(tc_notes_deinit) struct tc_notes notes = { 0 };
	TC_DEFER(tc_traces_deinit) struct tc_traces traces = { 0 };
	TC_FREED char *places = NULL;
	const char *last = NULL;
	struct stat status;

	if (!tc_vec_any(probe, &probes->list, !probe->optional) || !strcmp(recording, "-") ||
	    stat(recording, &status) || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
		return NULL;
	TC_AUTO(tc_error)
	struct tc_error *err =
		tc_traces_open(&traces, &recording, 1,
			       &(struct tc_trace_options){ .notes = &notes, .stop_fd = -1 });

	if (err)
		return NULL;
	tc_vec_for(probe, &probes->list) {
		const char *place = probe->file ? probe->file : "the kernel";

		if (probe->optional)
			continue;
		if (has_fired(probes, tc_trace_recording(traces.list.at[0]), probe))
			return NULL;
		if (!last || strcmp(place, last) != 0)
			tc_append(&places, "%s%s", last ? ", " : "", place);
		last = place;
	}
	return tc_fail("no probe fired in %s\nEither the target made no such call, or the calls "
		       "are inlined, or it runs "
		       "another copy of the code, as when a script or a container starts it. "
		       "Record the running process with -p PID.",
		       places);
}
