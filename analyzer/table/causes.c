#include "table/causes.h"

#include "base/map.h"
#include "table/words.h"

#define USUAL_GROUPS 3
#define CAUSES_OF_EACH_CLASS 4
#define LEAST_SHARE_PPM 20000
/* A cause with less is no answer by itself. */
#define TELLING_SHARE_PPM 250000
#define HALF_PPM 500000
#define MOST_NAMES 32 /* in a chain, with its futexes */
#define CHAIN_LINK " < "

enum speed {
	SLOW,
	REST,
	CLASSES,
};

/* The columns of a table of causes, after its group's. */
enum cause_cell {
	CLASS,
	CAUSE,
	CULPRIT,
	CHAIN,
	PLACE,
	TOTAL,
	STORY,
	CELLS,
};

/* One cause in one group, over all its places. */
struct cause_line {
	int64_t total_ns[CLASSES];
	const union tc_value *main[CLASSES]; /* the cells of its largest place */
	bool shown;
};

struct group {
	const union tc_value *key;
	const struct tc_hist *durations[CLASSES];
	int64_t total_ns;
	TC_VEC(struct cause_line *) lines;
	bool is_scattered; /* over so many chains that its lines leave the threads' names out */
};

struct folding {
	const struct tc_table *causes, *classes;
	size_t key_count;
	TC_VEC(struct group *) groups;
	struct tc_map by_key, lines;
	struct tc_arena arena;
};

static void folding_deinit(struct folding *folding)
{
	tc_vec_for(group, &folding->groups)
		free((*group)->lines.at);
	free(folding->groups.at);
	tc_map_deinit(&folding->by_key);
	tc_map_deinit(&folding->lines);
	tc_arena_deinit(&folding->arena);
}

/* A saved result may hold anything under these names. */
static bool has_usual_columns(const struct tc_table *causes, const struct tc_table *classes)
{
	const size_t keys = causes->columns.count - CELLS;

	if (causes->columns.count < CELLS || causes->slot_count != causes->columns.count ||
	    classes->slot_count != keys + 2 || tc_table_find(classes, "class") != keys ||
	    classes->columns.at[keys].slot != keys ||
	    classes->columns.at[keys].is.kind != TC_KIND_TEXT)
		return false;
	for (size_t i = 0; i < keys; i++)
		if (classes->columns.at[i].is.kind != causes->columns.at[i].is.kind)
			return false;
	for (size_t i = 0; i < CELLS; i++)
		if (causes->columns.at[keys + i].is.kind !=
		    (i == TOTAL ? TC_KIND_DURATION : TC_KIND_TEXT))
			return false;
	const struct tc_table_column *last = &classes->columns.at[classes->columns.count - 1];

	return last->is.kind == TC_KIND_HIST && last->slot == keys + 1;
}

static enum speed class_named(union tc_value name)
{
	return strcmp(name.text, "slow") == 0 ? SLOW : REST;
}

static void read_classes(struct folding *folding)
{
	tc_vec_for(row, &folding->classes->rows) {
		struct group *group = tc_map_get(&folding->by_key, &(*row)->u);
		const struct tc_hist *durations = (*row)[folding->key_count + 1].hist;

		if (!group) {
			group = TC_NEW(&folding->arena, struct group);
			group->key = *row;
			tc_map_put(&folding->by_key, &(*row)->u, group);
			tc_vec_push(&folding->groups, group);
		}
		group->durations[class_named((*row)[folding->key_count])] =
			durations->count > 0 ? durations : NULL;
		if (__builtin_add_overflow(group->total_ns, durations->total, &group->total_ns))
			group->total_ns = INT64_MAX;
	}
}

static const char *culprit_of(const struct group *group, const union tc_value *cells)
{
	return group->is_scattered && strcmp(cells[CAUSE].text, "runnable") == 0
		       ? ""
		       : cells[CULPRIT].text;
}

/* Of the groups that are scattered, or of those that are not. */
static void read_causes(struct folding *folding, bool scattered)
{
	tc_vec_for(row, &folding->causes->rows) {
		const union tc_value *cells = *row + folding->key_count;
		struct group *group = tc_map_get(&folding->by_key, &(*row)->u);
		const enum speed class = class_named(cells[CLASS]);

		if (!group || !group->durations[class] || group->is_scattered != scattered)
			continue;
		const uint64_t key[] = { (uintptr_t)group, cells[CAUSE].u,
					 (uintptr_t)culprit_of(group, cells),
					 scattered ? 0 : cells[CHAIN].u };
		struct cause_line *line = tc_map_get(&folding->lines, key);

		if (!line) {
			tc_map_put(&folding->lines, key,
				   line = TC_NEW(&folding->arena, struct cause_line));
			tc_vec_push(&group->lines, line);
		}
		line->total_ns[class] = (int64_t)((uint64_t)line->total_ns[class] + cells[TOTAL].u);
		if (!line->main[class] || cells[TOTAL].i > line->main[class][TOTAL].i)
			line->main[class] = cells;
	}
}

