#include "symbols/stacks.h"

#include "base/pool.h"
#include "symbols/recent.h"

#include <linux/perf_event.h>
#include <xxhash.h>

#define MAX_CACHED_CHAINS 190000 /* in 8 MiB */
#define FEW_CACHED_CHAINS 4096
#define CHAIN_KEY_WORDS 3 /* a hash, and the context */
/* kernel.perf_event_max_stack, unless it was changed. */
#define USUAL_MAX_DEPTH 127
/* The most calls that any processor's branch recorder holds. */
#define MAX_BRANCH_CALLS 32

/* What an event's type says of its chains. */
struct tc_chain_traits {
	uint8_t return_modes; /* a bit for each CPU mode in which the first address is a return
				 address */
	bool has_branch_calls;
	uint16_t max_depth;
};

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
		const char *frame; /* if it has only one */
		const char *const *frames;
	};
	uint32_t generation; /* of the names */
	uint8_t depth;
	uint8_t role;
	bool in_task_code;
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

void tc_stacks_init(struct tc_stacks *stacks, struct tc_names *names)
{
	const struct tc_recording *recording = names->finder.recording;

	*stacks = (struct tc_stacks){
		.names = names,
		.type_traits = tc_alloc(recording->type_count + 1, sizeof *stacks->type_traits),
		.most_chains = MAX_CACHED_CHAINS,
		.recent = tc_alloc(TC_RECENT_SLOTS, sizeof *stacks->recent),
		.truncated = tc_pool_text(names->pool, "[truncated]"),
	};
	tc_map_init(&stacks->chains, CHAIN_KEY_WORDS);
	tc_unwinder_init(&stacks->unwinder, &names->finder);
	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];

		stacks->type_traits[i] = (struct tc_chain_traits){
			.return_modes = return_modes_of(type),
			.has_branch_calls = type->has & TC_HAS_BRANCH_CALLS,
			.max_depth =
				type->max_chain_depth ? type->max_chain_depth : USUAL_MAX_DEPTH,
		};
	}
}

void tc_stacks_deinit(struct tc_stacks *stacks)
{
	tc_unwinder_deinit(&stacks->unwinder);
	tc_map_deinit(&stacks->chains);
	free(stacks->built.words.at);
	free(stacks->recent);
	free(stacks->frames.at);
	free(stacks->type_traits);
}

void tc_stacks_forget(struct tc_stacks *stacks)
{
	tc_map_empty(&stacks->chains);
	tc_unwinder_forget(&stacks->unwinder);
}

