/*
 * Flame graphs. Each frame is a nested viewport, placed in percent, so the picture takes any width
 * and clips its own labels with no script; flame.js adds zoom and search.
 */
#include "render/markup.h"
#include "render/stacks.h"
#include "table/words.h"

#include <math.h>

#include <xxhash.h>

#define FRAME_PX 18
#define TITLE_PX 30
#define CONTROLS_PX 34
#define STATUS_PX 28
#define MARGIN_PERCENT 1
#define FILE_FRAMES 20000
#define DEEPEST 300
#define NARROWEST_LABELLED_PERCENT 2.0

static struct tc_error *add_rows(struct tc_flame *flame, const struct tc_profile *profile,
				 bool baseline)
{
	const struct tc_table *table = profile->table;
	const size_t stack_column = tc_table_find_stack(table);
	TC_FREED struct tc_row_frames frames = { 0 };
	int64_t total = 0;

	for (size_t i = 0; i < table->rows.count; i++) {
		const union tc_value *row = tc_table_stack_row_in_turn(table, i, stack_column);
		const int64_t weight = tc_profile_weight(profile, row);

		if (weight <= 0)
			continue;
		tc_row_frames_read(&frames, table, row);
		if (profile->reversed)
			tc_row_frames_reverse(&frames);
		if (__builtin_add_overflow(total, weight, &total))
			return tc_fail("the total of '%s' does not fit in 64 bits",
				       profile->weight.name);
		struct tc_frame_node *node = tc_frame_tree_find(&flame->tree, &frames, true);

		*(baseline ? &node->other_weight : &node->weight) += weight;
	}
	return NULL;
}

struct tc_error *tc_flame_init(struct tc_flame *flame, const struct tc_profile *profile,
			       const struct tc_profile *baseline)
{
	*flame = (struct tc_flame){ .profile = profile,
				    .pool = profile->table->pool,
				    .compares = baseline };
	tc_frame_tree_init(&flame->tree);
	TC_TRY(add_rows(flame, profile, false));
	if (baseline)
		TC_TRY(add_rows(flame, baseline, true));
	/* A node was made after its parent. */
	for (size_t i = flame->tree.nodes.count; i--;) {
		const struct tc_frame_node *node = flame->tree.nodes.at[i];

		node->parent->weight += node->weight;
		node->parent->other_weight += node->other_weight;
	}
	return NULL;
}

void tc_flame_deinit(struct tc_flame *flame)
{
	tc_frame_tree_deinit(&flame->tree);
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(struct tc_frame_node *const *)a)->frame.name,
		      (*(struct tc_frame_node *const *)b)->frame.name);
}

static size_t count_wider(const struct tc_frame_tree *tree, int64_t weight)
{
	size_t count = 0;

	tc_vec_for(node, &tree->nodes)
		count += (*node)->weight > weight;
	return count;
}

static void keep_wider(struct tc_flame *flame, int64_t weight)
{
	struct tc_frame_tree *tree = &flame->tree;
	size_t kept = 0;

	tc_vec_for(node, &tree->nodes) {
		if ((*node)->weight > weight && (*node)->depth <= DEEPEST)
			tree->nodes.at[kept++] = *node;
		else
			flame->hidden_frames += (*node)->weight > 0;
	}
	tree->nodes.count = kept;
}

/* Keeps the widest frames, whose parents are at least as wide. Returns the height in frames. */
static size_t prune(struct tc_flame *flame, size_t most_frames)
{
	struct tc_frame_tree *tree = &flame->tree;
	int64_t cut = tree->root->weight / 1000000;
	size_t depth = 0;

	keep_wider(flame, cut);
	while (count_wider(tree, cut) > most_frames)
		cut += TC_MIN(cut / 2 + 1, tree->root->weight - cut);
	keep_wider(flame, cut);
	tc_frame_tree_link(tree, by_name);
	tc_vec_for(node, &tree->nodes)
		depth = TC_MAX(depth, (*node)->depth);
	return depth + 1;
}

static uint32_t rgb(double red, double green, double blue)
{
	return (uint32_t)red << 16 | (uint32_t)green << 8 | (uint32_t)blue;
}

static uint32_t colour_of(const struct tc_flame *flame, const struct tc_frame_node *node)
{
	if (flame->compares) {
		const double now = (double)node->weight, before = (double)node->other_weight;
		const double fade = 150 * fabs(now - before) / fmax(now, before);

		return now > before ? rgb(238 + fade / 10, 238 - fade, 238 - fade)
				    : rgb(238 - fade, 238 - fade * 0.6, 238 + fade / 10);
	}
	/* By name, so that a function looks the same in every graph. */
	const uint32_t hash = XXH32(node->frame.name, strlen(node->frame.name), 0);
	const double tone = (hash & 255) / 255.0, light = (hash >> 8 & 255) / 255.0;

	if (node->frame.kind == TC_FRAME_GROUP)
		return rgb(208 + 14 * light, 212 + 14 * light, 218 + 14 * light);
	if (node->frame.kind == TC_FRAME_KERNEL)
		return rgb(130 + 40 * light, 185 + 30 * tone, 228 + 20 * light);
	return rgb(244 + 10 * light, 150 + 62 * tone, 88 + 40 * light);
}

const char *tc_flame_measure(const struct tc_flame *flame)
{
	static const char *const phrases[][2] = {
		{ "samples", "the number of samples" },
		{ "count", "the number of operations" },
		{ "self", "time in each function itself" },
		{ "inuse_space", "bytes not released" },
		{ "inuse_objects", "allocations not released" },
		{ "alloc_space", "bytes allocated" },
		{ "alloc_objects", "the number of allocations" },
		{ "peak_space", "bytes held at the peak" },
		{ "temporary_objects", "the number of temporary allocations" },
	};
	const struct tc_weight *weight = &flame->profile->weight;

	for (size_t i = 0; i < TC_COUNT_OF(phrases); i++)
		if (strcmp(weight->name, phrases[i][0]) == 0)
			return phrases[i][1];
	if (!tc_glob_matches("@(weight|total)", weight->name))
		return weight->name;
	return weight->kind == TC_KIND_DURATION ? "time"
	       : weight->kind == TC_KIND_BYTES	? "bytes"
						: "the sum of what the events counted";
}

