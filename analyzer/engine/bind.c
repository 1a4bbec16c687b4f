#include "engine/bind.h"

#include "engine/adapters.h"

/* A recording with every system call has some 750; the rest is room for other globs. */
#define MAX_BINDINGS 8192

/* The index that "key", "_key" or "key2" names, where no field hides it; else -1. */
static int key_part_named(const struct tc_binding *binding, const char *name)
{
	const int count = (int)binding->key_terms.count;
	const char *bare = name + (*name == '_');

	if (!tc_starts_with(bare, "key") || (bare[3] && bare[4]) ||
	    tc_type_field(binding->event.type, name))
		return -1;
	const int part = bare[3] ? bare[3] - '1' : count - 1;

	return part >= 0 && part < count ? part : -1;
}

static bool carries_size(const struct tc_binding *binding)
{
	return binding->plan->carries_size && binding->effect == TC_EFFECT_OPEN &&
	       binding->leg_index > 0;
}

static bool starts_allocation(const struct tc_binding *binding)
{
	return binding->plan->request->impl->takes == TC_TAKES_RESOURCES &&
	       binding->plan->rows_at_start && binding->effect == TC_EFFECT_OPEN;
}

/* The name without its "_", if the rule supplies it and no field hides it; else "". */
static const char *rule_name(const struct tc_binding *binding, const char *name)
{
	const char *bare = name + (*name == '_');

	if (strcmp(bare, "size") == 0)
		return binding->event.rule->size || carries_size(binding) ? bare : "";
	if (strcmp(bare, "stem") == 0 || strcmp(bare, "event") == 0 || strcmp(bare, "owner") == 0 ||
	    (strcmp(bare, "lifetime") == 0 && starts_allocation(binding)))
		return tc_type_field(binding->event.type, name) ? "" : bare;
	return "";
}

bool tc_binding_has_name(const struct tc_binding *binding, const char *name)
{
	return tc_terms_find(binding->event.rule->sets, name) || *rule_name(binding, name) ||
	       key_part_named(binding, name) >= 0 || tc_type_has_name(binding->event.type, name);
}

uint32_t tc_mark_at(const struct tc_plan *plan, const char *name)
{
	for (uint32_t i = 0; i < plan->marks.count; i++)
		if (strcmp(plan->marks.at[i].name, name) == 0)
			return i + 1;
	return 0;
}

const struct tc_binding *tc_first_binding(const struct tc_plan *plan, uint32_t leg,
					  enum tc_effect effect)
{
	tc_vec_for(binding, &plan->bindings)
		if ((*binding)->leg_index == leg && (*binding)->effect == effect)
			return *binding;
	return NULL;
}

static struct tc_scope bare_scope(const struct tc_binding *binding)
{
	const struct tc_run *run = binding->plan->run;
	const struct tc_event_type *type = binding->event.type;

	return (struct tc_scope){ run->world, type, run->routes.at[type->index].detail };
}

/* The sets before it were written out when it was read, so it sees none of them. */
static struct tc_error *compile_set(const struct tc_binding *binding, const struct tc_node *set,
				    const struct tc_op **out)
{
	struct tc_binding inner = *binding;
	struct tc_rule rule = *binding->event.rule;

	rule.sets.count = 0;
	inner.event.rule = &rule;
	const struct tc_scope scope = tc_binding_scope(&inner);

	return tc_compile(&scope, set, out);
}

/* A scheduler event is about the task that it is keyed by, whichever task it fired in. */
static const struct tc_node *waiting_task(const struct tc_binding *binding)
{
	if (!tc_starts_with(binding->event.type->name, "sched:"))
		return NULL;
	for (size_t i = 0; i < binding->key_terms.count; i++)
		if (binding->key[i] && binding->key[i]->identity == TC_IDENTITY_TASK)
			return binding->key_terms.at[i].value;
	return NULL;
}

/* An allocation's site says whether the memory is the kernel's. Anything else is a program's. */
static struct tc_error *compile_owner(const struct tc_scope *scope, const struct tc_op **out)
{
	const struct tc_binding *binding = scope->context;
	struct tc_arena *arena = &scope->world->arena;
	const struct tc_node *owner = NULL;

