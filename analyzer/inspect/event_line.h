/* One event as one line of text, JSON or CSV. */
#ifndef TC_INSPECT_EVENT_LINE_H
#define TC_INSPECT_EVENT_LINE_H

#include "base/escape.h"
#include "expr/describe.h"

enum tc_line_format {
	TC_LINE_TEXT,
	TC_LINE_JSON,
	TC_LINE_CSV,
};

/* For the events of one timeline. Start from zeros, with the first four set. */
struct tc_line_maker {
	enum tc_line_format format;
	enum tc_escape text_escape;
	bool stacks;
	struct tc_expr_world *world;
	TC_VEC(struct tc_line_type *) types; /* by index */
	TC_VEC(const char *) columns;	     /* of CSV, after the fixed ones; from the pool */
	int64_t wall_second;
	char wall_text[48];
};

void tc_line_maker_deinit(struct tc_line_maker *maker);
/* For each type, before its first line and before the CSV heading. */
void tc_line_maker_add(struct tc_line_maker *maker, const struct tc_scope *scope);
void tc_write_csv_heading(const struct tc_line_maker *maker, struct tc_writer *out);
/* With the newline. With `stacks`, the event needs its detail. */
void tc_write_event_line(struct tc_line_maker *maker, const struct tc_event *event,
			 struct tc_writer *out);

#endif
