#include "render/outfile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MAX_LINKS 40
#define TAR_MAGIC_AT 257
#define PACKED "?(.@(zst|gz|xz|bz2|lz4))"

static const char recording[] = "it is a recording";
static const char archive[] = "it is packed, and may hold a recording";

struct tc_outfile {
	struct tc_writer out;
	char *name;	 /* for messages */
	char *target;	 /* what the commit replaces; NULL when writing directly */
	char *temporary; /* beside the target */
	bool linked;	 /* the temporary name exists */
};

static struct tc_error *cannot_write(const char *path)
{
	return tc_fail("cannot write %s: %m", path);
}

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static char *folder_of(const char *path)
{
	TC_FREED char *copy = tc_format("%s", path);

	return tc_format("%s", dirname(copy));
}

/* Unlike realpath, this follows a link to a file that is not there yet. */
static char *follow_links(const char *path)
{
	char *at = tc_format("%s", path);

	for (int i = 0; i < MAX_LINKS; i++) {
		char link[PATH_MAX] = "";

		if (readlink(at, link, sizeof link - 1) < 0)
			break;
		TC_FREED char *folder = folder_of(at);

		free(at);
		at = *link == '/' ? tc_format("%s", link) : tc_format("%s/%s", folder, link);
	}
	return at;
}

/* The standard stream that the path stands for, or -1. Reopening it would lose its offset. */
static int standard_stream(const char *path)
{
	struct stat file, stream;

	if (strcmp(path, "-") == 0)
		return STDOUT_FILENO;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (stat(path, &file) == 0 && fstat(fd, &stream) == 0 && same_inode(&file, &stream))
			return fd;
	return -1;
}

/* Why a file's content must stay, or NULL. Only gzip is looked into, as a pprof profile is one. */
static const char *precious_content(const char *path)
{
	static const struct {
		size_t offset;
		const char *magic, *why;
	} kinds[] = {
		{ 0, "PERFILE2", recording },
		{ 0, "2ELIFREP", recording },
		{ 0, "PERFFILE", recording },
		{ 0, "\x28\xb5\x2f\xfd", archive },
		{ 0, "\x50\x2a\x4d\x18", archive },
		{ 0, "\3757zXZ", archive },
		{ 4, "1AY&SY", archive },
		{ 0, "\x04\x22\x4d\x18", archive },
		{ 0, "PK\003\004", archive },
		{ 0, "\x1f\x8b", archive },
		{ 0, "\177ELF", "it is a program" },
	};
	char start[512] = "";
	struct stat status;
	gzFile file = !stat(path, &status) && S_ISREG(status.st_mode) ? gzopen(path, "rbe") : NULL;

	if (!file)
		return NULL;
	const bool damaged = gzread(file, start, sizeof start - 1) <= 0 && !gzdirect(file);

	gzclose(file);
	for (size_t i = 0; i < TC_COUNT_OF(kinds); i++)
		if (tc_starts_with(start + kinds[i].offset, kinds[i].magic))
			return kinds[i].why;
	/* A text may spell tar's magic by chance, but has no NUL to end the member's name. */
	if (damaged ||
	    (strlen(start) < TAR_MAGIC_AT && tc_starts_with(start + TAR_MAGIC_AT, "ustar")))
		return archive;
	const size_t digits = strspn(start, "0123456789abcdef");

	return (digits == 8 || digits == 16) && tc_glob_matches(" [A-Za-z] [!\n ]*", start + digits)
		       ? "it is a list of kernel symbols"
		       : NULL;
}

static bool may_be_recording(const char *path)
{
	const char *why = precious_content(path);

	return why == recording || why == archive;
}

