#include "symbols/chains.h"

/* kernel.perf_event_max_stack, unless it was changed. */
#define USUAL_MAX_DEPTH 127
/* The most calls that any processor's branch recorder holds. */
#define MAX_BRANCH_CALLS 32
#define SEEN_SLOTS 1021

/* A space does not change while it is shared, so any thread can search it. */
struct tc_seen_process {
	struct tc_space *space;
	int32_t pid;
	uint32_t verdicts;
};

/* A return probe fires at the return address, and a tracepoint gives that of its handler. */
static uint8_t return_modes_of(const struct tc_event_type *type)
{
	if (tc_type_field(type, "__probe_ret_ip"))
		return UINT8_MAX;
	return type->source == TC_SOURCE_TRACEPOINT && type->field_count &&
			       !tc_type_field(type, "__probe_ip")
		       ? 1U << PERF_RECORD_MISC_KERNEL
		       : 0;
}

void tc_chains_init(struct tc_chains *chains, struct tc_finder *finder, struct tc_notes *notes)
{
	const struct tc_recording *recording = finder->recording;

	*chains = (struct tc_chains){
		finder,
		notes,
		tc_alloc(recording->type_count + 1, sizeof *chains->traits),
		recording->type_count,
		.seen_lock = PTHREAD_RWLOCK_INITIALIZER,
		.seen = tc_alloc(SEEN_SLOTS, sizeof *chains->seen),
	};
	tc_unwinder_init(&chains->own.unwinder, finder, true);
	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];

		chains->has_user_stacks |= type->samples && type->has & TC_HAS_USER_STACK;
		chains->traits[i] = (struct tc_chain_traits){
			.return_modes = return_modes_of(type),
			.has_branch_calls = type->has & TC_HAS_BRANCH_CALLS,
			.max_depth =
				type->max_chain_depth ? type->max_chain_depth : USUAL_MAX_DEPTH,
		};
	}
}

static void builder_deinit(struct tc_chain_builder *builder)
{
	tc_unwinder_deinit(&builder->unwinder);
	free(builder->chain.words.at);
}

void tc_chains_deinit(struct tc_chains *chains)
{
	builder_deinit(&chains->own);
	for (size_t i = 0; i < TC_MAX_THREADS; i++) {
		if (chains->ahead[i])
			builder_deinit(chains->ahead[i]);
		free(chains->ahead[i]);
	}
	for (size_t i = 0; chains->seen && i < SEEN_SLOTS; i++)
		tc_space_leave(&chains->seen[i].space);
	free(chains->seen);
	free(chains->traits);
}

uint32_t tc_user_part(const struct tc_detail *detail)
{
	uint32_t at = 0;

	while (at < detail->chain_depth && detail->chain[at] != (uint64_t)PERF_CONTEXT_USER)
		at++;
	return at;
}

bool tc_has_address(const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (words[i] && !tc_is_marker(words[i]))
			return true;
	return false;
}

static void append(struct tc_chain *chain, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		tc_vec_push(&chain->words, words[i]);
}

static void append_exact(struct tc_chain *chain, uint64_t address)
{
	append(chain, (const uint64_t[]){ (uint64_t)PERF_CONTEXT_USER, address }, 2);
}

/* Each entry is a call that has not returned, latest first. */
static void append_branch_calls(struct tc_chain *chain, const struct tc_detail *detail)
{
	const uint32_t user = tc_user_part(detail);

	if (user + 1 < detail->chain_depth)
		append_exact(chain, detail->chain[user + 1]);
	else
		append_exact(chain, detail->cpu_mode == PERF_RECORD_MISC_USER
					    ? detail->ip
					    : detail->branches[0].to);
	for (uint32_t i = 0; i < detail->branch_count; i++)
		/* Intel's recorder keeps the calls that 32-bit code makes to learn its address. */
		if (detail->branches[i].to != detail->branches[i].from + 5)
			append_exact(chain, detail->branches[i].from);
	if (detail->branch_count == MAX_BRANCH_CALLS)
		tc_vec_push(&chain->words, TC_CHAIN_TRUNCATED);
}

/* Frame pointers skip the caller of a function that has not saved its return address. */
static bool append_with_leaf_caller(struct tc_chain_builder *builder,
				    const struct tc_snapshot *snapshot, uint32_t max_depth)
{
	const struct tc_detail *detail = snapshot->detail;
	const uint32_t leaf = tc_user_part(detail) + 1;

	if (leaf >= detail->chain_depth)
		return false;
	const uint64_t caller =
		tc_unwind_leaf_caller(&builder->unwinder, snapshot, detail->chain[leaf]);
	const uint32_t rest = detail->chain_depth - leaf - 1;

	/* At a probe on a function's entry, newer kernels have put it there. */
	if (!caller || (rest && detail->chain[leaf + 1] == caller))
		return false;
	append_exact(&builder->chain, detail->chain[leaf]);
	append(&builder->chain, &caller, 1);
	append(&builder->chain, detail->chain + leaf + 1, rest);
	if (detail->chain_depth - 1 - (leaf > 1) == max_depth)
		tc_vec_push(&builder->chain.words, TC_CHAIN_TRUNCATED);
	return true;
}

