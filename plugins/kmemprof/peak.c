#include "peak.h"

/* What one owner has in one row. */
struct holding {
	struct holding *next;
	struct tc_row *row;
	int64_t amount;
};

struct tc_owner {
	const struct tc_life *life;
	struct holding *holdings;
	bool listed; /* in `living` */
};

void tc_peak_init(struct tc_peak *peak, struct tc_analysis *analysis, struct tc_chart *chart)
{
	*peak = (struct tc_peak){ .chart = chart, .analysis = analysis, .owned = true };
	tc_map_init(&peak->owners, 1);
	tc_map_init(&peak->holdings, 2);
}

void tc_peak_deinit(struct tc_peak *peak)
{
	tc_map_deinit(&peak->owners);
	tc_map_deinit(&peak->holdings);
	free(peak->living.at);
	tc_arena_deinit(&peak->arena);
}

void tc_peak_drop_exited(struct tc_peak *peak)
{
	size_t kept = 0;

	tc_vec_for(each, &peak->living) {
		struct tc_owner *owner = *each;

		owner->listed = !owner->life->end_ns;
		if (owner->listed)
			peak->living.at[kept++] = owner;
		for (struct holding *holding = owner->holdings; holding && !owner->listed;
		     holding = holding->next) {
			tc_peak_move(peak, holding->row, owner->life->end_ns, -holding->amount);
			holding->amount = 0;
		}
	}
	peak->living.count = kept;
}

static struct holding *add_holding(struct tc_peak *peak, const struct tc_life *life,
				   struct tc_row *row)
{
	const uint64_t serial = life->serial;
	struct tc_owner *owner = tc_map_ensure(&peak->owners, &serial, &peak->arena, sizeof *owner);
	struct holding *holding = TC_NEW(&peak->arena, struct holding);

	owner->life = life;
	if (!owner->listed)
		tc_vec_push(&peak->living, owner);
	owner->listed = true;
	*holding = (struct holding){ owner->holdings, row };
	return owner->holdings = holding;
}

bool tc_peak_charge_owner(struct tc_peak *peak, const struct tc_pair *pair, int64_t change)
{
	const struct tc_life *life = tc_analysis_owner(peak->analysis, pair->event);
	const uint32_t ended = tc_machine_ended_images(tc_analysis_machine(peak->analysis));

	if (ended != peak->ended_images)
		tc_peak_drop_exited(peak);
	peak->ended_images = ended;
	peak->owned = life;
	if (!life || life->end_ns)
		return !life;
	const uint64_t key[] = { life->serial, pair->row->index };
	struct holding *holding = tc_map_get(&peak->holdings, key);

	if (!holding)
		tc_map_put(&peak->holdings, key, holding = add_holding(peak, life, pair->row));
	if (change < -holding->amount)
		return false;
	holding->amount = tc_capped_sum(holding->amount, change);
	return true;
}
