#include "symbols/stacks.h"

#include "symbols/recent.h"
#include "symbols/verdicts.h"

#define MAX_CACHED_CHAINS 190000 /* in 8 MiB */
#define FEW_CACHED_CHAINS 4096

/* Everything that a stack's names depend on. */
struct raw_chain {
	const uint64_t *words;
	uint32_t count;
	uint8_t cpu_mode; /* of the addresses before the first marker */
	bool leaf_is_return;
	uint16_t max_depth; /* at which the kernel cuts it; 0 if it was built here */
	bool as_code;
};

/* What naming needs of a site. */
struct tc_recent_site {
	struct tc_recent_key key;
	union {
		uint32_t frame; /* its number, if it has only one */
		const char *const *frames;
	};
	uint32_t generation; /* of the names */
	uint8_t depth;
	uint8_t role;
	bool in_task_code;
};

void tc_stacks_init(struct tc_stacks *stacks, struct tc_names *names)
{
	*stacks = (struct tc_stacks){
		.names = names,
		.most_chains = MAX_CACHED_CHAINS,
		.recent = tc_alloc(TC_RECENT_SLOTS, sizeof *stacks->recent),
		.truncated =
			tc_pool_frame_number(names->pool, tc_pool_text(names->pool, "[truncated]")),
	};
	tc_map_init(&stacks->known, TC_CHAIN_KEY_WORDS);
	tc_chains_init(&stacks->chains, &names->finder, names->notes);
}

void tc_stacks_deinit(struct tc_stacks *stacks)
{
	tc_chains_deinit(&stacks->chains);
	tc_map_deinit(&stacks->known);
	free(stacks->recent);
	free(stacks->frames.at);
}

void tc_stacks_forget(struct tc_stacks *stacks)
{
	tc_map_empty(&stacks->known);
}

void tc_stacks_verdict_changed(struct tc_stacks *stacks)
{
	tc_stacks_forget(stacks);
	stacks->chains.verdicts++;
}

static uint8_t mode_after(uint64_t marker)
{
	if (marker == (uint64_t)PERF_CONTEXT_KERNEL)
		return PERF_RECORD_MISC_KERNEL;
	return marker == (uint64_t)PERF_CONTEXT_USER ? PERF_RECORD_MISC_USER
						     : PERF_RECORD_MISC_HYPERVISOR;
}

/* The state of naming one chain. */
struct chain_naming {
	struct tc_stacks *stacks;
	const struct tc_space *space;
	uint8_t cpu_mode;
	enum tc_address_use use; /* of the next address */
	uint32_t kernel_frames, runtime_frames;
	bool as_code;
	bool verified;	 /* so that new sites may be named */
	bool unfinished; /* for want of that */
	bool astray;	 /* the rest of the chain is data */
	bool truncated;
	size_t mapped_frames; /* up to the last one in a task's code; 0 if none is */
};

static const struct tc_mapping *user_mapping(struct chain_naming *naming, uint64_t address)
{
	const struct tc_space *space = naming->space;
	const bool is_return = naming->use == TC_ADDRESS_RETURN;
	const struct tc_mapping *mapping = tc_space_find(space, address - is_return);

	if (mapping)
		return mapping;
	/* A return probe's trampoline is the first byte of its page. */
	if (is_return) {
		mapping = tc_space_find(space, address);
		return mapping && mapping->binary->kind == TC_BINARY_SPECIAL ? mapping : NULL;
	}
	if (space && naming->kernel_frames == naming->stacks->frames.count && naming->kernel_frames)
		mapping = tc_space_find(space->before_exec, address);
	if (mapping)
		naming->space = space->before_exec;
	return mapping;
}

/* What is not code can change while the version of the code does not. */
TC_INLINE struct tc_recent_key key_of(const struct chain_naming *naming, uint64_t address,
				      bool is_code)
{
	const struct tc_space *space =
		naming->cpu_mode == PERF_RECORD_MISC_USER ? naming->space : NULL;
	const uint64_t version = !space ? 0 : is_code ? space->code_version : space->version;

	return (struct tc_recent_key){ address, version << 13 | naming->cpu_mode << 5 |
							naming->use << 3 | naming->as_code << 2 |
							is_code << 1 | 1 };
}

