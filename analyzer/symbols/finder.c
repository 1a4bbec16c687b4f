#include "symbols/finder.h"

#include "perfdata/kept.h"
#include "symbols/debuginfod.h"
#include "symbols/listing.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

struct hex_id {
	char text[2 * TC_BUILD_ID_BYTES + 1];
};

static struct tc_error *check_named(const char *option, const char *path, bool is_folder)
{
	struct stat status;

	if (!path)
		return NULL;
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode) != is_folder)
		return tc_fail("%s %s: %s", option, path, strerror(is_folder ? ENOTDIR : EISDIR));
	if (access(path, is_folder ? X_OK : R_OK) != 0)
		return tc_fail("%s %s: %m", option, path);
	return NULL;
}

struct tc_error *tc_finder_init(struct tc_finder *finder, const struct tc_recording *recording,
				const struct tc_symbol_options *options)
{
	const char *home = getenv("HOME");
	struct utsname host;
	struct stat status;

	*finder = (struct tc_finder){
		.recording = recording,
		.arch = tc_arch_named(recording->arch),
		.symfs = options->symfs,
		.kept_symfs = tc_kept_beside(recording, ".symfs"),
		.cache = options->buildid_dir,
		.on_same_host = uname(&host) == 0 && strcmp(host.nodename, recording->host) == 0,
		.recorded_at = time(NULL),
	};
	if (!finder->cache && home)
		finder->cache = tc_arena_format(&finder->arena, "%s/.debug", home);
	if (strcmp(recording->path, "-") != 0 && stat(recording->path, &status) == 0)
		finder->recorded_at = status.st_mtime;
	elf_version(EV_CURRENT);
	TC_TRY(check_named("--symfs", options->symfs, true));
	TC_TRY(check_named("--buildid-dir", options->buildid_dir, true));
	TC_TRY(check_named("--kallsyms", options->kallsyms, false));
	TC_TRY(check_named("--vmlinux", options->vmlinux, false));
	return options->debuginfod ? tc_debuginfod_create(&finder->debuginfod) : NULL;
}

void tc_finder_deinit(struct tc_finder *finder)
{
	tc_debuginfod_destroy(finder->debuginfod);
	free(finder->kept_symfs);
	tc_arena_deinit(&finder->arena);
}

int tc_open_regular(const char *format, ...)
{
	TC_FREED char *path = TC_FORMAT_ARGS(format);
	struct stat status;

	/* Opening a device can have side effects. */
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

Elf *tc_open_elf(int fd)
{
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);

	/* A recording can name more files than a process may keep open. */
	if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0))
		elf_end(TC_TAKE(elf));
	tc_close(&fd);
	return elf;
}

struct tc_build_id tc_elf_build_id(Elf *elf)
{
	const void *bytes = NULL;
	const ssize_t size_bytes = dwelf_elf_gnu_build_id(elf, &bytes);

	return size_bytes > 0 ? tc_build_id_of(bytes, size_bytes) : (struct tc_build_id){ 0 };
}

/* Old recordings pad a short id with zeros, and do not say so. */
bool tc_same_build_id(const struct tc_build_id *a, const struct tc_build_id *b)
{
	for (size_t i = 0; i < TC_BUILD_ID_BYTES; i++)
		if ((i < a->size_bytes ? a->bytes[i] : 0) != (i < b->size_bytes ? b->bytes[i] : 0))
			return false;
	return a->size_bytes && b->size_bytes;
}

static struct hex_id in_hex(const struct tc_build_id *id)
{
	struct hex_id hex = { 0 };

	for (size_t i = 0; i < TC_MIN(id->size_bytes, TC_BUILD_ID_BYTES); i++)
		snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
	return hex;
}

/* The state of one search: the first file that fits is kept. */
struct file_search {
	const struct tc_build_id *build_id;
	Elf *found;
	bool refused;
};

static bool settle(struct file_search *search, Elf *elf, bool fits)
{
	if (fits)
		search->found = elf;
	else
		elf_end(elf);
	search->refused |= elf && !fits;
	return fits;
}

static bool try_elf(struct file_search *search, Elf *elf)
{
	const struct tc_build_id id = elf ? tc_elf_build_id(elf) : (struct tc_build_id){ 0 };

	return settle(search, elf, tc_same_build_id(&id, search->build_id));
}

static bool try_file(struct file_search *search, int fd)
{
	return try_elf(search, tc_open_elf(fd));
}

static int open_by_id(const char *root, const char *folder, const struct tc_build_id *id,
		      const char *suffix)
{
	const struct hex_id hex = in_hex(id);

	if (!root || !id->size_bytes)
		return -1;
	return tc_open_regular("%s%s/.build-id/%.2s/%s%s", root, folder, hex.text, hex.text + 2,
			       suffix);
}