	TC_TRY(tc_parse(binding->plan->recipe->resource || starts_allocation(binding)
				? "owner(stack, site)"
				: "owner(_stack, '')",
			TC_DIALECT_USER, arena, &owner));
	TC_TRY(tc_recipe_expand(binding->plan->recipe, owner, arena, &owner));
	return tc_compile(scope, owner, out);
}

static struct tc_error *binding_hook(const struct tc_scope *scope, const struct tc_node *node,
				     const struct tc_op **out)
{
	const struct tc_binding *binding = scope->context;
	const struct tc_match *event = &binding->event;
	const struct tc_scope bare = bare_scope(binding);

	if (node->type != TC_NODE_NAME)
		return NULL;
	const struct tc_node *set = tc_terms_find(event->rule->sets, node->text);
	const char *own = rule_name(binding, node->text);
	const int part = key_part_named(binding, node->text);

	if (set)
		return compile_set(binding, set, out);
	const struct tc_node *task =
		strcmp(node->text, "cgroup") == 0 ? waiting_task(binding) : NULL;

	if (task)
		return tc_compile(scope, tc_node_cgroup_of(task, &scope->world->arena), out);
	if (part >= 0) {
		/* NULL while the key itself is compiled, so that it cannot refer to itself. */
		*out = binding->key[part];
	} else if (strcmp(own, "size") == 0 && event->rule->size) {
		return tc_compile(&bare, event->rule->size, out);
	} else if (strcmp(own, "size") == 0) {
		*out = tc_op_variable(scope->world, TC_KIND_INT,
				      &binding->plan->carried_size[binding->leg_index]);
	} else if (strcmp(own, "owner") == 0) {
		return compile_owner(scope, out);
	} else if (strcmp(own, "lifetime") == 0) {
		binding->plan->reads_lifetime = true;
		*out = tc_op_variable(scope->world, TC_KIND_DURATION, &binding->plan->lifetime_ns);
	} else if (*own) {
		*out = tc_op_text(scope->world,
				  strcmp(own, "stem") == 0 ? event->stem : binding->event_name);
	}
	return NULL;
}

struct tc_scope tc_binding_scope(const struct tc_binding *binding)
{
	struct tc_scope scope = bare_scope(binding);

	scope.hook = binding_hook;
	scope.context = binding;
	return scope;
}

static struct tc_error *explain_unrecorded(const char *name, const struct tc_event_type *type)
{
	static const struct {
		const char *name, *option;
	} recorded_on_request[] = { { "cpu", "--sample-cpu" },
				    { "addr", "-d" },
				    { "cgroup", "--all-cgroups" },
				    { "weight", "-W" } };

	for (size_t i = 0; i < TC_COUNT_OF(recorded_on_request); i++)
		if (strcmp(name + (*name == '_'), recorded_on_request[i].name) == 0)
			return tc_fail("%s was recorded without its %s; record with %s", type->name,
				       recorded_on_request[i].name, recorded_on_request[i].option);
	if (tc_starts_with(name, "name("))
		return tc_fail("%s: the print format of %s has no names for that field", name,
			       type->name);
	if (type->source == TC_SOURCE_TRACEPOINT && !(type->has & TC_HAS_PAYLOAD))
		return tc_fail("%s was recorded without its raw payload, so it has no field '%s'",
			       type->name, name);
	return NULL;
}

/* An alternative to this binding that does have the field, or NULL. */
static const struct tc_binding *alternative_with(const struct tc_binding *binding, const char *name)
{
	tc_vec_for(other, &binding->plan->bindings)
		if ((*other)->leg_index == binding->leg_index &&
		    (*other)->effect == binding->effect &&
		    (*other)->event.type != binding->event.type &&
		    tc_type_field((*other)->event.type, name))
			return *other;
	return NULL;
}

