/* One of the worst cases: what is kept of the pair, and what a replay tells of it. */
#ifndef TC_OBSERVERS_OUTLIER_H
#define TC_OBSERVERS_OUTLIER_H

#include <tracecat/tracecat.h>

/* One of a pair's two events. */
struct outlier_end {
	const struct tc_event_type *type; /* NULL if it never came */
	uint64_t time_ns, position;
	int32_t cpu;
	struct tc_replay *replay;
};

struct outlier {
	int64_t rank; /* larger is worse */
	int64_t value;
	uint64_t serial; /* orders ties */
	const struct tc_row *row;
	struct outlier_end start, end;
	int32_t tid, cpu; /* the subject's */
	const char *comm;
	const char *what;   /* the start's name, for where the row has none */
	const char *remark; /* the recipe's own sentence on this case, or "" */
	union tc_value key[TC_KEY_PARTS];
	int32_t thread; /* the one in the key, or 0 */
	bool finished, lossy;
	enum tc_fate fate;	     /* if not finished */
	struct tc_path_times *times; /* its own; empty if no thread can be followed */
	struct tc_replay *detail;
};

static inline int64_t outlier_elapsed_ns(const struct outlier *outlier)
{
	return (int64_t)(outlier->end.time_ns - outlier->start.time_ns);
}

/* Below, at or above 0 as the event was handled before that end, is it, or came after. */
static inline int outlier_order(const struct tc_event *event, const struct outlier_end *end)
{
	if (event->time_ns != end->time_ns)
		return TC_COMPARE(event->time_ns, end->time_ns);
	return end->type ? TC_COMPARE(event->position, end->position) : -1;
}

/* The event itself, or NULL. */
static inline const struct tc_moment *outlier_moment(const struct outlier_end *end)
{
	if (!end->replay)
		return NULL;
	tc_replay_reset(end->replay);
	return tc_replay_next(end->replay);
}

static inline const char *human_time(struct tc_pool *pool, int64_t duration_ns)
{
	return tc_pool_human(pool, TC_KIND_DURATION, (union tc_value){ .i = duration_ns });
}

static inline const char *human_count(struct tc_pool *pool, int64_t count)
{
	return tc_pool_human(pool, TC_KIND_COUNT, (union tc_value){ .i = count });
}

/* listing.c: what took the time, as "read", "dev=8:0 op=write" or "sys_enter to sys_exit". */
const char *outlier_name_row(struct tc_analysis *analysis, const struct tc_row *row,
			     bool with_comm);

/* detail.c: events as lines of a story. */

/* The text with its line breaks made visible, so that a name cannot pass for a line. */
const char *detail_escape(struct tc_pool *pool, const char *text);
/* The two ends with their stacks, among the events of the outlier's `detail` if it has one. */
void detail_add_events(char **story, struct tc_pool *pool, const struct outlier *outlier,
		       const struct tc_stack *blocked, size_t frames);

#endif
