/* The notes on addresses that got no name, and on how to get them. */
#include "symbols/names.h"

#define MAX_FILES_IN_NOTE 3

enum lack {
	LACKS_FILE,
	LACKS_RIGHT_FILE,
	LACKS_PROOF,
	LACKS_SYMBOLS,
	LACKS_JIT_MAP,
	LACKS_NOTHING,
};

static enum lack lack_of(const struct tc_binary *binary)
{
	if (!binary->unnamed)
		return LACKS_NOTHING;
	if (binary->kind == TC_BINARY_ANONYMOUS)
		return binary->file.code_bytes && !binary->jit ? LACKS_JIT_MAP : LACKS_NOTHING;
	if (binary->kind != TC_BINARY_FILE)
		return LACKS_NOTHING;
	if (binary->refuted)
		return binary->verdict == TC_FILE_UNPROVEN ? LACKS_PROOF : LACKS_RIGHT_FILE;
	if (binary->program)
		return LACKS_SYMBOLS;
	return binary->refused ? LACKS_RIGHT_FILE : LACKS_FILE;
}

/* The binaries of one name that lack the same thing. */
struct lacking {
	const char *name;
	uint64_t unnamed;
};

static int by_most_unnamed(const void *a, const void *b)
{
	const struct lacking *left = a, *right = b;

	if (left->unnamed != right->unnamed)
		return TC_COMPARE(right->unnamed, left->unnamed);
	return strcmp(left->name, right->name);
}

static void explain_files(const struct tc_names *names, enum lack lack, char **text)
{
	static const char *const advice[] = {
		[LACKS_FILE] = "not found: give a copy of the recorded machine's files to --symfs, "
			       "or unpack its `perf archive` in ~/.debug",
		[LACKS_RIGHT_FILE] = "found, but not the build that was recorded: give that build "
				     "to --symfs",
		[LACKS_PROOF] = "several files had that path, as in containers, and nothing shows "
				"which was found: record with --buildid-mmap",
		[LACKS_SYMBOLS] = "stripped: install debug symbols, or use --debuginfod",
		[LACKS_JIT_MAP] = "no perf-PID.map: put it in tmp/ under --symfs",
	};
	TC_FREED TC_VEC(struct lacking) list = { 0 };
	TC_DEFER(tc_map_deinit) struct tc_map by_name;

	tc_map_init(&by_name, 1);
	tc_vec_reserve(&list, names->binaries.all.count);
	tc_vec_for(each, &names->binaries.all) {
		const struct tc_binary *binary = *each;

		if (lack_of(binary) != lack)
			continue;
		const char *name =
			lack == LACKS_JIT_MAP
				? tc_pool_format(names->pool, "JIT code of pid %d", binary->pid)
				: tc_pool_text(names->pool, binary->name);
		const uint64_t key = (uintptr_t)name;
		struct lacking *entry = tc_map_get(&by_name, &key);

		if (!entry)
			tc_map_put(&by_name, &key, entry = &list.at[list.count++]);
		*entry = (struct lacking){ name, entry->unnamed + binary->unnamed };
	}
	tc_vec_sort(&list, by_most_unnamed);
	for (size_t i = 0; i < TC_MIN(list.count, MAX_FILES_IN_NOTE); i++)
		tc_append(text, "%s %s", i ? "," : ";", list.at[i].name);
	if (list.count > MAX_FILES_IN_NOTE)
		tc_append(text, " and %zu more", list.count - MAX_FILES_IN_NOTE);
	if (list.count)
		tc_append(text, " (%s)", advice[lack]);
}

void tc_names_explain(const struct tc_names *names)
{
	const struct tc_kernel *kernel = &names->kernel;
	TC_FREED char *text = NULL;

	if (names->unnamed_in_kernel && !kernel->vmlinux && !kernel->kallsyms.text)
		tc_append(&text, "; the kernel (give a copy of the recorded machine's "
				 "/proc/kallsyms to --kallsyms, or use --vmlinux)");
	else if (names->unnamed_in_modules)
		tc_append(&text, "; kernel modules (they need --kallsyms from the recorded boot)");
	for (enum lack lack = 0; lack < LACKS_NOTHING; lack++)
		explain_files(names, lack, &text);
	if (text)
		tc_note_harmless(names->notes, "some addresses have no names, in %s", text + 2);
	/* Only where a pass cannot be repeated, and an expression shows what its trial did not. */
	tc_vec_for(each, &names->binaries.all)
		if ((*each)->was_used && (*each)->refuted)
			tc_note(names->notes,
				"the file found for %s proved to be another build only after it "
				"had named some addresses: those names are wrong",
				(*each)->file.path);
}
