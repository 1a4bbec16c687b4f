#include "symbols/owners.h"

#include "base/pool.h"

static const bool answers[] = { false, true };

void tc_owners_init(struct tc_owners *owners, const struct tc_symbol_options *options,
		    struct tc_pool *pool)
{
	*owners = (struct tc_owners){ options, pool };
	tc_map_init(&owners->frames, 1);
	tc_map_init(&owners->wrappers, 1);
}

void tc_owners_deinit(struct tc_owners *owners)
{
	tc_map_deinit(&owners->frames);
	tc_map_deinit(&owners->wrappers);
	tc_arena_deinit(&owners->arena);
}

void tc_owners_swap(struct tc_owners *a, struct tc_owners *b)
{
	const struct tc_owners was_a = *a;

	*a = *b;
	*b = was_a;
	b->options = a->options;
	a->options = was_a.options;
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (tc_starts_with(name, *prefixes))
			return true;
	return false;
}

/* Such code is in the program's file where it is a template, inlined, or linked statically. */
static bool is_runtime_name(const char *name)
{
	static const char *const prefixes[] = {
		"std::",  "__",		 "operator new", "boost::", "absl::", "alloc::",
		"core::", "hashbrown::", "_IO_",	 "_dl_",    "_M_",    "_S_",
		"_rjem_", "tcmalloc::",	 "tc_new",	 NULL
	};

	if (*name != '<')
		return starts_with_any(name, prefixes) || strcmp(name, "_start") == 0 ||
		       strstr(name, "@plt") ||
		       tc_glob_matches(
			       "@(str?(n)dup|?(v)asprintf|get@(line|delim)|f?(d)open|opendir)",
			       name);
	/* Rust's <TYPE as TRAIT>::method is the type's code, unless that is generic or built in. */
	const char *type = name + strspn(name, "<&*[(");
	const char *trait = strstr(type, " as "), *path = strstr(type, "::");

	type += tc_starts_with(type, "mut ") ? strlen("mut ") : 0;
	return starts_with_any(trait && path > trait ? trait + strlen(" as ") : type, prefixes);
}

/* Code that is instantiated for a local type has no qualified name, so only its file tells. */
static bool is_runtime_file(const char *file)
{
	return file && (strstr(file, "/include/c++/") || tc_starts_with(file, "/rustc/") ||
			tc_starts_with(file, "/rust/deps/"));
}

/* `globs` has a newline after each, or is NULL. */
static bool matches_any(const char *globs, const char *name)
{
	for (const char *end; globs && (end = strchr(globs, '\n')); globs = end + 1) {
		TC_FREED char *glob = tc_format("%.*s", (int)(end - globs), globs);

		if (strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0)
			return true;
	}
	return false;
}

static enum tc_code_origin origin_of(const struct tc_owners *owners, const char *function,
				     const struct tc_binary *binary, const char *file)
{
	const bool is_own = matches_any(owners->options->own_libraries, binary->name);

	if ((binary->is_runtime && !is_own) || binary->kind == TC_BINARY_SPECIAL ||
	    is_runtime_name(function) || is_runtime_file(file))
		return TC_CODE_RUNTIME;
	if (!is_own && tc_glob_matches("*.so?([. ]*)", binary->name))
		return TC_CODE_LIBRARY;
	return tc_starts_with(function, "operator()") || tc_starts_with(function, "{closure")
		       ? TC_CODE_LAMBDA
		       : TC_CODE_PROGRAM;
}

void tc_owners_add_frame(struct tc_owners *owners, const char *name, const char *function,
			 const struct tc_binary *binary, const char *file)
{
	struct tc_frame_facts *facts = tc_map_ensure(
		&owners->frames, &(uint64_t){ (uintptr_t)name }, &owners->arena, sizeof *facts);

	if (facts->origin == TC_CODE_PROGRAM)
		return;
	const enum tc_code_origin origin = origin_of(owners, function, binary, file);

	/* Stacks hold only names, so one shared by the program and a library is the program's. */
	if (!facts->function || origin > facts->origin)
		*facts = (struct tc_frame_facts){ function, binary->file.path,
						  file ? tc_pool_text(owners->pool, file) : NULL,
						  origin };
}

struct tc_frame_facts tc_owners_facts(const struct tc_owners *owners, const char *name)
{
	const struct tc_frame_facts *facts =
		tc_map_get(&owners->frames, &(uint64_t){ (uintptr_t)name });

	return facts ? *facts : (struct tc_frame_facts){ name };
}

