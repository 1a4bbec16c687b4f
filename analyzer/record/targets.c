#include "record/targets.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The kernel allows 63, and "__return" must fit. */
#define MAX_EVENT_NAME 55
#define MAX_ARGUMENTS 3

struct probed_function {
	const char *name;
	uint64_t offset;
	bool exported, indirect;
};

struct binary {
	TC_VEC(struct probed_function) functions; /* first, for TC_FREED */
	const char *path;
	uint16_t machine;
	bool is_64_bit, is_go;
};

static bool find_file_offset(Elf *elf, uint64_t address, uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

static void read_functions(struct binary *binary, struct tc_arena *arena, Elf *elf,
			   Elf_Data *symbols, size_t names)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, names, symbol.st_name);
		struct probed_function function = {
			.exported = GELF_ST_BIND(symbol.st_info) != STB_LOCAL,
			.indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
		};

		if (!name || symbol.st_shndx == SHN_UNDEF ||
		    (GELF_ST_TYPE(symbol.st_info) != STT_FUNC && !function.indirect) ||
		    !find_file_offset(elf, symbol.st_value, &function.offset))
			continue;
		if (binary->machine == EM_PPC64)
			function.offset += PPC64_LOCAL_ENTRY_OFFSET(symbol.st_other);
		function.name = tc_arena_copy(arena, name, strcspn(name, "@"));
		tc_vec_push(&binary->functions, function);
	}
}

static struct tc_error *binary_read(struct binary *binary, struct tc_arena *arena, const char *path)
{
	TC_DEFER(tc_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	GElf_Ehdr header;
	GElf_Shdr section;
	size_t names = 0;

	if (fd < 0)
		return tc_fail("%s: %s", path, strerror(errno));
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	if (!gelf_getehdr(elf, &header)) {
		elf_end(elf);
		return tc_fail("%s is not an ELF program or library", path);
	}
	binary->path = path;
	binary->machine = header.e_machine;
	binary->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &section);) {
		const char *name = elf_strptr(elf, names, section.sh_name);

		if (name && (!strcmp(name, ".go.buildinfo") || !strcmp(name, ".gopclntab")))
			binary->is_go = true;
		if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
			read_functions(binary, arena, elf, elf_getdata(at, NULL), section.sh_link);
	}
	elf_end(elf);
	return NULL;
}