struct tc_error *tc_explain_missing_name(const char *name, const struct tc_binding *binding,
					 const struct tc_binding *other)
{
	const struct tc_event_type *type = binding->event.type;
	const struct tc_terms lets = binding->plan->recipe->lets;
	struct tc_nearest nearest = { .word = name };
	TC_FREED char *fields = tc_type_list_fields(type, NULL);
	const struct tc_binding *having = alternative_with(binding, name);

	tc_vec_for(rule, &binding->plan->recipe->rules)
		if (rule->mark && strcmp(rule->mark, name) == 0 && rule != binding->event.rule)
			return tc_fail("'%s' is known only for the pairs of delay, with their own "
				       "keys, if %s was recorded",
				       name, rule->pattern);
	TC_TRY(explain_unrecorded(name, type));
	if (having)
		return tc_fail(
			"%s has no '%s', though %s has: write first(%s, OTHER), with a field or "
			"a constant to stand in.\nThe fields of %s are: %s",
			type->name, name, having->event.type->name, name, type->name, fields);
	for (size_t i = 0; i < lets.count; i++)
		tc_nearest_offer(&nearest, lets.at[i].name);
	for (size_t i = 0; i < binding->event.rule->sets.count; i++)
		tc_nearest_offer(&nearest, binding->event.rule->sets.at[i].name);
	tc_type_offer_names(type, &nearest);
	if (other)
		tc_type_offer_names(other->event.type, &nearest);
	struct tc_error *err = other && other->event.type != type
				       ? tc_fail("neither %s nor %s has '%s'", type->name,
						 other->event.type->name, name)
				       : tc_fail("%s has no '%s'", type->name, name);

	if (nearest.best && strcmp(nearest.best, name) != 0)
		return tc_nearest_hint(&nearest, "", err);
	return *fields ? tc_error_append(err, "\nThe fields of %s are: %s", type->name, fields)
		       : err;
}

static bool mentions_side(const struct tc_node *node)
{
	for (uint32_t i = 0; i < node->operand_count; i++)
		if (mentions_side(node->operands[i]))
			return true;
	return node->side != TC_SIDE_BARE;
}

static struct tc_error *compile_on_event(const struct tc_binding *binding,
					 const struct tc_node *node, const struct tc_op **out)
{
	const struct tc_scope scope = tc_binding_scope(binding);
	const char *event = binding->event.type->name;

	if (mentions_side(node))
		return tc_fail_usage("%s: a filter or a key sees one event, so it has no start. or "
				     "end.; --where sees both",
				     event);
	TC_TRY(tc_error_context(tc_compile(&scope, node, out), "%s", event));
	return tc_op_is_missing(*out) ? tc_explain_missing_name((*out)->data, binding, NULL) : NULL;
}

static struct tc_error *compile_mark(struct tc_binding *binding)
{
	struct tc_plan *plan = binding->plan;
	const struct tc_rule *rule = binding->event.rule;
	const struct tc_node *name = NULL;

	if (rule->role == TC_RULE_NOTE) {
		TC_TRY(tc_parse(rule->mark, TC_DIALECT_USER, &plan->arena, &name));
		TC_TRY(compile_on_event(binding, name, &binding->note));
	}
	const enum tc_kind kind = binding->note ? binding->note->kind : TC_KIND_INT;

	if (!tc_mark_at(plan, rule->mark))
		tc_vec_push(&plan->marks,
			    (struct tc_mark){ rule->mark, tc_op_blank(plan->run->world, kind) });
	binding->mark_at = tc_mark_at(plan, rule->mark);
	return tc_kinds_agree(kind, plan->marks.at[binding->mark_at - 1].blank->kind)
		       ? NULL
		       : tc_fail_usage("'%s' is a text for some events and a number for others",
				       rule->mark);
}

static struct tc_error *compile_binding(struct tc_binding *binding)
{
	const struct tc_rule *rule = binding->event.rule;
	const struct tc_op *filter = NULL, *size = NULL;

	for (size_t i = 0; i < binding->key_terms.count; i++) {
		const struct tc_op *part = NULL;

		TC_TRY(compile_on_event(binding, binding->key_terms.at[i].value, &part));
		binding->key[i] = part;
	}
	if (rule->filter)
		TC_TRY(compile_on_event(binding, rule->filter, &filter));
	if (rule->size)
		TC_TRY(compile_on_event(binding, rule->size, &size));
	if ((filter && !tc_kind_is_number(filter->kind)) ||
	    (size && !tc_kind_is_number(size->kind)))
		return tc_fail_usage("%s: a filter or a size cannot be a text",
				     binding->event.type->name);
	if (rule->role == TC_RULE_SHRINK && !size)
		return tc_fail_usage("%s: shrink needs a size=", binding->event.type->name);
	if (rule->mark)
		TC_TRY(compile_mark(binding));
	binding->filter = tc_test_of(filter);
	binding->size = size;
	return rule->match ? compile_on_event(binding, rule->match, &binding->match) : NULL;
}

