/* What a mapping shows: a file, a part of the kernel, or memory with no file behind it. */
#ifndef TC_SYMBOLS_BINARY_H
#define TC_SYMBOLS_BINARY_H

#include "machine/space.h"
#include "symbols/listing.h"
#include "symbols/program.h"
#include "symbols/simpleperf.h"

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
	/* For other threads, which may use `program` once the first is set. */
	_Atomic bool searched, refuted, was_used;
	bool refused;	  /* a file was in its place, but was not the recorded one */
	uint64_t unnamed; /* how many of its places got no name */
	struct tc_program *program;
	/* Of the return addresses seen in an unproven program: how many follow a call, and how many
	 * do not. */
	uint16_t verified, fits, misfits;
	enum tc_file_fit verdict;
	bool was_refuted;		 /* at some time */
	uint32_t index;			 /* among all; the same on every machine of one trace */
	uint64_t code_start;		 /* the address of its first executable mapping */
	struct tc_listing own_jit, *jit; /* the second is the one in use, or NULL */
};

/* A perf-PID.map that lies with the recording's files. */
struct tc_jit_map {
	int32_t pid, user_pid; /* in its name; and of the process that it was found to fit, or 0 */
	struct tc_listing listing;
};

struct tc_binaries {
	struct tc_finder *finder;
	struct tc_pool *pool;
	struct tc_map by_identity;
	struct tc_map build_ids;	/* by path */
	struct tc_map recorded_symbols; /* by path */
	TC_VEC(struct tc_binary *) all;
	TC_VEC(struct tc_jit_map) jit_maps;
	bool jit_maps_listed;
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

/* The name that the recording itself gives to a place in the binary with that path, or NULL.
 * `mapped_offset` is where the mapping of its code begins. */
const char *tc_binaries_recorded_name(struct tc_binaries *binaries, const char *path,
				      uint64_t offset, uint64_t mapped_offset);

/* The place of an address in a mapping's binary, which is the same in every process. */
static inline uint64_t tc_mapping_offset(const struct tc_mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->file_offset;
}

/* The name of the code at an address of an anonymous binary, from the pool; or NULL. */
const char *tc_jit_symbol(struct tc_binaries *binaries, struct tc_binary *binary, uint64_t address);

#endif
