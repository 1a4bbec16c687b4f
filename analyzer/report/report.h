/* Judges what impls found against the added-up tables, ranks it, and puts it into words. */
#ifndef TC_REPORT_REPORT_H
#define TC_REPORT_REPORT_H

#include "engine/findings.h"
#include "table/table.h"

/* The user's options, for the commands that dig further: quoted, and each after a space. */
struct tc_report_options {
	const char *input;
	const char *with_symbols;   /* the input's, and those that find names */
	const char *with_selection; /* all of them */
	bool names_victim;	    /* the selection is of tasks */
};

/* Makes "findings" the first table of a finished result. */
void tc_report_add_findings(struct tc_result *result, struct tc_findings *findings,
			    const struct tc_report_options *options);

/* The rest is what this folder's files share. */

#define TC_MAX_FINDINGS 7

/* The most pressing first. */
enum tc_rank {
	TC_RANK_DOUBLE_FREE,
	TC_RANK_DELAY,
	TC_RANK_LEAK,
	TC_RANK_GRAVE_ERROR,
	TC_RANK_UNEXPLAINED_DELAY,
	TC_RANK_DOUBTFUL_DELAY,
	TC_RANK_ERROR,
	TC_RANK_HOT_SPOT,
};

/* A finding that is worth telling. */
struct tc_item {
	enum tc_rank rank;
	int64_t weight; /* within its rank */
	const char *text, *command;
	struct tc_search *search;
	const struct tc_finding *finding; /* NULL for a hot spot */
};

struct tc_examined {
	const struct tc_table *table;
	const char *faults;
};

struct tc_report {
	struct tc_result *result;
	struct tc_pool *pool;
	const struct tc_report_options *options;
	TC_VEC(struct tc_item) items;
	/* For when there is none: what was looked through, and what rules out an all-clear. */
	TC_VEC(struct tc_examined) examined;
	TC_VEC(const char *) gaps;
	bool sought_tails, wants_evidence;
	const char *largest_delay, *brief_stall; /* that raised no alarm; or NULL */
};

/* Adds the items of one search, and says what it examined and set aside. Reorders its findings. */
void tc_report_judge(struct tc_report *report, struct tc_search *search);
/* After that, for every search: adds the items about lost time. */
void tc_report_delays(struct tc_report *report, struct tc_findings *findings);
/* Adds the items about threads that were blocked before the recording began. */
void tc_report_blocked(struct tc_report *report, struct tc_search *search);
/* Whether any terminal shows the name as it is, and --comm takes it as that one name. */
bool tc_report_can_paste(const char *name);
/* As tc_report_judge, for a search of a profile. */
void tc_report_hot_spot(struct tc_report *report, struct tc_search *search);
/* NULL if the result has none of that name. */
/* Records that the table was searched for `faults`, unless it holds nothing. */
void tc_report_examined(struct tc_report *report, const struct tc_table *table, const char *faults);
/* Records that `count` of the table's pairs could not be judged, unless that is 0. */
void tc_report_set_aside(struct tc_report *report, const struct tc_table *table, int64_t count,
			 const char *why);
/* Before two findings become one. */
void tc_evidence_join(struct tc_finding *into, const struct tc_finding *from);
/* Adds to the tables "findings-*", if they are wanted. Returns the id that their rows have. */
const char *tc_report_add_evidence(struct tc_report *report, const struct tc_item *item);
/* What to say in place of findings. */
const char *tc_report_all_clear(struct tc_report *report);

#endif