int tc_open_installed_debug_file(const struct tc_build_id *id)
{
	return open_by_id("", DEBUG_ROOT, id, ".debug");
}

/* Frees the name. */
static int open_kept(const struct tc_finder *finder, char *name)
{
	const char *folder = tc_kept_folder(finder->recording);
	const int fd = folder ? tc_open_regular("%s/%s", folder, name) : -1;

	free(name);
	return fd;
}

static bool try_cache(struct file_search *search, const struct tc_finder *finder,
		      const char *suffix)
{
	return try_file(search, open_by_id(finder->cache, "", search->build_id, suffix));
}

/* The kernel marks the path of a file that was unlinked. A copy may have either name. */
static int open_under(const char *root, const char *path)
{
	static const char mark[] = " (deleted)";
	const int unmarked_bytes = (int)strlen(path) - (int)strlen(mark);
	const int fd = root ? tc_open_regular("%s/%s", root, path) : -1;

	if (fd >= 0 || !root || unmarked_bytes <= 0 || strcmp(path + unmarked_bytes, mark) != 0)
		return fd;
	return tc_open_regular("%s/%.*s", root, unmarked_bytes, path);
}

/* The kernel maps its vDSO into this process too, with the section headers at the end. */
int tc_open_own_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number */
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 && write(fd, header,
			     header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) < 0) {
		tc_close(&fd);
		return -1;
	}
	return fd;
}

static bool try_by_build_id(struct file_search *search, struct tc_finder *finder, const char *path)
{
	if (try_file(search, open_under(finder->symfs, path)) ||
	    try_file(search, open_under(finder->kept_symfs, path)) ||
	    try_file(search, open_kept(finder, tc_kept_name_by_id(search->build_id, ".elf"))) ||
	    try_cache(search, finder, "/elf") || try_cache(search, finder, "/vdso") ||
	    try_cache(search, finder, ""))
		return true;
	const bool refused = search->refused;

	if (try_file(search, path[0] == '/' ? open_under("", path) : tc_open_own_vdso()))
		return true;
	/* Another machine is bound to have other files. */
	if (!finder->on_same_host)
		search->refused = refused;
	return try_file(search, tc_debuginfod_fetch(finder->debuginfod, TC_DOWNLOAD_PROGRAM,
						    search->build_id));
}

static bool could_map(const struct tc_finder *finder, const struct tc_file_identity *file,
		      const GElf_Phdr *segment)
{
	const uint16_t machine = finder->arch->elf_machine;
	const uint64_t slack = (machine == EM_X86_64 || machine == EM_386 ? 4096 : 65536) - 1;
	const uint64_t end = segment->p_offset + segment->p_filesz;
	const uint64_t mapped_end = file->code_offset + file->code_bytes;

	if (segment->p_offset >= mapped_end || file->code_offset >= end)
		return false;
	/* A loader maps a whole file with the rights of its first segment, and then the others. */
	if (!file->code_offset)
		return true;
	/* A task may have split the mapping, so a short one proves nothing by itself. */
	return mapped_end <= end + slack && (!file->path_is_shared || mapped_end >= end);
}

/* Whether the file could have given the recorded mapping of its code. */
static bool could_be(const struct tc_finder *finder, const struct tc_file_identity *file, Elf *elf)
{
	const struct tc_arch *arch = finder->arch;
	GElf_Ehdr header;
	GElf_Phdr segment;

	if (!elf || !gelf_getehdr(elf, &header))
		return false;
	if (arch->elf_machine && header.e_machine != arch->elf_machine &&
	    !(arch->compat && header.e_machine == arch->compat->elf_machine))
		return false;
	for (int i = 0; file->code_bytes && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    could_map(finder, file, &segment))
			return true;
	return !file->code_bytes;
}

static bool is_on_its_device(const struct tc_file_identity *file, const struct stat *status)
{
	return major(status->st_dev) == file->major && minor(status->st_dev) == file->minor;
}

static bool is_same_inode(const struct tc_finder *finder, const struct tc_file_identity *file,
			  int fd)
{
	struct stat status;
	long generation = 0;

	/* Copying over a file keeps its inode. */
	if (fstat(fd, &status) != 0 || status.st_ino != file->inode ||
	    status.st_ctime > finder->recorded_at)
		return false;
	/* This also tells on btrfs, where stat and mappings number devices differently. */
	if (file->inode_generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0)
		return (uint32_t)generation == (uint32_t)file->inode_generation;
	return is_on_its_device(file, &status);
}

