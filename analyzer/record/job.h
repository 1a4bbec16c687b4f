/* From the names of recipes and perf's own options to one run of perf record. */
#ifndef TC_RECORD_JOB_H
#define TC_RECORD_JOB_H

#include "record/loaded.h"
#include "record/plan.h"
#include "record/run.h"

/* Start from all zeros, and set the first four. */
struct tc_record_job {
	struct tc_word_list functions, allocators;
	bool paused;
	uint64_t last_ns; /* for a flight recorder, or 0 */

	struct tc_arena arena;
	struct tc_word_list argv;
	struct tc_perf_options user;
	struct tc_loaded_files loaded; /* by the target */
	struct tc_word_list
		unwind; /* globs of the events whose stacks must reach into the program */
	struct tc_probes probes;
	uint32_t probe_sets; /* a bit for each enum tc_probe_set among those */
	struct tc_record_plan plan;
};

/* Fills in the run, which has only its `tell` and then points into the job. */
struct tc_error *tc_record_job_plan(struct tc_record_job *job, const char *const *words,
				    size_t count, struct tc_record_run *run);
void tc_record_job_deinit(struct tc_record_job *job);

#endif