/* NULL unless the address was named lately. */
TC_INLINE const struct tc_recent_site *recent_site(const struct tc_stacks *stacks,
						   struct tc_recent_key key)
{
	const struct tc_recent_site *site = &stacks->recent[tc_recent_slot(key)];

	return tc_recent_is(site->key, key) && site->generation == stacks->names->generation ? site
											     : NULL;
}

static const struct tc_recent_site *find_site(struct chain_naming *naming, uint64_t address)
{
	struct tc_names *names = naming->stacks->names;
	const struct tc_location location = {
		.address = address,
		.use = naming->use,
		.in_kernel = naming->cpu_mode == PERF_RECORD_MISC_KERNEL,
		.mapping = naming->cpu_mode == PERF_RECORD_MISC_USER ? user_mapping(naming, address)
								     : NULL,
	};
	const struct tc_code_site *site = tc_names_site(names, &location);
	const bool in_task_code = location.mapping && location.mapping->executable;
	const struct tc_recent_key key =
		key_of(naming, address, in_task_code || location.in_kernel);
	struct tc_recent_site *recent = &naming->stacks->recent[tc_recent_slot(key)];

	*recent = (struct tc_recent_site){
		key,
		.frames = naming->as_code ? tc_names_codes(names, &location, site) : site->frames,
		.generation = names->generation,
		.depth = (uint8_t)site->depth,
		.role = (uint8_t)site->role,
		.in_task_code = in_task_code,
	};
	if (site->depth == 1)
		recent->frame = tc_pool_frame_number(names->pool, recent->frames[0]);
	return recent;
}

TC_INLINE void name_address(struct chain_naming *naming, uint64_t address)
{
	struct tc_stacks *stacks = naming->stacks;
	const struct tc_recent_site *site = recent_site(stacks, key_of(naming, address, true));
	const size_t before = stacks->frames.count;

	/* Only a return address means the same wherever in a chain it is. */
	if (!site && naming->use == TC_ADDRESS_RETURN)
		site = recent_site(stacks, key_of(naming, address, false));
	naming->unfinished = !site && !naming->verified;
	if (naming->unfinished)
		return;
	if (!site)
		site = find_site(naming, address);
	naming->use = site->role == TC_SITE_INTERRUPT_ENTRY ? TC_ADDRESS_CODE : TC_ADDRESS_RETURN;
	if (site->role == TC_SITE_TRAMPOLINE && before)
		return;
	naming->astray = site->role == TC_SITE_FUNCTION_POINTER && before > naming->kernel_frames;
	if (naming->astray)
		return;
	if (site->depth == 1)
		tc_vec_push(&stacks->frames, site->frame);
	else
		for (uint32_t i = 0; i < site->depth; i++)
			tc_vec_push(&stacks->frames,
				    tc_pool_frame_number(stacks->names->pool, site->frames[i]));
	if (site->in_task_code)
		naming->mapped_frames = stacks->frames.count;
	if (naming->cpu_mode == PERF_RECORD_MISC_KERNEL && before == naming->kernel_frames)
		naming->kernel_frames += site->depth;
	else if (site->role == TC_SITE_RUNTIME && site->in_task_code &&
		 before == naming->kernel_frames + naming->runtime_frames)
		naming->runtime_frames += site->depth;
}

/*
 * Does the same for most of a chain: return addresses that were named lately, with one plain frame
 * each, in code if the frame before is, and else in data. No look-up here waits for the one before.
 * Returns how many it took.
 */