/* Whether the folder has a recording by that name: whole, in rotated parts, or packed since. */
static bool has_recording(const char *folder, const char *name, size_t length)
{
	DIR *entries = opendir(folder);
	bool found = false;

	for (const struct dirent *entry; entries && !found && (entry = readdir(entries));) {
		if (strncmp(entry->d_name, name, length) != 0 ||
		    !tc_glob_matches("?(.+([0-9]))" PACKED, entry->d_name + length))
			continue;
		TC_FREED char *file = tc_format("%s/%s", folder, entry->d_name);
		TC_FREED char *header = tc_format("%s/data", file);

		found = may_be_recording(file) || may_be_recording(header);
	}
	if (entries)
		closedir(entries);
	return found;
}

/* Why a name belongs to a recording, or NULL. A new file there would be read as its own, too. */
static const char *precious_name(const char *path)
{
	TC_FREED char *folder = folder_of(path);
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	if (tc_glob_matches("@(data.+([0-9])" PACKED "|kcore_dir*)", name) &&
	    has_recording(folder, "data", strlen("data")))
		return "it is part of a recording";
	if (tc_glob_matches("*.@(kallsyms|pauses|symfs|kept)", name) &&
	    has_recording(folder, name, (size_t)(strrchr(name, '.') - name)))
		return "it is kept with a recording";
	return tc_glob_matches("@(perf-+([0-9]).map|jit-+([0-9]).dump)", name)
		       ? "it names a JIT compiler's code"
		       : NULL;
}

/* The same for the name as given, the file that it leads to, and the folders above that. */
static const char *precious_place(const char *path)
{
	TC_FREED char *target = follow_links(path);
	TC_FREED char *folder = folder_of(target);
	TC_FREED char *above = realpath(folder, NULL);
	const char *why = precious_name(path);

	if (!why)
		why = precious_name(target);
	for (char *slash; !why && above && (slash = strrchr(above, '/')); *slash = '\0')
		why = precious_name(above);
	return why;
}

static struct tc_error *refuse(const char *path, const char *why)
{
	return why ? tc_fail_usage("will not write over %s: %s", path, why) : NULL;
}

struct tc_error *tc_outfile_check_for_perf(const char *path)
{
	if (strcmp(path, "-") == 0)
		return NULL;
	const char *why = precious_content(path);

	TC_TRY(refuse(path, precious_place(path)));
	return refuse(path, why == recording ? NULL : why);
}

static bool is_part_of(const struct stat *output, const char *input)
{
	struct stat found;

	if (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &found) : stat(input, &found))
		return false;
	bool same = same_inode(output, &found);
	DIR *folder = S_ISDIR(found.st_mode) ? opendir(input) : NULL;

	if (!folder)
		return same;
	for (const struct dirent *entry; !same && (entry = readdir(folder));)
		same = tc_glob_matches("data?(.+([0-9]))", entry->d_name) &&
		       fstatat(dirfd(folder), entry->d_name, &found, 0) == 0 &&
		       same_inode(output, &found);
	closedir(folder);
	return same;
}

struct tc_error *tc_outfile_check(const char *path, const char *const *inputs, size_t input_count)
{
	struct stat old;

	if (!*path)
		return tc_fail_usage("the name of an output file is empty");
	if (strcmp(path, "-") == 0)
		return NULL;
	if (stat(path, &old) != 0) {
		if (errno != ENOENT)
			return cannot_write(path);
		TC_TRY(refuse(path, precious_place(path)));
		TC_FREED char *target = follow_links(path);
		TC_FREED char *folder = folder_of(target);

		return access(folder, W_OK | X_OK) ? cannot_write(path) : NULL;
	}
	if (S_ISDIR(old.st_mode))
		return tc_fail("cannot write %s: %s", path, strerror(EISDIR));
	if (!S_ISREG(old.st_mode))
		return NULL;
	for (size_t i = 0; i < input_count; i++)
		if (is_part_of(&old, inputs[i]))
			return refuse(path, "it is an input");
	TC_TRY(refuse(path, precious_content(path)));
	TC_TRY(refuse(path, precious_place(path)));
	return standard_stream(path) < 0 && access(path, W_OK) ? cannot_write(path) : NULL;
}

