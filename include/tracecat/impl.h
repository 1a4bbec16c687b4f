/*
 * An impl turns pairs into tables. It is one constant descriptor; it never prints and has no
 * globals. The engine makes one instance, an analysis, for each recipe and timeline.
 */
#ifndef TRACECAT_IMPL_H
#define TRACECAT_IMPL_H

#include <tracecat/error.h>
#include <tracecat/machine.h>
#include <tracecat/option.h>
#include <tracecat/table.h>

struct tc_analysis;

/* One group of pairs. Rows sit in a red-black tree, in the order of their groups. */
struct tc_row {
	uint32_t index;		     /* dense, from 0, in the order first seen */
	const union tc_value *group; /* one value for each group column */
	uint64_t data[];	     /* the impl's `row_bytes`, zeroed */
};

/* Why a start got no end that counts. */
enum tc_fate {
	TC_FATE_REPLACED,    /* by a later start on its key */
	TC_FATE_CANCELLED,   /* by a rule, or by an exec that replaced the image in its key */
	TC_FATE_ABANDONED,   /* above the start that an end unwound to */
	TC_FATE_ACROSS_LOSS, /* records were lost before its end, or while it was queued */
	TC_FATE_OPEN,	     /* when the recording ended */
	TC_FATE_EXITED,	     /* open when the task, process or image in its key ended */
	TC_FATE_SKEWED,	     /* it is real, or else was stamped out of order by clock skew */
};

/* How far apart the clocks of two CPUs are taken to be at most. */
#define TC_MAX_CLOCK_SKEW_NS 1000000

/* A start, an end or both. Valid during the call that it is passed to. */
struct tc_pair {
	uint64_t start_ns;
	uint64_t end_ns; /* for a start with no end, when it was given up */
	int64_t value;	 /* end_ns - start_ns, or --value */
	const struct tc_event_type *start_type, *end_type; /* NULL for a missing half */
	const struct tc_event *event; /* the one being handled; NULL once the recording is over */
	struct tc_row *row;	      /* NULL for an orphan end */
	void *own;		      /* the impl's `start_bytes` in this start, zeroed at first */
	void *parent;		      /* those of the start below it, with --dup stack; or NULL */
	bool lossy;	  /* records that it could depend on were lost since the start */
	bool whole_chain; /* first stage to last, over legs that were reported already */
};

/* Which recipes an impl takes when the user names none. */
enum tc_takes {
	TC_TAKES_LATENCIES, /* every latency recipe that fits, and events paired by name */
	TC_TAKES_RESOURCES, /* every resource recipe that fits */
	TC_TAKES_CALLS,	    /* nested entries and returns; each -e is ENTRY,RETURN */
	TC_TAKES_SAMPLES,   /* no pairing: -e selects events for the `sample` hook */
};

enum tc_impl_flag {
	/* Rows and selection are settled by the start alone, and `open` is called. */
	TC_IMPL_ROWS_AT_START = 1 << 0,
	/* It measures time, so --worst, --heatmap and the other observers apply. */
	TC_IMPL_TIMED = 1 << 1,
	/* The user's --by splits the impl's own grouping further, and does not replace it. */
	TC_IMPL_KEEPS_BY = 1 << 2,
	/* Of the recipes that fit, it takes only those that time one thread. */
	TC_IMPL_OF_THREADS = 1 << 3,
	TC_IMPL_FLAGS_END = 1 << 4, /* past the last */
};

/* Fields are only appended, and hooks optional. `state` is `state_bytes`, zero but for options. */
struct tc_impl {
	size_t size_bytes;    /* sizeof(struct tc_impl) */
	uint32_t abi_version; /* TC_ABI_VERSION */
	const char *name;     /* the command */
	const char *summary;
	const struct tc_option *options;
	enum tc_takes takes;
	uint32_t flags;	    /* enum tc_impl_flag */
	const char *recipe; /* the one recipe to take by default, in place of all that fit */
	const char *by;	    /* grouping that joins the recipe's, unless the user gives --by */
	size_t state_bytes, row_bytes, start_bytes;

