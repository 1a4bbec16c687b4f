/* Profiles of a table that has a key of stacks or paths: flame graphs, folded text and pprof. */
#ifndef TC_RENDER_STACKS_H
#define TC_RENDER_STACKS_H

#include "base/escape.h"
#include "render/frames.h"

/* A column that can give a stack its width. */
struct tc_weight {
	size_t column;
	const char *name;
	enum tc_kind kind;
};

#define TC_MAX_WEIGHTS 16

/* The first is the default. */
struct tc_weights {
	struct tc_weight at[TC_MAX_WEIGHTS];
	size_t count;
};

/* None if the table has no stacks. */
struct tc_weights tc_table_weights(const struct tc_table *table);

struct tc_profile {
	const struct tc_table *table;
	struct tc_weight weight;
};

/* The first table that has rows and this weight, or its default for NULL. Notes what it left out.
 */
struct tc_error *tc_profile_choose(struct tc_result *result, const char *weigh,
				   struct tc_profile *profile);

/* Adds the time so far of what had not ended. If any, `*copy` becomes the profile's table. */
struct tc_error *tc_profile_add_open(struct tc_profile *profile, struct tc_table **copy);

/* A line for each row that has weight: frames from the root, with ";" between, then the weight. */
void tc_render_folded(struct tc_writer *out, const struct tc_profile *profile);
/* Gzipped. Every weight is a sample type, and the profile's own is the default. */
struct tc_error *tc_render_pprof(struct tc_writer *out, const struct tc_profile *profile,
				 int64_t span_ns);

struct tc_flame {
	struct tc_frame_tree tree;
	struct tc_pool *pool;
	const char *title;
	struct tc_weight weight;
	bool compares;
	size_t hidden_frames;
};

/* Starts an empty graph, with the profile's title and unit. */
void tc_flame_init(struct tc_flame *flame, const struct tc_profile *profile);
void tc_flame_deinit(struct tc_flame *flame);
/* Adds to the widths. Rows that weigh 0 or less are passed over. */
struct tc_error *tc_flame_add(struct tc_flame *flame, const struct tc_profile *profile);
/* Adds an earlier profile. Frames are then red where they grew since, and blue where they shrank.
 */
struct tc_error *tc_flame_add_baseline(struct tc_flame *flame, const struct tc_profile *profile);

/* A whole SVG file. No more can be added after either of these. */
void tc_render_flame(struct tc_writer *out, struct tc_flame *flame);
/* An element for a page, with at most the widest `most_frames`. */
void tc_flame_write_element(struct tc_writer *out, struct tc_flame *flame, size_t most_frames);

#endif