bool tc_outfile_same(const char *a, const char *b)
{
	if (strcmp(a, "/dev/null") == 0 || strcmp(b, "/dev/null") == 0)
		return false;
	if (standard_stream(a) >= 0 || standard_stream(b) >= 0)
		return standard_stream(a) == standard_stream(b);
	TC_FREED char *a_target = follow_links(a);
	TC_FREED char *b_target = follow_links(b);
	TC_FREED char *a_folder = folder_of(a_target);
	TC_FREED char *b_folder = folder_of(b_target);
	struct stat a_stat, b_stat;

	return stat(a_folder, &a_stat) == 0 && stat(b_folder, &b_stat) == 0 &&
	       same_inode(&a_stat, &b_stat) && strcmp(basename(a_target), basename(b_target)) == 0;
}

/* A file with no name leaves nothing behind if we are killed, but NFS and others have none. */
static int open_temporary(struct tc_outfile *file, const char *path, mode_t mode)
{
	file->target = follow_links(path);
	TC_FREED char *folder = folder_of(file->target);

	file->temporary = tc_format("%s/.tracecat-%016" PRIx64, folder, tc_random_seed());
	int fd = access("/proc/self/fd", X_OK)
			 ? -1
			 : open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);

	if (fd < 0) {
		fd = open(file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
		file->linked = fd >= 0;
	}
	return fd;
}

static int open_output(struct tc_outfile *file, const char *path)
{
	const int stream = standard_stream(path);
	struct stat old;

	if (stream >= 0)
		return fcntl(stream, F_DUPFD_CLOEXEC, 0);
	if (stat(path, &old) != 0)
		return open_temporary(file, path, 0666);
	if (!S_ISREG(old.st_mode) || tc_starts_with(path, "/dev/fd/") ||
	    tc_starts_with(path, "/proc/"))
		return open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
	const int fd = open_temporary(file, path, 0600);

	/* The new file takes the old one's place. Only root can hand it to another owner. */
	if (fd >= 0) {
		const bool same_group = fchown(fd, old.st_uid, old.st_gid) == 0 ||
					fchown(fd, (uid_t)-1, old.st_gid) == 0;

		fchmod(fd, old.st_mode & (same_group ? 0777 : 0707));
	}
	return fd;
}

struct tc_error *tc_outfile_create(const char *path, struct tc_outfile **file)
{
	TC_TRY(tc_outfile_check(path, NULL, 0));
	TC_AUTO(tc_outfile) struct tc_outfile *made = tc_alloc(1, sizeof *made);

	made->name = tc_format("%s", strcmp(path, "-") == 0 ? "standard output" : path);
	made->out = tc_writer_to(open_output(made, path));
	if (made->out.fd < 0)
		return cannot_write(made->name);
	*file = TC_TAKE(made);
	return NULL;
}

void tc_outfile_destroy(struct tc_outfile *file)
{
	if (!file)
		return;
	if (file->linked)
		unlink(file->temporary);
	tc_close(&file->out.fd);
	tc_writer_deinit(&file->out);
	free(file->name);
	free(file->target);
	free(file->temporary);
	free(file);
}

void tc_outfile_make_private(struct tc_outfile *file)
{
	if (file->target)
		fchmod(file->out.fd, 0600);
}

struct tc_writer *tc_outfile_writer(struct tc_outfile *file)
{
	return &file->out;
}

struct tc_error *tc_outfile_commit(struct tc_outfile *file)
{
	TC_TRY(tc_writer_flush(&file->out, file->name));
	if (!file->target)
		return NULL;
	TC_FREED char *handle = tc_format("/proc/self/fd/%d", file->out.fd);

	if (!file->linked && linkat(AT_FDCWD, handle, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW))
		return cannot_write(file->name);
	file->linked = true;
	/* Some file systems report a full disk only on close. */
	const int closed = close(file->out.fd);

	file->out.fd = -1;
	if (closed != 0 || rename(file->temporary, file->target) != 0)
		return cannot_write(file->name);
	file->linked = false;
	return NULL;
}
