/* One synthetic event with fields of every layout, for trying expressions without a recording. */
#ifndef TC_TESTS_LONE_EVENT_H
#define TC_TESTS_LONE_EVENT_H

#include "expr/compile.h"

struct tc_lone_event {
	struct tc_event_type type;
	struct tc_expr_world *world;
	struct tc_event *event;
};

/*
 * The fields: s32 = -5, u32 = 0xffffffff, u64 = 2^63 + 1, small = 1, fd (an int in a register)
 * = -1, name = "bash", path = "/etc/a rather long name", and args = { 10, 20, 30 }. It has no
 * machine.
 */
void tc_lone_event_init(struct tc_lone_event *lone, const char *print_format);
void tc_lone_event_deinit(struct tc_lone_event *lone);
struct tc_error *tc_lone_event_compile(struct tc_lone_event *lone, const char *text,
				       const struct tc_op **op);

#endif
