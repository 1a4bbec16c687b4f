/* tracecat pack: a recording and all that is kept beside it, in one file. */
#include "perfdata/pack.h"
#include "base/pool.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/output.h"
#include "perfdata/kept.h"
#include "render/outfile.h"
#include "table/words.h"

#include <archive.h>
#include <archive_entry.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_BYTES (128U << 10)
#define MAX_DEPTH 64

static const struct tc_option pack_options[] = {
	{ "input", 'i', TC_OPTION_INPUT, 0, "FILE",
	  "the recording; repeat it for the parts of one (default: perf.data)" },
	{ "output", 'o', TC_OPTION_TEXT, 0, "FILE",
	  "the pack (default: the input's name.tar.zst)" },
	{ 0 },
};

struct packing {
	struct archive *archive;
	struct tc_outfile *file;
	struct tc_notes *notes;
	uint64_t binaries, jit_maps, members;
};

static void packing_deinit(struct packing *packing)
{
	archive_write_free(packing->archive);
	tc_outfile_destroy(packing->file);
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
		       ? tc_fail("cannot pack: %s", archive_error_string(packing->archive))
		       : NULL;
}

static struct tc_error *begin_member(struct packing *packing, const char *name, off_t size_bytes,
				     time_t changed_at)
{
	if (++packing->members > TC_MAX_PACK_MEMBERS / 2)
		return tc_fail("more than %u files are kept with the recording, which is the limit",
			       TC_MAX_PACK_MEMBERS / 2);
	struct archive_entry *entry = archive_entry_new();

	if (!entry)
		tc_out_of_memory();
	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, AE_IFREG | 0600);
	archive_entry_set_size(entry, size_bytes);
	archive_entry_set_mtime(entry, changed_at, 0);
	const int status = archive_write_header(packing->archive, entry);

	archive_entry_free(entry);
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
		TC_TRY(check(packing, archive_write_data(packing->archive, chunk, (size_t)got)));
	}
	packing->binaries += tc_glob_matches("@(*.elf|*.symfs/!(*.map))", name);
	packing->jit_maps += tc_ends_with(name, ".map");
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

/* Adds to `contents` what that is, in words. */
static struct tc_error *add_kept(struct packing *packing, const struct tc_recording *recording,
				 char **contents)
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
			tc_append(contents, "\n- %s", kinds[i][1]);
	}
	return NULL;
}

static struct tc_error *write_pack(const struct tc_trace *trace, const char *output,
				   struct tc_result *result)
{
	const struct tc_recording *recording = tc_trace_recording(trace);
	TC_DEFER(packing_deinit)
	struct packing packing = { archive_write_new(), .notes = &result->notes };
	TC_FREED char *told = tc_format("%s holds:\n- the recording, with its stacks, paths and "
					"command line",
					output);

	if (!packing.archive)
		tc_out_of_memory();
	umask(077);
	TC_TRY(tc_outfile_create(output, &packing.file));
	tc_outfile_make_private(packing.file);
	TC_TRY(check(&packing, archive_write_add_filter_zstd(packing.archive)));
	TC_TRY(check(&packing, archive_write_set_format_gnutar(packing.archive)));
	TC_TRY(check(&packing, archive_write_set_bytes_in_last_block(packing.archive, 1)));
	TC_TRY(check(&packing, archive_write_open(packing.archive, tc_outfile_writer(packing.file),
						  NULL, write_out, NULL)));
	TC_TRY(begin_member(&packing, TC_PACK_MARK, strlen(TC_PACK_FORMAT), time(NULL)));
	TC_TRY(check(&packing,
		     archive_write_data(packing.archive, TC_PACK_FORMAT, strlen(TC_PACK_FORMAT))));
	TC_TRY(add_recording(&packing, tc_trace_extras(trace)));
	for (uint32_t i = 0; i < recording->type_count; i++) {
		if (recording->types[i]->has & TC_HAS_USER_STACK) {
			tc_append(&told, "\n- copies of stack memory, with any secrets in them");
			break;
		}
	}
	TC_TRY(add_kept(&packing, recording, &told));
	tc_append(&told, "\n- %s and %s\nOnly you can read it. Share it with care.",
		  tc_words_count(result->pool, packing.binaries, "binary file"),
		  tc_words_count(result->pool, packing.jit_maps, "JIT map"));
	TC_TRY(check(&packing, archive_write_close(packing.archive)));
	TC_TRY(tc_outfile_commit(packing.file));
	tc_vec_for(note, &result->notes.texts)
		tc_print_message(*note);
	tc_print_message(told);
	return NULL;
}

static struct tc_error *run(const struct tc_args *args)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *result = tc_result_create("pack", pool);
	TC_DEFER(tc_traces_deinit) struct tc_traces traces = { 0 };
	TC_FREED TC_VEC(const char *) paths = { 0 };
	const char *output = NULL;

	tc_vec_for(arg, &args->options) {
		if (arg->option->letter == 'o')
			output = arg->text;
		else if (strcmp(arg->text, "-") == 0)
			return tc_fail_usage("pack takes a file, not standard input");
		else
			tc_vec_push(&paths, arg->text);
	}
	if (!paths.count)
		tc_vec_push(&paths, "perf.data");
	if (!output)
		output = tc_pool_format(pool, "%.*s.tar.zst",
					(int)strlen(*paths.at) - tc_ends_with(*paths.at, "/"),
					*paths.at);
	if (tc_outfile_same(output, "-") && isatty(STDOUT_FILENO))
		return tc_fail_usage("a pack is binary; give -o a file");
	TC_TRY(tc_outfile_check(output, paths.at, paths.count));
	TC_TRY(tc_traces_open(
		&traces, paths.at, paths.count,
		&(struct tc_trace_options){ .notes = &result->notes, .stop_fd = -1 }));
	if (traces.list.count > 1)
		return tc_fail_usage("these are %zu recordings; pack each by itself",
				     traces.list.count);
	return write_pack(traces.list.at[0], output, result);
}

const struct tc_command tc_pack_command = {
	.name = "pack",
	.usage = "[-i FILE]... [-o FILE]",
	.summary = "put a recording and all that is kept beside it in one file, which -i opens",
	.groups = (const struct tc_option_group[]){ { "Packing", pack_options }, { 0 } },
	.run = run,
};
