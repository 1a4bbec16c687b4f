#include "tree.h"

#include "common/unfinished.h"

/* Fewer unreturned calls inside one another could be recursion that the recording cut short. */
#define PILE_OF_CALLS 4

/* To a child; or, where recursion is folded, back to an ancestor. */
struct tc_call_edge {
	const struct tc_call_node *from;
	const char *name;
	struct tc_call_node *to;
	struct tc_call_edge *followed_by; /* the sibling that was last taken after it */
};

static int compare_addresses(const void *a, const void *b)
{
	return TC_COMPARE((uintptr_t)a, (uintptr_t)b);
}

static int compare_edges(const void *left, const void *right)
{
	const struct tc_call_edge *a = left, *b = right;

	return a->from != b->from ? compare_addresses(a->from, b->from)
				  : compare_addresses(a->name, b->name);
}

static int compare_calls(const void *left, const void *right)
{
	const struct tc_calls *a = left, *b = right;

	return a->node != b->node ? compare_addresses(a->node, b->node)
				  : compare_addresses(a->row, b->row);
}

struct tc_error *tc_call_tree_begin(void *state, struct tc_analysis *analysis)
{
	struct tc_call_tree *tree = state;

	tree->analysis = analysis;
	tc_map_init(&tree->functions, 1);
	tc_map_init(&tree->innermost, 3);
	tree->edges = tc_tree_create(sizeof(struct tc_call_edge), compare_edges);
	tree->calls = tc_tree_create(sizeof(struct tc_calls), compare_calls);
	if (tc_analysis_unit(analysis) != TC_KIND_DURATION)
		return tc_fail("a call tree adds up times, so --value must be one: write ns(...)");
	TC_TRY(tc_analysis_want_at_open(analysis, "start.__probe_ip", &tree->probe_ip));
	return tc_analysis_want(analysis, "start._stem", &tree->name);
}

static struct tc_function *function_named(struct tc_call_tree *tree, const char *name,
					  const struct tc_event_type *entry)
{
	const uint64_t key = (uintptr_t)name;
	struct tc_function *function =
		tc_map_ensure(&tree->functions, &key, &tree->arena, sizeof *function);

	if (function->name)
		return function;
	function->name = name;
	function->in_kernel = tc_glob_matches("@(probe|kprobes|fprobes):*", entry->name);
	function->bit = UINT64_C(1) << (tree->functions.count - 1) % 64;
	return function;
}

static bool can_fold_to(const struct tc_call_tree *tree, const struct tc_call_node *node)
{
	return node->depth >= (tree->fold_recursion ? 1 : TC_CALL_FOLD_DEPTH);
}

static struct tc_call_node *add_child(struct tc_call_tree *tree, struct tc_call_node *parent,
				      struct tc_function *function)
{
	for (struct tc_call_node *above = parent; can_fold_to(tree, above); above = above->parent)
		if (above->function == function)
			return above;
	struct tc_call_node *node = TC_NEW(&tree->arena, struct tc_call_node);

	*node = (struct tc_call_node){ parent, function, parent->depth + 1 };
	tc_vec_push(&tree->nodes, node);
	return node;
}

static struct tc_call_node *child_of(struct tc_call_tree *tree, struct tc_call_node *parent,
				     const struct tc_pair *start)
{
	const char *name = tc_pair_get(start, tree->name).text;
	struct tc_call_edge *edge = parent->last_edge;

	/* Callees tend to come in the same order each time. */
	if (edge && edge->name != name)
		edge = edge->followed_by;
	if (!edge || edge->name != name) {
		edge = tc_tree_get(tree->edges, &(struct tc_call_edge){ parent, name });
		if (parent->last_edge)
			parent->last_edge->followed_by = edge;
	}
	if (!edge->to)
		edge->to = add_child(tree, parent, function_named(tree, name, start->start_type));
	parent->last_edge = edge;
	return edge->to;
}

static void nest(struct tc_call_tree *tree, const struct tc_frame *frame, const void *of,
		 struct tc_nesting *nesting)
{
	const uint64_t key[] = { (uintptr_t)frame->base, (uintptr_t)frame->calls->row,
				 (uintptr_t)of };

	nesting->outer = tc_map_put(&tree->innermost, key, nesting);
}

