#include "listing.h"

enum column {
	START,
	DURATION,
	VALUE,
	TID,
	COMM,
	CPU,
	/* The analysis's group columns go here. */
	FUNCTION,
	FATE,
	CULPRIT,
	CULPRIT_TIME,
	RUNNING_TIME,
	WAITING_TIME,
	BLOCKED_TIME,
	BLOCKED_IN,
	WOKEN_BY,
	CHAIN,
	CAUSE,
	START_EVENT,
	END_EVENT,
	START_STACK,
	END_STACK,
	BLOCKED_STACK,
	COLUMNS,
};

static const struct tc_column columns[COLUMNS] = {
	{ "start_ns", TC_KIND_TIME },
	{ "duration_ns", TC_KIND_DURATION },
	{ "value" },
	{ "tid", TC_KIND_INT },
	{ "comm", TC_KIND_TEXT },
	{ "cpu", TC_KIND_INT },
	{ "function", TC_KIND_TEXT },
	{ "fate", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
	{ "culprit", TC_KIND_TEXT, .show = TC_SHOW_IF_NONZERO },
	{ "culprit_ns", TC_KIND_DURATION, .show = TC_SHOW_NEVER },
	{ "running_ns", TC_KIND_DURATION, .show = TC_SHOW_NEVER },
	{ "waiting_ns", TC_KIND_DURATION, .show = TC_SHOW_NEVER },
	{ "blocked_ns", TC_KIND_DURATION, .show = TC_SHOW_NEVER },
	{ "blocked_in", TC_KIND_TEXT, .show = TC_SHOW_NEVER },
	{ "woken_by", TC_KIND_TEXT, .show = TC_SHOW_NEVER },
	{ "chain", TC_KIND_TEXT, TC_ROLE_MAX, TC_SHOW_NEVER },
	{ "cause", TC_KIND_TEXT, .show = TC_SHOW_NEVER },
	{ "start_event", TC_KIND_TEXT, .show = TC_SHOW_NEVER },
	{ "end_event", TC_KIND_TEXT, .show = TC_SHOW_NEVER },
	{ "start_stack", TC_KIND_STACK, .show = TC_SHOW_NEVER },
	{ "end_stack", TC_KIND_STACK, .show = TC_SHOW_NEVER },
	{ "blocked_stack", TC_KIND_STACK, .show = TC_SHOW_NEVER },
};

struct listing {
	const struct listing_spec *spec;
	struct tc_pool *pool;
	enum tc_kind unit;
	bool measures_time;
	const struct tc_column *groups;
	size_t group_count, frames;
	const struct tc_recording *recording;
	const char *missing_ends; /* why ends may be missing, or NULL */
	struct tc_table *numbers, *stories;
	struct tc_analysis *analysis;
};

/* A group such as "comm" is there already, and a stack is in the story. */
static bool adds_group(const struct tc_column *group)
{
	for (size_t i = 0; i < COLUMNS; i++)
		if (i != FUNCTION && strcmp(group->name, columns[i].name) == 0)
			return false;
	return group->kind <= TC_KIND_TEXT;
}

static bool has_column(const struct listing *listing, enum column column)
{
	/* Only a call tree has no groups. */
	if (column == FUNCTION)
		return !listing->group_count;
	return column == VALUE ? listing->unit != TC_KIND_DURATION
			       : column != FATE || listing->spec->unfinished;
}

static void add_columns(const struct listing *listing)
{
	for (enum column i = 0; i < COLUMNS; i++) {
		struct tc_column column = columns[i];

		for (size_t j = 0; i == FUNCTION && j < listing->group_count; j++)
			if (adds_group(&listing->groups[j]))
				tc_table_add_column(listing->numbers,
						    &(struct tc_column){ listing->groups[j].name,
									 listing->groups[j].kind,
									 .show = TC_SHOW_OFTEN });
		if (i == VALUE)
			column.kind = listing->unit;
		if (has_column(listing, i))
			tc_table_add_column(listing->numbers, &column);
	}
}

static bool speaks_for_itself(const char *column)
{
	static const char *const names[] = { "syscall", "function", "name", "start",
					     "end",	"comm",	    "loop" };

	for (size_t i = 0; i < TC_COUNT_OF(names); i++)
		if (strcmp(column, names[i]) == 0)
			return true;
	return false;
}

const char *outlier_name_row(struct tc_analysis *analysis, const struct tc_row *row, bool with_comm)
{
	struct tc_pool *pool = tc_analysis_pool(analysis);
	const struct tc_column *groups;
	const size_t count = tc_analysis_group_columns(analysis, &groups);
	const char *name = "";

	for (size_t i = 0; i < count; i++) {
		const struct tc_column *group = &groups[i];

		if (strcmp(group->name, "comm") == 0
			    ? !with_comm
			    : !adds_group(group) || strcmp(group->name, "pid") == 0)
			continue;
		const char *value = tc_pool_human(pool, group->kind, row->group[i]);
		const char *between = strcmp(group->name, "end") == 0 ? " to " : " ";

		if (!speaks_for_itself(group->name))
			value = tc_pool_format(pool, "%s=%s", group->name, value);
		if (*value)
			name = tc_pool_format(pool, "%s%s%s", name, *name ? between : "", value);
	}
	return name;
}

static const char *fate_of(const struct listing *listing, const struct outlier *outlier)
{
	if (outlier->finished)
		return "";
	if (outlier->fate == TC_FATE_ACROSS_LOSS)
		return "across_loss";
	if (outlier->fate == TC_FATE_SKEWED)
		return "skewed";
	if (outlier->lossy || listing->missing_ends)
		return "uncertain";
	return outlier->fate == TC_FATE_OPEN ? "open" : "exited";
}

static void tell_open(const struct listing *listing, const struct outlier *outlier, char **text,
		      const char *beginning)
{
	const char *doubt = outlier->lossy
				    ? tc_loss_reason(listing->recording, outlier->start.time_ns)
				    : listing->missing_ends;

	if (outlier->fate == TC_FATE_SKEWED) {
		tc_append(text,
			  "%s, for %s; or else its start was stamped out of order, since the "
			  "events of two CPUs disagree.",
			  beginning, human_time(listing->pool, outlier->value));
		return;
	}
	tc_append(text, "%s, and %s %s later, when %s.", beginning,
		  doubt ? "no end had been seen" : "it had not ended",
		  human_time(listing->pool, outlier->value),
		  outlier->fate == TC_FATE_OPEN ? "the recording stopped" : "its task exited");
	if (doubt)
		tc_append(text, " The end may be missing, because %s.", doubt);
}

/* The first sentence, which says who did what, when, and for how long. */
static char *headline(const struct listing *listing, const struct outlier *outlier,
		      const struct account *account, const union tc_value *cells)
{
	struct tc_pool *pool = listing->pool;
	const char *when = tc_pool_moment(pool, listing->recording, cells[START].u);
	const char *amount =
		tc_pool_human(pool, listing->unit, (union tc_value){ .i = outlier->value });
	const char *task = tc_pool_format(pool, "%s (tid %d)",
					  detail_escape(pool, cells[COMM].text), (int)cells[TID].i);
	const char *name = outlier_name_row(listing->analysis, outlier->row, false);
	const char *what = detail_escape(pool, *name ? name : outlier->what);
	char *text = tc_format("At %s, ", when);

	/* Only a key that is a thread makes the pair that thread's own. */
	if (outlier->thread > 0)
		what = tc_pool_format(pool, "%s in %s", what, task);
	if (account->waits_for_cpu && outlier->end.type)
		tc_append(&text, "%s waited %s for a CPU.", task, amount);
	else if (account->off_cpu && outlier->end.type)
		tc_append(&text, "%s was off its CPU for %s.", task, amount);
	else if (outlier->end.type)
		tc_append(&text, "%s %s %s.", what,
			  listing->measures_time ? "took" : "had the value", amount);
	else
		tell_open(listing, outlier, &text,
			  account->waits_for_cpu
				  ? tc_pool_format(pool, "%s began to wait for a CPU", task)
			  : account->off_cpu
				  ? tc_pool_format(pool, "%s began a stretch off its CPU", task)
				  : tc_pool_format(pool, "%s began", what));
	if (*outlier->remark)
		tc_append(&text, " %s", detail_escape(pool, outlier->remark));
	if (outlier->lossy && outlier->end.type)
		tc_append(&text,
			  " Records were lost meanwhile, so its two ends may not belong together.");
	return text;
}

/* Fills in the cells of one end's event and stack. */
static void read_end(struct tc_pool *pool, const struct outlier_end *end, union tc_value *event,
		     union tc_value *stack)
{
	const struct tc_moment *moment = outlier_moment(end);

	event->text = moment ? tc_pool_format(pool, "%s %s", moment->type->name,
					      tc_replay_describe(end->replay))
			     : "";
	stack->stack = moment && moment->stack ? moment->stack
					       : tc_pool_frames(pool, (struct tc_frames){ 0 });
}

static void fill_cells(const struct listing *listing, const struct outlier *outlier,
		       const struct account *account, union tc_value *cells)
{
	cells[START].u = outlier->start.time_ns;
	cells[DURATION].i =
		listing->unit == TC_KIND_DURATION ? outlier->value : outlier_elapsed_ns(outlier);
	cells[VALUE].i = outlier->value;
	/* With typed rules the subject is the waker, but the wait is the woken task's. */
	const bool is_another =
		account->off_cpu && account->comm && outlier->thread != outlier->tid;

	cells[TID].i = is_another ? outlier->thread : outlier->tid;
	cells[COMM].text = is_another ? account->comm : outlier->comm;
	cells[CHAIN].text = account->chain;
	cells[CPU].i =
		account->waits_for_cpu && outlier->end.type ? outlier->end.cpu : outlier->cpu;
	cells[FUNCTION].text = outlier->what;
	cells[FATE].text = fate_of(listing, outlier);
	cells[CULPRIT].text = account->culprit;
	cells[CULPRIT_TIME].i = account->culprit_ns;
	cells[RUNNING_TIME].i = account->running_ns;
	cells[WAITING_TIME].i = account->waiting_ns;
	cells[BLOCKED_TIME].i = account->blocked_ns;
	cells[BLOCKED_IN].text = account->blocked_in;
	cells[WOKEN_BY].text = account->woken_by;
	cells[BLOCKED_STACK].stack =
		account->blocked_stack ? account->blocked_stack
				       : tc_pool_frames(listing->pool, (struct tc_frames){ 0 });
	read_end(listing->pool, &outlier->start, &cells[START_EVENT], &cells[START_STACK]);
	read_end(listing->pool, &outlier->end, &cells[END_EVENT], &cells[END_STACK]);
}

static void add_numbers(const struct listing *listing, const struct outlier *outlier,
			const union tc_value *cells)
{
	TC_VEC(union tc_value) row = { 0 };

	for (enum column i = 0; i < COLUMNS; i++) {
		for (size_t j = 0; i == FUNCTION && j < listing->group_count; j++)
			if (adds_group(&listing->groups[j]))
				tc_vec_push(&row, outlier->row->group[j]);
		if (has_column(listing, i))
			tc_vec_push(&row, cells[i]);
	}
	tc_table_add_row(listing->numbers, NULL, row.at);
	free(row.at);
}

static void add_outlier(const struct listing *listing, const struct outlier *outlier)
{
	const struct account account = account_of(listing->analysis, outlier);
	union tc_value cells[COLUMNS] = { 0 };

	fill_cells(listing, outlier, &account, cells);
	char *story = headline(listing, outlier, &account, cells);

	tc_append(&story, "%s", account.text ? account.text : "");
	cells[CAUSE].text = story;
	add_numbers(listing, outlier, cells);
	tc_append(&story, "%s", account.lines ? account.lines : "");
	detail_add_events(&story, listing->pool, outlier,
			  account.blocked_stack == cells[START_STACK].stack ? NULL
									    : account.blocked_stack,
			  listing->frames);
	tc_table_add_row(
		listing->stories, NULL,
		(union tc_value[]){ cells[START], cells[VALUE], cells[TID], { .text = story } });
	free(story);
	free(account.text);
	free(account.lines);
}

struct tc_table *listing_add(struct tc_analysis *analysis, const struct listing_spec *spec)
{
	struct listing listing = { spec, tc_analysis_pool(analysis), tc_analysis_unit(analysis),
				   tc_analysis_measures_time(analysis) };
	const struct tc_column measure = listing.unit == TC_KIND_DURATION
						 ? columns[DURATION]
						 : (struct tc_column){ "value", listing.unit };
	const struct tc_column story_columns[] = {
		columns[START], measure, columns[TID], { "text", TC_KIND_TEXT }
	};
	const char *order = tc_pool_format(listing.pool, "%s%s,+start_ns,+tid",
					   spec->ascending ? "+" : "", measure.name);

	listing.analysis = analysis;
	listing.frames = tc_analysis_stack_depth(analysis);
	listing.recording = tc_analysis_recording(analysis);
	listing.missing_ends = tc_analysis_missing_ends(analysis);
	listing.group_count = tc_analysis_group_columns(analysis, &listing.groups);
	listing.numbers =
		tc_analysis_table(analysis, &(struct tc_table_spec){ NULL, spec->suffix,
								     spec->summary, TC_VIEW_LIST });
	add_columns(&listing);
	tc_table_sort_by(listing.numbers, order);
	tc_table_limit(listing.numbers, spec->limit);
	listing.stories = tc_analysis_table(
		analysis,
		&(struct tc_table_spec){ NULL, tc_pool_format(listing.pool, "%s-why", spec->suffix),
					 "what happened in each", TC_VIEW_STORY });
	tc_table_add_columns(listing.stories, story_columns, TC_COUNT_OF(story_columns));
	tc_table_sort_by(listing.stories, order);
	tc_table_limit(listing.stories, spec->limit);
	tc_tree_for(const struct outlier, outlier, spec->outliers)
		add_outlier(&listing, outlier);
	return listing.numbers;
}
