#include "perfdata/pack.h"

#include "base/writer.h"
#include "perfdata/format/file.h"
#include "perfdata/kept.h"
#include "perfdata/libarchive.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_NAME_BYTES 1024
#define OPEN_FOLDERS 16

struct pack_reader {
	struct archive *archive;
	int fd;
	uint64_t packed_bytes, unpacked_bytes;
	uint32_t made; /* files and folders */
};

static void pack_reader_deinit(struct pack_reader *reader)
{
	if (reader->archive)
		tc_archive.read_free(reader->archive);
	tc_close(&reader->fd);
}

static struct tc_error *fail_damaged(const struct pack_reader *reader)
{
	const char *cause = tc_archive.error_string(reader->archive);

	return tc_fail("the pack is truncated or damaged%s%s", cause ? ": " : "",
		       cause ? cause : "");
}

static struct tc_error *fail_to_write(void)
{
	const char *cause = strerror(errno);

	return tc_fail("cannot unpack in %s: %s\nSet TMPDIR to a directory with room for it.",
		       tc_spool_directory(), cause);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	remove(path);
	return 0;
}

/* A process of its own, which outlives a crash or a kill: the pipe then closes all the same. */
static _Noreturn void sweep(const char *folder, int lifeline)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	dup2(lifeline, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		continue;
	_exit(nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) != 0);
}

static struct tc_error *make_folder(struct tc_unpacked *unpacked)
{
	int ends[2];

	unpacked->folder = tc_format("%s/tracecat-XXXXXX", tc_spool_directory());
	if (!mkdtemp(unpacked->folder))
		return fail_to_write();
	unpacked->sweeper = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (!unpacked->sweeper)
		sweep(unpacked->folder, ends[0]);
	if (unpacked->sweeper < 0) {
		struct tc_error *err = tc_fail("cannot start a process: %m");

		rmdir(unpacked->folder);
		return err;
	}
	close(ends[0]);
	unpacked->lifeline = ends[1];
	return NULL;
}

/* Why a member is refused, or NULL. With no links among them, a name means what it says. */
static const char *fault_of(struct archive_entry *entry, const char *name)
{
	if (strlen(name) > MAX_NAME_BYTES)
		return "has too long a name";
	if (*name == '/' || tc_starts_with(name, "../") || strstr(name, "/../") ||
	    tc_ends_with(name, "/.."))
		return "leads out of the pack";
	if (tc_archive.entry_hardlink(entry) || tc_archive.entry_filetype(entry) == AE_IFLNK)
		return "is a link";
	if (tc_archive.entry_filetype(entry) != AE_IFREG &&
	    tc_archive.entry_filetype(entry) != AE_IFDIR)
		return "is not a regular file";
	if (tc_archive.entry_sparse_count(entry))
		return "is a sparse file";
	return tc_starts_with(name, TC_PACK_STEM) ? NULL : "is no part of a recording";
}

static struct tc_error *copy_member(struct pack_reader *reader, const char *path)
{
	TC_DEFER(tc_close) const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return errno == EEXIST || errno == ENOTDIR ? tc_fail("its name is taken")
							   : fail_to_write();
	TC_DEFER(tc_writer_deinit) struct tc_writer copy = tc_writer_to(fd);
	ssize_t got;

	do {
		char *room = tc_writer_reserve(&copy, TC_CHUNK_BYTES);

		if ((got = tc_archive.read_data(reader->archive, room, TC_CHUNK_BYTES)) < 0)
			return fail_damaged(reader);
		tc_writer_advance(&copy, room + got);
	} while (got && !copy.failure);
	return tc_writer_flush(&copy, tc_spool_directory());
}

static struct tc_error *unpack_member(struct tc_unpacked *unpacked, struct pack_reader *reader,
				      struct archive_entry *entry)
{
	const char *name = tc_archive.entry_pathname(entry) ? tc_archive.entry_pathname(entry) : "";
	const char *fault = fault_of(entry, name);

	if (fault)
		return tc_fail("the pack is refused: its member '%.200s' %s", name, fault);
	TC_FREED char *path = tc_format("%s/%s", unpacked->folder, name);

