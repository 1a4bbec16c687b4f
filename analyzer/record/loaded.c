#include "record/loaded.h"

#include "record/host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

/* These run the program that a later word names. */
#define WRAPPERS "@(env|sudo|nice|ionice|chrt|taskset|numactl|timeout|nohup|setsid|stdbuf|chroot)"

static void add_path(struct tc_loaded_files *files, const char *path)
{
	tc_vec_push(files, (struct tc_loaded_file){ path, path });
}

static bool is_runnable(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

static bool is_script(const char *path)
{
	TC_DEFER(tc_close) const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char start[2];

	return read(fd, start, sizeof start) == sizeof start && !memcmp(start, "#!", sizeof start);
}

/* As execvp would find it under that root, or NULL. */
static const char *find_program(struct tc_arena *arena, const char *root, const char *name)
{
	const char *folders = getenv("PATH");

	if (strchr(name, '/')) {
		name = tc_arena_format(arena, "%s%s%s", root, *root && *name != '/' ? "/" : "",
				       name);
		return is_runnable(name) ? name : NULL;
	}
	while (folders && *folders) {
		int length = (int)strcspn(folders, ":");
		char *path = tc_arena_format(arena, "%s%.*s%s%s", root, length, folders,
					     length ? "/" : "", name);

		if (is_runnable(path))
			return path;
		folders += length + (folders[length] == ':');
	}
	return NULL;
}

/* A link in map_files leads to the very file, also in a container, or once it is replaced. */
static void list_mapped_by(struct tc_arena *arena, const char *id, struct tc_loaded_files *files)
{
	TC_FREED char *maps = tc_read_kernel_file("/proc/%s/maps", id);

	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		char *name = strchr(line, '/'), *dash;

		if (!name || !strstr(line, " r-xp "))
			continue;
		name = tc_arena_format(arena, "%s", name);
		const unsigned long begin = strtoul(line, &dash, 16);
		const char *path = tc_arena_format(arena, "/proc/%s/map_files/%lx-%lx", id, begin,
						   strtoul(dash + 1, NULL, 16));

		/* Only root may follow it. */
		if (access(path, R_OK))
			path = tc_arena_format(arena, "/proc/%s/root%s", id, name);
		tc_vec_push(files, (struct tc_loaded_file){ path, name });
	}
}

static void list_mapped(struct tc_arena *arena, const char *ids, struct tc_loaded_files *files)
{
	char *rest = ids ? tc_arena_format(arena, "%s", ids) : NULL;

	for (const char *id; (id = strsep(&rest, ","));)
		list_mapped_by(arena, id, files);
}

/* Asks the dynamic loader, which runs none of the program's code to answer. */
static void list_linked(struct tc_arena *arena, const char *program, const char *const *environment,
			struct tc_loaded_files *files)
{
	Dl_info loader;

	// NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval gives the address as a number
	if (!dladdr((void *)getauxval(AT_BASE), &loader))
		return;
	TC_FREED char *listing = tc_output_of(
		(const char *[]){ loader.dli_fname, "--list", program, NULL }, environment);
	char *rest = listing;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *arrow = strstr(line, " => "), *end = strstr(line, " (0x");
		const char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");

		if (end && end > path && strchr(path, '/'))
			add_path(files, tc_arena_copy(arena, path, end - path));
	}
}

void tc_list_system_library(struct tc_arena *arena, const char *name, struct tc_loaded_files *files)
{
	void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
	struct link_map *loaded;

	if (library && !dlinfo(library, RTLD_DI_LINKMAP, &loaded))
		add_path(files, tc_arena_format(arena, "%s", loaded->l_name));
}

/* Where libraries usually are under that root, parted by colons. */
static char *library_folders(struct tc_arena *arena, const char *root)
{
	TC_FREED struct tc_loaded_files libc = { 0 };
	const char *own = "/lib";

	tc_list_system_library(arena, "libc.so.6", &libc);
	if (libc.count)
		own = tc_arena_copy(arena, libc.at[0].path,
				    strrchr(libc.at[0].path, '/') - libc.at[0].path);
	return tc_arena_format(arena, "%s%s:%s/usr%s:%s/usr/local/lib:%s/lib64:%s/lib", root, own,
			       root, own, root, root, root);
}

/* Looks past wrappers, as in "env LD_PRELOAD=libjemalloc.so.2 nice ./server". */
static void list_command(struct tc_arena *arena, const struct tc_word_list *command,
			 struct tc_loaded_files *files)
{
	TC_FREED struct tc_word_list environment = { 0 };
	const char *program = NULL, *root = "";
	bool wants_root = false;

	/* The loader takes the last of a name. */
	for (char **variable = environ; *variable; variable++)
		tc_vec_push(&environment, *variable);
	tc_vec_for(word, command) {
		if (tc_glob_matches("LD_@(PRELOAD|LIBRARY_PATH)=*", *word)) {
			tc_vec_push(&environment, *word);
		} else if (wants_root && **word != '-') {
			root = *word;
			wants_root = false;
			tc_vec_push(&environment, tc_arena_format(arena, "LD_LIBRARY_PATH=%s",
								  library_folders(arena, root)));
		} else if (tc_glob_matches(WRAPPERS, basename(*word))) {
			wants_root = !strcmp(basename(*word), "chroot");
		} else if ((program = find_program(arena, root, *word)) || word == command->at) {
			break;
		}
	}
	if (!program || !strcmp(basename(program), "sleep"))
		return;
	tc_vec_push(&environment, NULL);
	add_path(files, program);
	/* What a script starts is unknown, but gets the system's and the preloaded libraries. */
	list_linked(arena, is_script(program) ? "/bin/sh" : program, environment.at, files);
}

void tc_list_loaded(struct tc_arena *arena, const struct tc_perf_options *target,
		    struct tc_loaded_files *files)
{
	list_mapped(arena, target->pids, files);
	list_mapped(arena, target->tids, files);
	if (!target->pids && !target->tids)
		list_command(arena, &target->command, files);
}

/* "ssl", "libssl" and "libssl.so" are all short for libssl.so.3. */
static bool is_short_for(const char *name, const char *path)
{
	TC_FREED char *glob =
		tc_format("?(lib)%s?(?(-[0-9]*).so)*(.+([0-9]))?( [(]deleted[)])", name);

	return tc_glob_matches(glob, basename(path));
}

static const char *find_library(struct tc_arena *arena, const char *name)
{
	const char *chosen = getenv("LD_LIBRARY_PATH"), *found = NULL;
	char *folders =
		tc_arena_format(arena, "%s:%s", chosen ? chosen : "", library_folders(arena, ""));

	for (const char *folder; !found && (folder = strsep(&folders, ":"));) {
		glob_t paths = { 0 };

		if (*folder)
			glob(tc_arena_format(arena, "%s/*.so*", folder), 0, NULL, &paths);
		/* The last has a version; libc.so is a script for the linker. */
		for (size_t i = 0; i < paths.gl_pathc; i++)
			if (is_short_for(name, paths.gl_pathv[i]))
				found = tc_arena_format(arena, "%s", paths.gl_pathv[i]);
		globfree(&paths);
	}
	return found;
}

const char *tc_find_file(struct tc_arena *arena, const struct tc_loaded_files *loaded,
			 const char *name)
{
	struct stat status;

	if (strchr(name, '/') || (!stat(name, &status) && S_ISREG(status.st_mode)))
		return name;
	tc_vec_for(file, loaded)
		if (is_short_for(name, file->name))
			return file->path;
	const char *found = find_program(arena, "", name);

	if (!found)
		found = find_library(arena, name);
	return found ? found : name;
}