/*
 * A chain's rows are told apart by the names of their two events, so an event that comes again gets
 * its stage's number. Only the first and the last can share a name, if no leg joins them.
 */
static const char *name_event(struct tc_plan *plan, const struct tc_match *event)
{
	const struct tc_rule *rule = event->rule;
	const uint32_t first_rival = rule->stage == plan->leg_count;

	if (rule->alias)
		return rule->alias;
	for (size_t i = 0; plan->leg_count > 1 && i < plan->bindings.count; i++) {
		const struct tc_match *other = &plan->bindings.at[i]->event;

		if (other->type == event->type && other->rule->role == TC_RULE_STAGE &&
		    !other->rule->alias && other->rule->stage >= first_rival &&
		    other->rule->stage < rule->stage)
			return tc_arena_format(&plan->arena, "%s#%u", event->type->name,
					       rule->stage + 1);
	}
	return event->type->name;
}

static struct tc_error *add_binding(struct tc_plan *plan, const struct tc_match *event,
				    enum tc_effect effect, uint32_t leg_index)
{
	struct tc_binding *binding = TC_NEW(&plan->arena, struct tc_binding);
	const struct tc_rule *rule = event->rule;

	if (plan->bindings.count == MAX_BINDINGS)
		return tc_fail("the rules match more than %d events", MAX_BINDINGS);
	*binding = (struct tc_binding){
		.plan = plan,
		.leg_index = leg_index,
		.index = (uint32_t)plan->bindings.count,
		.effect = effect,
		.event = *event,
		.event_name = name_event(plan, event),
	};
	if (effect == TC_EFFECT_OPEN && rule->next_key.count)
		binding->key_terms = rule->next_key;
	else if (effect != TC_EFFECT_SAMPLE)
		binding->key_terms = rule->key.count ? rule->key : plan->recipe->key;
	for (size_t i = 0; effect == TC_EFFECT_SAMPLE && i < plan->bindings.count; i++)
		if (plan->bindings.at[i]->event.type == event->type)
			binding->earlier = plan->bindings.at[i];
	tc_vec_push(&plan->bindings, binding);
	return compile_binding(binding);
}

static struct tc_error *bind_event(struct tc_plan *plan, const struct tc_match *event)
{
	const struct tc_rule *rule = event->rule;
	const struct tc_host *adapter = plan->run->routes.at[event->type->index].adapter;

	/* Rows that are settled at the start come too early for it, and -k may not fit its key. */
	if (rule->mark &&
	    (plan->rows_at_start || plan->leg_count > 1 || (plan->request->key && rule->key.count)))
		return NULL;
	if (plan->request->impl->takes == TC_TAKES_SAMPLES)
		return add_binding(plan, event, TC_EFFECT_SAMPLE, 0);
	for (size_t i = 0; tc_adapter_input(adapter, i); i++)
		TC_TRY(tc_check_pairable(plan->run->recording, tc_adapter_input(adapter, i)));
	TC_TRY(tc_check_pairable(plan->run->recording, event->type));
	if (rule->role != TC_RULE_STAGE) {
		for (uint32_t leg = 0; leg < plan->leg_count; leg++)
			TC_TRY(add_binding(plan, event, TC_EFFECT_CANCEL, leg));
		return NULL;
	}
	if (rule->stage || plan->recipe->cycle)
		TC_TRY(add_binding(plan, event, TC_EFFECT_CLOSE,
				   (rule->stage ? rule->stage : plan->leg_count) - 1));
	return rule->stage < plan->leg_count ? add_binding(plan, event, TC_EFFECT_OPEN, rule->stage)
					     : NULL;
}

/* A tid in one event may be a plain int in another; a pid against anything else is a number. */
static enum tc_identity shared_identity(enum tc_identity a, enum tc_identity b)
{
	if (a == b)
		return a;
	return TC_MIN(a, b) == TC_IDENTITY_NONE && TC_MAX(a, b) == TC_IDENTITY_TASK
		       ? TC_IDENTITY_TASK
		       : TC_IDENTITY_NONE;
}

static struct tc_error *check_keys_agree(const struct tc_binding *a, const struct tc_binding *b)
{
	const char *a_name = a->event.type->name, *b_name = b->event.type->name;