/* Joins the kernel's part of the chain to a user part that comes from elsewhere in the sample. */
static bool join_parts(const struct tc_chains *chains, struct tc_chain_builder *builder,
		       const struct tc_chain_traits *traits, struct tc_snapshot snapshot)
{
	const struct tc_recording *recording = chains->finder->recording;
	const struct tc_detail *detail = snapshot.detail;
	const uint32_t user = tc_user_part(detail);

	builder->chain.words.count = 0;
	if (tc_has_address(detail->chain, user))
		append(&builder->chain, detail->chain, user);
	else if (detail->cpu_mode == PERF_RECORD_MISC_KERNEL)
		append(&builder->chain, &detail->ip, 1);
	if (traits->has_branch_calls && detail->branch_count) {
		append_branch_calls(&builder->chain, detail);
		return true;
	}
	if (!detail->user_regs_abi || traits == chains->traits + chains->type_count)
		return false;
	const struct tc_event_type *type = recording->types[traits - chains->traits];

	snapshot.register_mask = type->user_regs_mask;
	if (!(type->has & TC_HAS_USER_STACK) || user + 1 < detail->chain_depth)
		return append_with_leaf_caller(builder, &snapshot, traits->max_depth);
	if (tc_unwind(&builder->unwinder, &snapshot, &builder->chain))
		return true;
	builder->unwinder.gave_up = true;
	if (builder->unwinder.may_load)
		tc_note(chains->notes,
			"the user stacks of this recording (%s) cannot be unwound: only those of "
			"x86 and arm64 can. Record with --call-graph fp",
			recording->arch[0] ? recording->arch : "architecture unknown");
	return false;
}

static const struct tc_built_chain *build(const struct tc_chains *chains,
					  struct tc_chain_builder *builder,
					  const struct tc_chain_traits *traits,
					  const struct tc_snapshot *snapshot)
{
	struct tc_built_chain *built = &builder->built;

	*built = (struct tc_built_chain){ .context = tc_unwind_context(chains->finder, snapshot),
					  traits };
	builder->unwinder.gave_up = false;
	if (join_parts(chains, builder, traits, *snapshot)) {
		built->words = builder->chain.words.at;
		built->count = (uint32_t)builder->chain.words.count;
		tc_hash_chain(built->words, built->count, built->hash);
	}
	return built;
}

static struct tc_seen_process *slot_of(const struct tc_chains *chains, const struct tc_event *event)
{
	return &chains->seen[(uint32_t)event->sampled_pid % SEEN_SLOTS];
}

/* NULL if that is left to tc_chains_build. */
static const struct tc_built_chain *build_as_seen(struct tc_chains *chains,
						  const struct tc_event *sample)
{
	const struct tc_chain_traits *traits = tc_chain_traits_of(chains, sample);
	const struct tc_seen_process *seen = slot_of(chains, sample);
	struct tc_chain_builder **builder = &chains->ahead[tc_thread_index()];

	if (!traits->was_built || !seen->space || seen->pid != sample->sampled_pid)
		return NULL;
	if (!*builder) {
		*builder = tc_alloc(1, sizeof **builder);
		tc_unwinder_init(&(*builder)->unwinder, chains->finder, false);
	}
	const struct tc_built_chain *built =
		build(chains, *builder, traits,
		      &(struct tc_snapshot){ tc_event_detail(sample), .space = seen->space,
					     seen->verdicts });

	return (*builder)->unwinder.gave_up ? NULL : built;
}

void tc_chains_build_ahead(struct tc_chains *chains, struct tc_event *sample, size_t room_bytes)
{
	pthread_rwlock_rdlock(&chains->seen_lock);
	const struct tc_built_chain *built = build_as_seen(chains, sample);

	pthread_rwlock_unlock(&chains->seen_lock);
	const size_t words_bytes = built ? built->count * sizeof *built->words : 0;

	if (!built || sizeof *built + words_bytes > room_bytes)
		return;
	struct tc_built_chain *kept = (void *)((char *)sample + sample->size_bytes);

	*kept = *built;
	if (built->words)
		kept->words = memcpy(kept + 1, built->words, words_bytes);
	sample->size_bytes += sizeof *kept + words_bytes;
	((struct tc_detail *)tc_event_detail(sample))->built = kept;
}

/* It never waits for the lock, since the process's next sample brings another chance. */
static void show_process(struct tc_chains *chains, const struct tc_event *event,
			 const struct tc_space *space)
{
	struct tc_seen_process *seen = slot_of(chains, event);

	if ((seen->space == space && seen->pid == event->sampled_pid &&
	     seen->verdicts == chains->verdicts) ||
	    pthread_rwlock_trywrlock(&chains->seen_lock))
		return;
	struct tc_space *outdated = seen->space;

	*seen = (struct tc_seen_process){ tc_space_share((struct tc_space *)space),
					  event->sampled_pid, chains->verdicts };
	pthread_rwlock_unlock(&chains->seen_lock);
	tc_space_leave(&outdated);
}

const struct tc_built_chain *tc_chains_build(struct tc_chains *chains, const struct tc_event *event,
					     const struct tc_space *space)
{
	const struct tc_snapshot snapshot = { tc_event_detail(event), .space = space,
					      chains->verdicts };
	struct tc_chain_traits *traits = tc_chain_traits_of(chains, event);
	const struct tc_built_chain *built = snapshot.detail->built;

	if (!built || built->traits != traits ||
	    built->context != tc_unwind_context(chains->finder, &snapshot)) {
		if (!traits->was_built)
			traits->was_built = true;
		show_process(chains, event, space);
		built = build(chains, &chains->own, traits, &snapshot);
	}
	return built->words ? built : NULL;
}
