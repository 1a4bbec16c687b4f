#include "loading.h"

/* A running program meets a new path now and then: an error, a rehash, a deeper recursion. */
#define MANY_PATHS 100

/* What is left from the paths that a process first took up to a time. */
struct first_use {
	uint32_t process;
	uint64_t time_ns;
	int64_t paths, bytes;
};

static int compare_uses(const void *left, const void *right)
{
	const struct first_use *a = left, *b = right;

	return a->process != b->process ? TC_COMPARE(a->process, b->process)
					: TC_COMPARE(a->time_ns, b->time_ns);
}

static struct tc_tree *sum_first_uses(const struct tc_analysis *analysis)
{
	struct tc_tree *uses = tc_tree_create(sizeof(struct first_use), compare_uses);
	const struct first_use *before = NULL;

	tc_rows_for_unsorted(row, analysis) {
		const struct site *site = site_of(row);

		if (site != (void *)row->data || !site->count || !site->process)
			continue;
		struct first_use *use = tc_tree_get(
			uses, &(struct first_use){ site->process->serial, site->growth.first_ns });

		use->paths++;
		use->bytes = tc_capped_sum(use->bytes, site->bytes);
	}
	tc_tree_for(struct first_use, use, uses) {
		if (before && before->process == use->process) {
			use->paths += before->paths;
			use->bytes = tc_capped_sum(use->bytes, before->bytes);
		}
		before = use;
	}
	return uses;
}

bool tc_grew_while_loading(struct tc_loading *loading, const struct site *site)
{
	const uint64_t first_ns = site->growth.first_ns, last_ns = site->growth.last_ns;

	if (!site->process)
		return false;
	if (!loading->first_uses)
		loading->first_uses = sum_first_uses(loading->analysis);
	/* The site's own first use is at or before both. */
	const struct first_use *halfway = tc_tree_floor(
		loading->first_uses,
		&(struct first_use){ site->process->serial, first_ns + (last_ns - first_ns) / 2 });
	const struct first_use *last = tc_tree_floor(
		loading->first_uses, &(struct first_use){ site->process->serial, last_ns });

	return last->paths - halfway->paths >= MANY_PATHS &&
	       last->bytes - halfway->bytes > site->bytes;
}
