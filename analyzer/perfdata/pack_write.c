#include "perfdata/pack.h"

#include "perfdata/format/paths.h"
#include "perfdata/kept.h"
#include "perfdata/libarchive.h"
#include "perfdata/trace.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_BYTES (128U << 10)
#define MAX_DEPTH 64

struct packing {
	struct archive *archive;
	struct tc_notes *notes;
	struct tc_pack_contents *contents;
	uint64_t members;
};

static void packing_deinit(struct packing *packing)
{
	tc_archive.write_free(packing->archive);
}

static la_ssize_t write_out(struct archive *archive, void *out, const void *bytes,
			    size_t size_bytes)
{
	tc_write_bytes(out, bytes, size_bytes);
	return (la_ssize_t)size_bytes;
}

static struct tc_error *check(const struct packing *packing, la_ssize_t status)
{
	return status < ARCHIVE_WARN
		       ? tc_fail("cannot pack: %s", tc_archive.error_string(packing->archive))
		       : NULL;
}

static struct tc_error *begin_member(struct packing *packing, const char *name, off_t size_bytes,
				     time_t changed_at)
{
	if (++packing->members > TC_MAX_PACK_MEMBERS / 2)
		return tc_fail("more than %u files are kept with the recording, which is the limit",
			       TC_MAX_PACK_MEMBERS / 2);
	struct archive_entry *entry = tc_archive.entry_new();

	if (!entry)
		tc_out_of_memory();
	tc_archive.entry_set_pathname(entry, name);
	tc_archive.entry_set_mode(entry, AE_IFREG | 0600);
	tc_archive.entry_set_size(entry, size_bytes);
	tc_archive.entry_set_mtime(entry, changed_at, 0);
	const int status = tc_archive.write_header(packing->archive, entry);

	tc_archive.entry_free(entry);
	return check(packing, status);
}

static struct tc_error *add_file(struct packing *packing, const char *path, const char *name)
{
	TC_DEFER(tc_close) const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	TC_FREED char *chunk = tc_resize(NULL, COPY_BYTES, 1);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return tc_fail("cannot read %s: %m", path);
	if (!S_ISREG(status.st_mode))
		return tc_fail("%s is not a regular file", path);
	TC_TRY(begin_member(packing, name, status.st_size, status.st_mtime));
	for (ssize_t got, left = status.st_size; left > 0; left -= got) {
		if ((got = read(fd, chunk, TC_MIN(left, COPY_BYTES))) <= 0)
			return got ? tc_fail("cannot read %s: %m", path)
				   : tc_fail("%s shrank while it was being read", path);
		TC_TRY(check(packing, tc_archive.write_data(packing->archive, chunk, (size_t)got)));
	}
	packing->contents->binaries += tc_glob_matches("@(*.elf|*.symfs/!(*.map))", name);
	packing->contents->jit_maps += tc_ends_with(name, ".map");
	return NULL;
}

static int is_member(const struct dirent *entry)
{
	return !tc_glob_matches("@(.|..)", entry->d_name);
}

/* Links are not followed: they could bring in any file that this user may read. */
static struct tc_error *add_tree(struct packing *packing, const char *path, const char *name,
				 int depth)
{
	TC_FREED struct dirent **entries = NULL;
	struct tc_error *err = NULL;
	struct stat status;

	if (lstat(path, &status))
		return tc_fail("cannot read %s: %m", path);
	if (S_ISREG(status.st_mode))
		return add_file(packing, path, name);
	if (!S_ISDIR(status.st_mode) || depth == MAX_DEPTH) {
		tc_note(packing->notes, "%s was left out: it is not a regular file", path);
		return NULL;
	}
	const int count = scandir(path, &entries, is_member, alphasort);

	if (count < 0)
		return tc_fail("cannot read %s: %m", path);
	for (int i = 0; i < count; i++) {
		TC_FREED char *inner_path = tc_format("%s/%s", path, entries[i]->d_name);
		TC_FREED char *inner_name = tc_format("%s/%s", name, entries[i]->d_name);

		if (!err)
			err = add_tree(packing, inner_path, inner_name, depth + 1);
		free(entries[i]);
	}
	return err;
}

static struct tc_error *add_recording(struct packing *packing, const struct tc_trace_extras *extras)
{
	for (size_t i = 0; i < extras->path_count; i++) {
		const char *path = extras->paths[i], *stamp = tc_path_stamp(path);
		const bool in_folder = (extras->path_count > 1 || extras->kcore_dir) &&
				       tc_glob_matches("data?(.+([0-9]))", basename(path));
		TC_FREED char *name =
			in_folder ? tc_format(TC_PACK_STEM "/%s", basename(path))
			: stamp	  ? tc_format(TC_PACK_STEM ".%.*s", TC_STAMP_DIGITS, stamp)
			: extras->path_count > 1 ? tc_format(TC_PACK_STEM ".%zu", i)
						 : tc_format(TC_PACK_STEM);

		TC_TRY(add_file(packing, path, name));
	}
	return extras->kcore_dir
		       ? add_tree(packing, extras->kcore_dir, TC_PACK_STEM "/kcore_dir", 0)
		       : NULL;
}

static struct tc_error *add_kept(struct packing *packing, const struct tc_recording *recording)
{
	static const char *const kinds[][2] = {
		{ ".kallsyms", "the kernel's symbols, with their addresses" },
		{ ".pauses", "the times of its pauses" },
		{ ".symfs" },
		{ TC_KEPT_FOLDER, "threads' names and kernel stacks, and cgroups' limits" },
	};

	for (size_t i = 0; i < TC_COUNT_OF(kinds); i++) {
		TC_FREED char *path = tc_kept_beside(recording, kinds[i][0]);
		TC_FREED char *name = tc_format(TC_PACK_STEM "%s", kinds[i][0]);

		if (!path || (!strcmp(kinds[i][0], TC_KEPT_FOLDER) && !tc_kept_folder(recording)))
			continue;
		TC_TRY(add_tree(packing, path, name, 0));
		if (kinds[i][1])
			tc_vec_push(&packing->contents->kept, kinds[i][1]);
	}
	return NULL;
}

struct tc_error *tc_pack_write(const struct tc_trace *trace, struct tc_writer *out,
			       struct tc_notes *notes, struct tc_pack_contents *contents)
{
	TC_TRY(tc_archive_load());
	TC_DEFER(packing_deinit)
	struct packing packing = { tc_archive.write_new(), notes, contents };

	if (!packing.archive)
		tc_out_of_memory();
	TC_TRY(check(&packing, tc_archive.write_add_filter_zstd(packing.archive)));
	TC_TRY(check(&packing, tc_archive.write_set_format_gnutar(packing.archive)));
	TC_TRY(check(&packing, tc_archive.write_set_bytes_in_last_block(packing.archive, 1)));
	TC_TRY(check(&packing, tc_archive.write_open(packing.archive, out, NULL, write_out, NULL)));
	TC_TRY(begin_member(&packing, TC_PACK_MARK, strlen(TC_PACK_FORMAT), time(NULL)));
	TC_TRY(check(&packing, tc_archive.write_data(packing.archive, TC_PACK_FORMAT,
						     strlen(TC_PACK_FORMAT))));
	TC_TRY(add_recording(&packing, tc_trace_extras(trace)));
	TC_TRY(add_kept(&packing, tc_trace_recording(trace)));
	return check(&packing, tc_archive.write_close(packing.archive));
}
