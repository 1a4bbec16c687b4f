/* Makes a machine whose addresses have names, and keeps the names in step with its mappings. */
#ifndef TC_SYMBOLS_SYMBOLIZER_H
#define TC_SYMBOLS_SYMBOLIZER_H

#include "machine/machine.h"

enum tc_file_fit {
	TC_FILE_UNJUDGED,
	TC_FILE_FITS,
	TC_FILE_OTHER_BUILD,
	TC_FILE_UNPROVEN, /* it has a twin, and nothing shows which of them was found */
};

/* What the passes over one trace have learnt of its files. Starts as all zeros; free `at`. */
struct tc_file_verdicts {
	struct tc_file_verdict {
		enum tc_file_fit is;
		bool has_twin; /* another inode had its path, and as much code */
	} * at;
	size_t count, capacity;
};

struct tc_read_plan;

struct tc_symbol_options {
	const char *symfs, *kallsyms, *vmlinux; /* or NULL */
	const char *buildid_dir;		/* NULL for ~/.debug */
	bool lines;				/* add file:line to each frame */
	bool no_inline;
	bool no_kernel; /* its symbols are not looked for */
	bool debuginfod;
	const char *wrappers, *own_libraries;	    /* globs, with a newline after each; or NULL */
	const char *suppression_path;		    /* of the last such file */
	const struct tc_suppressions *suppressions; /* of them all; or NULL */
	struct tc_file_verdicts *verdicts;	    /* or NULL */
	/* For a pass that cannot be repeated: its windows are read once more, to judge files first.
	 */
	const struct tc_read_plan *trial;
};

/* Fails if a file that the user named cannot be read. Symbols load when first needed. */
struct tc_error *tc_machine_create(const struct tc_trace *trace,
				   const struct tc_symbol_options *options, struct tc_pool *pool,
				   struct tc_notes *notes, struct tc_machine **machine);
/* The same from a trace's description alone, which must outlive the machine. */
struct tc_error *tc_machine_create_from(const struct tc_recording *recording,
					const struct tc_trace_extras *extras,
					const struct tc_symbol_options *options,
					struct tc_pool *pool, struct tc_notes *notes,
					struct tc_machine **machine);
void tc_machine_destroy(struct tc_machine *machine);
TC_DEFINE_AUTO(tc_machine)

/* Takes each record that is not a sample, in order. */
struct tc_task_change tc_machine_apply(struct tc_machine *machine, const struct tc_event *record);
/*
 * After the last event: adds to the options' verdicts. True if a new one outdates some names, so
 * that the pass must be repeated on a new machine.
 */
bool tc_machine_judge_files(struct tc_machine *machine);
/* After that: one note on frames that got no name, and how to get them. */
void tc_machine_settle(struct tc_machine *machine);

/* As `prepare` in a tc_read_plan: unwinds ahead, for the sorts of stack that were asked for. */
void tc_machine_prepare(void *machine, struct tc_event *sample, size_t room_bytes);

/* Whether it pays to show each event to tc_machine_foresee, a dozen before its turn. */
bool tc_machine_has_many_stacks(struct tc_machine *machine);
/* Takes NULL for an event without detail. Returns the stack of one shown earlier, or NULL. */
const struct tc_stack *tc_machine_foresee(struct tc_machine *machine, const struct tc_event *event);

/* The value of "_code": a stack in which two files' functions of one name stay apart. */
const struct tc_stack *tc_machine_code_stack(struct tc_machine *machine,
					     const struct tc_event *event);

/* What is mapped at the address: a path, "[heap]", "[kernel]" or "[unknown]". From the pool. */
const char *tc_machine_mapping(struct tc_machine *machine, const struct tc_event *event,
			       uint64_t address);

#endif