	reader->unpacked_bytes += (uint64_t)TC_MAX(tc_archive.entry_size(entry), 0);
	TC_TRY(tc_check_expansion(reader->packed_bytes, reader->unpacked_bytes));
	if (!tc_has_room(unpacked->folder, (uint64_t)tc_archive.entry_size(entry))) {
		errno = ENOSPC;
		return fail_to_write();
	}
	for (char *slash = path + strlen(unpacked->folder); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		reader->made += !mkdir(path, 0700);
		*slash = '/';
	}
	if (++reader->made > TC_MAX_PACK_MEMBERS)
		return tc_fail("the pack has more than %u files and folders, which is the limit",
			       TC_MAX_PACK_MEMBERS);
	if (tc_archive.entry_filetype(entry) == AE_IFDIR)
		return NULL;
	TC_TRY(tc_error_context(copy_member(reader, path), "%.200s", name));
	if (tc_glob_matches(TC_PACK_STEM "@(|.+([0-9])|/data)", name))
		tc_vec_push(&unpacked->recordings,
			    tc_format("%s/%.*s", unpacked->folder, (int)strcspn(name, "/"), name));
	return NULL;
}

/* Whatever is wrong with another kind of input is for its own reader to say. */
static bool open_zstd_file(struct pack_reader *reader, const char *path)
{
	struct stat status;
	char magic[4];

	if (strcmp(path, "-") == 0 || stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	reader->fd = open(path, O_RDONLY | O_CLOEXEC);
	reader->packed_bytes = (uint64_t)status.st_size;
	return pread(reader->fd, magic, sizeof magic, 0) == sizeof magic &&
	       memcmp(magic, "\x28\xb5\x2f\xfd", sizeof magic) == 0;
}

static bool starts_as_pack(struct pack_reader *reader)
{
	struct archive_entry *entry;

	if (!(reader->archive = tc_archive.read_new()))
		tc_out_of_memory();
	return tc_archive.read_support_filter_zstd(reader->archive) == ARCHIVE_OK &&
	       tc_archive.read_support_format_tar(reader->archive) == ARCHIVE_OK &&
	       tc_archive.read_open_fd(reader->archive, reader->fd, TC_CHUNK_BYTES) == ARCHIVE_OK &&
	       tc_archive.read_next_header(reader->archive, &entry) == ARCHIVE_OK &&
	       tc_archive.entry_pathname(entry) &&
	       strcmp(tc_archive.entry_pathname(entry), TC_PACK_MARK) == 0;
}

struct tc_error *tc_unpacked_init(struct tc_unpacked *unpacked, const char *path)
{
	TC_DEFER(pack_reader_deinit) struct pack_reader reader = { .fd = -1 };
	char format[sizeof TC_PACK_FORMAT + 1] = "";
	struct archive_entry *entry;

	*unpacked = (struct tc_unpacked){ 0 };
	if (!open_zstd_file(&reader, path))
		return NULL;
	TC_TRY(tc_archive_load());
	if (!starts_as_pack(&reader))
		return NULL;
	if (tc_archive.read_data(reader.archive, format, sizeof format - 1) < 0)
		return fail_damaged(&reader);
	if (strcmp(format, TC_PACK_FORMAT) != 0)
		return tc_fail("the pack is of an unknown format; a newer tracecat may read it");
	TC_TRY(make_folder(unpacked));
	/* A warning is about a name that the locale cannot spell. */
	for (int got; (got = tc_archive.read_next_header(reader.archive, &entry)) != ARCHIVE_EOF;) {
		if (got != ARCHIVE_OK && got != ARCHIVE_WARN)
			return fail_damaged(&reader);
		TC_TRY(unpack_member(unpacked, &reader, entry));
	}
	return unpacked->recordings.count ? NULL : tc_fail("the pack holds no recording");
}

void tc_unpacked_deinit(struct tc_unpacked *unpacked)
{
	if (unpacked->sweeper > 0) {
		close(unpacked->lifeline);
		waitpid(unpacked->sweeper, NULL, 0);
	}
	tc_vec_for(path, &unpacked->recordings)
		free(*path);
	free(unpacked->recordings.at);
	free(unpacked->folder);
}