/* As execvp would find it; the name itself if it would not. */
static const char *find_program(struct tc_arena *arena, const char *name)
{
	const char *folders = getenv("PATH");

	while (folders && *folders && !strchr(name, '/')) {
		int length = (int)strcspn(folders, ":");
		char *path = tc_arena_format(arena, "%.*s%s%s", length, folders, length ? "/" : "",
					     name);

		if (!access(path, X_OK))
			return path;
		folders += length + (folders[length] == ':');
	}
	return name;
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	if (!a || !b)
		return a == b;
	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static bool is_wanted(const struct tc_probes *probes, const struct tc_probe *wanted)
{
	return tc_vec_any(probe, &probes->list,
			  probe->at_return == wanted->at_return &&
				  !strcmp(probe->place, wanted->place) &&
				  is_same_file(probe->file, wanted->file));
}

/*
 * Adds a probe at a function's entry and, unless `on_return` is NULL, one at its return. A second
 * name for a place is left out, since every call would count twice.
 */
static void want(struct tc_probes *probes, struct tc_probe entry, const char *on_return)
{
	if (!is_wanted(probes, &entry))
		tc_probes_add(probes, entry);
	if (!on_return)
		return;
	entry.event = tc_arena_format(probes->arena, "%s__return", entry.event);
	entry.fetches = on_return;
	entry.at_return = true;
	if (is_wanted(probes, &entry))
		return;
	/* Its result is in memory, mostly the caller's frame, which a stack copy has. */
	if (*on_return && !strcmp(entry.event, "posix_memalign__return"))
		entry.call_graph = "dwarf,4096";
	tc_probes_add(probes, entry);
}

static const char *event_name(struct tc_arena *arena, const char *function)
{
	char *name = tc_arena_format(arena, "%s", function);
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

static struct tc_probe probe_at(struct tc_arena *arena, const struct binary *binary,
				const struct probed_function *function, const char *fetches)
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

static struct tc_error *want_matching(struct tc_probes *probes, const struct binary *binary,
				      const char *glob)
{
	bool found = false, indirect = false;

	tc_vec_for(function, &binary->functions) {
		if (fnmatch(glob, function->name, 0) != 0 || is_never_called(function->name))
			continue;
		indirect |= function->indirect;
		if (function->indirect)
			continue;
		want(probes, probe_at(probes->arena, binary, function, ""), "");
		found = true;
	}
	if (found)
		return NULL;
	if (indirect)
		return tc_fail("%s in %s is an indirect function: name the variant that it picks",
			       glob, binary->path);
	return tc_fail("%s has no function '%s' to probe; it may be inlined, stripped or mangled",
		       binary->path, glob);
}

static struct tc_error *want_kernel_function(struct tc_probes *probes, const char *name,
					     bool optional)
{
	for (const char *letter = name; *letter; letter++)
		if (!isalnum((unsigned char)*letter) && !strchr("_.", *letter))
			return tc_fail_usage("'%s' is not the name of a kernel function", name);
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

struct tc_error *tc_probes_want_functions(struct tc_probes *probes, const char *functions)
{
	TC_FREED struct binary binary = { 0 };
	char *file = tc_arena_format(probes->arena, "%s", functions);
	char *colon = strrchr(file, ':'), *names = colon ? colon + 1 : file;

	if (colon) {
		*colon = '\0';
		TC_TRY(binary_read(&binary, probes->arena,
				   access(file, F_OK) ? find_program(probes->arena, file) : file));
	}
	if (binary.is_go)
		return tc_fail("%s is a Go program, which a return probe would crash", file);
	for (const char *name; (name = strsep(&names, ","));) {
		if (!*name)
			return tc_fail_usage("a function's name is missing in '%s'", functions);
		TC_TRY(colon ? want_matching(probes, &binary, name)
			     : want_kernel_function(probes, name, false));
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

static const struct convention {
	uint16_t machine;
	const char *registers[MAX_ARGUMENTS];
	const char *return_address;
} conventions[] = {
	{ EM_X86_64, { "di", "si", "dx" }, "+0(%sp)" },
	{ EM_AARCH64, { "x0", "x1", "x2" }, "%x30" },
	{ EM_S390, { "r2", "r3", "r4" }, "%r14" },
	{ EM_PPC64, { "gpr3", "gpr4", "gpr5" }, "%link" },
	{ EM_RISCV, { "a0", "a1", "a2" }, "%ra" },
};

static const char *argument_fetches(struct tc_arena *arena, const struct allocator *allocator,
				    const struct convention *convention)
{
	const char *text = "";

	for (size_t i = 0; i < MAX_ARGUMENTS && allocator->arguments[i]; i++)
		text = tc_arena_format(arena, "%s%s%s=%%%s%s", text, i ? " " : "",
				       allocator->arguments[i], convention->registers[i],
				       strstr(allocator->arguments[i], "ptr") ? "" : ":u64");
	/* This tells glibc's own repeat of a free from the program's. */
	if (!strcmp(allocator->name, "free"))
		return tc_arena_format(arena, "%s caller=%s", text, convention->return_address);
	return text;
}

static const struct probed_function *find_exported(const struct binary *binary, const char *name)
{
	tc_vec_for(function, &binary->functions)
		if (function->exported && !function->indirect && !strcmp(function->name, name))
			return function;
	return NULL;
}

static struct tc_error *want_allocators(struct tc_probes *probes, const struct binary *binary,
					const char *prefix)
{
	const struct convention *convention = NULL;
	/* The C++ runtime's delete only passes the block on to free. Any other may keep it. */
	const bool only_passes_on =
		fnmatch("*/lib?(std)c++?(abi).so*", binary->path, FNM_EXTMATCH) == 0;

	for (size_t i = 0; i < TC_COUNT_OF(conventions); i++)
		if (conventions[i].machine == binary->machine && binary->is_64_bit)
			convention = &conventions[i];
	for (size_t i = 0; i < TC_COUNT_OF(allocators); i++) {
		const struct allocator *allocator = &allocators[i];
		const struct probed_function *function = find_exported(
			binary, tc_arena_format(probes->arena, "%s%s", prefix, allocator->name));

		if (!function || (!allocator->on_return && only_passes_on))
			continue;
		if (!convention)
			return tc_fail("%s: heap probes need a 64-bit x86, Arm, s390, POWER or "
				       "RISC-V program",
				       binary->path);
		want(probes,
		     probe_at(probes->arena, binary, function,
			      argument_fetches(probes->arena, allocator, convention)),
		     allocator->on_return);
	}
	return NULL;
}

/* Takes the path that each line with `marker` holds, up to the last `end` if there is one. */
static void read_paths(FILE *lines, const char *marker, const char *end, const char *root,
		       struct tc_arena *arena, struct tc_word_list *files)
{
	TC_FREED char *line = NULL;
	size_t capacity = 0;

	while (lines && getline(&line, &capacity, lines) > 0) {
		char *path = strchr(line, '/');

		if (!path || !strstr(line, marker))
			continue;
		char *stop = strstr(path, end);

		tc_vec_push(files,
			    tc_arena_format(arena, "%s%.*s", root,
					    (int)(stop ? (size_t)(stop - path) : strlen(path)),
					    path));
	}
	if (lines)
		fclose(lines);
}

/* Through /proc/PID/root, so that a container's own libraries are the ones probed. */
static void list_mapped(struct tc_arena *arena, const char *ids, struct tc_word_list *files)
{
	char *rest = ids ? tc_arena_format(arena, "%s", ids) : NULL;

	for (const char *id; (id = strsep(&rest, ","));)
		read_paths(fopen(tc_arena_format(arena, "/proc/%s/maps", id), "re"), " r-xp ", "\n",
			   tc_arena_format(arena, "/proc/%s/root", id), arena, files);
}

/* Asks the dynamic loader, which runs none of the program's code to answer. */
static void list_linked(struct tc_arena *arena, const char *program, struct tc_word_list *files)
{
	posix_spawn_file_actions_t actions;
	Dl_info loader;
	int ends[2];
	pid_t child;

	// NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval gives the address as a number
	if (!dladdr((void *)getauxval(AT_BASE), &loader) || pipe2(ends, O_CLOEXEC))
		return;
	const char *argv[] = { loader.dli_fname, "--list", program, NULL };

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	int failure = posix_spawn(&child, argv[0], &actions, NULL, (char *const *)argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	read_paths(fdopen(ends[0], "r"), " (0x", " (0x", "", arena, files);
	if (!failure)
		waitpid(child, NULL, 0);
}

/* For the programs that a command goes on to start. */
static void list_system_library(struct tc_arena *arena, const char *name,
				struct tc_word_list *files)
{
	void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
	struct link_map *loaded;

	if (library && !dlinfo(library, RTLD_DI_LINKMAP, &loaded))
		tc_vec_push(files, tc_arena_format(arena, "%s", loaded->l_name));
}

/* As in "env LD_PRELOAD=libjemalloc.so ./server", where the loader is asked about env alone. */
static void list_preloaded(struct tc_arena *arena, const char *word, struct tc_word_list *files)
{
	static const char variable[] = "LD_PRELOAD=";

	if (strncmp(word, variable, strlen(variable)) != 0)
		return;
	char *rest = tc_arena_format(arena, "%s", word + strlen(variable));

	for (const char *path; (path = strsep(&rest, ": "));)
		if (strchr(path, '/'))
			tc_vec_push(files, path);
}

static void list_candidates(struct tc_arena *arena, const struct tc_perf_options *target,
			    struct tc_word_list *files)
{
	if (target->pids || target->tids) {
		list_mapped(arena, target->pids, files);
		list_mapped(arena, target->tids, files);
		return;
	}
	list_system_library(arena, "libc.so.6", files);
	list_system_library(arena, "libstdc++.so.6", files);
	if (target->command.count) {
		const char *program = find_program(arena, target->command.at[0]);

		tc_vec_push(files, program);
		list_linked(arena, program, files);
	}
	tc_vec_for(word, &target->command)
		list_preloaded(arena, *word, files);
}

struct tc_error *tc_probes_want_heap(struct tc_probes *probes, const struct tc_word_list *files,
				     const struct tc_perf_options *target)
{
	TC_FREED struct tc_word_list candidates = { 0 };
	size_t before = probes->list.count;

	if (!files->count)
		list_candidates(probes->arena, target, &candidates);
	tc_vec_for(path, files->count ? files : &candidates) {
		TC_FREED struct binary binary = { 0 };
		TC_AUTO(tc_error) struct tc_error *err = binary_read(&binary, probes->arena, *path);

		/* A candidate may well be a script. */
		if (err && files->count)
			return TC_TAKE(err);
		for (size_t i = 0; !err && i < TC_COUNT_OF(prefixes); i++)
			TC_TRY(want_allocators(probes, &binary, prefixes[i]));
	}
	for (size_t i = before; i < probes->list.count; i++)
		if (!fnmatch("*malloc", probes->list.at[i].event, 0))
			return NULL;
	return tc_fail("found no malloc to probe; name the file that defines it with --allocator");
}
