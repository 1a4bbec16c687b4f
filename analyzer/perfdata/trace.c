/* Opens the inputs, and sorts them into timelines. */
#include "perfdata/trace.h"

#include "perfdata/cgroups.h"
#include "perfdata/coverage.h"
#include "perfdata/index/rotation.h"
#include "perfdata/kept.h"

#define USUAL_PAGE_BYTES 4096

struct parts {
	TC_VEC(struct tc_part *) list; /* NULL once a trace has taken it */
};

static void parts_deinit(struct parts *parts)
{
	tc_vec_for(part, &parts->list)
		tc_part_destroy(*part);
	free(parts->list.at);
}

static void trace_destroy(struct tc_trace *trace)
{
	tc_vec_for(part, &trace->parts)
		tc_part_destroy(*part);
	free(trace->parts.at);
	free(trace->segments.at);
	free(trace->gaps.at);
	free(trace->built_files.at);
	free(trace->paths.at);
	tc_scan_deinit(&trace->scan);
	tc_formats_deinit(&trace->formats);
	if (trace->recording.kept)
		tc_kept_deinit((struct tc_kept *)trace->recording.kept);
	tc_arena_deinit(&trace->arena);
	free(trace);
}

void tc_traces_deinit(struct tc_traces *traces)
{
	tc_vec_for(trace, &traces->list)
		trace_destroy(*trace);
	free(traces->list.at);
	tc_vec_for(pack, &traces->packs)
		tc_unpacked_deinit(pack);
	free(traces->packs.at);
	*traces = (struct tc_traces){ 0 };
}

const struct tc_recording *tc_trace_recording(const struct tc_trace *trace)
{
	return &trace->recording;
}

const struct tc_trace_extras *tc_trace_extras(const struct tc_trace *trace)
{
	return &trace->extras;
}

static bool same_input(const struct tc_part *a, const struct tc_part *b)
{
	const struct tc_file *ours = &a->segments.at[0].file, *theirs = &b->segments.at[0].file;

	return ours->device == theirs->device && ours->inode == theirs->inode;
}

static bool same_content(const struct tc_part *a, const struct tc_part *b)
{
	if (!a->scan.last_ns || a->scan.first_ns != b->scan.first_ns ||
	    a->scan.last_ns != b->scan.last_ns || !tc_parts_match(a, b))
		return false;
	for (size_t i = 0; i < a->scan.types.count; i++)
		if (a->scan.types.at[i].samples != b->scan.types.at[i].samples)
			return false;
	return true;
}

/* In the order written, because with -z each part goes on with the zstd stream of the last. */
static struct tc_error *scan_parts(const struct parts *parts,
				   const struct tc_trace_options *options)
{
	TC_FREED TC_VEC(struct tc_part *) sorted = { 0 };
	TC_DEFER(tc_stream_deinit) struct tc_stream stream = { 0 };

	tc_vec_append(&sorted, &parts->list);
	tc_vec_sort(&sorted, tc_part_compare_names);
	tc_vec_for(part, &sorted) {
		TC_FREED char *skipped =
			stream.zstd ? tc_part_between(part[-1], *part, NULL, 0) : NULL;

		if (stream.zstd && (skipped || !tc_parts_match(part[-1], *part)))
			tc_stream_deinit(&stream);
		TC_TRY(tc_part_scan(*part, &stream, options));
		for (struct tc_part *const *other = sorted.at; other < part; other++)
			if (same_input(*other, *part) || same_content(*other, *part))
				return tc_fail("%s and %s are the same recording, which would "
					       "count everything twice",
					       tc_part_label(*other), tc_part_label(*part));
	}
	return NULL;
}

static struct tc_error *open_input(struct tc_traces *traces, struct parts *parts, const char *path,
				   struct tc_trace_options options)
{
	tc_vec_push(&traces->packs, (struct tc_unpacked){ 0 });
	struct tc_unpacked *pack = &traces->packs.at[traces->packs.count - 1];

	TC_TRY(tc_error_context(tc_unpacked_init(pack, path), "%s", path));
	options.pack = pack->folder ? path : NULL;
	for (size_t i = 0; i < TC_MAX(pack->recordings.count, 1); i++) {
		struct tc_part *part = NULL;

		TC_TRY(tc_part_create(pack->folder ? pack->recordings.at[i] : path, &options,
				      &part));
		tc_vec_push(&parts->list, part);
	}
	return NULL;
}

static struct tc_error *open_parts(struct tc_traces *traces, struct parts *parts,
				   const char *const *paths, size_t count,
				   const struct tc_trace_options *options)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < i; j++)
			if (strcmp(paths[i], paths[j]) == 0)
				return tc_fail(
					"%s is given twice, which would count everything twice",
					paths[i]);
		TC_TRY(open_input(traces, parts, paths[i], *options));
	}
	return scan_parts(parts, options);
}

/* Puts the part at its place in time, if it is one of the trace's. */
static bool adopt(struct tc_trace *trace, struct tc_part *part)
{
	size_t place = 0;

	if (!part->header.attrs.ids.count || !tc_parts_match(trace->parts.at[0], part))
		return false;
	tc_vec_for(other, &trace->parts) {
		const bool is_earlier = (*other)->scan.start_ns <= part->scan.start_ns;

		if (!(is_earlier ? tc_part_follows(*other, part) : tc_part_follows(part, *other)))
			return false;
		place += is_earlier;
	}
	tc_vec_push(&trace->parts, part);
	memmove(trace->parts.at + place + 1, trace->parts.at + place,
		(trace->parts.count - 1 - place) * sizeof part);
	trace->parts.at[place] = part;
	if (tc_header_is_bare(trace->header))
		trace->header = &part->header;
	return true;
}

