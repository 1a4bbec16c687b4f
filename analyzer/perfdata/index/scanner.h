/* Pass one over one stretch of a segment. */
#ifndef TC_PERFDATA_INDEX_SCANNER_H
#define TC_PERFDATA_INDEX_SCANNER_H

#include "perfdata/index/cgroups.h"
#include "perfdata/index/scan.h"

struct tc_scanner {
	const struct tc_scan_job *job;
	const struct tc_attrs *attrs;
	bool swap, by_thread;
	struct tc_scan scan;
	struct tc_scan_outcome outcome;
	struct tc_walk walk;
	struct tc_stay_finder stays;
	struct tc_sorted_run run;
	uint64_t previous_ns;
	uint64_t cut_at; /* where the run must end */
	uint64_t round_end;
};

void tc_scanner_init(struct tc_scanner *scanner, const struct tc_scan_job *job, uint64_t offset);
void tc_scanner_deinit(struct tc_scanner *scanner);

/* Moves a new scanner on to what seems to be a sample. TC_CHUNK_BYTES must be left. */
bool tc_scanner_guess_start(struct tc_scanner *scanner);
/* Takes the records that start before `stop`. */
struct tc_error *tc_scanner_run(struct tc_scanner *scanner, uint64_t stop);
/* Adds what it found to what was found in the records before. */
void tc_scanner_finish(struct tc_scanner *scanner, struct tc_scan *scan,
		       struct tc_stay_finder *stays, struct tc_scan_outcome *outcome);

static inline bool tc_scanner_is_going(const struct tc_scanner *scanner)
{
	return !scanner->walk.ended && !scanner->outcome.met_compressed;
}

#endif
