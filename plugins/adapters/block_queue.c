/*
 * Follows block requests from insertion to issue. A queued request grows at either end as others
 * merge into it, so no field of the two events is a key: the issued range covers the inserted ones.
 * It also tells who asked for each request.
 */
#include "block_askers.h"

/* A device whose requests have waited is taken to have a backlog for this long. */
#define BACKLOG_NS 1000000000

enum step {
	STEP_INSERT,
	STEP_ISSUE,
	STEP_MERGE,
	STEP_REQUEUE,
	STEP_ASK,
	STEPS,
};

struct block_input {
	const struct tc_field *dev, *sector, *nr_sector, *rwbs;
	enum step step;
	bool whole;
};

struct request {
	uint64_t dev;
	enum block_op op;
	uint64_t sector, sectors, id;
	int32_t asker;
};

struct queues {
	struct tc_host *host;
	struct block_input inputs[STEPS];
	const struct tc_event_type *outputs[STEPS], *asked;
	const char *op_names[OPS];
	struct tc_tree *queued;
	uint64_t last_id;
	struct askers *askers;
	bool inserts_ask;	/* nothing earlier than the insertion was recorded */
	struct tc_map backlogs; /* by device and operation: until when, in ns */
	struct tc_arena arena;
};

static int compare_requests(const void *left, const void *right)
{
	const struct request *a = left, *b = right;
	const uint64_t keys[][2] = { { a->dev, b->dev },
				     { a->op, b->op },
				     { a->sector, b->sector },
				     { a->sectors, b->sectors },
				     { a->id, b->id } };

	for (size_t i = 0; i < TC_COUNT_OF(keys); i++)
		if (keys[i][0] != keys[i][1])
			return TC_COMPARE(keys[i][0], keys[i][1]);
	return 0;
}

static bool listen_to(struct queues *queues, const char *name, enum step step)
{
	const struct tc_recording *recording = tc_host_recording(queues->host);
	struct block_input *input = &queues->inputs[step];

	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];

		/* What only tells the asker is worth having whole, or not at all. */
		if (strcmp(type->name, name) != 0 ||
		    (step >= STEP_REQUEUE && (type->thinned || type->filtered)))
			continue;
		*input = (struct block_input){ tc_type_field(type, "dev"),
					       tc_type_field(type, "sector"),
					       tc_type_field(type, "nr_sector"),
					       tc_type_field(type, "rwbs"), step };
		if (!input->dev || !input->sector || !input->nr_sector || !input->rwbs)
			return false;
		tc_host_listen(queues->host, type, input, false);
		input->whole = !type->thinned && !type->filtered;
		return true;
	}
	return false;
}

/* The earliest event is the best: a throttled bio gets its request in a kworker. */
static void bind_askers(struct queues *queues)
{
	static const struct tc_derived_field fields[] = {
		{ "dev", TC_KIND_INT },
		{ "operation", TC_KIND_TEXT },
		{ "end_sector", TC_KIND_UINT },
		{ "asker", TC_KIND_INT },
	};

	if (!listen_to(queues, "block:block_bio_queue", STEP_ASK) &&
	    !listen_to(queues, "block:block_getrq", STEP_ASK) &&
	    !listen_to(queues, "block:block_io_start", STEP_ASK))
		queues->inserts_ask = true;
	if (!queues->inserts_ask || queues->inputs[STEP_INSERT].whole) {
		listen_to(queues, "block:block_rq_requeue", STEP_REQUEUE);
		queues->askers = askers_create();
	}
	if (!queues->queued || queues->inputs[STEP_INSERT].whole)
		queues->asked =
			tc_host_declare(queues->host, "request:asked", fields, TC_COUNT_OF(fields));
}