static const char *describe_container(struct tc_trace *trace)
{
	const struct tc_part *part = trace->parts.at[0];
	const char *wrapper = part->segments.at[0].file.wrapper;
	const char *form = part->header.is_pipe ? "pipe format" : "file format";
	struct tc_arena *arena = &trace->arena;
	const bool compressed = tc_vec_any(segment, &trace->segments, segment->unpacked);

	if (part->segments.count > 1)
		form = tc_arena_format(arena, "directory of %zu data files",
				       part->segments.count - 1);
	return tc_arena_format(arena, "%s%s%s%s%s%s%s", form,
			       compressed ? ", compressed with zstd" : "",
			       part->header.attrs.backward ? ", overwritten buffers" : "",
			       part->header.from_simpleperf ? ", from simpleperf" : "",
			       wrapper ? ", packed with " : "", wrapper ? wrapper : "",
			       trace->parts.count > 1 ? tc_arena_format(arena, ", in %zu parts",
									trace->parts.count)
						      : "");
}

static void gather_extras(struct tc_trace *trace)
{
	struct tc_trace_extras *extras = &trace->extras;

	*extras = (struct tc_trace_extras){
		.container = describe_container(trace),
		.unknown_records = trace->scan.unknown_records,
		.unknown_features = trace->header->unknown_features,
		.throttles = trace->scan.throttle_count,
		.saved_comms = trace->formats.saved_comms.at,
		.saved_comm_count = trace->formats.saved_comms.count,
		.kallsyms =
			trace->formats.kallsyms ? trace->formats.kallsyms : trace->header->kallsyms,
		.simpleperf_files = trace->header->simpleperf_files,
		.kcore_dir = trace->parts.at[0]->kcore_dir,
	};
	tc_vec_for(part, &trace->parts) {
		extras->size_bytes += (*part)->size_bytes;
		tc_vec_append(&trace->built_files, &(*part)->header.built_files);
		tc_vec_append(&trace->paths, &(*part)->files);
	}
	extras->built_files = trace->built_files.at;
	extras->built_file_count = trace->built_files.count;
	extras->paths = trace->paths.at;
	extras->path_count = trace->paths.count;
}

static uint32_t long_bytes_of(const char *arch)
{
	return !*arch || strstr(arch, "64") || strcmp(arch, "s390x") == 0 ? 8 : 4;
}

static bool count_sample(void *types, const struct tc_event *event)
{
	if (event->type_index < TC_RECORD_FIRST)
		((struct tc_event_type *)types)[event->type_index].samples++;
	return true;
}

/* A group's members write no samples, so counting theirs takes a pass over the trace. */
static struct tc_error *count_members(struct tc_trace *trace)
{
	TC_FREED uint8_t *delivery = tc_alloc(trace->recording.type_count, sizeof *delivery);
	bool has_members = false;

	tc_vec_for(attr, &trace->header->attrs.list)
		if (attr->is_member) {
			delivery[attr->index] = TC_DELIVER_EVENT;
			has_members = true;
		}
	return has_members ? tc_trace_visit(trace, &(struct tc_read_plan){ delivery }, count_sample,
					    trace->types)
			   : NULL;
}

static struct tc_error *build(struct tc_trace *trace, const struct tc_trace_options *options)
{
	struct tc_recording *recording = &trace->recording;
	const char *path = recording->path;

	*recording = trace->header->facts;
	recording->path = path;
	TC_TRY(tc_trace_join_parts(trace, options->notes));
	TC_TRY(tc_trace_load_formats(trace, options));
	tc_trace_make_types(trace, options->notes);
	recording->page_bytes =
		trace->formats.page_bytes ? trace->formats.page_bytes : USUAL_PAGE_BYTES;
	recording->long_bytes = trace->formats.long_bytes ? trace->formats.long_bytes
							  : long_bytes_of(recording->arch);
	gather_extras(trace);
	struct tc_kept *kept = TC_NEW(&trace->arena, struct tc_kept);

	tc_kept_init(kept, recording, trace->stored_path, options->notes);
	recording->kept = kept;
	TC_TRY(tc_coverage_settle(trace, options->notes));
	TC_TRY(tc_trace_settle_cgroups(trace));
	return count_members(trace);
}

struct tc_error *tc_traces_open(struct tc_traces *traces, const char *const *paths, size_t count,
				const struct tc_trace_options *options)
{
	TC_DEFER(parts_deinit) struct parts parts = { 0 };

	*traces = (struct tc_traces){ 0 };
	tc_allow_many_files();
	TC_TRY(open_parts(traces, &parts, paths, count, options));
	tc_vec_for(part, &parts.list) {
		tc_vec_for(trace, &traces->list)
			if (*part && adopt(*trace, *part))
				*part = NULL;
		if (!*part)
			continue;
		struct tc_trace *trace = tc_alloc(1, sizeof *trace);

		trace->header = &(*part)->header;
		trace->stored_path = (*part)->path;
		trace->recording.path = (*part)->pack ? (*part)->pack : (*part)->path;
		trace->progress = options->progress;
		tc_vec_push(&trace->parts, TC_TAKE(*part));
		tc_vec_push(&traces->list, trace);
	}
	tc_vec_for(trace, &traces->list)
		TC_TRY(build(*trace, options));
	return NULL;
}
