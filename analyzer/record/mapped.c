#include "record/mapped.h"

#include "perfdata/format/file.h"
#include "record/host.h"
#include "symbols/finder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* A new process may yet exec, and load its libraries. */
#define LOOKS_AT_NEW 3
#define MAX_HELD_FILES 65536

struct process {
	uint64_t looks, last_round;
	int jit_map; /* or -1 */
};

void tc_mapped_init(struct tc_mapped *mapped)
{
	*mapped = (struct tc_mapped){ .began_at = time(NULL) };
	tc_map_init(&mapped->files, 2);
	tc_map_init(&mapped->processes, 1);
	elf_version(EV_CURRENT);
}

void tc_mapped_deinit(struct tc_mapped *mapped)
{
	tc_map_for(slot, &mapped->files)
		tc_close(&((struct tc_held_file *)slot->value)->fd);
	tc_map_for(slot, &mapped->processes) {
		tc_close(&((struct process *)slot->value)->jit_map);
		free(slot->value);
	}
	tc_map_deinit(&mapped->files);
	tc_map_deinit(&mapped->processes);
	tc_arena_deinit(&mapped->arena);
}

static int duplicate(int fd)
{
	return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

struct tc_build_id tc_file_build_id(int fd)
{
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	const struct tc_build_id id = elf ? tc_elf_build_id(elf) : (struct tc_build_id){ 0 };

	elf_end(elf);
	return id;
}

static bool has_inode(int fd, uint64_t inode)
{
	struct stat status;

	return fd >= 0 && !fstat(fd, &status) && status.st_ino == inode;
}

static bool is_at(const char *path, dev_t device, uint64_t inode)
{
	struct stat status;

	return !stat(path, &status) && status.st_ino == inode && status.st_dev == device;
}

/* A line of maps: "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH". */
static void look_at_mapping(struct tc_mapped *mapped, int32_t pid, char *line)
{
	const uint64_t start = strtoull(line, &line, 16);
	const uint64_t end = strtoull(line + !!*line, &line, 16);

	if (strlen(line) < strlen(" r-xp ") || line[3] != 'x')
		return;
	strtoull(line + strlen(" r-xp "), &line, 16);
	const uint64_t major = strtoull(line, &line, 16);
	const uint64_t minor = strtoull(line + !!*line, &line, 16);
	const uint64_t key[] = { makedev(major, minor), strtoull(line, &line, 10) };
	const char *path = line + strspn(line, " ");
	const struct tc_held_file *known = tc_map_get(&mapped->files, key);

	if (*path != '/' || (known ? known->fd >= 0 : mapped->files.count == MAX_HELD_FILES))
		return;
	struct tc_held_file *file =
		tc_map_ensure(&mapped->files, key, &mapped->arena, sizeof *file);

	file->fd = -1;
	if (!file->path || strcmp(file->path, path) != 0)
		file->path = tc_arena_format(&mapped->arena, "%s", path);
	if (is_at(path, key[0], key[1]))
		return;
	file->fd = tc_open_regular("%s/%d/map_files/%" PRIx64 "-%" PRIx64, tc_procfs(), pid, start,
				   end);
	/* That takes root; this only the right to look at the process. */
	if (file->fd < 0) {
		TC_DEFER(tc_close)
		const int fd = tc_open_regular("%s/%d/root%s", tc_procfs(), pid, path);

		file->fd = has_inode(fd, key[1]) ? duplicate(fd) : -1;
	}
	file->build_id = tc_file_build_id(file->fd);
}

/* Anyone may write to /tmp, so a link there could name any file at all. */
static int open_jit_map(const char *root, long pid)
{
	TC_FREED char *path = tc_format("%s/tmp/perf-%ld.map", root, pid);
	struct stat status;

	if (lstat(path, &status) || !S_ISREG(status.st_mode) || status.st_nlink != 1)
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

static void look_at_process(struct tc_mapped *mapped, int32_t pid, struct process *process)
{
	TC_FREED char *maps = tc_read_kernel_file("%s/%d/maps", tc_procfs(), pid);
	TC_FREED char *root = tc_format("%s/%d/root", tc_procfs(), pid);

	if (!*maps)
		return;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));)
		look_at_mapping(mapped, pid, line);
	const long own_pid = tc_innermost_pid(pid);
	const int jit_map = open_jit_map(root, own_pid ? own_pid : pid);

	if (jit_map >= 0) {
		tc_close(&process->jit_map);
		process->jit_map = jit_map;
	}
}

