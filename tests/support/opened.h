/* Recordings opened for a test, with their notes, and their events as text. */
#ifndef TC_TESTS_OPENED_H
#define TC_TESTS_OPENED_H

#include "support/readout.h"
#include "support/recorder.h"

struct tc_opened {
	struct tc_notes notes;
	struct tc_traces traces;
	struct tc_arena arena;
	const char *formats_from;
	const struct tc_recording *recording; /* the first trace's */
};

void tc_opened_deinit(struct tc_opened *opened);
#define OPENED(name) TC_DEFER(tc_opened_deinit) struct tc_opened name = { 0 }

/* `paths` ends with NULL. */
struct tc_error *tc_open(struct tc_opened *opened, const char *const *paths);
#define TC_OPEN(opened, ...) tc_open(opened, (const char *[]){ __VA_ARGS__, NULL })

/* Visits the first trace's events, with their details. */
struct tc_error *tc_opened_visit(const struct tc_opened *opened, tc_readout_visit *visit,
				 void *context);
/* "10-20@1 30-40@-1": each gap's times and CPU. */
const char *tc_opened_gaps(struct tc_opened *opened);
bool tc_opened_noted(const struct tc_opened *opened, const char *words);

/* A recorder with one event, number 0: "test:tick", whose one field is a number. */
struct tc_recorder *tc_tick_recorder(const struct tc_recorder_options *options);
#define TICK_RECORDER(name, ...)                                                                   \
	TC_AUTO(tc_recorder)                                                                       \
	struct tc_recorder *name = tc_tick_recorder(&(struct tc_recorder_options){ __VA_ARGS__ })
#define TICK_BYTES 80 /* of its record in the file */
void tc_write_tick(struct tc_recorder *recorder, uint64_t time_ns, int32_t cpu, int64_t number);
int64_t tc_tick_number(const struct tc_event *event);
/* "1 2 sh 3": the numbers of the ticks, and the names in COMM records, as they are delivered. */
const char *tc_opened_ticks(struct tc_opened *opened, const struct tc_window *windows,
			    size_t window_count);

#endif