static const char *amount(const struct tc_flame *flame, int64_t weight)
{
	const enum tc_kind kind = flame->profile->weight.kind;

	if (kind == TC_KIND_DURATION || kind == TC_KIND_BYTES)
		return tc_words_number(flame->pool, kind, weight);
	return tc_pool_format(flame->pool, "%s %s",
			      tc_words_number(flame->pool, TC_KIND_COUNT, weight),
			      flame->profile->weight.name);
}

/* A node's rank holds the weight to the left of its next child. */
static void write_frame(struct tc_writer *out, const struct tc_flame *flame,
			struct tc_frame_node *node, size_t y_px)
{
	const double total = (double)flame->tree.root->weight;
	const double percent = 100 * ((double)node->weight / total);

	node->rank = node->parent ? node->parent->rank : 0;
	if (node->parent)
		node->parent->rank += (size_t)node->weight;
	tc_write_format(out, "<svg x=\"%.9g%%\" y=\"%zu\" width=\"%.7g%%\" height=\"%d\">",
			100 * ((double)node->rank / total), y_px, percent, FRAME_PX);
	tc_write_markup(out, "<title>{}\n{}, {}", node->frame.name, amount(flame, node->weight),
			tc_words_number(flame->pool, TC_KIND_SHARE, llround(percent * 1e4)));
	if (flame->compares)
		tc_write_markup(out, "; was {}", amount(flame, node->other_weight));
	tc_write_format(out, "</title><rect width=\"100%%\" height=\"%d\" fill=\"#%06x\"/>",
			FRAME_PX, colour_of(flame, node));
	if (percent >= NARROWEST_LABELLED_PERCENT)
		tc_write_markup(out, "<text x=\"4\" y=\"13\">{}</text>", node->frame.name);
	tc_write(out, "</svg>\n");
}

static void write_caption(struct tc_writer *out, const struct tc_flame *flame)
{
	tc_write_markup(out, "A frame's width shows {}: {} in all.", tc_flame_measure(flame),
			tc_words_number(flame->pool, flame->profile->weight.kind,
					flame->tree.root->weight));
	if (flame->profile->reversed)
		tc_write(out, " Reversed: callers are above what they called.");
	if (flame->compares)
		tc_write(out, " Red grew, blue shrank.");
	else if (tc_vec_any(node, &flame->tree.nodes, (*node)->frame.kind == TC_FRAME_KERNEL))
		tc_write(out, " Blue is the kernel.");
	if (flame->hidden_frames)
		tc_write_markup(out, " Too narrow or deep to draw: {}.",
				tc_words_count(flame->pool, flame->hidden_frames, "frame"));
}

static size_t height_px(size_t levels)
{
	return CONTROLS_PX + levels * FRAME_PX + STATUS_PX;
}

static void write_frames(struct tc_writer *out, struct tc_flame *flame, size_t levels,
			 size_t top_px)
{
	struct tc_frame_node *root = flame->tree.root;

	tc_write(out, "<g class=\"frames\">\n");
	for (struct tc_frame_node *node = root->weight ? root : NULL; node;
	     node = tc_frame_node_next(node, true))
		write_frame(out, flame, node, top_px + (levels - 1 - node->depth) * FRAME_PX);
	tc_write(out, "</g>\n");
}

void tc_flame_write_element(struct tc_writer *out, struct tc_flame *flame, size_t most_frames)
{
	const size_t levels = prune(flame, most_frames);

	tc_write(out, "<div class=\"flame\"><p class=\"aside\">");
	write_caption(out, flame);
	tc_write_format(out, "</p><svg class=\"picture\" width=\"100%%\" height=\"%zu\">\n",
			levels * FRAME_PX);
	write_frames(out, flame, levels, 0);
	tc_write(out, "</svg><p class=\"status aside\"></p></div>\n");
}

void tc_render_flame(struct tc_writer *out, struct tc_flame *flame)
{
	const size_t levels = prune(flame, FILE_FRAMES), whole_px = TITLE_PX + height_px(levels);
	/* As an image it has this width; in a window, the script gives it all there is. */
	TC_FREED char *attributes =
		tc_format("class=\"picture\" width=\"1200\" height=\"%zu\"", whole_px);

	tc_svg_open(out, attributes);
	tc_write_format(out, "<text class=\"title\" x=\"%d%%\" y=\"24\">", MARGIN_PERCENT);
	tc_write_markup(out, "{}", tc_words_title(flame->profile->table));
	tc_write_format(out,
			"</text>\n<svg class=\"flame\" x=\"%d%%\" y=\"%d\" width=\"%d%%\" "
			"height=\"%zu\">\n",
			MARGIN_PERCENT, TITLE_PX, 100 - 2 * MARGIN_PERCENT, height_px(levels));
	tc_write(out, "<text class=\"caption\" y=\"18\">");
	write_caption(out, flame);
	tc_write(out, "</text>\n");
	write_frames(out, flame, levels, CONTROLS_PX);
	tc_write_format(out, "<text class=\"status\" y=\"%zu\"></text>\n</svg>\n",
			height_px(levels) - 9);
	tc_write_format(out, "<script><![CDATA[\n%s%s]]></script>\n</svg>\n",
			(const char *)tc_elements_js, (const char *)tc_flame_js);
}
