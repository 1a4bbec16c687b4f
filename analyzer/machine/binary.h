/* What a mapping shows: a file, a part of the kernel, or memory with no file behind it. */
#ifndef TC_MACHINE_BINARY_H
#define TC_MACHINE_BINARY_H

#include "machine/listing.h"
#include "machine/program.h"
#include "machine/space.h"

#include <tracecat/map.h>

enum tc_binary_kind {
	TC_BINARY_FILE,
	TC_BINARY_ANONYMOUS, /* of one process; code there was made by a JIT compiler */
	TC_BINARY_SPECIAL,   /* "[heap]", "[uprobes]" and the like */
	TC_BINARY_KERNEL,
	TC_BINARY_MODULE,
	TC_BINARY_KERNEL_SYMBOL, /* a BPF program or a trampoline, with its name as its path */
	TC_BINARY_REMOVED,	 /* where one of those was */
};

struct tc_binary {
	enum tc_binary_kind kind;
	struct tc_file_identity file; /* the path is from the pool */
	const char *name;	      /* "libc.so.6" or "[ext4]" */
	int32_t pid;
	bool is_runtime; /* a C or C++ runtime library */
	bool searched;
	bool refused;	  /* a file was in its place, but was not the recorded one */
	uint64_t unnamed; /* how many of its places got no name */
	struct tc_program *program;
	struct tc_listing jit;
};

struct tc_binaries {
	struct tc_finder *finder;
	struct tc_pool *pool;
	struct tc_map by_identity;
	struct tc_map build_ids; /* by path */
	TC_VEC(struct tc_binary *) all;
	struct tc_arena arena;
};

void tc_binaries_init(struct tc_binaries *binaries, struct tc_finder *finder,
		      const struct tc_trace_extras *extras, struct tc_pool *pool);
void tc_binaries_deinit(struct tc_binaries *binaries);

struct tc_mapping tc_binaries_map(struct tc_binaries *binaries, const struct tc_mmap_record *mmap);
struct tc_mapping tc_binaries_map_symbol(struct tc_binaries *binaries,
					 const struct tc_ksymbol_record *symbol);
/* What the recording's table of build-ids says of the path. Has no bytes if that is nothing. */
struct tc_build_id tc_binaries_build_id(struct tc_binaries *binaries, const char *path);

/* Looks for the binary's program or its JIT symbols, once. */
void tc_binary_search(struct tc_binary *binary, struct tc_finder *finder);

/* The place of an address in a mapping's binary, which is the same in every process. */
static inline uint64_t tc_mapping_offset(const struct tc_mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->file_offset;
}

#endif