	/* With TC_TAKES_SAMPLES and no -e: whether to take this type. The default is all. */
	bool (*accepts)(const struct tc_recording *recording, const struct tc_event_type *type);
	struct tc_error *(*begin)(void *state, struct tc_analysis *analysis);
	/* `row` is NULL if the start is not selected; only `unselected` then hears of it. */
	void (*open)(void *state, const struct tc_pair *start);
	void (*two)(void *state, const struct tc_pair *pair);
	/* Starts left at the end come in no fixed order, but a stack of them newest first. */
	void (*remaining)(void *state, const struct tc_pair *start, enum tc_fate why);
	void (*orphan)(void *state, const struct tc_pair *end);
	void (*sample)(void *state, const struct tc_pair *sample);
	/* After the last event, and before `report`: the time to ask for a replay. */
	void (*settle)(void *state, struct tc_analysis *analysis);
	struct tc_error *(*report)(void *state, struct tc_analysis *analysis);
	/* Releases what the state and the rows hold. Called even if `begin` failed. */
	void (*end)(void *state, struct tc_analysis *analysis);
	/* With TC_IMPL_ROWS_AT_START: an unselected start is over. It may have had no end. */
	void (*unselected)(void *state, const struct tc_pair *pair);
	/* With TC_IMPL_ROWS_AT_START: a `shrink` rule gave back `value` of the start's size. */
	void (*shrink)(void *state, const struct tc_pair *start);
};

#define TC_IMPL_HEADER .size_bytes = sizeof(struct tc_impl), .abi_version = TC_ABI_VERSION

/* A plugin defines this, or tc_plugin_adapter, or both. */
extern TC_EXPORT const struct tc_impl tc_plugin_impl;

TC_EXPORT const struct tc_recording *tc_analysis_recording(const struct tc_analysis *analysis);
TC_EXPORT struct tc_machine *tc_analysis_machine(const struct tc_analysis *analysis);
TC_EXPORT struct tc_pool *tc_analysis_pool(const struct tc_analysis *analysis);
/* The recipe's name, or with -e the command's. */
TC_EXPORT const char *tc_analysis_name(const struct tc_analysis *analysis);
/* The kind of tc_pair's `value`. */
TC_EXPORT enum tc_kind tc_analysis_unit(const struct tc_analysis *analysis);
/* Whether that value is the time from start to end, and not a --value. */
TC_EXPORT bool tc_analysis_measures_time(const struct tc_analysis *analysis);

/* How many frames of a stack to write out in words, as --depth says; 0 if it is not given. */
TC_EXPORT size_t tc_analysis_stack_depth(const struct tc_analysis *analysis);

#define TC_KEY_PARTS 4

/* What the keys of all its legs have in common. Parts are "_key1" and so on in expressions. */
struct tc_key_shape {
	uint32_t parts;
	uint32_t thread_part; /* from 0, if `has_thread` */
	bool has_thread, has_cpu;
	bool of_calls; /* each key has a stack of calls, as the impl asked with TC_TAKES_CALLS */
	bool in_turn;  /* the key is one task or CPU, whose pairs follow each other or nest */
	bool by_cpu, nests;
	uint32_t first_leg_parts;
};

TC_EXPORT struct tc_key_shape tc_analysis_key_shape(const struct tc_analysis *analysis);
/* Whether the start below this one, with --dup stack, has the same time. */
TC_EXPORT bool tc_pair_starts_with_parent(const struct tc_analysis *analysis,
					  const struct tc_pair *pair);
/* The types of event that it takes, some perhaps twice; NULL past the last. */
TC_EXPORT const struct tc_event_type *tc_analysis_event_type(const struct tc_analysis *analysis,
							     size_t index);
/* Whether its pairs are allocations and releases, rather than operations. */
TC_EXPORT bool tc_analysis_is_resource(const struct tc_analysis *analysis);
/* Why ends may be missing from the recording, as in "only some CPUs were recorded"; or NULL. */
TC_EXPORT const char *tc_analysis_missing_ends(const struct tc_analysis *analysis);
/* The times at which a start can be selected: the recording's span, narrowed by --time. */
TC_EXPORT void tc_analysis_span(const struct tc_analysis *analysis, uint64_t *first_ns,
				uint64_t *last_ns);
/* The process or image in the key of a start at this event; NULL if keys have neither. */
TC_EXPORT const struct tc_life *tc_analysis_owner(const struct tc_analysis *analysis,
						  const struct tc_event *event);
