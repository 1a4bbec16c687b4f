#include "record/targets.h"

#include "record/function_name.h"
#include "record/returns.h"

#include <ctype.h>
#include <sys/stat.h>

/* The kernel allows 63, and "__return" must fit. */
#define MAX_EVENT_NAME 55
#define MAX_ARGUMENTS 3
#define NEVER_UNWINDS "%return"
#define PROBED_AT_RETURN "?(je_|_rjem_)@(malloc|mallocx|aligned_alloc|memalign)"

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	if (!a || !b)
		return a == b;
	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static bool is_same_place(const struct tc_probe *a, const struct tc_probe *b)
{
	return a->kind == b->kind && !strcmp(a->place, b->place) && is_same_file(a->file, b->file);
}

static bool is_wanted(const struct tc_probes *probes, const struct tc_probe *wanted)
{
	return tc_vec_any(probe, &probes->list,
			  probe->optional <= wanted->optional && is_same_place(probe, wanted));
}

/*
 * Adds a probe at a function's entry and, unless `on_return` is NULL, one at its return. A second
 * name for a place is left out, since every call would count twice.
 */
static void want(struct tc_probes *probes, struct tc_probe entry, const char *on_return)
{
	if (is_wanted(probes, &entry))
		return;
	tc_probes_add(probes, entry);
	if (!on_return)
		return;
	entry.event = tc_arena_format(probes->arena, "%s__return", entry.event);
	entry.fetches = on_return;
	entry.kind = TC_PROBE_RETURN;
	/* Its result is in memory, mostly the caller's frame, which a stack copy has. */
	if (*on_return && !strcmp(entry.event, "posix_memalign__return"))
		entry.call_graph = "dwarf,4096";
	tc_probes_add(probes, entry);
}

static const char *event_name(struct tc_arena *arena, const char *function)
{
	/* The analysis demangles a name, but cannot once it is cut short. */
	TC_FREED char *simple =
		strlen(function) > MAX_EVENT_NAME ? tc_function_simple_name(function) : NULL;
	char *name = tc_arena_format(arena, "%s", simple ? simple : function);
	uint32_t hash = 0;

	for (char *letter = name; *letter; letter++) {
		hash = hash * 31 + (unsigned char)*letter;
		if (!isalnum((unsigned char)*letter))
			*letter = '_';
	}
	if (strlen(name) > MAX_EVENT_NAME)
		return tc_arena_format(arena, "%.*s_x%08x", MAX_EVENT_NAME - 10, name, hash);
	return name;
}

static struct tc_probe probe_at(struct tc_arena *arena, const struct tc_elf_file *binary,
				const struct tc_elf_function *function, const char *fetches)
{
	return (struct tc_probe){
		.event = event_name(arena, function->name),
		.file = binary->path,
		.place = tc_arena_format(arena, "0x%lx", function->offset),
		.fetches = fetches,
	};
}

/* These are entered by a jump, so the word that a return probe overwrites is no return address. */
static bool is_never_called(const char *name)
{
	return !strcmp(name, "_start") || strstr(name, ".cold");
}

/* After the entry: each return instruction that has no such probe yet, with where it leads. */
static void want_returns(struct tc_probes *probes, const struct tc_elf_file *binary,
			 struct tc_probe probe, const struct tc_returns *returns,
			 const char *fetches)
{

	probe.fetches = tc_arena_format(probes->arena, "%sreturns_to=%s", fetches,
					binary->convention->return_address);
	probe.kind = TC_PROBE_RETURN_INSTRUCTION;
	tc_vec_for(offset, returns) {
		probe.place = tc_arena_format(probes->arena, "0x%lx", *offset);
		if (!tc_vec_any(other, &probes->list,
				!strcmp(other->fetches, probe.fetches) &&
					is_same_place(other, &probe)))
			tc_probes_add(probes, probe);
	}
}

