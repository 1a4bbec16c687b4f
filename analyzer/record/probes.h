/*
 * Puts probes in place through tracefs. perf probe will not do: it refuses a name that any other
 * group has, probes PLT stubs along with their functions, and cannot raise a kretprobe's maxactive.
 */
#ifndef TC_RECORD_PROBES_H
#define TC_RECORD_PROBES_H

#include "base/notes.h"

struct tc_probe {
	const char *event;	/* without the group */
	const char *file;	/* NULL for the kernel */
	const char *place;	/* a kernel symbol, or an offset in the file */
	const char *fetches;	/* "" for none */
	const char *call_graph; /* that it needs, whatever the recipe asks for; or NULL */
	enum {
		TC_PROBE_ENTRY,
		TC_PROBE_RETURN,
		TC_PROBE_RETURN_INSTRUCTION
	} kind;
	bool optional;	    /* the recording goes ahead without it */
	unsigned namesakes; /* earlier probes with its event's name */
	bool in_place;
};

/* Probes in a group that nobody else uses. All but the list and notes live in the arena. */
struct tc_probes {
	struct tc_arena *arena;
	const char *tracefs;
	const char *group;
	TC_VEC(struct tc_probe) list;
	struct tc_notes notes;
};

void tc_probes_init(struct tc_probes *probes, struct tc_arena *arena);
/* A return comes straight after its entry. */
void tc_probes_add(struct tc_probes *probes, struct tc_probe probe);
/* Whether it only adds a place to the event of the probe before it. */
bool tc_probe_is_further_place(const struct tc_probe *probe);
/* Fails if the recording can be read, and shows that no probe fired. */
struct tc_error *tc_probes_check_fired(const struct tc_probes *probes, const char *recording);
/* As perf names it. */
const char *tc_probe_event(const struct tc_probes *probes, const struct tc_probe *probe);
/* The tracefs file that takes the probe, and the line that defines or removes it. */
const char *tc_probe_control_file(const struct tc_probes *probes, const struct tc_probe *probe);
const char *tc_probe_definition(const struct tc_probes *probes, const struct tc_probe *probe);
const char *tc_probe_removal(const struct tc_probes *probes, const struct tc_probe *probe);
/* Takes optional ones that the kernel refuses out of perf's `argv`. A failure may leave some. */
struct tc_error *tc_probes_place(struct tc_probes *probes, const char **argv);
/* Removes those that are in place, and goes on past a failure. */
struct tc_error *tc_probes_remove(struct tc_probes *probes);

#endif