/* `covered_ns` is the time that this call and those nested in it have counted. */
static void unnest(struct tc_call_tree *tree, const struct tc_frame *frame, const void *of,
		   const struct tc_nesting *nesting, uint64_t covered_ns)
{
	const uint64_t key[] = { (uintptr_t)frame->base, (uintptr_t)frame->calls->row,
				 (uintptr_t)of };

	if (nesting->outer) {
		nesting->outer->inner_ns += covered_ns;
		tc_map_put(&tree->innermost, key, nesting->outer);
	} else {
		tc_map_take(&tree->innermost, key);
	}
}

/* perf probe puts one event on a function and on its PLT stub, so one call can enter twice. */
static bool repeats_entry(const struct tc_call_tree *tree, const struct tc_pair *start,
			  uint64_t probe_ip)
{
	const struct tc_frame *caller = start->parent;

	return caller && caller->probe_ip && caller->probe_ip != probe_ip && !caller->callees &&
	       caller->node->function->name == tc_pair_get(start, tree->name).text;
}

void tc_call_tree_open(void *state, const struct tc_pair *start)
{
	struct tc_call_tree *tree = state;
	struct tc_frame *frame = start->own;
	const struct tc_frame *caller = start->parent;
	const uint64_t probe_ip = tree->probe_ip.found ? tc_pair_get(start, tree->probe_ip).u : 0;

	frame->repeats = repeats_entry(tree, start, probe_ip);
	struct tc_call_node *node =
		frame->repeats ? caller->node
			       : child_of(tree, caller ? caller->node : &tree->root, start);

	frame->node = node;
	frame->probe_ip = frame->repeats || node->function->in_kernel ? 0 : probe_ip;
	frame->base = caller ? caller->base : frame;
	if (!start->row || frame->repeats)
		return;
	if (!node->last_calls || node->last_calls->row != start->row)
		node->last_calls = tc_tree_get(tree->calls, &(struct tc_calls){ node, start->row });
	frame->calls = node->last_calls;
	frame->calls->entries++;
	nest(tree, frame, node->function, &frame->of_function);
	if (can_fold_to(tree, node))
		nest(tree, frame, node, &frame->of_node);
	node->function->nested += frame->of_function.outer != NULL;
	frame->calls->recursive += frame->of_function.outer != NULL;
}

/* A call that is not `timed` hands on the time of its callees as if they were its caller's. */
static void close_frame(struct tc_call_tree *tree, const struct tc_pair *pair, bool timed)
{
	const struct tc_frame *frame = pair->own;
	struct tc_frame *caller = pair->parent;
	struct tc_function *function = frame->node->function;
	const uint64_t time_ns = (uint64_t)pair->value;

	if (frame->repeats) {
		caller->callees |= frame->callees;
		caller->callees_ns += frame->callees_ns;
		return;
	}
	if (pair->end_type && !pair->lossy) {
		function->returned++;
		function->callees |= frame->callees;
	}
	if (caller) {
		caller->callees |= frame->callees | function->bit;
		caller->callees_ns += timed ? time_ns : frame->callees_ns;
	}
	if (!frame->calls)
		return;
	unnest(tree, frame, function, &frame->of_function,
	       timed ? time_ns : frame->of_function.inner_ns);
	if (can_fold_to(tree, frame->node))
		unnest(tree, frame, frame->node, &frame->of_node,
		       timed ? time_ns : frame->of_node.inner_ns);
}

void tc_call_tree_two(void *state, const struct tc_pair *pair)
{
	const struct tc_frame *frame = pair->own;
	struct tc_calls *calls = frame->calls;
	const uint64_t time_ns = (uint64_t)pair->value;

	if (!frame->repeats) {
		tc_hist_add(&calls->times, pair->value);
		calls->self_ns += time_ns - frame->callees_ns;
		calls->node_ns += time_ns - frame->of_node.inner_ns;
		calls->function_ns += time_ns - frame->of_function.inner_ns;
	}
	close_frame(state, pair, true);
}

void tc_call_tree_remaining(void *state, const struct tc_pair *start, enum tc_fate why)
{
	const struct tc_call_tree *tree = state;
	const struct tc_frame *frame = start->own;

	if (!frame->repeats) {
		frame->calls->abandoned += why == TC_FATE_ABANDONED;
		frame->calls->open += why == TC_FATE_OPEN || why == TC_FATE_EXITED;
		frame->node->function->abandoned += why == TC_FATE_ABANDONED && !start->lossy;
		if (tc_is_unfinished(tree->analysis, start, why)) {
			tc_hist_add(&frame->calls->unfinished, start->value);
			if (!frame->callees)
				tc_hist_add(&frame->calls->unfinished_last, start->value);
		}
	}
	close_frame(state, start, false);
}

