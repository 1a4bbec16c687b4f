#include "machine/space.h"

/* How many mappings a program has, at most, from its code to its last variable. */
#define MAX_SEGMENTS 16

struct tc_space *tc_space_share(struct tc_space *space)
{
	if (space)
		space->users++;
	return space;
}

static struct tc_space *create(uint64_t version)
{
	struct tc_space *space = tc_alloc(1, sizeof *space);

	space->users = 1;
	space->code_version = space->version = version;
	return space;
}

void tc_space_leave(struct tc_space **space)
{
	for (struct tc_space *left = TC_TAKE(*space); left && --left->users == 0;) {
		struct tc_space *before_exec = left->before_exec;

		free(left->mappings.at);
		free(left);
		left = before_exec;
	}
}

void tc_space_exec(struct tc_space **space, uint64_t version)
{
	struct tc_space *old = *space;
	struct tc_space *fresh = create(version);

	if (old) {
		fresh->before_exec = create(old->version);
		tc_vec_for(mapping, &old->mappings)
			if (mapping->executable)
				tc_vec_push(&fresh->before_exec->mappings, *mapping);
	}
	tc_space_leave(space);
	*space = fresh;
}

static struct tc_space *make_private(struct tc_space **space, uint64_t version)
{
	struct tc_space *shared = *space;

	if (!shared)
		return *space = create(version);
	if (shared->users == 1)
		return shared;
	struct tc_space *own = create(shared->code_version);

	own->is_32_bit = shared->is_32_bit;
	own->before_exec = tc_space_share(shared->before_exec);
	tc_vec_append(&own->mappings, &shared->mappings);
	shared->users--;
	return *space = own;
}

/* The index of the highest mapping that starts at or below the address. */
static size_t first_not_above(const struct tc_space *space, uint64_t address)
{
	size_t low = 0;

	for (size_t high = space->mappings.count; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (space->mappings.at[middle].start > address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void tc_space_map(struct tc_space **space, const struct tc_mapping *mapping, uint64_t version)
{
	if (mapping->end <= mapping->start)
		return;
	struct tc_space *own = make_private(space, version);

	tc_vec_reserve(&own->mappings, own->mappings.count + 2);
	struct tc_mapping *all = own->mappings.at;
	const size_t first = first_not_above(own, mapping->end - 1);
	size_t past = first;
	bool changes_code = mapping->executable;

	for (; past < own->mappings.count && all[past].end > mapping->start; past++)
		changes_code |= all[past].executable;

	struct tc_mapping pieces[3];
	size_t count = 0;

	if (past > first && all[first].end > mapping->end) {
		pieces[count] = all[first];
		pieces[count].file_offset += mapping->end - all[first].start;
		pieces[count++].start = mapping->end;
	}
	pieces[count++] = *mapping;
	if (past > first && all[past - 1].start < mapping->start) {
		pieces[count] = all[past - 1];
		pieces[count++].end = mapping->start;
	}
	memmove(all + first + count, all + past, (own->mappings.count - past) * sizeof *all);
	memcpy(all + first, pieces, count * sizeof *all);
	own->mappings.count += count - (past - first);
	own->version = version;
	if (changes_code)
		own->code_version = version;
}

const struct tc_mapping *tc_space_find(const struct tc_space *space, uint64_t address)
{
	if (!space)
		return NULL;
	const size_t at = first_not_above(space, address);

	return at < space->mappings.count && address < space->mappings.at[at].end
		       ? &space->mappings.at[at]
		       : NULL;
}

const struct tc_mapping *tc_space_code_below(const struct tc_space *space, uint64_t address)
{
	if (!space)
		return NULL;
	const size_t first = first_not_above(space, address);
	const size_t past = TC_MIN(space->mappings.count, first + MAX_SEGMENTS);

	for (size_t at = first; at < past; at++)
		if (space->mappings.at[at].executable)
			return &space->mappings.at[at];
	return NULL;
}