TC_INLINE uint32_t name_plain_returns(struct chain_naming *naming, const uint64_t *words,
				      uint32_t most)
{
	struct tc_stacks *stacks = naming->stacks;
	const size_t before = stacks->frames.count;
	const bool in_kernel = naming->cpu_mode == PERF_RECORD_MISC_KERNEL;
	const bool in_code = in_kernel || naming->mapped_frames == before;
	const uint64_t context = key_of(naming, 0, in_code).context;
	uint32_t count = 0;

	tc_vec_reserve(&stacks->frames, before + most);
	for (uint32_t *restrict frames = stacks->frames.at + before; count < most; count++) {
		const struct tc_recent_site *site =
			recent_site(stacks, (struct tc_recent_key){ words[count], context });

		if (!site || site->role != TC_SITE_PLAIN || site->depth != 1)
			break;
		frames[count] = site->frame;
	}
	stacks->frames.count += count;
	if (!in_kernel && in_code)
		naming->mapped_frames += count;
	else if (in_kernel && before == naming->kernel_frames)
		naming->kernel_frames += count;
	return count;
}

static const struct tc_stack *overflow(struct tc_stacks *stacks)
{
	struct tc_pool *pool = stacks->names->pool;

	if (!stacks->overflow) {
		const char *name = tc_pool_text(pool, "[too many stacks]");

		stacks->overflow = tc_pool_stack(pool, &name, 1);
		tc_note(stacks->names->notes,
			"past the limit of %zu distinct stacks, new ones are counted as %s",
			TC_MAX_STACKS, name);
	}
	return stacks->overflow;
}

static const struct tc_stack *keep_frames(struct tc_stacks *stacks, const struct tc_frames *known)
{
	struct tc_pool *pool = stacks->names->pool;
	struct tc_stack *stack = tc_pool_hashed_stack(
		pool, &stacks->frames, tc_pool_hash_stack(pool, &stacks->frames), TC_MAX_STACKS);

	if (!stack)
		return overflow(stacks);
	stack->kernel_frames = TC_MIN(known->in_kernel, UINT16_MAX);
	stack->runtime_frames = TC_MIN(known->in_runtime, UINT16_MAX);
	stack->truncated = known->truncated;
	return stack;
}

static void end_frames(struct chain_naming *naming)
{
	struct tc_stacks *stacks = naming->stacks;

	/* Without frame pointers the kernel walks on into data, which differs every time. */
	if (naming->mapped_frames && naming->mapped_frames < stacks->frames.count) {
		stacks->frames.count = naming->mapped_frames;
		naming->truncated = true;
	}
	if (naming->truncated)
		tc_vec_push(&stacks->frames, stacks->truncated);
}

/* POWER gives the link register and its slot on the stack, with 0 for one that is no caller. */
static bool is_blank(const struct tc_stacks *stacks, uint32_t place)
{
	const uint16_t machine = stacks->names->finder.arch->elf_machine;

	return (machine == EM_PPC64 || machine == EM_PPC) && (place == 1 || place == 2);
}

/* Into the stacks' `frames`. False if it has a new site and is not `verified`. */
static bool name_chain(struct tc_stacks *stacks, const struct raw_chain *chain,
		       const struct tc_space *space, bool verified, struct tc_frames *known)
{
	struct chain_naming naming = {
		stacks, space, chain->cpu_mode, TC_ADDRESS_CODE, .as_code = chain->as_code, verified
	};
	bool ended = false;
	uint32_t addresses = 0, part_start = 0;

	stacks->frames.count = 0;
	for (uint32_t i = 0; i < chain->count && !naming.astray; i++) {
		const uint64_t word = chain->words[i];

		if (word == TC_CHAIN_TRUNCATED) {
			naming.truncated = true;
		} else if (tc_is_marker(word)) {
			naming.cpu_mode = mode_after(word);
			naming.use = TC_ADDRESS_CODE;
			ended = false;
			part_start = i + 1;
		} else if (ended || (!word && !is_blank(stacks, i - part_start))) {
			/* What follows the outermost frame's return address of 0 is not a stack. */
			ended = true;
		} else if (!word || (addresses == 1 && naming.cpu_mode == PERF_RECORD_MISC_KERNEL &&
				     word == chain->words[i - 1])) {
			/* A blank; or the kernel stored its own address, and its unwinder began
			 * there. */
			addresses++;
		} else {
			if (!addresses++ && chain->leaf_is_return &&
			    naming.cpu_mode == chain->cpu_mode)
				naming.use = TC_ADDRESS_RETURN;
			name_address(&naming, word);
			if (naming.unfinished)
				return false;
			/* The loop above must see a leaf that is repeated. */
			if (naming.astray || naming.use != TC_ADDRESS_RETURN ||
			    (addresses == 1 && i + 1 < chain->count && chain->words[i + 1] == word))
				continue;
			const uint32_t more = name_plain_returns(&naming, chain->words + i + 1,
								 chain->count - i - 1);

			addresses += more;
			i += more;
		}
	}
	naming.truncated |= naming.astray || (chain->max_depth && addresses == chain->max_depth);
	end_frames(&naming);
	known->in_kernel = naming.kernel_frames;
	known->in_runtime = naming.runtime_frames;
	known->truncated = naming.truncated;
	return true;
}

