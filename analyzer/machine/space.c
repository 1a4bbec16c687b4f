#include "machine/space.h"

#include <string.h>

struct tc_space *tc_space_share(struct tc_space *space)
{
	if (space)
		space->users++;
	return space;
}

void tc_space_leave(struct tc_space **space)
{
	struct tc_space *left = TC_TAKE(*space);

	if (left && --left->users == 0) {
		free(left->mappings.at);
		free(left);
	}
}

static struct tc_space *make_private(struct tc_space **space, uint64_t version)
{
	struct tc_space *shared = *space;

	if (shared && shared->users == 1)
		return *space;
	struct tc_space *own = tc_alloc(1, sizeof *own);

	own->users = 1;
	own->code_version = shared ? shared->code_version : version;
	if (shared)
		tc_vec_for(mapping, &shared->mappings)
			tc_vec_push(&own->mappings, *mapping);
	tc_space_leave(space);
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
