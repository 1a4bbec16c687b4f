/* mem: sampled loads and stores, by the level of memory that served them. */
#include <linux/perf_event.h>
#include <tracecat/tracecat.h>

/* Not the kernel's bit fields: older headers lack the newer ones. */
#define FIELD(source, shift, bits) ((unsigned)((source) >> (shift)) & ((1U << (bits)) - 1))
#define LEVEL_NUMBER_SHIFT 33
#define REMOTE_SHIFT 37
#define MORE_SNOOP_SHIFT 38

/* The samples of one row that have one data source. */
struct accesses {
	uint64_t source;
	uint64_t samples, weight;
	struct tc_hist latency; /* of those that have one */
	struct accesses *next;
};

struct mem {
	struct tc_want source, weight;
	struct tc_map by_source; /* and by row */
	struct tc_arena arena;
};

static const char *op_of(uint64_t source)
{
	const unsigned op = FIELD(source, PERF_MEM_OP_SHIFT, 5);

	if (op & PERF_MEM_OP_LOAD)
		return op & PERF_MEM_OP_STORE ? "load+store" : "load";
	if (op & PERF_MEM_OP_STORE)
		return "store";
	if (op & PERF_MEM_OP_PFETCH)
		return "prefetch";
	return op & PERF_MEM_OP_EXEC ? "exec" : "unknown";
}

static const char *numbered_level(uint64_t source)
{
	static const char *const names[16] = { NULL,	 "L1",	  "L2",	 "L3",	     "L4",
					       "L2 MHB", "MSC",	  "L0",	 "uncached", "CXL",
					       "I/O",	 "cache", "LFB", "RAM",	     "PMEM" };

	return names[FIELD(source, LEVEL_NUMBER_SHIFT, 4)];
}

/* Before Linux 4.14 there was a bit for each level, and several bits mean "one of these". */
static const char *flagged_level(uint64_t source)
{
	static const struct {
		unsigned bits;
		const char *name;
	} levels[] = {
		{ PERF_MEM_LVL_L1, "L1" },
		{ PERF_MEM_LVL_LFB, "LFB" },
		{ PERF_MEM_LVL_L2, "L2" },
		{ PERF_MEM_LVL_L3, "L3" },
		{ PERF_MEM_LVL_LOC_RAM, "RAM" },
		{ PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, "remote RAM" },
		{ PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, "remote cache" },
		{ PERF_MEM_LVL_IO, "I/O" },
		{ PERF_MEM_LVL_UNC, "uncached" },
		{ PERF_MEM_LVL_L1 | PERF_MEM_LVL_LFB | PERF_MEM_LVL_L2 | PERF_MEM_LVL_L3 |
			  PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2,
		  "cache" },
	};
	const unsigned bits = FIELD(source, PERF_MEM_LVL_SHIFT, 14) &
			      ~(unsigned)(PERF_MEM_LVL_NA | PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS);

	for (size_t i = 0; bits && i < TC_COUNT_OF(levels); i++)
		if (!(bits & ~levels[i].bits))
			return levels[i].name;
	return "unknown";
}

static const char *level_of(struct tc_pool *pool, uint64_t source)
{
	const char *name = numbered_level(source);

	if (!name)
		return flagged_level(source);
	return FIELD(source, REMOTE_SHIFT, 1) ? tc_pool_format(pool, "remote %s", name) : name;
}

static const char *result_of(uint64_t source)
{
	const unsigned bits =
		FIELD(source, PERF_MEM_LVL_SHIFT, 14) & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS);

	/* A level's number says where the data came from. */
	if (bits == PERF_MEM_LVL_HIT || (!bits && numbered_level(source)))
		return "hit";
	return bits == PERF_MEM_LVL_MISS ? "miss" : "unknown";
}

static bool accepts(const struct tc_recording *recording, const struct tc_event_type *type)
{
	return type->samples && (type->has & TC_HAS_DATA_SOURCE);
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct mem *mem = state;
	const struct tc_event_type *type;

	for (size_t i = 0; (type = tc_analysis_event_type(analysis, i)); i++)
		if (!(type->has & TC_HAS_DATA_SOURCE))
			return tc_fail("the samples of %s have no data source. Record them with "
				       "`perf mem record`, or `perf record -d -W`",
				       type->name);
	tc_map_init(&mem->by_source, 2);
	TC_TRY(tc_analysis_want(analysis, "_data_src", &mem->source));
	return tc_analysis_want(analysis, "_weight", &mem->weight);
}

static struct accesses **accesses_of(struct tc_row *row)
{
	return (void *)row->data;
}

static void sample(void *state, const struct tc_pair *pair)
{
	struct mem *mem = state;
	const uint64_t key[] = { pair->row->index, tc_pair_get(pair, mem->source).u };
	const int64_t weight = tc_pair_get(pair, mem->weight).i;
	struct accesses *accesses =
		tc_map_ensure(&mem->by_source, key, &mem->arena, sizeof *accesses);

	if (!accesses->samples) {
		*accesses = (struct accesses){ .source = key[1], .next = *accesses_of(pair->row) };
		*accesses_of(pair->row) = accesses;
	}
	accesses->samples++;
	/* Most processors do not time stores, and give them a weight of 0. */
	if (weight > 0) {
		accesses->weight += (uint64_t)weight;
		tc_hist_add(&accesses->latency, weight);
	}
}