static bool is_marker(uint64_t word)
{
	return word >= (uint64_t)PERF_CONTEXT_MAX;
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
	bool astray;	      /* the rest of the chain is data */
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

TC_INLINE struct tc_recent_key key_of(const struct chain_naming *naming, uint64_t address)
{
	const uint64_t version = naming->cpu_mode == PERF_RECORD_MISC_USER && naming->space
					 ? naming->space->code_version
					 : 0;

	return (struct tc_recent_key){ address, version << 12 | naming->cpu_mode << 4 |
							naming->use << 2 | naming->as_code << 1 |
							1 };
}

/* NULL unless the address was named lately. */
TC_INLINE const struct tc_recent_site *recent_site(const struct chain_naming *naming,
						   uint64_t address)
{
	const struct tc_recent_key key = key_of(naming, address);
	const struct tc_recent_site *site = &naming->stacks->recent[tc_recent_slot(key)];

	return tc_recent_is(site->key, key) && site->generation == naming->stacks->names->generation
		       ? site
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
	const struct tc_recent_key key = key_of(naming, address);
	struct tc_recent_site *recent = &naming->stacks->recent[tc_recent_slot(key)];

	*recent = (struct tc_recent_site){
		key,
		.frames = naming->as_code ? tc_names_codes(names, &location, site) : site->frames,
		.generation = names->generation,
		.depth = (uint8_t)site->depth,
		.role = (uint8_t)site->role,
		.in_task_code = location.mapping && location.mapping->executable,
	};
	if (site->depth == 1)
		recent->frame = recent->frames[0];
	/* The key has no version of what is not code. */
	if (!location.in_kernel && !recent->in_task_code)
		recent->key.context = 0;
	return recent;
}

TC_INLINE void name_address(struct chain_naming *naming, uint64_t address)
{
	struct tc_stacks *stacks = naming->stacks;
	const struct tc_recent_site *site = recent_site(naming, address);
	const size_t before = stacks->frames.count;

	if (tc_unlikely(!site))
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
			tc_vec_push(&stacks->frames, site->frames[i]);
	if (site->in_task_code)
		naming->mapped_frames = stacks->frames.count;
	if (naming->cpu_mode == PERF_RECORD_MISC_KERNEL && before == naming->kernel_frames)
		naming->kernel_frames += site->depth;
	else if (site->role == TC_SITE_RUNTIME && site->in_task_code &&
		 before == naming->kernel_frames + naming->runtime_frames)
		naming->runtime_frames += site->depth;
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

static const struct tc_stack *keep_frames(const struct chain_naming *naming, bool truncated)
{
	struct tc_stacks *stacks = naming->stacks;
	struct tc_pool *pool = stacks->names->pool;

	/* Without frame pointers the kernel walks on into data, which differs every time. */
	if (naming->mapped_frames && naming->mapped_frames < stacks->frames.count) {
		stacks->frames.count = naming->mapped_frames;
		truncated = true;
	}
	if (truncated)
		tc_vec_push(&stacks->frames, stacks->truncated);
	const uint32_t depth = (uint32_t)stacks->frames.count;

	if (tc_pool_stack_count(pool) >= TC_MAX_STACKS &&
	    !tc_pool_known_stack(pool, stacks->frames.at, depth))
		return overflow(stacks);
	struct tc_stack *stack = tc_pool_stack(pool, stacks->frames.at, depth);

	stack->kernel_frames = naming->kernel_frames;
	stack->runtime_frames = naming->runtime_frames;
	stack->truncated = truncated;
	return stack;
}

/* POWER gives the link register and its slot on the stack, with 0 for one that is no caller. */
static bool is_blank(const struct tc_stacks *stacks, uint32_t place)
{
	const uint16_t machine = stacks->names->finder.arch->elf_machine;

	return (machine == EM_PPC64 || machine == EM_PPC) && (place == 1 || place == 2);
}

static const struct tc_stack *name_chain(struct tc_stacks *stacks, const struct raw_chain *chain,
					 const struct tc_space *space)
{
	struct chain_naming naming = { stacks, space, chain->cpu_mode, TC_ADDRESS_CODE,
				       .as_code = chain->as_code };
	bool truncated = false, ended = false;
	uint32_t addresses = 0, part_start = 0;

	stacks->frames.count = 0;
	for (uint32_t i = 0; i < chain->count && !naming.astray; i++) {
		const uint64_t word = chain->words[i];

		if (word == TC_CHAIN_TRUNCATED) {
			truncated = true;
		} else if (is_marker(word)) {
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
		}
	}
	return keep_frames(&naming, truncated || naming.astray ||
					    (chain->max_depth && addresses == chain->max_depth));
}

/* Where the user part of the sample's own chain begins, with its marker. */
static uint32_t user_part(const struct tc_detail *detail)
{
	uint32_t at = 0;

	while (at < detail->chain_depth && detail->chain[at] != (uint64_t)PERF_CONTEXT_USER)
		at++;
	return at;
}

static bool has_address(const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (words[i] && !is_marker(words[i]))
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
	const uint32_t user = user_part(detail);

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
static bool append_with_leaf_caller(struct tc_stacks *stacks, const struct tc_snapshot *snapshot,
				    uint32_t max_depth)
{
	const struct tc_detail *detail = snapshot->detail;
	const uint32_t leaf = user_part(detail) + 1;

	if (leaf >= detail->chain_depth)
		return false;
	const uint64_t caller =
		tc_unwind_leaf_caller(&stacks->unwinder, snapshot, detail->chain[leaf]);
	const uint32_t rest = detail->chain_depth - leaf - 1;

	/* At a probe on a function's entry, newer kernels have put it there. */
	if (!caller || (rest && detail->chain[leaf + 1] == caller))
		return false;
	append_exact(&stacks->built, detail->chain[leaf]);
	append(&stacks->built, &caller, 1);
	append(&stacks->built, detail->chain + leaf + 1, rest);
	if (detail->chain_depth - 1 - (leaf > 1) == max_depth)
		tc_vec_push(&stacks->built.words, TC_CHAIN_TRUNCATED);
	return true;
}

/* The recorded type whose samples hold this event's stack, or `type_count` if there is none. */
TC_INLINE uint32_t sampled_type(const struct tc_recording *recording, const struct tc_event *event)
{
	if (tc_likely(event->type_index < recording->type_count))
		return event->type_index;
	return event->type_index < TC_RECORD_FIRST
		       ? TC_MIN(tc_event_detail(event)->cause_type, recording->type_count)
		       : recording->type_count;
}

/* Joins the kernel's part of the chain to a user part that comes from elsewhere in the sample. */
static bool build_chain(struct tc_stacks *stacks, const struct tc_event *event,
			struct tc_chain_traits traits, const struct tc_space *space)
{
	const struct tc_recording *recording = stacks->names->finder.recording;
	const struct tc_detail *detail = tc_event_detail(event);
	const uint32_t user = user_part(detail);

	stacks->built.words.count = 0;
	if (has_address(detail->chain, user))
		append(&stacks->built, detail->chain, user);
	else if (detail->cpu_mode == PERF_RECORD_MISC_KERNEL)
		append(&stacks->built, &detail->ip, 1);
	if (traits.has_branch_calls && detail->branch_count) {
		append_branch_calls(&stacks->built, detail);
		return true;
	}
	if (!detail->user_regs_abi || sampled_type(recording, event) == recording->type_count)
		return false;
	const struct tc_event_type *type = recording->types[sampled_type(recording, event)];
	const struct tc_snapshot snapshot = { detail, type->user_regs_mask, space };

	if (!(type->has & TC_HAS_USER_STACK) || user + 1 < detail->chain_depth)
		return append_with_leaf_caller(stacks, &snapshot, traits.max_depth);
	if (tc_unwind(&stacks->unwinder, &snapshot, &stacks->built))
		return true;
	tc_note(stacks->names->notes,
		"the user stacks of this recording (%s) cannot be unwound: only those of x86 and "
		"arm64 can. Record with --call-graph fp",
		recording->arch[0] ? recording->arch : "architecture unknown");
	return false;
}

static uint64_t context_of(const struct raw_chain *chain, const struct tc_space *space)
{
	return (space ? space->code_version : 0) << 26 | chain->as_code << 25 |
	       chain->max_depth << 9 | chain->cpu_mode << 1 | chain->leaf_is_return;
}

/* Checks the files by a chain's return addresses before it is named. True if a verdict changed. */
static bool verify_returns(struct tc_stacks *stacks, const struct raw_chain *chain,
			   const struct tc_space *space)
{
	bool in_user = chain->cpu_mode == PERF_RECORD_MISC_USER, changed = false;
	bool is_return = in_user && chain->leaf_is_return;
	const struct chain_naming returns = { stacks, space, PERF_RECORD_MISC_USER,
					      TC_ADDRESS_RETURN, .as_code = chain->as_code };

	for (uint32_t i = 0; i < chain->count; i++) {
		const uint64_t word = chain->words[i];

		if (is_marker(word))
			in_user = word == (uint64_t)PERF_CONTEXT_USER;
		const struct tc_mapping *mapping =
			in_user && is_return && !is_marker(word) && !recent_site(&returns, word)
				? tc_space_find(space, word - 1)
				: NULL;

		if (mapping) {
			changed |= tc_names_verify_return(stacks->names, mapping, word);
			tc_names_expect(stacks->names, mapping);
		}
		is_return = !is_marker(word) || (is_return && !i);
	}
	return changed;
}

static const struct tc_stack *learn_chain(struct tc_stacks *stacks, struct raw_chain chain,
					  const struct tc_space *space, const uint64_t *key)
{
	if (verify_returns(stacks, &chain, space))
		tc_stacks_forget(stacks);
	if (stacks->chains.count >= stacks->most_chains) {
		/* A large cache that mostly misses is slower than naming each chain again. */
		stacks->most_chains = stacks->lookups < 2 * stacks->chains.count
					      ? FEW_CACHED_CHAINS
					      : MAX_CACHED_CHAINS;
		stacks->lookups = 0;
		if (stacks->most_chains == stacks->chains.count)
			tc_map_reset(&stacks->chains);
		else
			tc_map_empty(&stacks->chains);
	}
	const struct tc_stack *stack = name_chain(stacks, &chain, space);

	tc_map_put(&stacks->chains, key, (void *)stack);
	return stack;
}

TC_INLINE const struct tc_stack *known_chain(const struct tc_stacks *stacks, const uint64_t *key)
{
	return tc_map_seek_words(&stacks->chains, key, CHAIN_KEY_WORDS)->value;
}

const struct tc_stack *tc_stacks_get(struct tc_stacks *stacks, const struct tc_event *event,
				     const struct tc_space *space, bool as_code)
{
	const struct tc_detail *detail = tc_event_detail(event);
	const struct tc_chain_traits traits =
		stacks->type_traits[sampled_type(stacks->names->finder.recording, event)];
	struct raw_chain chain = {
		detail->chain,
		detail->chain_depth,
		detail->cpu_mode,
		traits.return_modes >> (detail->cpu_mode & PERF_RECORD_MISC_CPUMODE_MASK) & 1,
		traits.max_depth,
		as_code
	};

	stacks->lookups++;
	if (tc_unlikely(detail->user_regs_abi || traits.has_branch_calls) &&
	    build_chain(stacks, event, traits, space)) {
		chain.words = stacks->built.words.at;
		chain.count = (uint32_t)stacks->built.words.count;
		chain.max_depth = 0;
	} else {
		/* The reader hashed the chain, so a known one need not come from the other core. */
		const uint64_t key[CHAIN_KEY_WORDS] = { detail->chain_hash[0],
							detail->chain_hash[1],
							context_of(&chain, space) };
		const struct tc_stack *known = known_chain(stacks, key);

		if (tc_likely(known))
			return known;
	}
	if (!has_address(chain.words, chain.count)) {
		chain.words = &detail->ip;
		chain.count = 1;
	}
	const XXH128_hash_t hash = XXH3_128bits(chain.words, chain.count * sizeof *chain.words);
	const uint64_t key[CHAIN_KEY_WORDS] = { hash.low64, hash.high64,
						context_of(&chain, space) };
	const struct tc_stack *known = known_chain(stacks, key);

	return known ? known : learn_chain(stacks, chain, space, key);
}
