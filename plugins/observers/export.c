#include "cli/exports.h"

struct paths {
	const char *pairs, *timeline;
};

const struct tc_option tc_export_options[] = {
	{ "pairs", 0, TC_OPTION_OUTPUT, offsetof(struct paths, pairs), "FILE.csv",
	  "write every pair as CSV; - puts them in place of the tables" },
	{ "timeline", 0, TC_OPTION_OUTPUT, offsetof(struct paths, timeline), "FILE.json",
	  "write every pair as a trace event, for Perfetto" },
	{ 0 },
};

struct tc_error *tc_exports_init(struct tc_exports *exports, const struct tc_args *args,
				 struct tc_request *request)
{
	struct paths paths = { 0 };

	*exports = (struct tc_exports){ 0 };
	tc_args_apply(args, tc_export_options, &paths);
	request->streams = (paths.pairs && tc_outfile_same(paths.pairs, "-")) ||
			   (paths.timeline && tc_outfile_same(paths.timeline, "-"));
	if (paths.pairs) {
		TC_TRY(tc_outfile_create(paths.pairs, &exports->pairs_file));
		exports->pairs = tc_pairs_csv_create(tc_outfile_writer(exports->pairs_file));
		tc_vec_push(&request->observers, tc_pairs_csv_observer(exports->pairs));
		request->previews = true;
	}
	if (paths.timeline) {
		TC_TRY(tc_outfile_create(paths.timeline, &exports->timeline_file));
		exports->timeline = tc_timeline_create(tc_outfile_writer(exports->timeline_file));
		tc_vec_push(&request->observers, tc_timeline_observer(exports->timeline));
	}
	return NULL;
}

void tc_exports_deinit(struct tc_exports *exports)
{
	tc_pairs_csv_destroy(exports->pairs);
	tc_timeline_destroy(exports->timeline);
	tc_outfile_destroy(exports->pairs_file);
	tc_outfile_destroy(exports->timeline_file);
}

struct tc_error *tc_exports_commit(struct tc_exports *exports)
{
	if (exports->pairs) {
		tc_pairs_csv_finish(exports->pairs);
		TC_TRY(tc_outfile_commit(exports->pairs_file));
	}
	if (exports->timeline) {
		tc_timeline_finish(exports->timeline);
		TC_TRY(tc_outfile_commit(exports->timeline_file));
	}
	return NULL;
}

struct tc_error *tc_pair_details_init(struct tc_pair_details *details, struct tc_analysis *analysis)
{
	details->pairing = tc_analysis_pairing(analysis);
	for (uint32_t i = 0; i < details->pairing.key_parts; i++) {
		TC_FREED char *name = tc_format("_key%u", i + 1);

		TC_TRY(tc_analysis_want(analysis, name, &details->key[i]));
	}
	TC_TRY(tc_analysis_want(analysis, "subject.pid", &details->pid));
	TC_TRY(tc_analysis_want(analysis, "subject.tid", &details->tid));
	TC_TRY(tc_analysis_want(analysis, "subject.cpu", &details->cpu));
	TC_TRY(tc_analysis_want(analysis, "subject.comm", &details->comm));
	return tc_analysis_want(analysis, "_size", &details->size);
}

void tc_write_pair_key(struct tc_writer *out, const struct tc_pair_details *details,
		       const struct tc_pair *pair, enum tc_escape how)
{
	for (uint32_t i = 0; i < details->pairing.key_parts; i++) {
		const enum tc_kind kind = details->key[i].kind;
		const union tc_value part = tc_pair_get(pair, details->key[i]);

		if (i)
			tc_write_char(out, ':');
		if (kind == TC_KIND_TEXT)
			tc_write_escaped(out, part.text, how);
		else if (tc_kind_is_number(kind))
			tc_write_csv_value(out, kind, part);
		else
			tc_write_u64(out, part.stack->id);
	}
}

void tc_row_texts_deinit(struct tc_row_texts *texts)
{
	free(texts->by_index.at);
	tc_arena_deinit(&texts->arena);
}

const struct tc_row_text *tc_row_texts_set(struct tc_row_texts *texts, const struct tc_row *row,
					   struct tc_writer *text)
{
	const size_t size_bytes = tc_writer_held_bytes(text);

	texts->by_index.at[row->index] = (struct tc_row_text){
		tc_arena_copy(&texts->arena, tc_writer_text(text), size_bytes), size_bytes
	};
	return &texts->by_index.at[row->index];
}
