/* Where the time of one listed case went, in numbers and in words. */
#ifndef TC_OBSERVERS_ACCOUNT_H
#define TC_OBSERVERS_ACCOUNT_H

#include "outlier.h"

/* Times are 0, and texts "", where the recording cannot show them. */
struct account {
	bool off_cpu, waits_for_cpu; /* all the while */
	const char *comm;	     /* of the thread that was followed, or NULL */
	int64_t running_ns, waiting_ns, blocked_ns;
	const char *blocked_in, *woken_by;
	const struct tc_stack *blocked_stack; /* or NULL */
	/* Of the largest part. */
	const char *chain, *culprit;
	int64_t culprit_ns;
	/* From malloc, or NULL: sentences, each after a space; the parts, each after a newline. */
	char *text, *lines;
};

/* What the pair is, before its times are settled. Only the first three members are filled in. */
struct account account_kind(const struct tc_analysis *analysis, const struct outlier *outlier);
/* In `report`, once the outlier's times are settled. */
struct account account_of(struct tc_analysis *analysis, const struct outlier *outlier);

#endif
