#include "record/plan.h"

#include "record/host.h"

#include <glob.h>
#include <sys/resource.h>
#include <unistd.h>

#define DEFAULT_FREQUENCY_HZ 999UL
#define DEFAULT_STACK_BYTES 8192UL
/* Each CPU's buffer: what is wanted, and what perf grants anyone. */
#define BUFFER_BYTES (8UL << 20)
#define DWARF_BUFFER_BYTES (32UL << 20)
#define LEAST_BUFFER_BYTES (512UL << 10)
#define MEMORY_SHARE 32

void tc_record_plan_deinit(struct tc_record_plan *plan)
{
	free(plan->events.at);
	free(plan->options.at);
}

static const char *task_limit(const struct tc_perf_options *user)
{
	const char *const limits[][2] = {
		{ user->pids, "-p" },
		{ user->tids, "-t" },
		{ user->uid, "-u" },
		{ user->cgroup, "-G" },
		{ user->per_thread, "--per-thread" },
	};

	for (size_t i = 0; i < TC_COUNT_OF(limits); i++)
		if (limits[i][0])
			return limits[i][1];
	return NULL;
}

struct tc_error *tc_record_plan_add_options(struct tc_record_plan *plan, const char *recipe,
					    bool needs_all_tasks,
					    const struct tc_perf_options *line)
{
	if (needs_all_tasks && task_limit(plan->user))
		return tc_fail_usage(
			"%s needs the events of all tasks, and %s would lose some\nRecord "
			"without it, and select tasks in the analysis with -p, -t or --comm.",
			recipe, task_limit(plan->user));
	plan->all_cpus |= needs_all_tasks || (line->all_cpus && !task_limit(plan->user));
	plan->has_clock |= line->clock != NULL;
	if (line->pages)
		plan->pages = TC_MAX(plan->pages, strtoul(line->pages, NULL, 10));
	for (size_t i = 0; i < line->others.count; i++) {
		const char *word = line->others.at[i];
		bool has_value = i + 1 < line->others.count && line->others.at[i + 1][0] != '-';
		bool repeated =
			word[0] == '-' && !has_value && tc_word_list_has(&plan->options, word);

		/* It binds to the event before it, so it is written with the events. */
		if (!repeated && strcmp(word, "--exclude-perf") != 0 &&
		    (strcmp(word, "--all-cgroups") != 0 || tc_kernel_is_at_least("5.7")))
			tc_vec_push(&plan->options, word);
	}
	return NULL;
}

/* 0 unless the call graph is DWARF's. */
static uint64_t stack_bytes(const char *call_graph)
{
	if (!call_graph || !tc_starts_with(call_graph, "dwarf"))
		return 0;
	const char *size = strchr(call_graph, ',');

	return size ? strtoul(size + 1, NULL, 10) : DEFAULT_STACK_BYTES;
}

void tc_record_plan_add_event(struct tc_record_plan *plan, struct tc_planned_event event)
{
	tc_vec_for(known, &plan->events) {
		if (strcmp(known->name, event.name) != 0)
			continue;
		if (!known->call_graph ||
		    stack_bytes(event.call_graph) > stack_bytes(known->call_graph))
			known->call_graph = event.call_graph;
		known->frequency_hz = TC_MAX(known->frequency_hz, event.frequency_hz);
		if (!known->filter || !event.filter)
			known->filter = NULL;
		else if (strcmp(known->filter, event.filter) != 0)
			known->filter = tc_arena_format(plan->arena, "(%s) || (%s)", known->filter,
							event.filter);
		return;
	}
	tc_vec_push(&plan->events, event);
}

/* Takes the terms for stacks and frequency off a name, if it has no others, for merging. */
static void take_terms(struct tc_arena *arena, struct tc_planned_event *event)
{
	if (!tc_glob_matches("+([!/{])/@(call-graph=fp|?(call-graph=fp,)freq=+([0-9]))/",
			     event->name))
		return;
	const char *frequency = strstr(event->name, "freq=");

	if (!event->call_graph && strstr(event->name, "call-graph="))
		event->call_graph = "fp";
	if (frequency) {
		event->frequency_hz = strtoul(frequency + strlen("freq="), NULL, 10);
		event->sampled = true;
	}
	event->name = tc_arena_copy(arena, event->name, strcspn(event->name, "/"));
}

