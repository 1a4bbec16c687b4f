/* A program or library on this machine, as far as probes and the choice of stacks need it. */
#ifndef TC_RECORD_BINARY_H
#define TC_RECORD_BINARY_H

#include "base/base.h"

#include <elfutils/libdw.h>

struct tc_elf_function {
	const char *name;
	uint64_t address, offset, size_bytes;
	bool exported, indirect;
};

/* Where a machine's calls keep things, in the words of a probe's definition. */
struct tc_convention {
	uint16_t machine;
	const char *registers[3], *result;
	const char *return_address; /* at a function's entry, and at its return instruction */
};

/* Start from all zeros. */
struct tc_elf_file {
	TC_VEC(struct tc_elf_function) functions;
	const char *path;
	Elf *elf;
	Dwarf_CFI *cfi;				/* or NULL */
	const struct tc_convention *convention; /* or NULL */
	uint64_t text_address, text_bytes;
	uint16_t machine;
	bool is_go;
	bool may_unwind; /* C++, Rust, or a library, whose callers and callbacks may be either */
};

/* Names live in the arena. Release the file even if this fails. */
struct tc_error *tc_elf_file_read(struct tc_elf_file *file, struct tc_arena *arena,
				  const char *path);
void tc_elf_file_deinit(struct tc_elf_file *file);
/* Whether the function at this address is known to hold stack there, so that no jump leaves it. */
bool tc_elf_file_has_frame_at(const struct tc_elf_file *file, uint64_t address);
/* False too where tracecat could not unwind the file by other means. */
bool tc_elf_file_lacks_frame_pointers(const struct tc_elf_file *file);

#endif
