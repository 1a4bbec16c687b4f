/* The engine's side of replays: the one further read, for the windows of all analyses. */
#ifndef TC_ENGINE_REPLAY_H
#define TC_ENGINE_REPLAY_H

#include "engine/run.h"

/* Between `settle` and `report`. Reads nothing if no window was asked for. */
struct tc_error *tc_replays_fill(struct tc_run *run, const struct tc_symbol_options *symbols);
/* After `report`: the note on frames that got no name. These two accept NULL. */
void tc_replays_settle(struct tc_replays *replays);
void tc_replays_destroy(struct tc_replays *replays);

#endif
