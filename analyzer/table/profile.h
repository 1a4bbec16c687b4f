/* A profile: the stacks of one table, each with a weight. */
#ifndef TC_TABLE_PROFILE_H
#define TC_TABLE_PROFILE_H

#include "table/table.h"

/* A column that can give a stack its width. */
struct tc_weight {
	size_t column;
	const char *name;
	enum tc_kind kind;
};

#define TC_MAX_WEIGHTS 16

/* The first is the default. */
struct tc_weights {
	struct tc_weight at[TC_MAX_WEIGHTS];
	size_t count;
};

/* None if the table has no stacks. */
struct tc_weights tc_table_weights(const struct tc_table *table);

struct tc_profile {
	const struct tc_table *table;
	struct tc_weight weight;
	bool reversed; /* stacks grow from their leaves */
};

/* The first table with rows and this weight, or its default for NULL. Notes what it left out. */
struct tc_error *tc_profile_choose(struct tc_result *result, const char *weigh,
				   struct tc_profile *profile);

/* Adds the time so far of what had not ended. If any, `*copy` becomes the profile's table. */
struct tc_error *tc_profile_add_open(struct tc_profile *profile, struct tc_table **copy);

static inline int64_t tc_profile_weight(const struct tc_profile *profile, const union tc_value *row)
{
	return tc_table_cell(profile->table, row, profile->weight.column).i;
}

#endif
