/* Probes at a function's entry and returns, each place taken once. */
#ifndef TC_RECORD_PLACES_H
#define TC_RECORD_PLACES_H

#include "record/probes.h"
#include "record/returns.h"

/* A name that the kernel takes for an event, from the arena. */
const char *tc_probe_event_name(struct tc_arena *arena, const char *function);
struct tc_probe tc_probe_at(struct tc_arena *arena, const struct tc_elf_file *binary,
			    const struct tc_elf_function *function, const char *fetches);
bool tc_probes_have(const struct tc_probes *probes, const struct tc_probe *wanted);
/*
 * Adds a probe at a function's entry and, unless `on_return` is NULL, one at its return. A second
 * name for a place is left out, since every call would count twice.
 */
void tc_probes_want(struct tc_probes *probes, struct tc_probe entry, const char *on_return);
/* After the entry: each return instruction that has no such probe yet, with where it leads. */
void tc_probes_want_returns(struct tc_probes *probes, const struct tc_elf_file *binary,
			    struct tc_probe probe, const struct tc_returns *returns,
			    const char *fetches);

#endif