TC_INLINE uint64_t context_of(const struct raw_chain *chain, const struct tc_space *space)
{
	return (space ? space->code_version : 0) << 26 | chain->as_code << 25 |
	       chain->max_depth << 9 | chain->cpu_mode << 1 | chain->leaf_is_return;
}

/*
 * Before a chain is named: starts to load its files side by side, and checks them by its return
 * addresses. True if a verdict changed.
 */
static bool prepare_files(struct tc_stacks *stacks, const struct raw_chain *chain,
			  const struct tc_space *space)
{
	bool in_user = chain->cpu_mode == PERF_RECORD_MISC_USER, changed = false;
	bool is_return = in_user && chain->leaf_is_return;
	const struct chain_naming returns = { stacks, space, PERF_RECORD_MISC_USER,
					      TC_ADDRESS_RETURN, .as_code = chain->as_code };

	for (uint32_t i = 0; i < chain->count; i++) {
		const uint64_t word = chain->words[i];

		if (tc_is_marker(word))
			in_user = word == (uint64_t)PERF_CONTEXT_USER;
		const struct tc_mapping *mapping =
			in_user && !tc_is_marker(word) &&
					!recent_site(stacks, key_of(&returns, word, true))
				? tc_space_find(space, word - is_return)
				: NULL;

		if (mapping)
			tc_names_expect(stacks->names, mapping);
		if (mapping && is_return)
			changed |= tc_names_verify_return(stacks->names, mapping, word);
		is_return = !tc_is_marker(word) || (is_return && !i);
	}
	return changed;
}

const struct tc_stack *tc_stacks_remember(struct tc_stacks *stacks, const uint64_t *key,
					  const struct tc_stack *stack)
{
	if (stacks->known.count >= stacks->most_chains) {
		/* A large cache that mostly misses is slower than naming each chain again. */
		stacks->most_chains = stacks->lookups < 2 * stacks->known.count ? FEW_CACHED_CHAINS
										: MAX_CACHED_CHAINS;
		stacks->lookups = 0;
		if (stacks->most_chains == stacks->known.count)
			tc_map_reset(&stacks->known);
		else
			tc_map_empty(&stacks->known);
	}
	struct tc_map_slot *slot = tc_map_seek_words(&stacks->known, key, TC_CHAIN_KEY_WORDS);

	if (!slot->value)
		tc_map_fill(&stacks->known, slot, key, (void *)stack);
	return stack;
}

bool tc_stacks_are_many(const struct tc_stacks *stacks)
{
	return stacks->most_chains == FEW_CACHED_CHAINS;
}

static const struct tc_stack *learn_chain(struct tc_stacks *stacks, struct raw_chain chain,
					  const struct tc_space *space, const uint64_t *key)
{
	/* Unwinding nearly always ends there, and it can load while the kernel's symbols do. */
	if (!stacks->named_any && stacks->chains.has_user_stacks)
		tc_names_expect_c_library(stacks->names);
	stacks->named_any = true;
	tc_prefetch_bytes(chain.words, chain.count * sizeof *chain.words);
	struct tc_frames known = { 0 };

	if (!name_chain(stacks, &chain, space, false, &known)) {
		if (prepare_files(stacks, &chain, space))
			tc_stacks_verdict_changed(stacks);
		name_chain(stacks, &chain, space, true, &known);
	}
	return tc_stacks_remember(stacks, key, keep_frames(stacks, &known));
}