static void bind(void *state, struct tc_host *host)
{
	static const char *const names[] = { "request:insert", "request:issue", "request:merge" };
	static const char *const ops[] = { "read", "write", "flush", "discard", "other" };
	static const struct tc_derived_field fields[] = {
		{ "request", TC_KIND_UINT }, { "dev", TC_KIND_INT },	   { "op", TC_KIND_TEXT },
		{ "sector", TC_KIND_UINT },  { "nr_sector", TC_KIND_INT }, { "asker", TC_KIND_INT },
	};
	struct queues *queues = state;

	queues->host = host;
	tc_map_init(&queues->backlogs, 2);
	if (!listen_to(queues, "block:block_rq_issue", STEP_ISSUE))
		return;
	for (enum block_op op = 0; op < OPS; op++)
		queues->op_names[op] = tc_pool_text(tc_host_pool(host), ops[op]);
	if (listen_to(queues, "block:block_rq_insert", STEP_INSERT)) {
		listen_to(queues, "block:block_rq_merge", STEP_MERGE);
		for (enum step step = 0; step <= STEP_MERGE; step++)
			queues->outputs[step] =
				tc_host_declare(host, names[step], fields, TC_COUNT_OF(fields));
		queues->queued = tc_tree_create(sizeof(struct request), compare_requests);
	}
	bind_askers(queues);
}

/* `rwbs` is an F if a flush comes first, the operation's letter, and then flags. */
static enum block_op op_of(const struct block_input *input, const struct tc_event *event)
{
	static const char letters[] = "RWFD"; /* in the order of enum block_op */
	uint32_t size_bytes;
	const unsigned char *rwbs = tc_field_bytes(input->rwbs, event, &size_bytes);

	if (size_bytes < 2)
		return OP_OTHER;
	return strchrnul(letters, rwbs[rwbs[0] == 'F' && rwbs[1] == 'W']) - letters;
}

static void emit(struct queues *queues, enum step step, const struct tc_event *cause,
		 const struct request *request)
{
	tc_host_emit(queues->host, queues->outputs[step], cause,
		     (union tc_value[]){ { request->id },
					 { request->dev },
					 { .text = queues->op_names[request->op] },
					 { request->sector },
					 { request->sectors },
					 { .i = request->asker } });
}

/* The first queued request after `after`, in the tree's order, that lies within `range`. */
static struct request *next_within(const struct queues *queues, const struct request *range,
				   const struct request *after)
{
	struct request *next = tc_tree_floor(queues->queued, after);

	while ((next = tc_tree_next(queues->queued, next)) && next->dev == range->dev &&
	       next->op == range->op && next->sector - range->sector < TC_MAX(range->sectors, 1)) {
		if (next->sectors <= range->sectors - (next->sector - range->sector))
			return next;
		/* The others that start at this sector are no shorter. */
		next = tc_tree_floor(queues->queued,
				     &(struct request){ next->dev, next->op, next->sector,
							UINT64_MAX, UINT64_MAX });
	}
	return NULL;
}

/* Takes the queued requests that make up a range, and returns the oldest's id; or 0 for none. */
static uint64_t take_range(struct queues *queues, const struct tc_event *event,
			   const struct request *range)
{
	struct request rest = *range, oldest = { 0 };
	struct request *part = next_within(queues, range, range);

	/* One that fills the range did not merge, whatever else is queued for those sectors. */
	if (!part || part->sectors != range->sectors)
		part = next_within(queues, &rest,
				   &(struct request){ rest.dev, rest.op, rest.sector });
	while (part) {
		const struct request taken = *part;

		tc_tree_remove(queues->queued, part);
		if (oldest.id)
			emit(queues, STEP_MERGE, event, taken.id < oldest.id ? &oldest : &taken);
		if (!oldest.id || taken.id < oldest.id)
			oldest = taken;
		rest.sectors -= taken.sector + taken.sectors - rest.sector;
		rest.sector = taken.sector + taken.sectors;
		part = rest.sectors
			       ? next_within(queues, &rest,
					     &(struct request){ rest.dev, rest.op, rest.sector })
			       : NULL;
	}
	return oldest.id;
}