/* Whether the adapter that feeds it has called tc_host_doubt on the owner with this serial. */
TC_EXPORT bool tc_analysis_doubts(const struct tc_analysis *analysis, uint32_t owner_serial);
/* What was left out or is in doubt: for standard error, JSON's "warnings", and report's verdict. */
TC_EXPORT void tc_analysis_note(struct tc_analysis *analysis, const char *format, ...)
	TC_PRINTF(2, 3);

/* An expression that an impl reads from each pair. */
struct tc_want {
	uint32_t index;
	enum tc_kind kind;
	bool found; /* some event has it; if none does, it is the number 0 */
};

/*
 * In `begin`: asks for an expression over a pair, as --by takes them. "subject.tid", ".pid", ".cpu"
 * and ".comm" give the pair's subject, "_key" the last part of its key, "_size" its size=, and
 * "first(a, b)" the first that exists. It is 0 or "" where it needs a half that is missing.
 */
TC_EXPORT struct tc_error *tc_analysis_want(struct tc_analysis *analysis, const char *expression,
					    struct tc_want *want);
/* The same for an expression that the user typed: a name that an event lacks is an error. */
TC_EXPORT struct tc_error *tc_analysis_need(struct tc_analysis *analysis, const char *expression,
					    struct tc_want *want);
/* As tc_analysis_want, for a value that only `open` reads, so that starts need not keep it. */
TC_EXPORT struct tc_error *tc_analysis_want_at_open(struct tc_analysis *analysis,
						    const char *expression, struct tc_want *want);
TC_EXPORT union tc_value tc_pair_get(const struct tc_pair *pair, struct tc_want want);

/* The group columns: how many, and each one's name and kind. */
TC_EXPORT size_t tc_analysis_group_columns(const struct tc_analysis *analysis,
					   const struct tc_column **columns);
/* Whether one of them has this name, which a grouped table then cannot use for its own. */
TC_EXPORT bool tc_analysis_groups_by(const struct tc_analysis *analysis, const char *name);
/* The row with that index, or NULL past the last. */
TC_EXPORT struct tc_row *tc_analysis_row(const struct tc_analysis *analysis, size_t index);
/* In the order of their groups: the row after `row`, or the first one for NULL. */
TC_EXPORT struct tc_row *tc_analysis_next_row(const struct tc_analysis *analysis,
					      const struct tc_row *row);

#define tc_rows_for(row, analysis)                                                                 \
	for (struct tc_row *row = tc_analysis_next_row(analysis, NULL); row;                       \
	     row = tc_analysis_next_row(analysis, row))
/* In the order that they were made, which costs no sorting. */
#define tc_rows_for_unsorted(row, analysis)                                                        \
	for (struct tc_row *row = tc_analysis_row(analysis, 0); row;                               \
	     row = tc_analysis_row(analysis, row->index + 1))

/*
 * The same as an impl's last look at its rows, to add one row to a table for each, or none. The
 * table takes over their memory, so the loop must release what they hold, and `end` may see none.
 */
#define tc_rows_move_to(table, row, analysis)                                                      \
	for (struct tc_row *row = tc_analysis_leave_row(analysis, NULL, table); row;               \
	     row = tc_analysis_leave_row(analysis, row, table))
TC_EXPORT struct tc_row *tc_analysis_leave_row(struct tc_analysis *analysis,
					       const struct tc_row *row, struct tc_table *table);

struct tc_table_spec {
	const char *name;    /* default: the analysis's */
	const char *suffix;  /* "worst" gives NAME-worst; NAME then defaults to the first table's */
	const char *summary; /* default: the recipe's */
	enum tc_view view;
	bool grouped;	/* starts with the group columns */
	bool accounted; /* has the engine's accounting as facts */
	/* What else must be the same, beside the options, for two such tables to add up. */
	const char *method;
	bool of_machine; /* it is the same whatever the recipe and its options */
};

/* False if nobody will see tables of TC_VIEW_DETAIL, whose rows may then be left out. */
TC_EXPORT bool tc_analysis_shows_detail(const struct tc_analysis *analysis);
/* In `report`: a new table in the result. */
TC_EXPORT struct tc_table *tc_analysis_table(struct tc_analysis *analysis,
					     const struct tc_table_spec *spec);

#endif
