/* What became of every start and end, as facts under a table and as notes. */
#ifndef TC_ENGINE_ACCOUNTS_H
#define TC_ENGINE_ACCOUNTS_H

#include "engine/analysis.h"

void tc_accounts_add_facts(const struct tc_analysis *analysis, struct tc_table *table);
void tc_accounts_add_notes(struct tc_analysis *analysis);

#endif
