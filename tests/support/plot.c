#include "support/plot.h"

#include "base/table.h"
#include "support/analyse.h"
#include "support/suite.h"

#include <inttypes.h>

struct tc_plot tc_plot_begin(const struct tc_writer_options *options, const char *const *events)
{
	struct tc_plot plot = { tc_writer_create(options), 0, PLOT_PID, PLOT_PID };

	for (; *events; events += 2)
		tc_writer_tracepoint(plot.writer, events[0], events[1]);
	return plot;
}

void tc_plot_deinit(struct tc_plot *plot)
{
	tc_writer_destroy(plot->writer);
	free(plot->answer);
}

struct tc_writer_at tc_plot_next(struct tc_plot *plot)
{
	return TC_AT(plot->now_ns += PLOT_STEP_NS, 0, plot->pid, plot->tid);
}

void tc_plot_sample(struct tc_plot *plot, struct tc_writer_sample sample)
{
	sample.time_ns = tc_plot_next(plot).time_ns;
	sample.pid = plot->pid;
	sample.tid = plot->tid;
	tc_writer_sample(plot->writer, &sample);
}

void tc_plot_fork(struct tc_plot *plot, int32_t pid)
{
	const struct tc_writer_at parent = tc_plot_next(plot);

	plot->pid = plot->tid = pid;
	tc_writer_fork(plot->writer, tc_plot_next(plot), parent.pid, parent.tid);
}

static void run(const char *path, const char *line, struct tc_result *result)
{
	TC_FREED char *text = tc_format("%s", line);
	TC_FREED TC_VEC(const char *) words = { 0 };

	for (char *rest = text; !words.count || words.at[words.count - 1];)
		tc_vec_push(&words, strsep(&rest, " "));
	assert_ok(tc_test_analyse(path, words.at, result));
}

static void add_cell(char **answer, const struct tc_table *table, const union tc_value *row,
		     const char *name)
{
	const size_t column = tc_table_find(table, name);

	ck_assert_msg(column != TC_NO_COLUMN, "no column %s", name);
	const enum tc_kind kind = table->columns.at[column].is.kind;
	const union tc_value cell = tc_table_cell(table, row, column);

	if (kind == TC_KIND_STACK)
		for (uint32_t i = 0; i < cell.stack->depth; i++)
			tc_append(answer, "%s%s", i ? ";" : "", cell.stack->frames[i]);
	else if (table->columns.at[column].is.labels || kind == TC_KIND_HEX || kind >= TC_KIND_TEXT)
		tc_append(answer, "%s", tc_table_human(table, row, column));
	else
		tc_append(answer, "%" PRId64, cell.i);
}

static void add_line(char **answer, const struct tc_table *table, const union tc_value *row,
		     const char *columns)
{
	TC_FREED char *names = tc_format("%s", columns + !row);

	for (char *rest = names; rest;) {
		const char *name = strsep(&rest, " ");

		if (row)
			add_cell(answer, table, row, name);
		else
			tc_append(answer, "%" PRId64, tc_table_fact(table, name)->value);
		tc_append(answer, "%s", rest ? " " : "");
	}
}

const char *tc_plot_ask(struct tc_plot *plot, const char *command, const char *name,
			const char *columns)
{
	TEST_RESULT(result);

	plot->path = plot->path ? plot->path : tc_writer_finish(plot->writer);
	run(plot->path, command, result);
	free(TC_TAKE(plot->answer));
	if (strcmp(name, "notes") == 0)
		tc_vec_for(note, &result->notes.texts)
			tc_append(&plot->answer, "%s\n", *note);
	tc_vec_for(each, &result->tables) {
		const struct tc_table *table = *each;

		if (strcmp(table->name, name) != 0)
			continue;
		tc_append(&plot->answer, "%s", "");
		if (*columns == '#')
			add_line(&plot->answer, table, NULL, columns);
		for (size_t i = 0; *columns != '#' && i < table->rows.count; i++) {
			tc_append(&plot->answer, "%s", i ? "|" : "");
			add_line(&plot->answer, table, table->rows.at[i], columns);
		}
	}
	return plot->answer ? plot->answer : "none";
}
