/* Probes on a program's allocators, with the values that the heap adapter reads. */
#include "record/targets.h"

#include "record/places.h"

#define MAX_ARGUMENTS 3
#define PROBED_AT_RETURN "?(je_|_rjem_)@(malloc|mallocx|aligned_alloc|memalign)"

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
	struct tc_probe entry = tc_probe_at(probes->arena, binary, function, "");
	TC_FREED struct tc_returns returns = { 0 };

	if (tc_probes_have(probes, &entry))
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
		tc_probes_want_returns(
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
			tc_probes_want(probes,
				       tc_probe_at(probes->arena, binary, function,
						   argument_fetches(probes->arena, allocator,
								    convention, caller)),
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