static int64_t each_ns(const struct group *group, const struct cause_line *line, enum speed class)
{
	return group->durations[class] ? line->total_ns[class] / group->durations[class]->count : 0;
}

static int64_t part_ppm(const struct group *group, int64_t part_ns, enum speed class)
{
	return group->durations[class] && group->durations[class]->total > 0
		       ? (int64_t)((__int128_t)part_ns * 1000000 / group->durations[class]->total)
		       : 0;
}

static int64_t share_ppm(const struct group *group, const struct cause_line *line, enum speed class)
{
	return part_ppm(group, line->total_ns[class], class);
}

/* As in a pool of threads that each have a number in their name. */
static void find_scattered_groups(struct folding *folding)
{
	tc_vec_for(each, &folding->groups) {
		struct group *group = *each;
		const enum speed class = group->durations[SLOW] ? SLOW : REST;

		group->is_scattered = !tc_vec_any(
			line, &group->lines, share_ppm(group, *line, class) >= LEAST_SHARE_PPM);
		group->lines.count = group->is_scattered ? 0 : group->lines.count;
	}
}

/* Marks the largest lines of the class as shown, and returns the first. */
static const struct cause_line *pick_lines(const struct group *group, enum speed class)
{
	const struct cause_line *first = NULL;
	bool *picked = tc_alloc(group->lines.count, sizeof *picked);

	for (size_t round = 0; round < CAUSES_OF_EACH_CLASS; round++) {
		size_t best = SIZE_MAX;

		for (size_t i = 0; i < group->lines.count; i++)
			if (!picked[i] && group->lines.at[i]->main[class] &&
			    (best == SIZE_MAX || group->lines.at[i]->total_ns[class] >
							 group->lines.at[best]->total_ns[class]))
				best = i;
		if (best == SIZE_MAX ||
		    (round && share_ppm(group, group->lines.at[best], class) < LEAST_SHARE_PPM))
			break;
		picked[best] = group->lines.at[best]->shown = true;
		first = first ? first : group->lines.at[best];
	}
	free(picked);
	return first;
}

static const char *tell_counts(struct tc_pool *pool, const struct group *group)
{
	const struct tc_hist *slow = group->durations[SLOW], *rest = group->durations[REST];
	const uint64_t count = (uint64_t)(slow ? slow->count : 0) + (rest ? rest->count : 0);
	const char *all = tc_pool_format(pool, "%s pair%s",
					 tc_words_number(pool, TC_KIND_COUNT, (int64_t)count),
					 count == 1 ? "" : "s");

	if (!slow)
		return tc_pool_format(pool, "%s, none slow", all);
	return tc_pool_format(pool, "%s, %s slow (from %s)", all,
			      tc_words_number(pool, TC_KIND_COUNT, slow->count),
			      tc_words_number(pool, TC_KIND_DURATION, slow->min));
}

static const char *tell_title(const struct folding *folding, const struct group *group)
{
	struct tc_pool *pool = folding->causes->pool;
	const char *name = "";

	for (size_t i = 0; i < folding->key_count; i++) {
		const struct tc_column *is = &folding->classes->columns.at[i].is;
		const char *value = tc_words_cell(folding->classes, group->key, i);

		if (is->kind != TC_KIND_TEXT)
			value = tc_pool_format(pool, "%s %s", is->name, value);
		name = tc_pool_format(pool, "%s%s%s", name, *name ? ", " : "", value);
	}
	return tc_pool_format(pool, "where the time of %s went: %s", *name ? name : "all",
			      tell_counts(pool, group));
}

/* A place is named if it has most of the line's time. */
static const char *tell_path(struct tc_pool *pool, const struct group *group,
			     const struct cause_line *line)
{
	const enum speed class = line->main[SLOW] ? SLOW : REST;
	const union tc_value *cells = line->main[class];

	if (group->is_scattered)
		return tc_pool_text(pool, "many threads");
	return *cells[PLACE].text && cells[TOTAL].i >= line->total_ns[class] / 2
		       ? tc_pool_format(pool, "%s, in %s", cells[CHAIN].text, cells[PLACE].text)
		       : cells[CHAIN].text;
}

