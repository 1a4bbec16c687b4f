#include "machine/space.h"

#include "base/map.h"

/* How many mappings a program has, at most, from its code to its last variable. */
#define MAX_SEGMENTS 16

/*
 * A treap by address, whose nodes are shared among spaces. A change copies only the shared nodes on
 * its path, so a child that maps one page costs a logarithm of its parent's mappings.
 */
struct tc_space_node {
	struct tc_space_node *lower, *higher;
	struct tc_mapping mapping;
	uint32_t users, priority;
};

static struct tc_space_node *share_node(struct tc_space_node *node)
{
	if (node)
		node->users++;
	return node;
}

static void leave_node(struct tc_space_node *node)
{
	if (!node || --node->users)
		return;
	leave_node(node->lower);
	leave_node(node->higher);
	free(node);
}

/* Trades a share of a node for one that may be changed. */
static struct tc_space_node *own_node(struct tc_space_node *node)
{
	if (node->users == 1)
		return node;
	struct tc_space_node *own = tc_alloc(1, sizeof *own);

	*own = (struct tc_space_node){ share_node(node->lower), share_node(node->higher),
				       node->mapping, 1, node->priority };
	node->users--;
	return own;
}

/* Takes over the tree. `below` gets the mappings that start below the address. */
static void split(struct tc_space_node *tree, uint64_t address, struct tc_space_node **below,
		  struct tc_space_node **rest)
{
	while (tree) {
		struct tc_space_node *node = own_node(tree);

		if (node->mapping.start < address) {
			*below = node;
			below = &node->higher;
			tree = node->higher;
		} else {
			*rest = node;
			rest = &node->lower;
			tree = node->lower;
		}
	}
	*below = *rest = NULL;
}

/* Takes over both trees. */
static struct tc_space_node *join(struct tc_space_node *lower, struct tc_space_node *higher)
{
	if (!lower || !higher)
		return lower ? lower : higher;
	if (lower->priority > higher->priority) {
		lower = own_node(lower);
		lower->higher = join(lower->higher, higher);
		return lower;
	}
	higher = own_node(higher);
	higher->lower = join(lower, higher->lower);
	return higher;
}

static struct tc_space_node *create_node(struct tc_space *space, const struct tc_mapping *mapping)
{
	struct tc_space_node *node = tc_alloc(1, sizeof *node);

	/* Knuth's generator. Its seed is random, so no recording can make the tree deep. */
	space->random = space->random * 6364136223846793005U + 1442695040888963407U;
	*node = (struct tc_space_node){ .mapping = *mapping, 1, (uint32_t)(space->random >> 32) };
	return node;
}

static bool has_code(const struct tc_space_node *tree)
{
	return tree &&
	       (tree->mapping.executable || has_code(tree->lower) || has_code(tree->higher));
}

struct tc_space *tc_space_share(struct tc_space *space)
{
	if (space)
		space->users++;
	return space;
}

static struct tc_space *create(uint64_t version, struct tc_space_node *mappings)
{
	struct tc_space *space = tc_alloc(1, sizeof *space);

	*space = (struct tc_space){ version, version, .users = 1, .mappings = share_node(mappings),
				    .random = tc_random_seed() };
	return space;
}

void tc_space_leave(struct tc_space **space)
{
	for (struct tc_space *left = TC_TAKE(*space); left && --left->users == 0;) {
		struct tc_space *before_exec = left->before_exec;

		leave_node(left->mappings);
		free(left);
		left = before_exec;
	}
}

void tc_space_exec(struct tc_space **space, uint64_t version)
{
	const struct tc_space *old = *space;
	struct tc_space *fresh = create(version, NULL);

	if (old) {
		fresh->before_exec = create(old->version, old->mappings);
		fresh->before_exec->shows_only_code = true;
	}
	tc_space_leave(space);
	*space = fresh;
}

static struct tc_space *make_private(struct tc_space **space, uint64_t version)
{
	struct tc_space *shared = *space;

	if (!shared)
		return *space = create(version, NULL);
	if (shared->users == 1)
		return shared;
	struct tc_space *own = create(shared->code_version, shared->mappings);

	own->is_32_bit = shared->is_32_bit;
	own->before_exec = tc_space_share(shared->before_exec);
	shared->users--;
	return *space = own;
}

/* Makes two mappings of one that has the address inside it. */
static void cut_at(struct tc_space *space, uint64_t address)
{
	const struct tc_mapping *found = tc_space_find(space, address);
	struct tc_space_node *below, *rest;

	if (!found || found->start == address)
		return;
	struct tc_mapping tail = *found;

	tail.file_offset += address - tail.start;
	tail.start = address;
	split(space->mappings, address, &below, &rest);
	/* The split has made the last node below it this space's own. */
	((struct tc_mapping *)tc_space_at_or_below(&(struct tc_space){ .mappings = below },
						   address))
		->end = address;
	space->mappings = join(below, join(create_node(space, &tail), rest));
}

void tc_space_map(struct tc_space **space, const struct tc_mapping *mapping, uint64_t version)
{
	if (mapping->end <= mapping->start)
		return;
	struct tc_space *own = make_private(space, version);
	struct tc_space_node *below, *replaced, *above;

	cut_at(own, mapping->start);
	cut_at(own, mapping->end);
	split(own->mappings, mapping->start, &below, &above);
	split(above, mapping->end, &replaced, &above);
	own->version = version;
	if (mapping->executable || has_code(replaced))
		own->code_version = version;
	leave_node(replaced);
	own->mappings = join(below, join(create_node(own, mapping), above));
}

const struct tc_mapping *tc_space_at_or_below(const struct tc_space *space, uint64_t address)
{
	const struct tc_mapping *found = NULL;

	for (const struct tc_space_node *node = space ? space->mappings : NULL; node;) {
		if (node->mapping.start > address) {
			node = node->lower;
			continue;
		}
		found = &node->mapping;
		node = address < found->end ? NULL : node->higher;
	}
	return found;
}

const struct tc_mapping *tc_space_before(const struct tc_space *space,
					 const struct tc_mapping *mapping)
{
	return mapping->start ? tc_space_at_or_below(space, mapping->start - 1) : NULL;
}

const struct tc_mapping *tc_space_find(const struct tc_space *space, uint64_t address)
{
	const struct tc_mapping *found = tc_space_at_or_below(space, address);

	return found && address < found->end && (found->executable || !space->shows_only_code)
		       ? found
		       : NULL;
}

const struct tc_mapping *tc_space_code_below(const struct tc_space *space, uint64_t address)
{
	const struct tc_mapping *mapping = tc_space_at_or_below(space, address);

	for (size_t i = 0; mapping && i < MAX_SEGMENTS; i++) {
		if (mapping->executable)
			return mapping;
		mapping = tc_space_before(space, mapping);
	}
	return NULL;
}