/* Globs are expanded, so that no event is recorded twice under two spellings. */
static size_t add_tracepoint(struct tc_record_plan *plan, struct tc_planned_event event)
{
	take_terms(plan->arena, &event);
	event.without_perf = strstr(event.name, "syscalls:");
	const char *folder = tc_arena_format(plan->arena, "%s/events/", plan->tracefs);
	const char *colon = strchr(event.name, ':');
	glob_t found = { 0 };

	if (!colon || strchr(event.name, '/') || access(folder, R_OK | X_OK)) {
		tc_record_plan_add_event(plan, event);
		return 1;
	}
	glob(tc_arena_format(plan->arena, "%s%.*s/%s/id", folder, (int)(colon - event.name),
			     event.name, colon + 1),
	     0, NULL, &found);
	size_t count = 0;

	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = tc_arena_format(plan->arena, "%s", found.gl_pathv[i] + strlen(folder));

		*strrchr(name, '/') = '\0';
		*strchr(name, '/') = ':';
		/* The kernel refuses it, as each sample of it would raise the next. */
		if (!strcmp(name, "irq_vectors:irq_work_exit"))
			continue;
		event.name = name;
		tc_record_plan_add_event(plan, event);
		count++;
	}
	globfree(&found);
	return count;
}

size_t tc_record_plan_add_tracepoints(struct tc_record_plan *plan,
				      const struct tc_perf_options *line)
{
	size_t count = 0;

	tc_vec_for(listed, &line->events) {
		char *rest = tc_arena_format(plan->arena, "%s", listed->name);
		/* Commas also part an event's terms and a group's members. */
		const char *separators = strpbrk(rest, "/{") ? "" : ",";
		struct tc_planned_event event = { .filter = listed->filter,
						  .call_graph = tc_perf_call_graph(line) };

		while ((event.name = strsep(&rest, separators)))
			count += add_tracepoint(plan, event);
	}
	return count;
}

bool tc_record_plan_copy_stacks(struct tc_record_plan *plan, const struct tc_word_list *globs)
{
	bool any = false;

	tc_vec_for(event, &plan->events) {
		if (stack_bytes(event->call_graph) ||
		    !tc_vec_any(glob, globs, tc_glob_matches(*glob, event->name)))
			continue;
		/* A counter's rate bounds what its copies cost. */
		event->call_graph = event->sampled ? "dwarf" : "dwarf,4096";
		any = true;
	}
	if (any && !plan->user->compression && !tc_word_list_has(&plan->options, "-z"))
		tc_vec_push(&plan->options, "-z");
	return any;
}

static bool has_pmu_file(struct tc_record_plan *plan, const char *pmu, const char *file)
{
	return !access(tc_arena_format(plan->arena, "%s/bus/event_source/devices/%s/%s", tc_sysfs(),
				       pmu, file),
		       F_OK);
}

static void add_counter(struct tc_record_plan *plan, const char *name)
{
	tc_record_plan_add_event(plan,
				 (struct tc_planned_event){ .name = name,
							    .frequency_hz = DEFAULT_FREQUENCY_HZ,
							    .sampled = true });
}

bool tc_record_plan_add_memory_events(struct tc_record_plan *plan)
{
	static const char *const pmus[] = { "cpu", "cpu_core", "cpu_atom" };
	size_t before = plan->events.count;

	tc_vec_push(&plan->options, "--data");
	tc_vec_push(&plan->options, "--weight");
	for (size_t i = 0; i < TC_COUNT_OF(pmus); i++) {
		const char *pmu = pmus[i];
		const char *loads =
			tc_arena_format(plan->arena, "%s/mem-loads%s/", pmu,
					has_pmu_file(plan, pmu, "format/ldlat") ? ",ldlat=30" : "");

		/* Some Intel cores sample loads only in a group that this event leads. */
		if (has_pmu_file(plan, pmu, "events/mem-loads-aux"))
			add_counter(plan, tc_arena_format(plan->arena, "{%s/mem-loads-aux/,%s}:P",
							  pmu, loads));
		else if (has_pmu_file(plan, pmu, "events/mem-loads"))
			add_counter(plan, tc_arena_format(plan->arena, "%sP", loads));
		if (has_pmu_file(plan, pmu, "events/mem-stores"))
			add_counter(plan, tc_arena_format(plan->arena, "%s/mem-stores/P", pmu));
	}
	if (has_pmu_file(plan, "ibs_op", "type"))
		add_counter(plan, "ibs_op//");
	if (plan->events.count > before)
		return true;
	add_counter(plan, "cpu/mem-loads/P");
	add_counter(plan, "cpu/mem-stores/P");
	return false;
}

