/*
 * The owner of a stack: its first frame that is the program's own decision to allocate. This keeps
 * what is known of each frame's name: whose code it is, and whether it only wraps an allocator.
 */
#ifndef TC_SYMBOLS_OWNERS_H
#define TC_SYMBOLS_OWNERS_H

#include "symbols/binary.h"
#include "symbols/symbolizer.h"

/* From the worst owner to the best. */
enum tc_code_origin {
	TC_CODE_RUNTIME, /* of C, C++ or Rust, with their containers, even if inlined */
	TC_CODE_LIBRARY,
	TC_CODE_LAMBDA, /* its name says nothing, so the function around it is a better owner */
	TC_CODE_PROGRAM,
};

/* Texts are from the pool. */
struct tc_frame_facts {
	const char *function;	   /* the name without its line */
	const char *module, *file; /* paths; or NULL */
	enum tc_code_origin origin;
};

struct tc_owners {
	const struct tc_symbol_options *options;
	struct tc_pool *pool;
	bool wanted;		/* set before the first stack is named, or no facts are kept */
	struct tc_map frames;	/* of struct tc_frame_facts, by name */
	struct tc_map wrappers; /* by function: whether it is one, once that was asked */
	struct tc_arena arena;
};

void tc_owners_init(struct tc_owners *owners, const struct tc_symbol_options *options,
		    struct tc_pool *pool);
void tc_owners_deinit(struct tc_owners *owners);
/* Exchanges what the two have found out. They must share a pool. */
void tc_owners_swap(struct tc_owners *a, struct tc_owners *b);

/* Notes a frame of user code. The names are from the pool; `file` defines the function. */
void tc_owners_add_frame(struct tc_owners *owners, const char *name, const char *function,
			 const struct tc_binary *binary, const char *file);
/* Any name has facts: the kernel's, and those never noted, count as a runtime's. */
struct tc_frame_facts tc_owners_facts(const struct tc_owners *owners, const char *name);

bool tc_owners_is_wrapper(struct tc_owners *owners, const char *function);
void tc_owners_add_wrapper(struct tc_owners *owners, const char *function);
/* Whether the name suggests an allocator. That alone does not make it a wrapper. */
bool tc_sounds_like_allocator(const char *function);

/*
 * The index of the owner's frame, or the stack's depth if none will do. If `site` is among the
 * kernel's frames, the memory is the kernel's, and so is its owner.
 */
uint32_t tc_owners_find(struct tc_owners *owners, const struct tc_stack *stack, const char *site);
/* The name of that frame; or else `site`, or the first frame if that is "". */
const char *tc_owners_name(struct tc_owners *owners, const struct tc_stack *stack,
			   const char *site);
/* Whether such a name is a library's or a wrapper's, and was taken for want of a better. */
bool tc_owners_is_stand_in(struct tc_owners *owners, const char *name);
/* The frames worth naming on the way from the allocator to the owner, which is left out. */
const struct tc_stack *tc_owners_path(struct tc_owners *owners, const struct tc_stack *stack,
				      const char *site);

struct tc_owners *tc_machine_owners(struct tc_machine *machine);

#endif