static const struct tc_column level_columns[] = {
	{ "op", TC_KIND_TEXT },
	{ "level", TC_KIND_TEXT },
	{ "result", TC_KIND_TEXT },
};

static const struct tc_column measures[] = {
	{ "samples", TC_KIND_COUNT, TC_ROLE_SUM, .weighs = "samples" },
	{ "weight", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_NONZERO, .weighs = "weight" },
	{ "latency", TC_KIND_HIST, TC_ROLE_SUM, TC_SHOW_NEVER, .unit = TC_KIND_COUNT },
	{ "mean", TC_KIND_COUNT, TC_ROLE_MEAN_OF, TC_SHOW_IF_WIDE, .of = "latency" },
	{ "p50", TC_KIND_COUNT, TC_ROLE_PERCENTILE_OF, TC_SHOW_OFTEN, .of = "latency",
	  .per_mille = 500 },
	{ "p90", TC_KIND_COUNT, TC_ROLE_PERCENTILE_OF, TC_SHOW_IF_WIDE, .of = "latency",
	  .per_mille = 900 },
	{ "p99", TC_KIND_COUNT, TC_ROLE_PERCENTILE_OF, TC_SHOW_OFTEN, .of = "latency",
	  .per_mille = 990 },
	{ "max", TC_KIND_COUNT, TC_ROLE_MAX_OF, TC_SHOW_OFTEN, .of = "latency" },
	{ "tlb_hits", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_WIDE },
	{ "tlb_misses", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
	{ "snoop_hits", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_WIDE },
	{ "hitm", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
	{ "locked", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
};

/* The table combines the rows of data sources that it does not tell apart. */
static void add_row(struct tc_table *table, struct tc_pool *pool, const struct tc_row *row,
		    const struct accesses *accesses, bool by_level)
{
	const uint64_t source = accesses->source, samples = accesses->samples;
	const unsigned tlb =
		FIELD(source, PERF_MEM_TLB_SHIFT, 7) & (PERF_MEM_TLB_HIT | PERF_MEM_TLB_MISS);
	const unsigned snoop = FIELD(source, PERF_MEM_SNOOP_SHIFT, 5);
	const bool snoop_hit = (snoop & PERF_MEM_SNOOP_HIT) || FIELD(source, MORE_SNOOP_SHIFT, 2);
	struct tc_hist latency = { 0 };

	tc_hist_merge(&latency, &accesses->latency);
	const union tc_value cells[] = {
		{ .text = op_of(source) },
		{ .text = level_of(pool, source) },
		{ .text = result_of(source) },
		{ .u = samples },
		{ .u = accesses->weight },
		{ .hist = &latency },
		{ .u = tlb == PERF_MEM_TLB_HIT ? samples : 0 },
		{ .u = tlb == PERF_MEM_TLB_MISS ? samples : 0 },
		{ .u = snoop_hit ? samples : 0 },
		{ .u = snoop & PERF_MEM_SNOOP_HITM ? samples : 0 },
		{ .u = FIELD(source, PERF_MEM_LOCK_SHIFT, 2) & PERF_MEM_LOCK_LOCKED ? samples : 0 },
	};

	tc_table_add_row(table, row->group, cells + (by_level ? 0 : TC_COUNT_OF(level_columns)));
}

static void add_table(struct tc_analysis *analysis, const struct tc_table_spec *spec, bool by_level)
{
	struct tc_table *table = tc_analysis_table(analysis, spec);

	if (by_level)
		tc_table_add_columns(table, level_columns, TC_COUNT_OF(level_columns));
	tc_table_add_columns(table, measures, TC_COUNT_OF(measures));
	tc_table_sort_by(table, "weight,samples");
	tc_rows_for(row, analysis)
		for (const struct accesses *each = *accesses_of(row); each; each = each->next)
			add_row(table, tc_analysis_pool(analysis), row, each, by_level);
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	static const struct tc_table_spec levels = {
		.name = "levels",
		.summary = "memory accesses by level, with latencies in cycles",
		.grouped = true,
		.accounted = true,
	};
	static const struct tc_table_spec totals = {
		.name = "totals",
		.summary = "memory accesses at all levels, with latencies in cycles",
		.grouped = true,
	};
	const struct tc_column *columns;

	add_table(analysis, &levels, true);
	if (tc_analysis_group_columns(analysis, &columns))
		add_table(analysis, &totals, false);
	return NULL;
}

static void end(void *state, struct tc_analysis *analysis)
{
	struct mem *mem = state;

	tc_map_for(slot, &mem->by_source)
		tc_hist_deinit(&((struct accesses *)slot->value)->latency);
	tc_map_deinit(&mem->by_source);
	tc_arena_deinit(&mem->arena);
}

const struct tc_impl tc_mem_impl = {
	TC_IMPL_HEADER,
	.name = "mem",
	.summary = "sampled loads and stores, by memory level",
	.takes = TC_TAKES_SAMPLES,
	.state_bytes = sizeof(struct mem),
	.row_bytes = sizeof(struct accesses *),
	.accepts = accepts,
	.begin = begin,
	.sample = sample,
	.report = report,
	.end = end,
};
