#include "perfdata/index/part.h"

#include "base/workers.h"
#include "perfdata/format/command_line.h"
#include "perfdata/index/follower.h"
#include "perfdata/index/targets.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_directory(const char *path)
{
	struct stat status;

	return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *tc_part_label(const struct tc_part *part)
{
	if (part->pack)
		return part->pack;
	return strcmp(part->path, "-") == 0 ? "standard input" : part->path;
}

static struct tc_segment *add_segment(struct tc_part *part, const char *name)
{
	tc_vec_push(&part->segments, (struct tc_segment){ .file.fd = -1, .name = name });
	return &part->segments.at[part->segments.count - 1];
}

/* Gives the header its records: up to the first sample or, with `to_end`, all the rest. */
static struct tc_error *read_descriptions(struct tc_part *part, bool to_end)
{
	struct tc_header *header = &part->header;
	const struct tc_segment *segment = part->segments.at;
	TC_DEFER(tc_walk_deinit) struct tc_walk walk;
	struct tc_record record;

	tc_walk_init(&walk, segment, header->swap, part->preamble_end);
	for (;;) {
		part->preamble_end = walk.offset;
		TC_TRY(tc_walk_next(&walk, &record));
		if (walk.ended || (!to_end && (record.type == PERF_RECORD_SAMPLE ||
					       tc_record_is_compressed(&record))))
			break;
		TC_TRY(tc_error_at(tc_header_take_record(header, segment, &record), segment,
				   record.offset));
	}
	if (header->is_stat)
		return tc_fail("this is from `perf stat record`, and holds counts but no samples; "
			       "`perf stat report` reads it");
	if (walk.ended && walk.ended != TC_WALK_DONE && !header->attrs.list.count)
		return tc_error_at(
			tc_fail("the stream is truncated or damaged before its first event"),
			segment, walk.offset);
	TC_TRY(tc_attrs_finish(&header->attrs));
	/* One buffer for each thread, though no CPU map may say so. */
	if (tc_targets_of(&header->attrs).any_cpu ||
	    (header->any_cpu == TC_UNSAID && tc_command_has(header, 0, "per-thread")))
		header->any_cpu = TC_YES;
	return NULL;
}

static int is_data_file(const struct dirent *entry)
{
	return tc_glob_matches("data.+([0-9])", entry->d_name);
}

static struct tc_error *open_data_files(struct tc_part *part, const char *directory)
{
	struct tc_arena *arena = &part->header.arena;
	TC_FREED struct dirent **entries = NULL;
	const int count = scandir(directory, &entries, is_data_file, versionsort);

	if (count < 0)
		return tc_fail("cannot list the directory: %m");
	for (int i = 0; i < count; i++) {
		add_segment(part, tc_arena_format(arena, "%s", entries[i]->d_name));
		free(entries[i]);
	}
	if (!count && part->header.is_directory)
		return tc_fail(
			"this is the header of a --threads recording, whose samples are in files "
			"data.0, data.1 and so on beside it; they are not there");
	for (int i = 0; i < count; i++) {
		struct tc_segment *segment = &part->segments.at[i + 1];
		const char *path = tc_arena_format(arena, "%s/%s", directory, segment->name);

		if (strtol(segment->name + strlen("data."), NULL, 10) != i)
			return tc_fail("data.%d is missing, and with it the samples of some CPUs",
				       i);
		TC_TRY(tc_error_context(tc_file_open_plain(&segment->file, path), "%s",
					segment->name));
		segment->end = segment->file.size_bytes;
		part->size_bytes += segment->end;
		tc_vec_push(&part->files, path);
	}
	const char *kcore_dir = tc_arena_format(arena, "%s/kcore_dir", directory);

	part->kcore_dir = is_directory(kcore_dir) ? kcore_dir : NULL;
	return NULL;
}

static struct tc_error *open_part(struct tc_part *part, const char *path,
				  const struct tc_trace_options *options)
{
	const bool in_directory = is_directory(path);
	TC_FREED char *main_path = tc_format("%s%s", path, in_directory ? "/data" : "");
	struct tc_segment *segment = add_segment(part, NULL);
	struct tc_header *header = &part->header;

	if (in_directory && access(main_path, F_OK) && errno == ENOENT)
		return tc_fail("this directory is not a recording: it has no file named `data`. "
			       "Name each recording in it with its own -i");
	TC_TRY(tc_file_open(&segment->file, main_path, options));
	TC_TRY(tc_header_init(header, &segment->file));
	part->preamble_end = segment->begin = header->data_begin;
	segment->end = header->data_end;
	part->size_bytes = segment->file.size_bytes;
	tc_vec_push(&part->files, tc_arena_format(&header->arena, "%s", main_path));
	TC_TRY(read_descriptions(part, false));
	if (!in_directory && !header->is_directory)
		return NULL;
	/* The user may have named the `data` file itself. */
	char *slash = strrchr(main_path, '/');

	if (strcmp(slash ? slash + 1 : main_path, "data") != 0)
		return tc_fail(
			"this is the header of a --threads recording; give the whole directory");
	if (slash)
		*slash = '\0';
	return open_data_files(part, slash ? main_path : ".");
}

struct tc_error *tc_part_create(const char *path, const struct tc_trace_options *options,
				struct tc_part **part)
{
	TC_AUTO(tc_part) struct tc_part *created = tc_alloc(1, sizeof *created);

	created->path = tc_format("%s", path);
	created->pack = options->pack ? tc_format("%s", options->pack) : NULL;
	tc_scan_init(&created->scan);
	TC_TRY(tc_error_context(open_part(created, path, options), "%s", tc_part_label(created)));
	*part = TC_TAKE(created);
	return NULL;
}

void tc_part_destroy(struct tc_part *part)
{
	if (!part)
		return;
	tc_vec_for(segment, &part->segments)
		tc_file_close(&segment->file);
	free(part->segments.at);
	free(part->files.at);
	free((char *)part->path);
	free(part->pack);
	tc_header_deinit(&part->header);
	tc_scan_deinit(&part->scan);
	free(part);
}

/* A bad end is what an interrupted writer leaves. Anywhere else it is corruption. */
static struct tc_error *judge_ending(struct tc_part *part, const struct tc_segment *segment,
				     const struct tc_ending *ending, struct tc_notes *notes)
{
	const struct tc_header *header = &part->header;
	const bool open_ended = header->is_pipe || tc_header_is_bare(header) || segment->name;
	const char *label = tc_part_label(part);

	if (ending->how == TC_WALK_DONE && !ending->split_record)
		return NULL;
	if (ending->how != TC_WALK_DONE &&
	    (!open_ended ||
	     (ending->how == TC_WALK_GARBAGE && ending->unread_bytes > TC_MAX_RECORD_BYTES)))
		return tc_error_at(tc_fail(ending->how == TC_WALK_PARTIAL
						   ? "the file is damaged: the record runs past "
						     "the end of the data"
						   : "the file is damaged: the record's type or "
						     "size is impossible"),
				   segment, ending->offset);
	if (ending->how == TC_WALK_GARBAGE || ending->how == TC_WALK_ZEROS)
		tc_note(notes,
			"%s: the last %" PRIu64 " bytes, from 0x%" PRIx64
			", are not records and were left out",
			label, ending->unread_bytes, ending->offset);
	else if (!tc_header_is_bare(header))
		tc_note(notes,
			"%s: %s ends in the middle of a record; what came before it was read",
			label, segment->name ? segment->name : "the recording");
	part->cut_short |= ending->how != TC_WALK_GARBAGE;
	return NULL;
}

/* Unpacks the job's segment, and does its scan anew. */
static struct tc_error *unpack(struct tc_part *part, struct tc_scan_job job,
			       struct tc_stream *stream, struct tc_notes *notes,
			       struct tc_scan *scan, struct tc_scan_outcome *outcome)
{
	struct tc_segment *segment = &part->segments.at[job.segment_index];
	const struct tc_segment packed = *segment;
	TC_DEFER(tc_follower_deinit) struct tc_follower follower;
	struct tc_ending ending;

	tc_follower_init(&follower, &job);
	tc_progress_begin(job.progress, "unpacking", segment->end - segment->begin);
	TC_TRY(tc_segment_unpack(segment, stream, part->header.swap, job.progress,
				 tc_follower_watcher(&follower), &ending));
	/* The preamble is plain, so it has only moved. */
	if (!job.segment_index)
		job.preamble_end = part->preamble_end =
			TC_MIN(part->preamble_end - packed.begin, segment->end);
	TC_TRY(judge_ending(part, &packed, &ending, notes));
	tc_scan_deinit(scan);
	if (follower.gave_up)
		return tc_scan_segment(scan, &job, outcome);
	tc_follower_finish(&follower, scan, outcome);
	return NULL;
}

struct data_file {
	struct tc_segment packed;
	struct tc_ending ending;
	struct tc_error *err;
};

/* Each data file of a directory is a zstd stream of its own, so all can be unpacked at once. */
struct data_files {
	struct tc_part *part;
	struct tc_progress *progress;
	_Atomic size_t failed_index; /* later files are not worth unpacking */
	TC_VEC(struct data_file) list;
};

static void data_files_deinit(struct data_files *files)
{
	tc_vec_for(file, &files->list)
		tc_error_destroy(file->err);
	free(files->list.at);
}

static void unpack_data_file(void *context, size_t index)
{
	struct data_files *files = context;
	struct data_file *file = &files->list.at[index];
	struct tc_segment *segment = &files->part->segments.at[index + 1];
	const bool swap = files->part->header.swap;
	TC_DEFER(tc_stream_deinit) struct tc_stream stream = { 0 };
	unsigned char head[TC_HEAD_BYTES];

	if (index > files->failed_index || segment->end < sizeof head ||
	    (file->err = tc_file_read(&segment->file, 0, head, sizeof head)))
		return;
	const struct tc_record first = tc_record_at(head, 0, swap);

	if (tc_record_is_compressed(&first))
		file->err = tc_segment_unpack(segment, &stream, swap, files->progress,
					      (struct tc_unpack_watcher){ 0 }, &file->ending);
	if (file->err)
		files->failed_index = index;
}

static struct tc_error *unpack_data_files(struct tc_part *part,
					  const struct tc_trace_options *options)
{
	TC_DEFER(data_files_deinit) struct data_files files = { part, options->progress, SIZE_MAX };

	for (size_t i = 1; i < part->segments.count; i++)
		tc_vec_push(&files.list,
			    (struct data_file){ part->segments.at[i], { TC_WALK_DONE } });
	tc_progress_begin(options->progress, "unpacking", part->size_bytes);
	tc_parallel_for(files.list.count, unpack_data_file, &files);
	tc_vec_for(file, &files.list) {
		TC_TRY(TC_TAKE(file->err));
		TC_TRY(judge_ending(part, &file->packed, &file->ending, options->notes));
	}
	return NULL;
}

static struct tc_error *scan_segment(struct tc_part *part, uint32_t index, struct tc_stream *stream,
				     const struct tc_trace_options *options)
{
	struct tc_segment *segment = &part->segments.at[index];
	TC_DEFER(tc_scan_deinit) struct tc_scan scan = { 0 };
	struct tc_scan_outcome outcome;

	for (bool described = false;;) {
		const struct tc_scan_job job = { &part->header, segment, index,
						 index || described ? UINT64_MAX
								    : part->preamble_end,
						 options->progress };

		tc_scan_deinit(&scan);
		tc_progress_begin(options->progress, "indexing", segment->end - segment->begin);
		TC_TRY(tc_scan_segment(&scan, &job, &outcome));
		if (outcome.met_compressed && !segment->unpacked)
			TC_TRY(unpack(part, job, stream, options->notes, &scan, &outcome));
		if (outcome.met_compressed)
			return tc_fail("the compressed data holds compressed records");
		if (!outcome.met_description)
			break;
		const struct tc_attrs before = part->header.attrs;

		described = true;
		TC_TRY(read_descriptions(part, true));
		if (before.list.count == part->header.attrs.list.count &&
		    before.ids.count == part->header.attrs.ids.count)
			break;
	}
	tc_scan_append(&part->scan, &scan);
	return judge_ending(part, segment, &outcome.ending, options->notes);
}

static void note_damage(const struct tc_part *part, struct tc_notes *notes)
{
	const struct tc_header *header = &part->header;
	const char *label = tc_part_label(part);

	if (header->unfinished)
		tc_note(notes,
			"%s: perf did not finish this recording, as when it is killed or still "
			"running; the records that it wrote were read",
			label);
	else if (header->truncated)
		tc_note(notes,
			"%s: the file is truncated; the records that it still holds were read",
			label);
	else if (header->bad_features)
		tc_note(notes,
			"%s: %" PRIu64
			" of the header's sections are truncated or damaged, and were left out",
			label, header->bad_features);
	else if (part->segments.at[0].file.cut_short)
		tc_note(notes, "%s: the input stopped before its end; what had come was read",
			label);
	if (part->scan.unknown_records)
		tc_note(notes,
			"%s: %" PRIu64
			" records of unknown types were skipped; a newer tracecat may read them",
			label, part->scan.unknown_records);
	if (part->scan.strays)
		tc_note(notes,
			"%s: %" PRIu64 " samples belong to no event that the recording describes, "
			"and were skipped",
			label, part->scan.strays);
	if (part->scan.aux_records)
		tc_note(notes,
			"%s: the hardware trace (AUX data) was skipped; `perf script --itrace` "
			"decodes it",
			label);
}

struct tc_error *tc_part_scan(struct tc_part *part, struct tc_stream *stream,
			      const struct tc_trace_options *options)
{
	const struct tc_header *header = &part->header;
	uint64_t position = 0;

	TC_TRY(tc_error_context(unpack_data_files(part, options), "%s", tc_part_label(part)));
	for (uint32_t i = 0; i < part->segments.count; i++) {
		if (i)
			tc_stream_deinit(stream);
		part->segments.at[i].position = position;
		TC_TRY(tc_error_context(scan_segment(part, i, stream, options), "%s",
					tc_part_label(part)));
		position += part->segments.at[i].end;
	}
	part->cut_short |= tc_header_is_bare(header) ||
			   (header->is_pipe && part->segments.at[0].file.cut_short);
	part->first_ns = part->scan.first_ns;
	part->last_ns = part->scan.last_ns;
	note_damage(part, options->notes);
	return NULL;
}