static const char *before_culprit(const char *cause)
{
	static const char *const words[][2] = { { "runnable", " behind " },
						{ "interrupted", " by " },
						{ "blocked", " until " } };

	for (size_t i = 0; i < TC_COUNT_OF(words); i++)
		if (strcmp(cause, words[i][0]) == 0)
			return words[i][1];
	return " ";
}

static const char *tell_cause(struct tc_pool *pool, const struct group *group,
			      const union tc_value *cells)
{
	const char *culprit = culprit_of(group, cells);

	return tc_pool_format(pool, "%s%s%s", cells[CAUSE].text,
			      *culprit ? before_culprit(cells[CAUSE].text) : "", culprit);
}

static void add_line(struct tc_table *table, const struct group *group,
		     const struct cause_line *line)
{
	const union tc_value *cells = line->main[line->main[SLOW] ? SLOW : REST];

	tc_table_add_row(table, NULL,
			 (union tc_value[]){ { .i = share_ppm(group, line, SLOW) },
					     { .i = each_ns(group, line, SLOW) },
					     { .i = share_ppm(group, line, REST) },
					     { .i = each_ns(group, line, REST) },
					     { .text = tell_cause(table->pool, group, cells) },
					     { .text = tell_path(table->pool, group, line) } });
}

static const char *chain_of(const struct cause_line *line, enum speed class)
{
	return line->main[class] ? line->main[class][CHAIN].text : "";
}

/* The time of the chains that begin with these bytes, as whole names. */
static int64_t time_behind(const struct group *group, enum speed class, const char *start,
			   size_t length)
{
	uint64_t total_ns = 0;

	tc_vec_for(line, &group->lines) {
		const char *chain = chain_of(*line, class);

		if (strncmp(chain, start, length) == 0 &&
		    (!chain[length] || tc_starts_with(chain + length, CHAIN_LINK)))
			total_ns += (uint64_t)(*line)->total_ns[class];
	}
	return (int64_t)total_ns;
}

/* Many small causes may lie behind one waker: the longest start of a shown chain that has most. */
static const char *tell_common_chain(struct tc_pool *pool, const struct group *group,
				     enum speed class)
{
	const char *text = "";
	size_t longest = 0;

	tc_vec_for(line, &group->lines) {
		const char *chain = (*line)->shown ? chain_of(*line, class) : "";
		const char *end = strstr(chain, CHAIN_LINK);

		for (int hop = 0; end && *end && hop < MOST_NAMES; hop++) {
			const char *link = strstr(end + 1, CHAIN_LINK);

			end = link ? link : end + strlen(end);
			const size_t length = (size_t)(end - chain);
			const int64_t ppm =
				part_ppm(group, time_behind(group, class, chain, length), class);

			if (ppm <= HALF_PPM || length <= longest)
				continue;
			longest = length;
			text = tc_pool_format(pool, " In all, %s went through %.*s.",
					      tc_words_number(pool, TC_KIND_SHARE, ppm),
					      (int)length, chain);
		}
	}
	return text;
}

/* Or many chains may end at one culprit, as those of an fsync do at its disk. */
static const char *tell_common_culprit(struct tc_pool *pool, const struct group *group,
				       const union tc_value *cells, enum speed class)
{
	uint64_t total_ns = 0;

	tc_vec_for(line, &group->lines) {
		const union tc_value *other = (*line)->main[class];

		if (other && other[CAUSE].u == cells[CAUSE].u &&
		    other[CULPRIT].u == cells[CULPRIT].u)
			total_ns += (uint64_t)(*line)->total_ns[class];
	}
	const int64_t ppm = part_ppm(group, (int64_t)total_ns, class);

	if (ppm <= HALF_PPM || !*cells[CULPRIT].text)
		return "";
	return tc_pool_format(pool, " In all, %s was %s.",
			      tc_words_number(pool, TC_KIND_SHARE, ppm),
			      tell_cause(pool, group, cells));
}

static const char *conclude(struct tc_pool *pool, const struct group *group,
			    const struct cause_line *line, enum speed class)
{
	const union tc_value *cells = line->main[class];
	const char *story = cells[STORY].text;
	TC_FREED char *place = tc_format(", in %s", cells[PLACE].text);
	int length = (int)strlen(story);

	/* The story ends with its place, which may not have most of the time. */
	if (cells[TOTAL].i < line->total_ns[class] / 2 && (size_t)length > strlen(place) &&
	    strcmp(story + length - strlen(place), place) == 0)
		length -= (int)strlen(place);
	const int64_t ppm = share_ppm(group, line, class);

	if (group->is_scattered)
		return tc_pool_format(
			pool, "No one chain of threads stands out. In all, %s was %s.",
			tc_words_number(pool, TC_KIND_SHARE, ppm), tell_cause(pool, group, cells));
	const char *common = ppm <= HALF_PPM ? tell_common_culprit(pool, group, cells, class) : "";

	if (ppm <= HALF_PPM && !*common)
		common = tell_common_chain(pool, group, class);
	return tc_pool_format(pool, "%sFor %s of their time, %s %.*s.%s",
			      ppm < TELLING_SHARE_PPM && !*common ? "No one cause stands out. "
								  : "",
			      tc_words_number(pool, TC_KIND_SHARE, ppm),
			      class == SLOW ? "the slow ones" : "they", length, story, common);
}

