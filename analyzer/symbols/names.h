/* From addresses to the names of frames. Each site is looked up once. */
#ifndef TC_SYMBOLS_NAMES_H
#define TC_SYMBOLS_NAMES_H

#include "symbols/kernel.h"
#include "symbols/owners.h"

enum tc_site_role {
	TC_SITE_PLAIN,
	TC_SITE_RUNTIME,	  /* in a C or C++ runtime library */
	TC_SITE_TRAMPOLINE,	  /* a return probe put it in place of a return address */
	TC_SITE_INTERRUPT_ENTRY,  /* the next address in a chain is not a return address */
	TC_SITE_FUNCTION_POINTER, /* given as a return address, but no call left it */
};

/* Names are from the pool. */
struct tc_code_site {
	enum tc_site_role role;
	uint32_t depth;
	const char **codes; /* the frames as "_code" has them; NULL until tc_names_codes is asked */
	const char *frames[]; /* innermost first; then their functions, NULL for a nameless one */
};

struct tc_names {
	const struct tc_symbol_options *options;
	struct tc_pool *pool;
	struct tc_notes *notes;
	struct tc_finder finder;
	struct tc_binaries binaries;
	struct tc_kernel kernel;
	struct tc_owners owners;
	struct tc_map sites;
	uint32_t generation;	/* rises whenever the sites are forgotten */
	struct tc_map verified; /* the return addresses that were checked against their files */
	struct tc_arena arena;
	struct tc_map readable; /* by the address of a symbol's text */
	struct tc_map codes;	/* a struct tc_code for each frame of "_code" */
	struct tc_arena code_arena;
	bool unnamed_in_kernel, unnamed_in_modules;
	bool tried_files, judged_files;
};

/* `options` must outlive it. On failure, tc_names_deinit is still needed. */
struct tc_error *tc_names_init(struct tc_names *names, const struct tc_recording *recording,
			       const struct tc_trace_extras *extras,
			       const struct tc_symbol_options *options, struct tc_pool *pool,
			       struct tc_notes *notes);
void tc_names_deinit(struct tc_names *names);

/* Call when the kernel's mappings change. */
void tc_names_forget(struct tc_names *names);

/* Where an address is: in the kernel, in a task's mapping, or nowhere that is known. */
struct tc_location {
	uint64_t address;
	enum tc_address_use use;
	bool in_kernel;
	const struct tc_mapping *mapping;
	const struct tc_mapping *code_below; /* for data only */
};

/* Says that a site in the mapping is about to be asked for, so that its file can load meanwhile. */
void tc_names_expect(struct tc_names *names, const struct tc_mapping *mapping);
/* The same for the first C library that was mapped, if any. */
void tc_names_expect_c_library(struct tc_names *names);
/* With inlined functions and lines, as the options ask. Valid until the next call. */
const struct tc_code_site *tc_names_site(struct tc_names *names,
					 const struct tc_location *location);
/* The frames of the location's site, each under a name that also tells its function and file. */
const char *const *tc_names_codes(struct tc_names *names, const struct tc_location *location,
				  const struct tc_code_site *site);
/* As tc_machine_code. */
struct tc_code tc_names_code(const struct tc_names *names, const char *frame);
/* As tc_machine_demangle. */
const char *tc_names_readable(struct tc_pool *pool, const char *symbol);
/* The one name of tc_machine_symbol. Not cached. */
const char *tc_names_symbol(struct tc_names *names, const struct tc_location *location);
/* For a return address in a mapping: the function of that file which was called there, or NULL. */
const char *tc_names_callee(struct tc_names *names, struct tc_location location);

/* The notes on what got no name. */
void tc_names_explain(const struct tc_names *names);

#endif