static bool try_without_build_id(struct file_search *search, const struct tc_finder *finder,
				 struct tc_file_identity *file)
{
	Elf *elf = file->ambiguous ? NULL : tc_open_elf(open_under(finder->symfs, file->path));

	file->unproven = settle(search, elf, could_be(finder, file, elf));
	if (file->unproven)
		return true;
	if (!finder->on_same_host || file->path[0] != '/' || !file->inode)
		return false;
	const int fd = tc_open_regular("%s", file->path);
	const bool same = fd >= 0 && is_same_inode(finder, file, fd);

	elf = tc_open_elf(fd);
	return settle(search, elf, same && could_be(finder, file, elf));
}

/* perf reads build-ids when it ends, from whatever file has the path by then. */
static bool was_replaced_meanwhile(const struct tc_finder *finder,
				   const struct tc_file_identity *file)
{
	const struct tc_recording *recording = finder->recording;
	const time_t span_s = (time_t)((recording->last_ns - recording->first_ns) / 1000000000) + 1;
	struct stat status;

	if (!finder->on_same_host || !file->inode)
		return false;
	TC_DEFER(tc_close) const int fd = tc_open_regular("%s", file->path);

	return fd >= 0 && fstat(fd, &status) == 0 && is_on_its_device(file, &status) &&
	       status.st_ctime <= finder->recorded_at &&
	       status.st_ctime >= finder->recorded_at - span_s && !is_same_inode(finder, file, fd);
}

/* Then it is the file whose build-id perf read. */
static bool is_still_in_place(const struct tc_finder *finder, const struct tc_file_identity *file)
{
	TC_DEFER(tc_close)
	const int fd = finder->on_same_host ? tc_open_regular("%s", file->path) : -1;

	return fd >= 0 && is_same_inode(finder, file, fd);
}

Elf *tc_find_program(struct tc_finder *finder, struct tc_file_identity *file, bool *refused)
{
	struct file_search search = { &file->build_id };
	/* The very inode that was mapped outranks a build-id, which perf lists by path. */
	Elf *kept = tc_open_elf(
		open_kept(finder, tc_kept_name_by_inode(file->major, file->minor, file->inode)));

	*refused = false;
	if (settle(&search, kept, could_be(finder, file, kept)))
		return kept;
	if (!file->build_id.size_bytes)
		try_without_build_id(&search, finder, file);
	else if (was_replaced_meanwhile(finder, file))
		file->wrong_build_id = search.refused = true;
	else
		try_by_build_id(&search, finder, file->path);
	/* perf lists a build-id by path, so it may be that of another container's file. */
	if (search.found && file->id_is_listed && !could_be(finder, file, search.found)) {
		settle(&search, TC_TAKE(search.found), false);
		file->wrong_build_id = true;
	}
	file->unproven |=
		file->id_is_listed && file->path[0] == '/' && !is_still_in_place(finder, file);
	*refused = !search.found && search.refused;
	return search.found;
}

static bool try_debug_folders(struct file_search *search, const struct tc_finder *finder)
{
	const struct tc_build_id *id = search->build_id;

	return try_file(search, open_by_id(finder->symfs, DEBUG_ROOT, id, ".debug")) ||
	       try_file(search, open_by_id(finder->kept_symfs, DEBUG_ROOT, id, ".debug")) ||
	       try_cache(search, finder, "/debug") ||
	       try_file(search, open_kept(finder, tc_kept_name_by_id(id, ".debug"))) ||
	       try_file(search, tc_open_installed_debug_file(id));
}

static bool try_linked_file(struct file_search *search, int fd, GElf_Word checksum)
{
	if (search->build_id->size_bytes)
		return try_file(search, fd);
	Elf *elf = tc_open_elf(fd);
	size_t size_bytes = 0;
	const char *bytes = elf ? elf_rawfile(elf, &size_bytes) : NULL;

	return settle(search, elf,
		      bytes && crc32_z(0, (const Bytef *)bytes, size_bytes) == checksum);
}

static bool try_debug_link(struct file_search *search, const char *root, const char *path,
			   Elf *program)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_ROOT, "" } };
	GElf_Word checksum;
	const char *name = program ? dwelf_elf_gnu_debuglink(program, &checksum) : NULL;
	const int folder_bytes = (int)(basename(path) - path);

	for (size_t i = 0; root && name && i < TC_COUNT_OF(places); i++)
		if (try_linked_file(search,
				    tc_open_regular("%s%s%.*s%s%s", root, places[i][0],
						    folder_bytes, path, places[i][1], name),
				    checksum))
			return true;
	return false;
}