/* The call graph that every event wants, which one option can then ask for; or NULL. */
static const char *common_call_graph(const struct tc_record_plan *plan)
{
	const char *first = plan->events.count ? plan->events.at[0].call_graph : NULL;

	tc_vec_for(event, &plan->events)
		if (!first || !event->call_graph || strcmp(event->call_graph, first) != 0)
			return NULL;
	return plan->user->frame_pointers || plan->user->events.count ? NULL : first;
}

/* `rate` is a term for counters, or NULL. */
static const char *with_terms(struct tc_arena *arena, const struct tc_planned_event *event,
			      const char *call_graph, const char *rate)
{
	const char *name = event->name, *last_slash = strrchr(name, '/'), *terms = "";

	if (stack_bytes(call_graph))
		terms = tc_arena_format(arena, ",call-graph=dwarf,stack-size=%lu",
					stack_bytes(call_graph));
	else if (call_graph)
		terms = tc_arena_format(arena, ",call-graph=%s", call_graph);
	if (rate && event->sampled)
		terms = tc_arena_format(arena, "%s,%s", terms, rate);
	if (!*terms)
		return name;
	if (!last_slash)
		return tc_arena_format(arena, "%s/%s/", name, terms + 1);
	return tc_arena_format(arena, "%.*s%s%s", (int)(last_slash - name), name,
			       terms + (last_slash > name && last_slash[-1] == '/'), last_slash);
}

static bool records_perf(const struct tc_record_plan *plan)
{
	const struct tc_perf_options *user = plan->user;

	return plan->all_cpus || user->all_cpus || user->cpus || user->cgroup || user->uid ||
	       (!user->command.count && !task_limit(user));
}

static void push_option(struct tc_word_list *argv, const char *option, const char *value)
{
	tc_vec_push(argv, option);
	tc_vec_push(argv, value);
}

static const char *rate_term(const struct tc_record_plan *plan,
			     const struct tc_planned_event *event)
{
	if (plan->user->period)
		return tc_arena_format(plan->arena, "period=%s", plan->user->period);
	if (plan->user->frequency)
		return tc_arena_format(plan->arena, "freq=%s", plan->user->frequency);
	return tc_arena_format(plan->arena, "freq=%lu", event->frequency_hz);
}

static void push_events(const struct tc_record_plan *plan, bool rate_as_term,
			struct tc_word_list *argv)
{
	const char *common = plan->user->call_graph ? NULL : common_call_graph(plan);

	if (common)
		push_option(argv, "--call-graph", common);
	tc_vec_for(event, &plan->events) {
		const char *call_graph =
			common || plan->user->call_graph ? NULL : event->call_graph;
		const char *rate = rate_as_term ? rate_term(plan, event) : NULL;

		push_option(argv, "-e", with_terms(plan->arena, event, call_graph, rate));
		if (event->filter)
			push_option(argv, "--filter", event->filter);
		if (records_perf(plan) && event->without_perf)
			tc_vec_push(argv, "--exclude-perf");
	}
}

