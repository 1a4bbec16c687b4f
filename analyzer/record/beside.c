#include "record/beside.h"

#include "base/number.h"
#include "record/host.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <unistd.h>

/* From malloc; NULL if no symbol has an address, as for those that the kernel hides them from. */
static char *read_symbols(void)
{
	TC_FREED char *text = tc_read_kernel_file(TC_KALLSYMS);

	for (const char *line = text; line; line = strchr(line + !!*line, '\n'))
		if (strtoull(line, NULL, 16))
			return tc_format("%s\n", text);
	return NULL;
}

/* The text is as secret as the recording, so the file gets its owner and mode. */
static struct tc_error *save(const char *path, const char *text, const struct stat *recording)
{
	TC_FREED char *draft = tc_format("%s.XXXXXX", path);
	int fd = mkostemp(draft, O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		return tc_fail("%s: %m", path);
	bool written = fputs(text, file) >= 0 &&
		       !fchown(fd, recording->st_uid, recording->st_gid) &&
		       !fchmod(fd, recording->st_mode & 0666);

	if (!fclose(file) && written && !rename(draft, path))
		return NULL;
	struct tc_error *err = tc_fail("%s: %m", path);

	unlink(draft);
	return err;
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* `text` may be NULL. What an earlier recording left would mislead, so it goes in any case. */
static void keep_beside(const struct tc_record_run *run, const char *suffix, const char *text,
			const struct stat *recording)
{
	TC_FREED char *path = tc_format("%s%s", run->output, suffix);

	unlink(path);
	TC_AUTO(tc_error) struct tc_error *err = text ? save(path, text, recording) : NULL;

	if (err) {
		err = tc_error_context(err, "not kept");
		run->tell(tc_error_message(err));
	}
}

static void move_beside(const char *from_output, const char *to_output, const char *suffix)
{
	TC_FREED char *from = tc_format("%s%s", from_output, suffix);
	TC_FREED char *to = tc_format("%s%s", to_output, suffix);

	unlink(to);
	tc_remove_kept(to);
	rename(from, to);
}

/* With --switch-output and --timestamp-filename, perf adds the time to each part's name. */
static bool find_parts(const char *output, glob_t *parts)
{
	TC_FREED char *pattern = NULL;

	for (const char *letter = output; *letter; letter++)
		tc_append(&pattern, "%s%c", *letter == '/' ? "" : "\\", *letter);
	tc_append(&pattern, ".2??????????????[0-9]");
	return !glob(pattern, 0, NULL, parts);
}

bool tc_find_recording(const char *output, struct stat *recording)
{
	TC_DEFER(globfree) glob_t parts = { 0 };

	return !stat(output, recording) ||
	       (find_parts(output, &parts) && !stat(parts.gl_pathv[parts.gl_pathc - 1], recording));
}

bool tc_has_new_recording(const char *output, const struct stat *earlier, struct stat *recording)
{
	return tc_find_recording(output, recording) && !is_same_version(recording, earlier) &&
	       (S_ISDIR(recording->st_mode) || (S_ISREG(recording->st_mode) && recording->st_size));
}

static struct tc_error *open_recording(const char *output, time_t began_at,
				       struct tc_traces *traces)
{
	TC_DEFER(tc_notes_deinit) struct tc_notes notes = { 0 };
	TC_DEFER(globfree) glob_t parts = { 0 };
	TC_FREED TC_VEC(const char *) paths = { 0 };
	struct stat status;
	TC_FREED char *folder = tc_format("%s", output);

	/* A compressed recording is spooled. This folder can be written, as /var/tmp may not. */
	setenv("TMPDIR", dirname(folder), false);
	if (find_parts(output, &parts))
		for (size_t i = 0; i < parts.gl_pathc; i++)
			if (!stat(parts.gl_pathv[i], &status) && status.st_mtime >= began_at)
				tc_vec_push(&paths, parts.gl_pathv[i]);
	if (!paths.count)
		tc_vec_push(&paths, output);
	return tc_traces_open(traces, paths.at, paths.count,
			      &(struct tc_trace_options){ .notes = &notes, .stop_fd = -1 });
}

/* Each CPU's buffer reaches back a different way, and only the shortest is whole. */
static void tell_time_held(const struct tc_record_run *run, const struct tc_trace *trace)
{
	const struct tc_recording *recording = tc_trace_recording(trace);
	uint64_t whole_from_ns = recording->first_ns;

	for (size_t i = 0; i < recording->gap_count; i++)
		if (recording->gaps[i].cause == TC_GAP_OVERWRITTEN)
			whole_from_ns = TC_MAX(whole_from_ns, recording->gaps[i].end_ns);
	const uint64_t held_ns = recording->last_ns - TC_MIN(whole_from_ns, recording->last_ns);
	TC_FREED char *told = tc_format("%s holds the last %.2f s of the %g s that were asked for",
					run->output, (double)held_ns / TC_NS_PER_SECOND,
					(double)run->last_ns / TC_NS_PER_SECOND);

	if (held_ns >= run->last_ns)
		*strstr(told + strlen(run->output), " of the ") = '\0';
	else
		tc_append(&told, ". If it ran for longer, give a larger buffer with -m");
	run->tell(told);
}

static struct tc_error *keep_folder(const struct tc_record_run *run, const struct tc_keeper *keeper,
				    const struct stat *recording)
{
	TC_FREED char *folder = tc_format("%s" TC_KEPT_FOLDER, run->output);
	TC_DEFER(tc_traces_deinit) struct tc_traces traces = { 0 };
	TC_FREED char *told = NULL;

	tc_remove_kept(folder);
	TC_TRY(open_recording(run->output, keeper->mapped.began_at, &traces));
	if (run->last_ns)
		tell_time_held(run, traces.list.at[traces.list.count - 1]);
	TC_TRY(tc_keeper_save(keeper, &traces, folder, recording, &told));
	run->tell(told);
	return NULL;
}

void tc_keep_beside(const struct tc_record_run *run, const struct tc_keeper *keeper,
		    const struct stat *earlier, const char *pauses)
{
	const char *output = run->output;
	TC_FREED char *old = tc_format("%s.old", output);
	struct stat found;

	/* perf moves an earlier recording aside, and its files go with it. */
	if (!stat(old, &found) && is_same_version(&found, earlier)) {
		move_beside(output, old, ".kallsyms");
		move_beside(output, old, ".pauses");
		move_beside(output, old, TC_KEPT_FOLDER);
	}
	if (!tc_has_new_recording(output, earlier, &found))
		return;
	TC_FREED char *symbols = read_symbols();

	if (!symbols)
		run->tell("the kernel's symbols were not kept: " TC_KALLSYMS
			  " shows this user no addresses");
	keep_beside(run, ".kallsyms", symbols, &found);
	keep_beside(run, ".pauses", pauses, &found);
	TC_AUTO(tc_error)
	struct tc_error *err = tc_error_context(keep_folder(run, keeper, &found),
						"binaries and the machine's state were not kept");

	if (err)
		run->tell(tc_error_message(err));
}
