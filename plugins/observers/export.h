/* Ways out for single pairs: --pairs and --timeline. They stream, as observers of each analysis. */
#ifndef TC_CLI_EXPORTS_H
#define TC_CLI_EXPORTS_H

#include "base/escape.h"
#include "base/pool.h"
#include "engine/engine.h"
#include "render/outfile.h"

extern const struct tc_option tc_export_options[];

/* All zeros exports nothing. */
struct tc_exports {
	struct tc_outfile *pairs_file, *timeline_file;
	struct tc_pairs_csv *pairs;
	struct tc_timeline *timeline;
};

/* Adds the observers that the options ask for to the request, which the exports must outlive. */
struct tc_error *tc_exports_init(struct tc_exports *exports, const struct tc_args *args,
				 struct tc_request *request);
/* Discards what was not committed. */
void tc_exports_deinit(struct tc_exports *exports);
struct tc_error *tc_exports_commit(struct tc_exports *exports);

/* What both exports read from each pair. */
struct tc_pair_details {
	struct tc_want pid, tid, cpu, comm, size;
	struct tc_want key[TC_MAX_KEY_PARTS];
	struct tc_pairing pairing;
};

struct tc_error *tc_pair_details_init(struct tc_pair_details *details,
				      struct tc_analysis *analysis);
/* The inside of a quoted text: the key's parts, with colons between. */
void tc_write_pair_key(struct tc_writer *out, const struct tc_pair_details *details,
		       const struct tc_pair *pair, enum tc_escape how);

struct tc_row_text {
	const char *bytes; /* NULL until it is set */
	size_t size_bytes;
};

/* Text that is worked out once for each row. All zeros is empty. */
struct tc_row_texts {
	TC_VEC(struct tc_row_text) by_index;
	struct tc_arena arena;
};

void tc_row_texts_deinit(struct tc_row_texts *texts);
/* Sets it to what a writer in memory holds. */
const struct tc_row_text *tc_row_texts_set(struct tc_row_texts *texts, const struct tc_row *row,
					   struct tc_writer *text);

static inline const struct tc_row_text *tc_row_text_of(struct tc_row_texts *texts,
						       const struct tc_row *row)
{
	tc_vec_reserve(&texts->by_index, (size_t)row->index + 1);
	return &texts->by_index.at[row->index];
}

/* export_pairs.c. The writers are borrowed. */
struct tc_pairs_csv *tc_pairs_csv_create(struct tc_writer *out);
void tc_pairs_csv_destroy(struct tc_pairs_csv *csv);
struct tc_observer tc_pairs_csv_observer(struct tc_pairs_csv *csv);
void tc_pairs_csv_finish(struct tc_pairs_csv *csv);

/* export_timeline.c */
struct tc_timeline *tc_timeline_create(struct tc_writer *out);
void tc_timeline_destroy(struct tc_timeline *timeline);
struct tc_observer tc_timeline_observer(struct tc_timeline *timeline);
void tc_timeline_finish(struct tc_timeline *timeline);

#endif