static struct tc_error *want_instructions(struct tc_probes *probes,
					  const struct tc_elf_file *binary,
					  const struct tc_elf_function *function)
{
	struct tc_probe entry = probe_at(probes->arena, binary, function, "");
	TC_FREED struct tc_returns returns = { 0 };

	if (is_wanted(probes, &entry))
		return NULL;
	TC_TRY(tc_find_returns(binary, function, NULL, &returns));
	tc_probes_add(probes, entry);
	entry.event = tc_arena_format(probes->arena, "%s__return", entry.event);
	want_returns(probes, binary, entry, &returns, "");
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
			want(probes, probe_at(probes->arena, binary, function, ""), "");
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
	want(probes,
	     (struct tc_probe){ .event = event_name(probes->arena, name),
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

static const struct allocator {
	const char *name;
	const char *arguments[MAX_ARGUMENTS];
	const char *on_return;
} allocators[] = {
	{ "malloc", { "size" }, "ptr=$retval" },
	{ "free", { "ptr" } },
	{ "calloc", { "nmemb", "size" }, "ptr=$retval" },
	{ "realloc", { "ptr", "size" }, "ptr=$retval" },
	{ "reallocarray", { "ptr", "nmemb", "size" }, "ptr=$retval" },
	/* The block comes back through `memptr`, which is out of a return probe's reach. */
	{ "posix_memalign", { "memptr", "align", "size" }, "ret=$retval:s32" },
	{ "aligned_alloc", { "align", "size" }, "ptr=$retval" },
	{ "memalign", { "align", "size" }, "ptr=$retval" },
	{ "valloc", { "size" }, "ptr=$retval" },
	{ "pvalloc", { "size" }, "ptr=$retval" },
	{ "free_sized", { "ptr" } },
	{ "free_aligned_sized", { "ptr" } },
	{ "cfree", { "ptr" } },
	{ "mallocx", { "size" }, "ptr=$retval" },
	{ "rallocx", { "ptr", "size" }, "ptr=$retval" },
	{ "dallocx", { "ptr" } },
	{ "sdallocx", { "ptr" } },
	{ "_Znwm", { "size" }, "ptr=$retval" },
	{ "_Znam", { "size" }, "ptr=$retval" },
	{ "_ZnwmRKSt9nothrow_t", { "size" }, "ptr=$retval" },
	{ "_ZnamRKSt9nothrow_t", { "size" }, "ptr=$retval" },
	{ "_ZnwmSt11align_val_t", { "size", "align" }, "ptr=$retval" },
	{ "_ZnamSt11align_val_t", { "size", "align" }, "ptr=$retval" },
	{ "_ZnwmSt11align_val_tRKSt9nothrow_t", { "size", "align" }, "ptr=$retval" },
	{ "_ZnamSt11align_val_tRKSt9nothrow_t", { "size", "align" }, "ptr=$retval" },
	{ "_ZdlPv", { "ptr" } },
	{ "_ZdaPv", { "ptr" } },
	{ "_ZdlPvm", { "ptr" } },
	{ "_ZdaPvm", { "ptr" } },
	{ "_ZdlPvSt11align_val_t", { "ptr" } },
	{ "_ZdaPvSt11align_val_t", { "ptr" } },
	{ "_ZdlPvmSt11align_val_t", { "ptr" } },
	{ "_ZdaPvmSt11align_val_t", { "ptr" } },
	{ "_ZdlPvRKSt9nothrow_t", { "ptr" } },
	{ "_ZdaPvRKSt9nothrow_t", { "ptr" } },
	{ "_ZdlPvSt11align_val_tRKSt9nothrow_t", { "ptr" } },
	{ "_ZdaPvSt11align_val_tRKSt9nothrow_t", { "ptr" } },
};

/* jemalloc is often built in under a prefix, as by Redis and by Rust's crate. */
static const char *const prefixes[] = { "", "je_", "_rjem_" };

/* `caller` names a field for the return address, or is NULL. */
static const char *argument_fetches(struct tc_arena *arena, const struct allocator *allocator,
				    const struct tc_convention *convention, const char *caller)
{
	const char *text = "";

	for (size_t i = 0; i < MAX_ARGUMENTS && allocator->arguments[i]; i++)
		text = tc_arena_format(arena, "%s%s%s=%%%s%s", text, i ? " " : "",
				       allocator->arguments[i], convention->registers[i],
				       strstr(allocator->arguments[i], "ptr") ? "" : ":u64");
	if (caller)
		return tc_arena_format(arena, "%s %s=%s", text, caller, convention->return_address);
	return text;
}

static const struct tc_elf_function *find_exported(const struct tc_elf_file *binary,
						   const char *name)
{
	tc_vec_for(function, &binary->functions)
		if (function->exported && !function->indirect && !strcmp(function->name, name))
			return function;
	return NULL;
}

/*
 * std::bad_alloc could not pass a return probe. A new that gets every block from malloc only has to
 * name its caller; any other gives its block at its return instructions.
 */
static void want_new(struct tc_probes *probes, const struct tc_elf_file *binary,
		     const struct tc_elf_function *function, const struct allocator *allocator,
		     bool only_passes_on)
{
	struct tc_probe entry = probe_at(probes->arena, binary, function, "");
	TC_FREED struct tc_returns returns = { 0 };

	if (is_wanted(probes, &entry))
		return;
	TC_AUTO(tc_error)
	struct tc_error *err =
		only_passes_on ? NULL
			       : tc_find_returns(binary, function, PROBED_AT_RETURN, &returns);

	entry.fetches = argument_fetches(probes->arena, allocator, binary->convention,
					 err || returns.count ? "call_site" : "caller");
	tc_probes_add(probes, entry);
	/* Not __return: several functions share these, so a call tree must not pair them. */
	entry.event = tc_arena_format(probes->arena, "%s__ret", entry.event);
	if (err)
		tc_note(&probes->notes,
			"operator new in %s shows only the blocks that it gets from malloc: %s",
			binary->path, tc_error_message(err));
	else
		want_returns(
			probes, binary, entry, &returns,
			tc_arena_format(probes->arena, "ptr=%%%s ", binary->convention->result));
}

static struct tc_error *want_allocators(struct tc_probes *probes, const struct tc_elf_file *binary,
					const char *prefix, bool only_passes_on)
{
	const struct tc_convention *convention = binary->convention;

	for (size_t i = 0; i < TC_COUNT_OF(allocators); i++) {
		const struct allocator *allocator = &allocators[i];
		const struct tc_elf_function *function = find_exported(
			binary, tc_arena_format(probes->arena, "%s%s", prefix, allocator->name));

		if (!function || (!allocator->on_return && only_passes_on))
			continue;
		if (!convention)
			return tc_fail("%s: heap probes need a 64-bit x86, Arm, s390, POWER or "
				       "RISC-V program",
				       binary->path);
		/* A free's caller tells glibc's own repeat of it from the program's. */
		const char *caller = strcmp(allocator->name, "free") ? NULL : "caller";

		if (tc_starts_with(allocator->name, "_Zn") &&
		    (only_passes_on || !strstr(allocator->name, "nothrow")))
			want_new(probes, binary, function, allocator, only_passes_on);
		else
			want(probes,
			     probe_at(probes->arena, binary, function,
				      argument_fetches(probes->arena, allocator, convention,
						       caller)),
			     allocator->on_return);
	}
	return NULL;
}

struct tc_error *tc_probes_want_heap(struct tc_probes *probes, const struct tc_loaded_files *files,
				     bool chosen)
{
	size_t before = probes->list.count;

	tc_vec_for(file, files) {
		TC_DEFER(tc_elf_file_deinit) struct tc_elf_file binary = { 0 };
		TC_AUTO(tc_error)
		struct tc_error *err = tc_elf_file_read(&binary, probes->arena, file->path);
		/* The C++ runtime only passes on to malloc and free. Any other may keep blocks. */
		const bool only_passes_on = tc_glob_matches("*/lib?(std)c++?(abi).so*", file->name);

		/* A candidate may well be a script. */
		if (err && chosen)
			return TC_TAKE(err);
		for (size_t i = 0; !err && i < TC_COUNT_OF(prefixes); i++)
			TC_TRY(want_allocators(probes, &binary, prefixes[i], only_passes_on));
	}
	for (size_t i = before; i < probes->list.count; i++)
		if (!fnmatch("*malloc", probes->list.at[i].event, 0))
			return NULL;
	return tc_fail("found no malloc to probe; name the file that defines it with --allocator");
}