/* By convention, a letter before the name of a libc function wraps it: xmalloc, kstrdup. */
static bool has_wrapper_name(const char *function)
{
	return tc_glob_matches("*(_)?(devm_)@([a-z]|kv)?(_)@(@([mcz]|re|vm)alloc|str?(n)dup|memdup|"
			       "?(v)asprintf)*",
			       function) ||
	       tc_glob_matches("x@(?(f)open|socket|pipe|dup|mmap)*([0-9])", function);
}

bool tc_owners_is_wrapper(struct tc_owners *owners, const char *function)
{
	const uint64_t key = (uintptr_t)function;
	const bool *answer = tc_map_get(&owners->wrappers, &key);

	if (!answer) {
		answer = &answers[has_wrapper_name(function) ||
				  matches_any(owners->options->wrappers, function)];
		tc_map_put(&owners->wrappers, &key, (void *)answer);
	}
	return *answer;
}

void tc_owners_add_wrapper(struct tc_owners *owners, const char *function)
{
	tc_map_put(&owners->wrappers, &(uint64_t){ (uintptr_t)function }, (void *)&answers[true]);
}

bool tc_sounds_like_allocator(const char *function)
{
	return strcasestr(function, "alloc") || strcasestr(function, "dup") ||
	       strcasestr(function, "new") || strcasestr(function, "memalign");
}

/* Frame pointers skip the caller of a function that has no frame, and only the site names it. */
static bool is_skipped_owner(struct tc_owners *owners, const struct tc_stack *stack,
			     const char *site)
{
	if (!*site || tc_owners_facts(owners, site).origin != TC_CODE_PROGRAM ||
	    tc_owners_is_wrapper(owners, site))
		return false;
	for (uint32_t i = 0; i < stack->depth; i++)
		if (tc_owners_facts(owners, tc_stack_frame(stack, i)).function == site)
			return false;
	return true;
}

uint32_t tc_owners_find(struct tc_owners *owners, const struct tc_stack *stack, const char *site)
{
	enum tc_code_origin best_origin = TC_CODE_RUNTIME;
	uint32_t at = 0, best = stack->depth;

	while (at < stack->kernel_frames && tc_stack_frame(stack, at) != site)
		at++;
	for (; at < stack->kernel_frames; at++)
		if (!tc_owners_is_wrapper(owners, tc_stack_frame(stack, at)))
			return at;
	/* The kernel's site is missing from its stack after a tail call. */
	if (*site && stack->kernel_frames && !tc_owners_facts(owners, site).module)
		return best;
	if (is_skipped_owner(owners, stack, site))
		return best;
	for (; at < stack->depth && best_origin != TC_CODE_PROGRAM; at++) {
		const struct tc_frame_facts facts =
			tc_owners_facts(owners, tc_stack_frame(stack, at));

		if (facts.origin > best_origin && !tc_owners_is_wrapper(owners, facts.function)) {
			best_origin = facts.origin;
			best = at;
		}
	}
	return best;
}

const char *tc_owners_name(struct tc_owners *owners, const struct tc_stack *stack, const char *site)
{
	const uint32_t at = tc_owners_find(owners, stack, site);

	if (at < stack->depth)
		return tc_stack_frame(stack, at);
	if (*site)
		return site;
	return (uint32_t)stack->kernel_frames + stack->truncated < stack->depth
		       ? tc_stack_frame(stack, stack->kernel_frames)
		       : tc_pool_text(owners->pool, "[unknown]");
}

bool tc_owners_is_stand_in(struct tc_owners *owners, const char *name)
{
	const struct tc_frame_facts facts = tc_owners_facts(owners, name);

	return facts.origin < TC_CODE_LAMBDA || tc_owners_is_wrapper(owners, facts.function);
}

const struct tc_stack *tc_owners_path(struct tc_owners *owners, const struct tc_stack *stack,
				      const char *site)
{
	const uint32_t owner = tc_owners_find(owners, stack, site);
	TC_FREED TC_VEC(const char *) path = { 0 };

	for (uint32_t i = 0; owner < stack->depth && i < owner; i++) {
		const struct tc_frame_facts facts =
			tc_owners_facts(owners, tc_stack_frame(stack, i));
		const bool is_allocator = !path.count && facts.origin == TC_CODE_LIBRARY &&
					  strcasestr(facts.function, "alloc");

		/* A container's name runs to lines, and says less than its owner's does. */
		if (!strstr(facts.function, "+0x") &&
		    (facts.origin == TC_CODE_RUNTIME
			     ? i + 1 == owner && !strchr(facts.function, '<')
			     : i + 1 == owner || !is_allocator))
			tc_vec_push(&path, tc_stack_frame(stack, i));
	}
	return tc_pool_stack(owners->pool, path.at, (uint32_t)path.count);
}
