/* The tables of `why`: every path, the causes that text folds, the classes, and the picture. */
#include "common/chain.h"
#include "why.h"

static const struct tc_column class_column = { "class", TC_KIND_TEXT };

static const struct tc_column detail_columns[] = {
	{ "via", TC_KIND_PATH },
	{ "thread", TC_KIND_TEXT },
	{ "cgroup", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
	{ "cause", TC_KIND_TEXT },
	{ "culprit", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
	{ "culprit_cgroup", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
	{ "stack", TC_KIND_STACK },
	{ "total_ns", TC_KIND_DURATION, TC_ROLE_SUM },
};

static const struct tc_column cause_columns[] = {
	{ "cause", TC_KIND_TEXT },
	{ "culprit", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
	{ "chain", TC_KIND_TEXT },
	{ "place", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
	{ "total_ns", TC_KIND_DURATION, TC_ROLE_SUM },
	{ "story", TC_KIND_TEXT, TC_ROLE_MAX, TC_SHOW_NEVER },
};

static const struct tc_column path_columns[] = {
	{ "path", TC_KIND_PATH },
	{ "total_ns", TC_KIND_DURATION, TC_ROLE_SUM, .weighs = "time" },
};

static const struct tc_column open_columns[] = {
	{ "age_ns", TC_KIND_DURATION, TC_ROLE_MAX },
	{ "part_ns", TC_KIND_DURATION, TC_ROLE_MAX },
	{ "story", TC_KIND_TEXT }, /* of that part, the largest */
};

/* The cells of one path, which are the same in every row that it is in. */
struct path_words {
	const struct tc_stack *via, *frames;
	const char *chain, *place;
};

struct why_tables {
	struct tc_pool *pool;
	bool shows_detail;
	struct tc_table *detail, *causes, *classes, *paths, *open;
	struct tc_map words_by_path;
	struct chain_places places;
	TC_VEC(const char *) frames;
	struct tc_arena arena;
};

/* Each thread's name and stack, from the waiter on, and then the cause. */
static const struct tc_stack *join_frames(struct why_tables *tables, const struct tc_hop *path)
{
	const struct tc_hop *last = tc_last_hop(path);
	const char *link = "";

	tables->frames.count = 0;
	for (const struct tc_hop *hop = path; hop; hop = hop->next) {
		const struct tc_frames frames = tc_stack_frames(hop->stack);

		if (*hop->comm)
			tc_vec_push(&tables->frames,
				    hop == path ? hop->comm
						: tc_pool_format(tables->pool, "[%s %s]", link,
								 hop->comm));
		link = hop->flags & TC_HOP_UNBORN ? "made by" : "woken by";
		for (uint32_t i = frames.count - frames.truncated; i--;)
			tc_vec_push(&tables->frames, tc_frame(frames, i));
	}
	tc_vec_push(&tables->frames,
		    tc_pool_format(tables->pool, "[%s%s%s]", tc_cause_name(last->cause),
				   *last->culprit ? ": " : "", last->culprit));
	return tc_pool_frames(tables->pool, (struct tc_frames){ tables->frames.at,
								(uint32_t)tables->frames.count });
}

static const struct path_words *words_of(struct why_tables *tables, const struct tc_hop *path)
{
	struct tc_pool *pool = tables->pool;
	const uint64_t key = (uintptr_t)path;
	struct path_words *words = tc_map_get(&tables->words_by_path, &key);

	if (words)
		return words;
	words = TC_NEW(&tables->arena, struct path_words);
	*words = (struct path_words){
		tables->shows_detail ? chain_via(pool, path) : NULL,
		tables->shows_detail ? join_frames(tables, path) : NULL,
		tc_pool_format(pool, "%s%s", path->comm, chain_wakers(pool, path)),
		chain_places_get(&tables->places, tc_last_hop(path)),
	};
	tc_map_put(&tables->words_by_path, &key, words);
	return words;
}

/* The paths that have one cause, culprit, chain and place. The largest tells their story. */
struct alike {
	const struct tc_path_time *largest;
	int64_t total_ns;
};

struct alikes {
	TC_VEC(struct alike) list;
};

static struct alikes gather_alike(struct why_tables *tables, const struct tc_path_times *times)
{
	struct alikes all = { 0 };
	struct tc_map by_key;

	tc_map_init(&by_key, 4);
	tc_vec_reserve(&all.list, times->count);
	tc_vec_for(time, times) {
		const struct path_words *words = words_of(tables, time->path);
		const struct tc_hop *last = tc_last_hop(time->path);
		const uint64_t key[] = { last->cause, (uintptr_t)last->culprit,
					 (uintptr_t)words->chain, (uintptr_t)words->place };
		struct alike *alike = tc_map_get(&by_key, key);

		if (!alike)
			tc_map_put(&by_key, key, alike = &all.list.at[all.list.count++]);
		if (!alike->largest || time->total_ns > alike->largest->total_ns)
			alike->largest = time;
		alike->total_ns += time->total_ns;
	}
	tc_map_deinit(&by_key);
	return all;
}

static const char *story_of(struct why_tables *tables, const struct alike *alike)
{
	const struct tc_hop *path = alike->largest->path;

	return chain_story(tables->pool, path, (struct chain_end){ words_of(tables, path)->place });
}

static void add_causes(struct why_tables *tables, const union tc_value *group, const char *name,
		       const struct why_class *class)
{
	const struct alikes all = gather_alike(tables, &class->times);

	tc_vec_for(alike, &all.list) {
		const struct path_words *words = words_of(tables, alike->largest->path);
		const struct tc_hop *last = tc_last_hop(alike->largest->path);

		tc_table_add_row(tables->causes, group,
				 (union tc_value[]){ { .text = name },
						     { .text = tc_cause_name(last->cause) },
						     { .text = last->culprit },
						     { .text = words->chain },
						     { .text = words->place },
						     { .i = alike->total_ns },
						     { .text = story_of(tables, alike) } });
	}
	free(all.list.at);
}

static void add_open(struct why_tables *tables, struct tc_analysis *analysis,
		     const struct why_row *row)
{
	const struct alikes all = gather_alike(tables, &row->open->times);
	const struct alike *largest = all.list.at;

	if (!tables->open) {
		tables->open = tc_analysis_table(
			analysis,
			&(struct tc_table_spec){ NULL, "open",
						 "what never ended, and outlasted all that did",
						 .grouped = true });
		tc_table_add_columns(tables->open, open_columns, TC_COUNT_OF(open_columns));
		tc_table_sort_by(tables->open, "age_ns");
	}
	tc_vec_for(alike, &all.list)
		largest = alike->total_ns > largest->total_ns ? alike : largest;
	if (largest)
		tc_table_add_row(tables->open, row->row->group,
				 (union tc_value[]){ { .i = row->open->age_ns },
						     { .i = largest->total_ns },
						     { .text = story_of(tables, largest) } });
	free(all.list.at);
}

static void add_class(struct why_tables *tables, const union tc_value *group, const char *name,
		      struct why_class *class)
{
	const union tc_value class_name = { .text = name };

	for (size_t i = 0; tables->shows_detail && i < class->times.count; i++) {
		const struct tc_path_time *time = &class->times.at[i];
		const struct path_words *words = words_of(tables, time->path);
		const struct tc_hop *last = tc_last_hop(time->path);
		const union tc_value total = { .i = time->total_ns };
		const union tc_value cause = { .text = tc_cause_name(last->cause) };
		const union tc_value culprit = { .text = last->culprit };

		tc_table_add_row(tables->detail, group,
				 (union tc_value[]){ class_name,
						     { .stack = words->via },
						     { .text = last->comm },
						     { .text = last->cgroup },
						     cause,
						     culprit,
						     { .text = last->culprit_cgroup },
						     { .stack = last->stack },
						     total });
		tc_table_add_row(
			tables->paths, group,
			(union tc_value[]){ class_name, { .stack = words->frames }, total });
	}
	add_causes(tables, group, name, class);
	if (class->durations.count)
		tc_table_add_row(tables->classes, group,
				 (union tc_value[]){ class_name, { .hist = &class->durations } });
}

static struct tc_table *add_table(struct tc_analysis *analysis, struct tc_table_spec spec,
				  const struct tc_column *columns, size_t column_count)
{
	spec.grouped = true;
	struct tc_table *table = tc_analysis_table(analysis, &spec);

	tc_table_add_column(table, &class_column);
	tc_table_add_columns(table, columns, column_count);
	tc_table_sort_by(table, "total_ns");
	return table;
}

struct tc_table *why_add_tables(struct tc_analysis *analysis, struct why_row *rows,
				size_t row_count, const char *method)
{
	struct why_tables tables = { tc_analysis_pool(analysis),
				     tc_analysis_shows_detail(analysis) };

	tables.detail = add_table(
		analysis,
		(struct tc_table_spec){ NULL, NULL, "where the time went, in full", TC_VIEW_DETAIL,
					.accounted = true, .method = method },
		detail_columns, TC_COUNT_OF(detail_columns));
	tables.causes = add_table(analysis,
				  (struct tc_table_spec){ NULL, "causes", "where the time went",
							  TC_VIEW_CAUSES, .method = method },
				  cause_columns, TC_COUNT_OF(cause_columns));
	tables.classes = add_table(analysis,
				   (struct tc_table_spec){ NULL, "classes", "the slow and the rest",
							   .accounted = true, .method = method },
				   NULL, 0);
	tc_table_add_spread(tables.classes, TC_KIND_DURATION);
	tables.paths = add_table(analysis,
				 (struct tc_table_spec){ NULL, "paths",
							 "the stacks of each waiter and its wakers",
							 TC_VIEW_DETAIL, .method = method },
				 path_columns, TC_COUNT_OF(path_columns));
	tc_map_init(&tables.words_by_path, 1);
	chain_places_init(&tables.places, tables.pool);
	for (size_t i = 0; i < row_count; i++) {
		add_class(&tables, rows[i].row->group, "slow", &rows[i].classes[WHY_SLOW]);
		add_class(&tables, rows[i].row->group, "rest", &rows[i].classes[WHY_REST]);
		if (rows[i].open)
			add_open(&tables, analysis, &rows[i]);
	}
	tc_map_deinit(&tables.words_by_path);
	chain_places_deinit(&tables.places);
	tc_arena_deinit(&tables.arena);
	free(tables.frames.at);
	return tables.classes;
}