static int32_t follow_asker(struct queues *queues, enum step step, const struct tc_event *event,
			    const struct request *request)
{
	const struct block_range range = { request->dev, request->op, request->sector,
					   request->sectors };
	const uint64_t since_ns =
		tc_machine_lost_until_ns(tc_host_machine(queues->host), event->time_ns);

	if (step == STEP_REQUEUE)
		askers_restore(queues->askers, range);
	if (step == STEP_ASK || (step == STEP_INSERT && queues->inserts_ask))
		askers_add(queues->askers, range, event);
	if (step == STEP_INSERT)
		return askers_find(queues->askers, range, since_ns, event->tid);
	return step == STEP_ISSUE ? askers_take(queues->askers, range, since_ns) : NO_ASKER;
}

/*
 * Whether a request that was not seen waiting is its issuer's own. Kernel workers issue for others,
 * and so does any task that runs a queue with a backlog. Such a queue shows by the issues of
 * kblockd, whose workers have the H of a high priority in their names.
 */
static bool is_issuers_own(struct queues *queues, const struct tc_event *event,
			   const struct request *request)
{
	const char *comm = tc_machine_task_of(tc_host_machine(queues->host), event)->comm;
	uint64_t *until_ns =
		tc_map_ensure(&queues->backlogs, (const uint64_t[]){ request->dev, request->op },
			      &queues->arena, sizeof *until_ns);
	const bool is_worker = tc_starts_with(comm, "kworker/");

	if (is_worker && comm[strcspn(comm, "H-+")] == 'H')
		*until_ns = event->time_ns + BACKLOG_NS;
	return event->time_ns >= *until_ns && !is_worker && !tc_starts_with(comm, "ksoftirqd/") &&
	       !tc_starts_with(comm, "swapper") && strcmp(comm, "kthreadd") != 0;
}

static void tell_asker(struct queues *queues, const struct tc_event *event,
		       const struct request *request)
{
	const bool is_placed = request->sectors && request->sector != UINT64_MAX;
	const bool is_direct = queues->inserts_ask && is_placed && request->asker == NO_ASKER &&
			       !request->id && is_issuers_own(queues, event, request);

	tc_host_emit(queues->host, queues->asked, event,
		     (union tc_value[]){ { request->dev },
					 { .text = queues->op_names[request->op] },
					 { is_placed ? request->sector + request->sectors : 0 },
					 { .i = is_direct ? event->tid : request->asker } });
}

static void sample(void *state, const struct tc_event *event, void *tag)
{
	struct queues *queues = state;
	const struct block_input *input = tag;
	struct request request = { (uint64_t)tc_field_number(input->dev, event, 0),
				   op_of(input, event),
				   (uint64_t)tc_field_number(input->sector, event, 0),
				   (uint64_t)tc_field_number(input->nr_sector, event, 0) };

	if (queues->askers)
		request.asker = follow_asker(queues, input->step, event, &request);
	else
		request.asker = queues->asked ? NO_ASKER : event->tid;
	if (input->step > STEP_MERGE)
		return;
	if (input->step == STEP_INSERT) {
		/* An empty write only asks for a flush, and is never issued itself. */
		if (!request.sectors && request.op == OP_WRITE)
			return;
		request.id = ++queues->last_id;
		tc_tree_get(queues->queued, &request);
	} else if (queues->queued && (input->step == STEP_ISSUE || request.op == OP_DISCARD)) {
		/* Only discards merge without touching, so only their merges need this event. */
		request.id = take_range(queues, event, &request);
	}
	if (request.id)
		emit(queues, input->step, event, &request);
	if (input->step == STEP_ISSUE && queues->asked)
		tell_asker(queues, event, &request);
}

static void end(void *state)
{
	struct queues *queues = state;

	tc_map_deinit(&queues->backlogs);
	tc_arena_deinit(&queues->arena);
	tc_tree_destroy(queues->queued);
	askers_destroy(queues->askers);
}

const struct tc_adapter tc_block_queue_adapter = {
	TC_ADAPTER_HEADER, .name = "block-queue", .state_bytes = sizeof(struct queues),
	.bind = bind,	   .sample = sample,	  .end = end,
};
