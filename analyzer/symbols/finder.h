/*
 * Finds the files that a recording speaks of. A file is given out only if it is the recorded one,
 * or if the user named its folder and it fits the recorded mapping.
 */
#ifndef TC_SYMBOLS_FINDER_H
#define TC_SYMBOLS_FINDER_H

#include "machine/arch.h"
#include "symbols/symbolizer.h"

#include <gelf.h>
#include <time.h>

/* What the recording says of a file. */
struct tc_file_identity {
	const char *path;
	struct tc_build_id build_id;
	uint64_t inode, inode_generation;
	uint32_t major, minor;
	uint64_t code_offset, code_bytes; /* its first executable mapping, or 0 bytes */
	bool ambiguous;			  /* the recording lists several build-ids for the path */
	bool id_is_listed;		  /* the build-id is the one that it lists for the path */
	bool path_is_shared;		  /* it is, and several inodes had the path */
	bool wrong_build_id; /* the one that it lists has proved to be another file's */
	bool unproven; /* only the path and the sizes tie the file that was found to the mapping */
};

struct tc_binary;

struct tc_finder {
	const struct tc_recording *recording;
	const struct tc_arch *arch;
	const char *symfs; /* or NULL */
	char *kept_symfs;  /* the same, found beside the recording */
	const char *cache; /* perf's build-id cache, or NULL */
	bool on_same_host;
	time_t recorded_at;
	struct tc_debuginfod *debuginfod; /* or NULL */
	/* Is told of each program that was found, before it is used. */
	void (*on_found)(void *context, struct tc_binary *binary);
	void *context;
	struct tc_arena arena;
};

/* On failure, tc_finder_deinit is still needed. */
struct tc_error *tc_finder_init(struct tc_finder *finder, const struct tc_recording *recording,
				const struct tc_symbol_options *options);
void tc_finder_deinit(struct tc_finder *finder);

/* Opens nothing but a regular file, and never waits. Returns -1 otherwise. */
int tc_open_regular(const char *format, ...) TC_PRINTF(1, 2);
/* NULL unless it is an ELF file. Closes `fd`, which may be -1. */
Elf *tc_open_elf(int fd);

/* Both return -1 if there is none. */
int tc_open_own_vdso(void);
int tc_open_installed_debug_file(const struct tc_build_id *id);
/* The pid that a running process sees as its own, or 0. */
long tc_innermost_pid(int32_t pid);

struct tc_build_id tc_elf_build_id(Elf *elf);
bool tc_same_build_id(const struct tc_build_id *a, const struct tc_build_id *b);

/* These return NULL or -1 if there is no such file. Release an Elf with elf_end. */

/* Sets `*refused` if a file was in the right place but is not the recorded one. */
Elf *tc_find_program(struct tc_finder *finder, struct tc_file_identity *file, bool *refused);
/* By build-id, or by the link in `program`, which may be NULL. */
Elf *tc_find_debug_file(struct tc_finder *finder, const struct tc_file_identity *file,
			Elf *program);
Elf *tc_find_vmlinux(struct tc_finder *finder, const struct tc_build_id *build_id);
int tc_find_cached_kallsyms(struct tc_finder *finder, const struct tc_build_id *build_id);
/* Only if the running kernel has this build-id. */
int tc_find_live_kallsyms(const struct tc_build_id *build_id);
int tc_find_jit_map(struct tc_finder *finder, int32_t pid);

#endif
