#include "perfdata/format/command_line.h"

/* The short options of `perf record` that take the next word, and those that never do. */
#define SHORT_WITH_VALUE "CDFGcejkmoprtu"
#define SHORT_WITH_SUFFIX "ISz"
/* Each follows a blank. The last two are simpleperf's. */
#define LONG_WITH_VALUE                                                                            \
	" affinity branch-filter call-graph cgroup clang-opt clang-path clockid control count"     \
	" cpu delay event filter freq max-size mmap-flush mmap-pages num-thread-synthesize"        \
	" off-cpu-thresh output pfm-events pid proc-map-timeout realtime setup-filter"             \
	" switch-max-files switch-output-event synth tid uid vmlinux app duration"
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

	for (uint32_t i = 1; i < facts->command_line_words && !options.word; i++)
		if (tc_starts_with(facts->command_line[i], "rec")) {
			options.word = facts->command_line + i + 1;
			options.end = facts->command_line + facts->command_line_words;
		}
	return options;
}

/* perf accepts the start of a name, unless that is the whole name of an option with no value. */
static const char *take_value(struct options *options, const char *name)
{
	TC_FREED char *start = tc_format(" %s", name);
	const bool takes_one = strstr(LONG_WITH_VALUE, start) && strcmp(name, "off-cpu") != 0 &&
			       strcmp(name, "switch-output") != 0;

	return takes_one && options->word != options->end ? *options->word++ : "";
}

/* Stops at the workload. */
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
			option->value = equals ? equals + 1 : take_value(options, option->name);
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
					tc_starts_with(option->name, name);
}

bool tc_command_is_known(const struct tc_header *header)
{
	return options_of(header).word;
}

bool tc_command_has(const struct tc_header *header, char letter, const char *name)
{
	struct options options = options_of(header);

	for (struct option option; next_option(&options, &option);)
		if (is_option(&option, letter, name))
			return true;
	return false;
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

void tc_command_mark_filtered(const struct tc_header *header, struct tc_event_type *types)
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