void tc_call_tree_unselected(void *state, const struct tc_pair *pair)
{
	close_frame(state, pair, pair->end_type != NULL);
}

/*
 * Whether calls of the function stay open after they are over. No call that returned had another
 * inside it, so it is not recursive, yet they pile up; or it was unwound in the kernel, which has
 * no longjmp.
 */
static bool misses_returns(const struct tc_function *function)
{
	if (function->callees & function->bit)
		return false;
	if (function->in_kernel)
		return function->nested || function->abandoned;
	return function->nested >= PILE_OF_CALLS && function->returned;
}

int64_t tc_calls_recursive(const struct tc_calls *calls)
{
	return calls->node->doubtful ? 0 : calls->recursive;
}

/* A doubtful call is no parent of a function that it was never seen to call and then return. */
static const struct tc_call_node *true_parent(const struct tc_call_node *node)
{
	const struct tc_call_node *parent = node->parent;

	while (parent->doubtful && !(parent->function->callees & node->function->bit))
		parent = parent->parent;
	return parent;
}

static void add_notes(const struct tc_call_tree *tree, struct tc_analysis *analysis,
		      const struct tc_call_node *node, const struct tc_call_node *shown_parent)
{
	if (shown_parent != node->parent && misses_returns(node->parent->function))
		tc_analysis_note(analysis,
				 "returns of %s are missing, so what came after those calls is "
				 "shown beside them, not inside",
				 node->parent->function->shown);
	if (tc_stack_frames(node->path).count >= TC_CALL_FOLD_DEPTH && !tree->fold_recursion)
		tc_analysis_note(analysis, "recursion is folded from depth %d on",
				 TC_CALL_FOLD_DEPTH);
}

/* Overloads demangle alike, so each of those keeps its symbol too. */
static void demangle_functions(struct tc_call_tree *tree, struct tc_analysis *analysis)
{
	struct tc_pool *pool = tc_analysis_pool(analysis);
	struct tc_map namesakes;

	tc_map_init(&namesakes, 1);
	tc_map_for(slot, &tree->functions) {
		struct tc_function *function = slot->value;
		const char *name = function->name, *colon = strchr(name, ':');
		const char *symbol = colon ? colon + 1 : name;
		const char *plain = tc_pool_format(
			pool, "%.*s%s", (int)(symbol - name), name,
			*symbol == '_' ? tc_machine_demangle(tc_analysis_machine(analysis), symbol)
				       : symbol);
		struct tc_function *other =
			tc_map_put(&namesakes, &(uint64_t){ (uintptr_t)plain }, function);

		function->shown = plain;
		if (other) {
			function->shown = tc_pool_format(pool, "%s [%s]", plain, name);
			other->shown = tc_pool_format(pool, "%s [%s]", plain, other->name);
		}
	}
	tc_map_deinit(&namesakes);
}

void tc_call_tree_settle(void *state, struct tc_analysis *analysis)
{
	struct tc_call_tree *tree = state;
	struct tc_pool *pool = tc_analysis_pool(analysis);
	TC_VEC(const char *) names = { 0 };

	demangle_functions(tree, analysis);
	tree->root.path = tc_pool_frames(pool, (struct tc_frames){ 0 });
	tc_vec_for(each, &tree->nodes) {
		struct tc_call_node *node = *each;
		const struct tc_call_node *parent = true_parent(node);
		const struct tc_frames above = tc_stack_frames(parent->path);
		const uint32_t depth = above.count;

		node->doubtful = misses_returns(node->function) ||
				 (!node->function->returned && node->parent->doubtful);
		tc_vec_reserve(&names, (size_t)depth + 1);
		for (uint32_t i = 0; i < depth; i++)
			names.at[i] = tc_frame(above, i);
		names.at[depth] = node->function->shown;
		node->path = tc_pool_frames(pool, (struct tc_frames){ names.at, depth + 1 });
		add_notes(tree, analysis, node, parent);
	}
	free(names.at);
}

void tc_call_tree_end(void *state, struct tc_analysis *analysis)
{
	struct tc_call_tree *tree = state;

	tc_tree_for(struct tc_calls, calls, tree->calls) {
		tc_hist_deinit(&calls->times);
		tc_hist_deinit(&calls->unfinished);
		tc_hist_deinit(&calls->unfinished_last);
	}
	tc_tree_destroy(tree->calls);
	tc_tree_destroy(tree->edges);
	tc_map_deinit(&tree->functions);
	tc_map_deinit(&tree->innermost);
	tc_arena_deinit(&tree->arena);
	free(tree->nodes.at);
}