/* As much as is wanted, within a share of memory or what the user may lock; a power of two. */
static uint64_t buffer_pages(const struct tc_record_plan *plan)
{
	uint64_t page_bytes = sysconf(_SC_PAGESIZE), cpus = sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t budget_bytes = sysconf(_SC_PHYS_PAGES) * page_bytes / MEMORY_SHARE;
	uint64_t wanted_bytes = TC_MAX(BUFFER_BYTES, plan->pages * page_bytes);
	uint64_t bytes = LEAST_BUFFER_BYTES;
	struct rlimit lockable;

	tc_vec_for(event, &plan->events)
		if (stack_bytes(plan->user->call_graph ? plan->user->call_graph
						       : event->call_graph))
			wanted_bytes = TC_MAX(wanted_bytes, DWARF_BUFFER_BYTES);
	if (geteuid() && !getrlimit(RLIMIT_MEMLOCK, &lockable))
		budget_bytes = TC_MIN(budget_bytes, lockable.rlim_cur);
	while (bytes * 2 <= TC_MIN(wanted_bytes, budget_bytes / cpus))
		bytes *= 2;
	return bytes / page_bytes;
}

/* In "cycles:u,sched:sched_switch", what follows a colon is a modifier or a tracepoint's name. */
static bool names_tracepoint(const char *events)
{
	for (const char *colon = events; (colon = strchr(colon, ':')); colon++)
		if (strspn(colon + 1, "ukhIGHpPSDWebR") < strcspn(colon + 1, ",:}"))
			return true;
	return false;
}

/*
 * perf applies -F and -c to tracepoints too, and thinned events cannot be paired. So beside
 * tracepoints the rate becomes a term of each counter.
 */
static struct tc_error *plan_rate(const struct tc_record_plan *plan, struct tc_word_list *argv,
				  bool *as_term)
{
	const struct tc_perf_options *user = plan->user;
	const bool has_counter = tc_vec_any(event, &plan->events, event->sampled);
	const bool has_tracepoint =
		tc_vec_any(event, &plan->events,
			   !event->sampled || event->frequency_hz != DEFAULT_FREQUENCY_HZ) ||
		tc_vec_any(event, &user->events, names_tracepoint(event->name));

	*as_term = has_counter && has_tracepoint;
	if (!has_counter && (user->frequency || (user->period && strcmp(user->period, "1") != 0)))
		return tc_fail_usage(
			"%s applies to cpu and mem only: pairing needs every event\nGive "
			"an event of your own its rate as in -e cycles/freq=99/.",
			user->frequency ? "-F" : "-c");
	if (!has_tracepoint && !user->frequency && !user->period)
		push_option(argv, "-F", tc_arena_format(plan->arena, "%lu", DEFAULT_FREQUENCY_HZ));
	if (*as_term && user->rate_is_bundled)
		return tc_fail_usage("beside tracepoints, write -F or -c apart from other options");
	return NULL;
}

/*
 * By itself perf notes only the files that samples hit, not those further up a stack. It notes none
 * when it compresses, rotates or writes to a pipe; then the kernel can, since Linux 5.12.
 */
static const char *build_id_option(const struct tc_record_plan *plan)
{
	const struct tc_perf_options *user = plan->user;
	const bool to_pipe = user->output && strcmp(user->output, "-") == 0;

	if ((user->compression || tc_word_list_has(&plan->options, "-z") || user->rotation ||
	     to_pipe) &&
	    tc_kernel_is_at_least("5.12"))
		return "--buildid-mmap";
	return "--buildid-all";
}

struct tc_error *tc_record_plan_arguments(const struct tc_record_plan *plan,
					  struct tc_word_list *argv)
{
	const struct tc_perf_options *user = plan->user;
	bool rate_as_term;

	TC_TRY(plan_rate(plan, argv, &rate_as_term));
	/* perf follows a cgroup by CPU. */
	if ((plan->all_cpus || user->cgroup) && !user->all_cpus)
		tc_vec_push(argv, "-a");
	if (!user->pages && !user->per_thread)
		push_option(argv, "-m", tc_arena_format(plan->arena, "%lu", buffer_pages(plan)));
	if (!user->build_ids)
		tc_vec_push(argv, build_id_option(plan));
	/* With a clock of its own, a recording says how its times relate to the time of day. */
	if (!user->clock && !plan->has_clock)
		tc_vec_push(argv, "--clockid=monotonic");
	tc_vec_append(argv, &plan->options);
	push_events(plan, rate_as_term, argv);
	/* The user's options come last, so that they win, and so that -G finds events before it. */
	tc_vec_append(argv, rate_as_term ? &user->rateless : &user->words);
	return NULL;
}
