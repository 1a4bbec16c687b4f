#include "record/places.h"

#include "record/function_name.h"

#include <ctype.h>
#include <sys/stat.h>

/* The kernel allows 63, and "__return" must fit. */
#define MAX_EVENT_NAME 55

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	if (!a || !b)
		return a == b;
	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static bool is_same_place(const struct tc_probe *a, const struct tc_probe *b)
{
	return a->kind == b->kind && !strcmp(a->place, b->place) && is_same_file(a->file, b->file);
}

bool tc_probes_have(const struct tc_probes *probes, const struct tc_probe *wanted)
{
	return tc_vec_any(probe, &probes->list,
			  probe->optional <= wanted->optional && is_same_place(probe, wanted));
}

void tc_probes_want(struct tc_probes *probes, struct tc_probe entry, const char *on_return)
{
	if (tc_probes_have(probes, &entry))
		return;
	tc_probes_add(probes, entry);
	if (!on_return)
		return;
	entry.event = tc_arena_format(probes->arena, "%s__return", entry.event);
	entry.fetches = on_return;
	entry.kind = TC_PROBE_RETURN;
	/* Its result is in memory, mostly the caller's frame, which a stack copy has. */
	if (*on_return && !strcmp(entry.event, "posix_memalign__return"))
		entry.call_graph = "dwarf,4096";
	tc_probes_add(probes, entry);
}

const char *tc_probe_event_name(struct tc_arena *arena, const char *function)
{
	/* The analysis demangles a name, but cannot once it is cut short. */
	TC_FREED char *simple =
		strlen(function) > MAX_EVENT_NAME ? tc_function_simple_name(function) : NULL;
	char *name = tc_arena_format(arena, "%s", simple ? simple : function);
	uint32_t hash = 0;

	for (char *letter = name; *letter; letter++) {
		hash = hash * 31 + (unsigned char)*letter;
		if (!isalnum((unsigned char)*letter))
			*letter = '_';
	}
	if (strlen(name) > MAX_EVENT_NAME)
		return tc_arena_format(arena, "%.*s_x%08x", MAX_EVENT_NAME - 10, name, hash);
	return name;
}

struct tc_probe tc_probe_at(struct tc_arena *arena, const struct tc_elf_file *binary,
			    const struct tc_elf_function *function, const char *fetches)
{
	return (struct tc_probe){
		.event = tc_probe_event_name(arena, function->name),
		.file = binary->path,
		.place = tc_arena_format(arena, "0x%lx", function->offset),
		.fetches = fetches,
	};
}

void tc_probes_want_returns(struct tc_probes *probes, const struct tc_elf_file *binary,
			    struct tc_probe probe, const struct tc_returns *returns,
			    const char *fetches)
{
	probe.fetches = tc_arena_format(probes->arena, "%sreturns_to=%s", fetches,
					binary->convention->return_address);
	probe.kind = TC_PROBE_RETURN_INSTRUCTION;
	tc_vec_for(offset, returns) {
		probe.place = tc_arena_format(probes->arena, "0x%lx", *offset);
		if (!tc_vec_any(other, &probes->list,
				!strcmp(other->fetches, probe.fetches) &&
					is_same_place(other, &probe)))
			tc_probes_add(probes, probe);
	}
}