static struct tc_table *fold_group(const struct folding *folding, const struct group *group,
				   const char *name, struct tc_result *into)
{
	static const struct tc_column columns[] = {
		{ "slow_ppm", TC_KIND_SHARE, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
		{ "slow_each_ns", TC_KIND_DURATION, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
		{ "rest_ppm", TC_KIND_SHARE, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
		{ "rest_each_ns", TC_KIND_DURATION, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
		{ "cause", TC_KIND_TEXT },
		{ "path", TC_KIND_TEXT },
	};
	struct tc_table *table =
		tc_result_add_table(into, name, tell_title(folding, group), TC_VIEW_LIST, NULL, 0);
	const struct cause_line *slow = pick_lines(group, SLOW), *rest = pick_lines(group, REST);

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_vec_for(column, &table->columns)
		column->dash_for_zero = true;
	tc_table_sort_by(table, "slow_ppm,rest_ppm");
	tc_vec_for(line, &group->lines)
		if ((*line)->shown)
			add_line(table, group, *line);
	if (slow || rest)
		table->conclusion =
			conclude(table->pool, group, slow ? slow : rest, slow ? SLOW : REST);
	return table;
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

	return TC_COMPARE(b->total_ns, a->total_ns);
}

static struct tc_error *fold_table(const struct tc_table *causes, const struct tc_table *classes,
				   const char *name, size_t most_groups, struct tc_result *into)
{
	TC_DEFER(folding_deinit)
	struct folding folding = { causes, classes, causes->columns.count - CELLS };

	tc_map_init(&folding.by_key, (uint32_t)folding.key_count);
	tc_map_init(&folding.lines, 4);
	read_classes(&folding);
	read_causes(&folding, false);
	find_scattered_groups(&folding);
	read_causes(&folding, true);
	tc_vec_sort(&folding.groups, compare_groups);
	const size_t shown = TC_MIN(folding.groups.count, most_groups);

	for (size_t i = 0; i < shown; i++) {
		struct tc_table *table = fold_group(&folding, folding.groups.at[i], name, into);

		TC_TRY(tc_table_finish(table, NULL));
		if (i + 1 < shown)
			continue;
		tc_vec_for(fact, &classes->facts)
			tc_vec_push(&table->facts, *fact);
		tc_table_add_fact(table,
				  &(struct tc_fact){ "groups_left_out", TC_KIND_COUNT, TC_ROLE_SUM,
						     "{} more groups (-n)", "1 more group (-n)" },
				  (int64_t)(folding.groups.count - shown));
	}
	return NULL;
}

/* Where the result has the table of that name, or NULL. */
static struct tc_table **find_table(const struct tc_result *result, const char *name)
{
	tc_vec_for(table, &result->tables)
		if (*table && strcmp((*table)->name, name) == 0)
			return table;
	return NULL;
}

struct tc_error *tc_result_fold_causes(struct tc_result *result, size_t most_groups)
{
	TC_AUTO(tc_result) struct tc_result *folded = tc_result_create("", result->pool);
	struct tc_error *err = NULL;

	tc_vec_for(table, &result->tables) {
		const char *dash = *table ? strrchr((*table)->name, '-') : NULL;
		TC_FREED char *name = tc_format("%.*s", dash ? (int)(dash - (*table)->name) : 0,
						dash ? (*table)->name : "");
		TC_FREED char *classes_name = tc_format("%s-classes", name);
		struct tc_table **classes = dash && (*table)->view == TC_VIEW_CAUSES
						    ? find_table(result, classes_name)
						    : NULL;

		if (!err && classes && classes != table && (*classes)->rows.count &&
		    has_usual_columns(*table, *classes)) {
			err = fold_table(*table, *classes, name,
					 most_groups ? most_groups : USUAL_GROUPS, folded);
			tc_table_destroy(TC_TAKE(*table));
			tc_table_destroy(TC_TAKE(*classes));
		} else if (*table) {
			tc_vec_push(&folded->tables, TC_TAKE(*table));
		}
	}
	const __typeof__(result->tables) emptied = result->tables;

	result->tables = folded->tables;
	folded->tables = emptied;
	return err;
}