TC_INLINE struct raw_chain chain_of(const struct tc_detail *detail,
				    const struct tc_chain_traits *traits,
				    const struct tc_built_chain *built, bool as_code)
{
	return (struct raw_chain){
		built ? built->words : detail->chain,
		built ? built->count : detail->chain_depth,
		detail->cpu_mode,
		traits->return_modes >> (detail->cpu_mode & PERF_RECORD_MISC_CPUMODE_MASK) & 1,
		built ? 0 : traits->max_depth,
		as_code,
	};
}

/* The chain comes with its hash, so a known one need not be fetched from the other core. */
TC_INLINE const struct tc_stack *known_stack(const struct tc_stacks *stacks,
					     const struct raw_chain chain, const uint64_t hash[2],
					     const struct tc_space *space,
					     uint64_t key[TC_CHAIN_KEY_WORDS])
{
	key[0] = hash[0];
	key[1] = hash[1];
	key[2] = context_of(&chain, space);
	return tc_map_seek_words(&stacks->known, key, TC_CHAIN_KEY_WORDS)->value;
}

static __attribute__((noinline)) const struct tc_stack *build_or_learn(struct tc_stacks *stacks,
								       const struct tc_event *event,
								       const struct tc_space *space,
								       bool as_code)
{
	const struct tc_detail *detail = tc_event_detail(event);
	struct tc_chain_traits *traits = tc_chain_traits_of(&stacks->chains, event);
	const struct tc_built_chain *built =
		tc_needs_building(traits, detail) ? tc_chains_build(&stacks->chains, event, space)
						  : NULL;
	struct raw_chain chain = chain_of(detail, traits, built, as_code);
	uint64_t key[TC_CHAIN_KEY_WORDS];
	const struct tc_stack *known =
		known_stack(stacks, chain, built ? built->hash : detail->chain_hash, space, key);

	if (known)
		return known;
	if (!tc_has_address(chain.words, chain.count)) {
		chain.words = &detail->ip;
		chain.count = 1;
		tc_hash_chain(chain.words, chain.count, key);
		known = tc_map_get(&stacks->known, key);
	} else if (!traits->was_named || traits->as_code != as_code) {
		traits->was_named = true;
		traits->as_code = as_code;
	}
	return known ? known : learn_chain(stacks, chain, space, key);
}

const struct tc_stack *tc_stacks_get(struct tc_stacks *stacks, const struct tc_event *event,
				     const struct tc_space *space, bool as_code)
{
	const struct tc_detail *detail = tc_event_detail(event);
	const struct tc_chain_traits *traits = tc_chain_traits_of(&stacks->chains, event);
	uint64_t key[TC_CHAIN_KEY_WORDS];
	const struct tc_stack *known =
		tc_needs_building(traits, detail)
			? NULL
			: known_stack(stacks, chain_of(detail, traits, NULL, as_code),
				      detail->chain_hash, space, key);

	stacks->lookups++;
	return tc_likely(known) ? known : build_or_learn(stacks, event, space, as_code);
}

bool tc_stacks_draft(struct tc_stacks *stacks, const struct tc_event *event,
		     const struct tc_space *space, uint64_t key[TC_CHAIN_KEY_WORDS])
{
	const struct tc_detail *detail = tc_event_detail(event);
	const struct tc_chain_traits *traits = tc_chain_traits_of(&stacks->chains, event);

	if (!traits->was_named || tc_needs_building(traits, detail) ||
	    !tc_has_address(detail->chain, detail->chain_depth))
		return false;
	const struct raw_chain chain = chain_of(detail, traits, NULL, traits->as_code);

	return !known_stack(stacks, chain, detail->chain_hash, space, key) &&
	       name_chain(stacks, &chain, space, false, &(struct tc_frames){ 0 });
}
