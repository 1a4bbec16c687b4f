/*
 * An executable or a library with its debug files. Addresses are those that it was linked at. Each
 * part is read when first needed. Other threads may ask only for addresses and rules, and read
 * ahead.
 */
#ifndef TC_SYMBOLS_PROGRAM_H
#define TC_SYMBOLS_PROGRAM_H

#include "symbols/cfi.h"
#include "symbols/finder.h"
#include "symbols/inlines.h"

struct tc_program;

struct tc_frame_row {
	uint64_t start; /* of the addresses that are unwound alike */
	bool is_signal;
};

/* Takes over `elf`. If that is NULL a debug file has to do, and without one the result is NULL. */
struct tc_program *tc_program_create(struct tc_finder *finder, const struct tc_file_identity *file,
				     Elf *elf);
void tc_program_destroy(struct tc_program *program);

/* False if no segment loads that byte of the file. */
bool tc_program_address(const struct tc_program *program, uint64_t file_offset, uint64_t *address);
/* The address that offset 0 would have, going by the one segment of code. False without one. */
bool tc_program_code_origin(const struct tc_program *program, uint64_t *origin);

/* Whether a call instruction ends where that byte of the file begins. */
enum tc_call_sign tc_program_call_before(const struct tc_program *program, uint64_t file_offset);
/* If that is a direct call, how far from there it leads. Otherwise 0. */
int64_t tc_program_call_distance(const struct tc_program *program, uint64_t file_offset);

struct tc_symtab *tc_program_symbols(struct tc_program *program);
/* These two start to load on another thread, the second the debug information too. Only the first
 * call of each counts. */
void tc_program_expect_symbols(struct tc_program *program);
void tc_program_expect_inlines(struct tc_program *program, struct tc_inline_wants wants);
/* As tc_inlines_at, after that call. */
size_t tc_program_inlines(struct tc_program *program, uint64_t address,
			  struct tc_inline_frame found[TC_MAX_INLINE_DEPTH]);
/* For a worker: reads what that call would for the address, if it has been made for any. */
void tc_program_read_ahead(struct tc_program *program, uint64_t address);
/* Where the function that has the address begins, by .eh_frame. False if that does not say. */
bool tc_program_function_start(struct tc_program *program, uint64_t address, uint64_t *start);
/* What call-frame information says of the address. False if nothing. */
bool tc_program_frame(struct tc_program *program, uint64_t address, struct tc_frame_row *row);
/*
 * How to unwind from the address, or NULL. Any thread may ask without `may_load`, and is told
 * false if the answer is in debug information.
 */
bool tc_program_rule(struct tc_program *program, uint64_t address,
		     const struct tc_register_set *set, bool may_load,
		     const struct tc_cfi_rule **rule);

#endif
