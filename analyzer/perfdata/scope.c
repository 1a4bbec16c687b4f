#include "perfdata/scope.h"

#include "perfdata/bounds.h"

#include <fnmatch.h>

/* The short options of `perf record` that take the next word, and those that never do. */
#define SHORT_WITH_VALUE "CDFGcejkmoprtu"
#define SHORT_WITH_SUFFIX "ISz"
#define MAX_FILTER_TESTS (1U << 20)

struct option {
	char letter;	  /* or 0 */
	const char *name; /* or ""; it ends at '=' or NUL */
	const char *value;
};

struct options {
	const char *const *word, *const *end;
	const char *letters; /* what is left of a word such as -ag */
};

static struct options options_of(const struct tc_header *header)
{
	const struct tc_recording *facts = &header->facts;
	struct options options = { .letters = "" };

	for (uint32_t i = 0; i < facts->command_line_words && !options.word; i++)
		if (strncmp(facts->command_line[i], "rec", strlen("rec")) == 0) {
			options.word = facts->command_line + i + 1;
			options.end = facts->command_line + facts->command_line_words;
		}
	return options;
}

static const char *take_value(struct options *options)
{
	return options->word != options->end && **options->word != '-' ? *options->word++ : "";
}

/* Stops at the workload. A word after a long option counts as its value, so it may stop late. */
static bool next_option(struct options *options, struct option *option)
{
	*option = (struct option){ .name = "", .value = "" };
	if (!*options->letters) {
		if (options->word == options->end)
			return false;
		const char *word = *options->word++;

		if (word[0] != '-' || !word[1] || strcmp(word, "--") == 0)
			return false;
		if (word[1] == '-') {
			const char *equals = strchr(word, '=');

			option->name = word + 2;
			option->value = equals ? equals + 1 : take_value(options);
			return true;
		}
		options->letters = word + 1;
	}
	option->letter = *options->letters++;
	if (strchr(SHORT_WITH_VALUE SHORT_WITH_SUFFIX, option->letter)) {
		option->value = options->letters;
		options->letters = "";
		if (!*option->value && strchr(SHORT_WITH_VALUE, option->letter) &&
		    options->word != options->end)
			option->value = *options->word++;
	}
	return true;
}

static bool is_option(const struct option *option, char letter, const char *name)
{
	return option->letter ? option->letter == letter
			      : strcspn(option->name, "=") == strlen(name) &&
					strncmp(option->name, name, strlen(name)) == 0;
}

static bool has_option(const struct tc_header *header, char letter, const char *name)
{
	struct options options = options_of(header);

	for (struct option option; next_option(&options, &option);)
		if (is_option(&option, letter, name))
			return true;
	return false;
}

bool tc_scope_is_rotated(const struct tc_header *header)
{
	return has_option(header, 0, "switch-output") ||
	       has_option(header, 0, "switch-output-event");
}

bool tc_scope_is_controlled(const struct tc_header *header)
{
	return has_option(header, 0, "control");
}

/* What the id index says of the events that have samples. */
struct coverage {
	bool known, any_cpu, chosen_tasks;
	uint32_t cpus;
};

static struct coverage coverage_of(const struct tc_attrs *attrs)
{
	TC_FREED bool *seen = tc_alloc(TC_MAX_CPUS, sizeof *seen);
	struct coverage coverage = { 0 };

	tc_map_for(slot, &attrs->ids) {
		const struct tc_id *id = slot->value;

		if (!id->indexed ||
		    (attrs->list.count > 1 && tc_attr_is_dummy(&attrs->list.at[id->attr_index])))
			continue;
		coverage.known = true;
		coverage.chosen_tasks |= id->tid != -1;
		coverage.any_cpu |= id->cpu == -1;
		if (id->cpu >= 0 && !seen[id->cpu]) {
			seen[id->cpu] = true;
			coverage.cpus++;
		}
	}
	return coverage;
}

void tc_scope_settle_buffers(struct tc_header *header)
{
	if (coverage_of(&header->attrs).any_cpu ||
	    (header->any_cpu == TC_UNSAID && has_option(header, 0, "per-thread")))
		header->any_cpu = TC_YES;
}

bool tc_scope_has_all_tasks(const struct tc_header *header)
{
	const struct coverage coverage = coverage_of(&header->attrs);

	if (has_option(header, 'G', "cgroup") || has_option(header, 'u', "uid"))
		return false;
	if (coverage.known)
		return !coverage.chosen_tasks;
	if (header->any_task != TC_UNSAID)
		return header->any_task == TC_YES;
	tc_vec_for(attr, &header->attrs.list)
		if (attr->enable_on_exec)
			return false;
	if (has_option(header, 'p', "pid") || has_option(header, 't', "tid"))
		return false;
	/* `perf sched record` and its kin pass -a themselves. */
	const struct tc_recording *facts = &header->facts;
	const char *tool = facts->command_line_words > 1 ? facts->command_line[1] : "";

	return has_option(header, 'a', "all-cpus") || has_option(header, 'C', "cpu") ||
	       strcmp(tool, "sched") == 0 || strcmp(tool, "kmem") == 0;
}

bool tc_scope_has_all_cpus(const struct tc_header *header)
{
	const struct coverage coverage = coverage_of(&header->attrs);

	if (header->any_cpu == TC_YES)
		return true;
	if (coverage.known && header->online_cpus)
		return coverage.cpus >= header->online_cpus;
	return !has_option(header, 'C', "cpu");
}

/* Marks the tracepoints that one -e names, and returns whether there were any. */
static bool mark_named(const struct tc_attrs *attrs, struct tc_event_type *types, const char *list,
		       uint32_t *tests)
{
	TC_FREED char *copy = tc_format("%s", list);
	char *rest = copy;
	bool found = false;

	for (char *pattern; (pattern = strsep(&rest, ",{}"));) {
		char *colon = strchr(pattern, ':');

		if (!colon)
			continue;
		colon[1 + strcspn(colon + 1, ":/")] = '\0';
		tc_vec_for(attr, &attrs->list) {
			if (++*tests > MAX_FILTER_TESTS)
				return false;
			if (attr->is_tracepoint &&
			    fnmatch(pattern, types[attr->index].name, 0) == 0)
				found = types[attr->index].filtered = true;
		}
	}
	return found;
}

void tc_scope_mark_filtered(const struct tc_header *header, struct tc_event_type *types)
{
	struct options options = options_of(header);
	const char *events = "";
	uint32_t tests = 0;

	for (struct option option; next_option(&options, &option);) {
		if (is_option(&option, 'e', "event"))
			events = option.value;
		if (!is_option(&option, 0, "filter") || !events)
			continue;
		if (!mark_named(&header->attrs, types, events, &tests)) {
			/* It is not clear which events were meant, so it may be any. */
			tc_vec_for(attr, &header->attrs.list)
				types[attr->index].filtered |= attr->is_tracepoint;
			return;
		}
		events = NULL;
	}
}