Elf *tc_find_debug_file(struct tc_finder *finder, const struct tc_file_identity *file, Elf *program)
{
	const struct tc_build_id id = program ? tc_elf_build_id(program) : file->build_id;
	struct file_search search = { &id };

	if (!try_debug_folders(&search, finder) &&
	    !try_debug_link(&search, finder->symfs, file->path, program) &&
	    !try_debug_link(&search, finder->kept_symfs, file->path, program) &&
	    !try_debug_link(&search, "", file->path, program))
		try_file(&search,
			 tc_debuginfod_fetch(finder->debuginfod, TC_DOWNLOAD_DEBUG_FILE, &id));
	return search.found;
}

Elf *tc_find_vmlinux(struct tc_finder *finder, const struct tc_build_id *build_id)
{
	static const char *const places[][2] = {
		{ DEBUG_ROOT "/boot/vmlinux-", "" },
		{ DEBUG_ROOT "/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	struct file_search search = { build_id };

	if (!build_id->size_bytes)
		return NULL;
	for (size_t i = 0; i < TC_COUNT_OF(places); i++) {
		TC_FREED char *path = tc_format("%s%s%s", places[i][0],
						finder->recording->kernel_release, places[i][1]);

		if (try_file(&search, open_under(finder->symfs, path)) ||
		    try_file(&search, tc_open_regular("%s", path)))
			return search.found;
	}
	if (!try_file(&search, open_under(finder->symfs, "vmlinux")) &&
	    !try_cache(&search, finder, "/elf"))
		return tc_find_debug_file(
			finder, &(struct tc_file_identity){ .path = "", .build_id = *build_id },
			NULL);
	return search.found;
}

int tc_find_cached_kallsyms(struct tc_finder *finder, const struct tc_build_id *build_id)
{
	const int fd = open_by_id(finder->cache, "", build_id, "/kallsyms");

	/* In an old cache, the entry is the file itself. */
	return fd >= 0 ? fd : open_by_id(finder->cache, "", build_id, "");
}

static struct tc_build_id running_build_id(void)
{
	TC_DEFER(tc_close) const int fd = tc_open_regular("/sys/kernel/notes");
	char notes[4096];
	const ssize_t got = fd < 0 ? 0 : read(fd, notes, sizeof notes);
	Elf64_Nhdr note;

	for (size_t at = 0; (ssize_t)(at + sizeof note) <= got;) {
		memcpy(&note, notes + at, sizeof note);
		const size_t name = at + sizeof note;
		const size_t body = name + (((size_t)note.n_namesz + 3) & ~(size_t)3);

		at = body + (((size_t)note.n_descsz + 3) & ~(size_t)3);
		if ((ssize_t)at <= got && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof "GNU" && memcmp(notes + name, "GNU", sizeof "GNU") == 0)
			return tc_build_id_of(notes + body, note.n_descsz);
	}
	return (struct tc_build_id){ 0 };
}

int tc_find_live_kallsyms(const struct tc_build_id *build_id)
{
	const struct tc_build_id running = running_build_id();

	return tc_same_build_id(&running, build_id) ? tc_open_regular("/proc/kallsyms") : -1;
}

/* One that was made after the recording is from a later process with the same pid. */
static int open_live_jit_map(const struct tc_finder *finder, const char *path)
{
	struct statx status;

	if (statx(AT_FDCWD, path, 0, STATX_BTIME, &status) != 0 ||
	    ((status.stx_mask & STATX_BTIME) && status.stx_btime.tv_sec > finder->recorded_at))
		return -1;
	return tc_open_regular("%s", path);
}

/* It ends the line NSpid. */
long tc_innermost_pid(int32_t pid)
{
	TC_FREED char *status = tc_listing_read(tc_open_regular("/proc/%d/status", pid));
	char *line = status ? strstr(status, "\nNSpid:\t") : NULL;

	if (!line)
		return 0;
	*strchrnul(line + 1, '\n') = '\0';
	return strtol(strrchr(line, '\t'), NULL, 10);
}

int tc_find_jit_map(struct tc_finder *finder, int32_t pid)
{
	TC_FREED char *path = tc_format("/tmp/perf-%d.map", pid);
	int fd = open_under(finder->symfs, path);

	if (fd < 0)
		fd = open_kept(finder, tc_format("%s", basename(path)));
	if (fd < 0)
		fd = open_under(finder->kept_symfs, path);
	if (fd >= 0 || !finder->on_same_host)
		return fd;
	TC_FREED char *contained =
		tc_format("/proc/%d/root/tmp/perf-%ld.map", pid, tc_innermost_pid(pid));

	fd = open_live_jit_map(finder, contained);
	return fd >= 0 ? fd : open_live_jit_map(finder, path);
}
