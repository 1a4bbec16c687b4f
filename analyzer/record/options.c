#include "record/options.h"

struct perf_option {
	const char *name;
	char letter;
	enum {
		FLAG,
		VALUE,
		ATTACHED_VALUE
	} takes;
	uint32_t offset; /* of the member that it sets, or 0 */
	bool only_noted; /* the member does not stand for it */
};

#define MEMBER(name) offsetof(struct tc_perf_options, name)

/* The options that are of interest, and all whose value could be mistaken for something else. */
static const struct perf_option perf_options[] = {
	{ "event", 'e', VALUE },
	{ "filter", 0, VALUE },
	{ "all-cpus", 'a', FLAG, MEMBER(all_cpus) },
	{ "", 'g', FLAG, MEMBER(frame_pointers) },
	{ "per-thread", 0, FLAG, MEMBER(per_thread) },
	{ "no-buildid", 'B', FLAG, MEMBER(build_ids) },
	{ "buildid-mmap", 0, FLAG, MEMBER(build_ids) },
	{ "buildid-all", 0, FLAG, MEMBER(build_ids) },
	{ "output", 'o', VALUE, MEMBER(output) },
	{ "call-graph", 0, VALUE, MEMBER(call_graph) },
	{ "mmap-pages", 'm', VALUE, MEMBER(pages) },
	{ "freq", 'F', VALUE, MEMBER(frequency) },
	{ "count", 'c', VALUE, MEMBER(period) },
	{ "delay", 'D', VALUE, MEMBER(delay) },
	{ "control", 0, VALUE, MEMBER(control) },
	{ "pid", 'p', VALUE, MEMBER(pids) },
	{ "tid", 't', VALUE, MEMBER(tids) },
	{ "uid", 'u', VALUE, MEMBER(uid) },
	{ "cgroup", 'G', VALUE, MEMBER(cgroup) },
	{ "cpu", 'C', VALUE, MEMBER(cpus) },
	{ "branch-filter", 'j', VALUE },
	{ "clockid", 'k', VALUE, MEMBER(clock), true },
	{ "realtime", 'r', VALUE },
	{ "intr-regs", 'I', ATTACHED_VALUE },
	{ "snapshot", 'S', ATTACHED_VALUE },
	{ "compression-level", 'z', ATTACHED_VALUE, MEMBER(compression), true },
	{ "switch-output", 0, ATTACHED_VALUE, MEMBER(rotation), true },
	{ "off-cpu", 0, FLAG },
	{ "affinity", 0, VALUE },
	{ "clang-opt", 0, VALUE },
	{ "clang-path", 0, VALUE },
	{ "max-size", 0, VALUE },
	{ "mmap-flush", 0, VALUE },
	{ "num-thread-synthesize", 0, VALUE },
	{ "off-cpu-thresh", 0, VALUE },
	{ "pfm-events", 0, VALUE },
	{ "proc-map-timeout", 0, VALUE },
	{ "setup-filter", 0, VALUE },
	{ "switch-max-files", 0, VALUE },
	{ "switch-output-event", 0, VALUE, MEMBER(rotation), true },
	{ "synth", 0, VALUE },
	{ "vmlinux", 0, VALUE },
	{ NULL },
};

bool tc_word_list_has(const struct tc_word_list *list, const char *word)
{
	return tc_vec_any(each, list, !strcmp(*each, word));
}

/* perf takes any beginning of a name that is unique, and refuses the others itself. */
static const struct perf_option *find_by_name(const char *name, size_t length)
{
	const struct perf_option *begun = NULL;

	for (const struct perf_option *option = perf_options; option->name; option++) {
		if (strncmp(option->name, name, length) != 0)
			continue;
		if (!option->name[length])
			return option;
		if (!begun)
			begun = option;
	}
	return begun;
}

static const struct perf_option *find_by_letter(char letter)
{
	for (const struct perf_option *option = perf_options; option->name; option++)
		if (option->letter == letter)
			return option;
	return NULL;
}

/* Returns whether a member now stands for the option. */
static bool store(struct tc_perf_options *options, const struct perf_option *option,
		  const char *value)
{
	if (option->offset)
		*(const char **)((char *)options + option->offset) = value;
	else if (option->letter == 'e')
		tc_vec_push(&options->events, (struct tc_perf_event){ .name = value });
	else if (!strcmp(option->name, "filter") && options->events.count)
		options->events.at[options->events.count - 1].filter = value;
	else
		return false;
	return !option->only_noted;
}

/* The last option in a word, and its value if the word has it. Stores flags bundled before it. */
static const struct perf_option *read_word(struct tc_perf_options *options, const char *word,
					   const char **value)
{
	if (word[1] == '-') {
		const char *end = strchrnul(word, '=');

		*value = *end ? end + 1 : NULL;
		return find_by_name(word + 2, end - (word + 2));
	}
	for (const char *letter = word + 1;; letter++) {
		const struct perf_option *option = find_by_letter(*letter);

		*value = letter[1] ? letter + 1 : NULL;
		if (!*value || (option && option->takes != FLAG))
			return option;
		if (option)
			store(options, option, "");
	}
}

struct tc_error *tc_perf_options_parse(struct tc_perf_options *options, const char *const *words,
				       size_t count)
{
	size_t next = 0;

	while (next < count && strcmp(words[next], "--") != 0) {
		size_t first = next++;
		const char *value;

		if (words[first][0] != '-' || !words[first][1]) {
			tc_vec_push(&options->bare, words[first]);
			continue;
		}
		const struct perf_option *option = read_word(options, words[first], &value);

		if (option && option->takes == VALUE && !value) {
			if (next == count || !strcmp(words[next], "--"))
				return tc_fail_usage("%s needs a value", words[first]);
			value = words[next++];
		}
		bool stored = option && store(options, option, value ? value : "");
		bool is_rate = option && (option->letter == 'F' || option->letter == 'c');

		options->rate_is_bundled |= is_rate && !strchr("-Fc", words[first][1]);
		for (size_t i = first; i < next; i++) {
			tc_vec_push(&options->words, words[i]);
			if (!is_rate)
				tc_vec_push(&options->rateless, words[i]);
			if (!stored)
				tc_vec_push(&options->others, words[i]);
		}
	}
	while (++next < count)
		tc_vec_push(&options->command, words[next]);
	return NULL;
}

void tc_perf_options_deinit(struct tc_perf_options *options)
{
	free(options->words.at);
	free(options->bare.at);
	free(options->command.at);
	free(options->events.at);
	free(options->others.at);
	free(options->rateless.at);
}

const char *tc_perf_call_graph(const struct tc_perf_options *options)
{
	if (options->call_graph)
		return options->call_graph;
	return options->frame_pointers ? "fp" : NULL;
}