void tc_mapped_look(struct tc_mapped *mapped, bool all)
{
	TC_FREED struct tc_ids pids = tc_list_ids(tc_procfs());
	TC_FREED struct tc_ids gone = { 0 };

	mapped->rounds++;
	tc_vec_for(pid, &pids) {
		const uint64_t key = (uint64_t)*pid;
		struct process *process = tc_map_get(&mapped->processes, &key);

		if (!process) {
			process = tc_alloc(1, sizeof *process);
			*process = (struct process){ mapped->rounds == 1 ? LOOKS_AT_NEW - 1 : 0,
						     .jit_map = -1 };
			tc_map_put(&mapped->processes, &key, process);
		}
		process->last_round = mapped->rounds;
		if (process->looks++ < LOOKS_AT_NEW || all)
			look_at_process(mapped, *pid, process);
	}
	tc_map_for(slot, &mapped->processes) {
		const struct process *process = slot->value;

		if (process->last_round != mapped->rounds && process->jit_map < 0)
			tc_vec_push(&gone, (int32_t)*slot->key);
	}
	tc_vec_for(pid, &gone)
		free(tc_map_take(&mapped->processes, &(uint64_t){ (uint64_t)*pid }));
}

static int open_if_built_as(const char *path, const struct tc_build_id *id)
{
	TC_DEFER(tc_close) const int fd = tc_open_regular("%s", path);
	const struct tc_build_id found = tc_file_build_id(fd);

	return tc_same_build_id(&found, id) ? duplicate(fd) : -1;
}

static int open_by_build_id(const struct tc_mapped *mapped, const char *path,
			    const struct tc_build_id *id)
{
	int fd = open_if_built_as(path, id);

	/* In a chroot, a file's recorded path is the end of the one that leads to it from here. */
	tc_map_for(slot, &mapped->files) {
		const struct tc_held_file *file = slot->value;

		if (fd < 0 && tc_same_build_id(&file->build_id, id))
			fd = duplicate(file->fd);
		else if (fd < 0 && file->fd < 0 && tc_ends_with(file->path, path))
			fd = open_if_built_as(file->path, id);
	}
	return fd;
}

int tc_mapped_open(const struct tc_mapped *mapped, const struct tc_mmap_record *mapping,
		   const struct tc_build_id *listed)
{
	const uint64_t key[] = { makedev(mapping->major, mapping->minor), mapping->inode };
	const struct tc_held_file *file = tc_map_get(&mapped->files, key);

	if (mapping->build_id.size_bytes)
		return open_by_build_id(mapped, mapping->path, &mapping->build_id);
	if (file && file->fd >= 0)
		return duplicate(file->fd);
	const char *path = file ? file->path : mapping->path;

	if (is_at(path, key[0], key[1]))
		return tc_open_regular("%s", path);
	/* On btrfs and overlayfs, stat and mappings number devices differently. */
	TC_DEFER(tc_close)
	const int fd = listed ? open_by_build_id(mapped, mapping->path, listed)
			      : tc_open_regular("%s", mapping->path);

	return has_inode(fd, mapping->inode) ? duplicate(fd) : -1;
}

int tc_mapped_open_jit_map(const struct tc_mapped *mapped, int32_t pid)
{
	const struct process *process =
		tc_map_get(&mapped->processes, &(uint64_t){ (uint64_t)pid });
	struct stat status;

	if (process && process->jit_map >= 0)
		return duplicate(process->jit_map);
	/* One that is older than the recording was left by another process with this pid. */
	TC_DEFER(tc_close) const int fd = open_jit_map("", pid);

	return fd >= 0 && !fstat(fd, &status) && status.st_mtime >= mapped->began_at ? duplicate(fd)
										     : -1;
}
