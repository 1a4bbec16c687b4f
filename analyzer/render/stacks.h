/* Profiles of a table that has a key of stacks or paths: flame graphs, folded text and pprof. */
#ifndef TC_RENDER_STACKS_H
#define TC_RENDER_STACKS_H

#include "base/escape.h"
#include "render/frames.h"
#include "table/profile.h"

/* A line for each row that has weight: frames from the root, with ";" between, then the weight. */
void tc_render_folded(struct tc_writer *out, const struct tc_profile *profile);
/* Gzipped. Every weight is a sample type, and the profile's own is the default. */
struct tc_error *tc_render_pprof(struct tc_writer *out, const struct tc_profile *profile,
				 int64_t span_ns);

struct tc_flame {
	struct tc_frame_tree tree;
	struct tc_pool *pool;
	const struct tc_profile *profile; /* borrowed */
	bool compares;
	size_t hidden_frames;
};

/*
 * Rows that weigh 0 or less are passed over. With a baseline, frames are red where they grew since,
 * and blue where they shrank. Deinit it after a failure too.
 */
struct tc_error *tc_flame_init(struct tc_flame *flame, const struct tc_profile *profile,
			       const struct tc_profile *baseline);
void tc_flame_deinit(struct tc_flame *flame);
/* What its widths show, in words: "bytes not released". */
const char *tc_flame_measure(const struct tc_flame *flame);

/* A whole SVG file. */
void tc_render_flame(struct tc_writer *out, struct tc_flame *flame);
/* An element for a page, with at most the widest `most_frames`. */
void tc_flame_write_element(struct tc_writer *out, struct tc_flame *flame, size_t most_frames);

#endif
