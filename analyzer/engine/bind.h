/* Tying a recipe's rules to a recording's events: legs, filters and keys. */
#ifndef TC_ENGINE_BIND_H
#define TC_ENGINE_BIND_H

#include "engine/plan.h"

/* What an event does. One sample closes, then cancels, then opens. */
enum tc_effect {
	TC_EFFECT_CLOSE,
	TC_EFFECT_CANCEL,
	TC_EFFECT_OPEN,
	TC_EFFECT_SAMPLE,
};

/* A value that a start works out and keeps, for the part of an expression that is its alone. */
struct tc_saved_value {
	const struct tc_node *node;
	const struct tc_op *op; /* reads it back; or a constant, or missing */
};

#define TC_OPS_LISTS 16

/* One type of event in one role on one leg. */
struct tc_binding {
	struct tc_test filter;
	/* Where a start saves its pair's whole group, or 0. It notes that row, if it exists. */
	uint32_t group_at;
	/* Copies of what a key that is one task needs, to shorten the chain of loads. */
	uint32_t tid_offset;
	const struct tc_task_cache *tasks;
	const struct tc_op *key[TC_KEY_PARTS];
	struct tc_leg *leg; /* set by the matcher */
	struct tc_plan *plan;
	TC_VEC(const struct tc_op *) saves; /* fill saved[1] and on */
	const struct tc_op *match, *size;
	const struct tc_op *note; /* NULL for a count */
	uint32_t mark_at;	  /* where a start saves what this counts or notes, or 0 */
	/* For samples: another rule for this type, which has first pick. */
	const struct tc_binding *earlier;
	struct tc_pair_ops *
		*ops_by_start;		 /* of an end: lists, by the index of the start's binding */
	struct tc_pair_ops *lone_ops;	 /* without the other half */
	struct tc_pair_ops *opening_ops; /* for the start while its event is at hand */
	uint32_t index;
	enum tc_effect effect;
	uint32_t leg_index;
	struct tc_match event;
	const char *event_name; /* as rows show it */
	struct tc_terms key_terms;
	TC_VEC(struct tc_saved_value) saved_values;
};

struct tc_error *tc_plan_bind(struct tc_plan *plan, const struct tc_matches *matches);
const struct tc_binding *tc_first_binding(const struct tc_plan *plan, uint32_t leg,
					  enum tc_effect effect);
/* Where a start saves the mark of that name, or 0. */
uint32_t tc_mark_at(const struct tc_plan *plan, const char *name);
/* For expressions on one event, with the names that its rule adds. */
struct tc_scope tc_binding_scope(const struct tc_binding *binding);
bool tc_binding_has_name(const struct tc_binding *binding, const char *name);
/* The error for a name that neither has. `other` may be NULL. */
struct tc_error *tc_explain_missing_name(const char *name, const struct tc_binding *binding,
					 const struct tc_binding *other);

#endif
