/* Probes on the functions that the user names. */
#include "record/targets.h"

#include "record/function_name.h"
#include "record/places.h"

#include <ctype.h>

#define NEVER_UNWINDS "%return"

/* These are entered by a jump, so the word that a return probe overwrites is no return address. */
static bool is_never_called(const char *name)
{
	return !strcmp(name, "_start") || strstr(name, ".cold");
}

static struct tc_error *want_instructions(struct tc_probes *probes,
					  const struct tc_elf_file *binary,
					  const struct tc_elf_function *function)
{
	struct tc_probe entry = tc_probe_at(probes->arena, binary, function, "");
	TC_FREED struct tc_returns returns = { 0 };

	if (tc_probes_have(probes, &entry))
		return NULL;
	TC_TRY(tc_find_returns(binary, function, NULL, &returns));
	tc_probes_add(probes, entry);
	entry.event = tc_arena_format(probes->arena, "%s__return", entry.event);
	tc_probes_want_returns(probes, binary, entry, &returns, "");
	return NULL;
}

struct matches {
	size_t probed, indirect, unsafe;
	char *first_refusal;
};

static void matches_deinit(struct matches *matches)
{
	free(matches->first_refusal);
}

static void want_matching(struct tc_probes *probes, const struct tc_elf_file *binary,
			  const char *glob, bool never_unwinds, struct matches *matches)
{
	tc_vec_for(function, &binary->functions) {
		TC_AUTO(tc_error) struct tc_error *err = NULL;

		if (is_never_called(function->name) ||
		    !tc_function_name_matches(glob, function->name))
			continue;
		matches->indirect += function->indirect;
		if (function->indirect)
			continue;
		if (binary->may_unwind && !never_unwinds)
			err = want_instructions(probes, binary, function);
		else
			tc_probes_want(probes, tc_probe_at(probes->arena, binary, function, ""),
				       "");
		matches->probed += !err;
		if (err && !matches->unsafe++)
			matches->first_refusal = tc_format("%s cannot be probed safely: %s",
							   function->name, tc_error_message(err));
	}
}

static struct tc_error *want_named(struct tc_probes *probes, const struct tc_loaded_files *files,
				   char *glob)
{
	TC_DEFER(matches_deinit) struct matches matches = { 0 };
	const bool never_unwinds = tc_ends_with(glob, NEVER_UNWINDS);
	const char *where = files->count == 1 ? files->at[0].name : "the target";

	if (never_unwinds)
		glob[strlen(glob) - strlen(NEVER_UNWINDS)] = '\0';
	tc_vec_for(file, files) {
		TC_DEFER(tc_elf_file_deinit) struct tc_elf_file binary = { 0 };
		TC_AUTO(tc_error)
		struct tc_error *err = tc_elf_file_read(&binary, probes->arena, file->path);

		if (err && files->count == 1)
			return TC_TAKE(err);
		if (binary.is_go)
			return tc_fail("%s is a Go program, which a return probe would crash",
				       file->name);
		want_matching(probes, &binary, glob, never_unwinds, &matches);
	}
	if (matches.probed && matches.unsafe)
		tc_note(&probes->notes, "%s: %zu left out, such as this: %s", glob, matches.unsafe,
			matches.first_refusal);
	if (matches.probed)
		return NULL;
	if (matches.unsafe)
		return tc_fail("%s\nA return probe would end the program if an exception passed "
			       "through. If none can, write %s%s.",
			       matches.first_refusal, glob, NEVER_UNWINDS);
	if (matches.indirect)
		return tc_fail("%s in %s is an indirect function: name the variant that it picks",
			       glob, where);
	return tc_fail("%s has no function '%s' to probe; it may be inlined or stripped", where,
		       glob);
}

static struct tc_error *want_kernel_function(struct tc_probes *probes, const char *name,
					     bool optional)
{
	for (const char *letter = name; *letter; letter++)
		if (!isalnum((unsigned char)*letter) && !strchr("_.", *letter))
			return tc_fail_usage("'%s' is not the name of a kernel function; for one "
					     "in a program, write FILE:NAME",
					     name);
	tc_probes_want(probes,
		       (struct tc_probe){ .event = tc_probe_event_name(probes->arena, name),
					  .place = tc_arena_format(probes->arena, "%s", name),
					  .fetches = "",
					  .optional = optional },
		       optional ? NULL : "");
	return NULL;
}

struct tc_error *tc_probes_want_optional(struct tc_probes *probes, const char *function)
{
	return want_kernel_function(probes, function, true);
}

struct tc_error *tc_probes_want_functions(struct tc_probes *probes, const char *functions,
					  const struct tc_loaded_files *loaded)
{
	char *text = tc_arena_format(probes->arena, "%s", functions);
	char *colon = tc_file_colon(text), *names = colon ? colon + 1 : text;
	struct tc_loaded_file file = { .name = text };

	if (colon) {
		*colon = '\0';
		file.path = tc_find_file(probes->arena, loaded, text);
	}
	for (char *name; (name = tc_next_function_name(&names));) {
		if (!*name)
			return tc_fail_usage("a function's name is missing in '%s'", functions);
		if (colon)
			TC_TRY(want_named(probes, &(struct tc_loaded_files){ &file, 1 }, name));
		else if (strstr(name, "::") && loaded->count)
			TC_TRY(want_named(probes, loaded, name));
		else
			TC_TRY(want_kernel_function(probes, name, false));
	}
	return NULL;
}