	if (a->key_terms.count != b->key_terms.count)
		return tc_fail_usage("the key of %s has %zu part(s), but that of %s has %zu",
				     a_name, a->key_terms.count, b_name, b->key_terms.count);
	for (size_t i = 0; i < a->key_terms.count; i++)
		if (!tc_kinds_agree(a->key[i]->kind, b->key[i]->kind))
			return tc_fail_usage("'%s' of %s can never equal '%s' of %s: one is a text",
					     a->key_terms.at[i].name, a_name,
					     b->key_terms.at[i].name, b_name);
	return NULL;
}

static struct tc_error *settle_key(const struct tc_plan *plan, uint32_t leg)
{
	struct tc_leg_key *key = &plan->keys[leg];
	const struct tc_binding *first = NULL;
	bool loaded = true, as_wide_as_tid = true;

	tc_vec_for(each, &plan->bindings) {
		const struct tc_binding *binding = *each;

		if (binding->leg_index != leg)
			continue;
		first = first ? first : binding;
		TC_TRY(check_keys_agree(first, binding));
		key->parts = (uint32_t)binding->key_terms.count;
		loaded &= key->parts == 1 && binding->key[0]->form == TC_OP_LOAD;
		as_wide_as_tid &= loaded && binding->key[0]->load.mask == UINT32_MAX;
		for (uint32_t i = 0; i < key->parts; i++)
			key->identities[i] = binding == first
						     ? binding->key[i]->identity
						     : shared_identity(key->identities[i],
								       binding->key[i]->identity);
	}
	for (uint32_t i = 0; i < key->parts; i++)
		key->by_cpu |= key->identities[i] == TC_IDENTITY_CPU;
	if (as_wide_as_tid && key->identities[0] == TC_IDENTITY_TASK)
		key->form = TC_KEY_TASK;
	else if (loaded && key->identities[0] < TC_IDENTITY_TASK)
		key->form = TC_KEY_FIELD;
	else
		key->form = TC_KEY_ANY;
	return NULL;
}

/* On a stack, an end unwinds to the start that it matches: by match=, or else by their stems. */
static struct tc_error *settle_dup(struct tc_plan *plan)
{
	bool calls = true, by_stem = true;
	size_t with_match = 0, without = 0;

	tc_vec_for(binding, &plan->bindings) {
		const struct tc_match *event = &(*binding)->event;

		if ((*binding)->effect == TC_EFFECT_OPEN) {
			calls &= tc_partner_type(&plan->run->catalog, event->type, "",
						 TC_RETURN_SUFFIX) != NULL;
		} else if ((*binding)->effect == TC_EFFECT_CLOSE) {
			calls &= tc_ends_with(event->type->name, TC_RETURN_SUFFIX);
			by_stem &= event->rule->stem || event->rule->stem_prefix;
		}
	}
	plan->dup = plan->recipe->dup ? plan->recipe->dup : calls ? TC_DUP_STACK : TC_DUP_LAST;
	if (plan->dup == TC_DUP_ALTERNATE &&
	    (plan->leg_count > 1 || plan->keys->form != TC_KEY_TASK || plan->rows_at_start))
		plan->dup = TC_DUP_FIRST;
	tc_vec_for(each, &plan->bindings) {
		struct tc_binding *binding = *each;

		if (!binding->match && (calls || by_stem) && plan->dup == TC_DUP_STACK)
			binding->match = tc_op_text(plan->run->world, binding->event.stem);
		if (binding->effect != TC_EFFECT_CANCEL)
			++*(binding->match ? &with_match : &without);
	}
	return with_match && without ? tc_fail_usage("match= is needed on every stage, or on none")
				     : NULL;
}

struct tc_error *tc_plan_bind(struct tc_plan *plan, const struct tc_matches *matches)
{
	const struct tc_recipe *recipe = plan->recipe;
	const bool pairs = plan->request->impl->takes != TC_TAKES_SAMPLES;

	plan->leg_count = pairs ? recipe->stage_count - !recipe->cycle : 1;
	plan->keys = tc_arena_alloc(&plan->arena, plan->leg_count * sizeof *plan->keys);
	tc_vec_for(match, &matches->list)
		plan->carries_size |= match->rule->size && plan->leg_count > 1;
	tc_vec_for(match, &matches->list)
		TC_TRY(bind_event(plan, match));
	for (uint32_t i = 0; i < plan->leg_count; i++)
		TC_TRY(settle_key(plan, i));
	return pairs ? settle_dup(plan) : NULL;
}
