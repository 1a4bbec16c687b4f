/* Call-frame information: the rule that gives a caller's registers, kept in a form that runs fast.
 */
#ifndef TC_SYMBOLS_CFI_H
#define TC_SYMBOLS_CFI_H

#include "machine/arch.h"

#include <elfutils/libdw.h>

struct tc_registers {
	uint64_t value[TC_MAX_REGISTERS];
	uint32_t known; /* a bit for each */
};

/* The part of a stack that a sample holds. */
struct tc_stack_copy {
	uint64_t start;
	const unsigned char *bytes;
	uint32_t size_bytes;
	uint8_t word_bytes;
	bool big_endian;
};

/* False if the word is outside the copy. */
bool tc_stack_copy_read(const struct tc_stack_copy *stack, uint64_t address, uint64_t *word);

struct tc_cfi_expression {
	const Dwarf_Op *ops;
	uint32_t count;
};

struct tc_cfi_rule {
	struct tc_cfi_expression frame_address;
	uint8_t return_register;
	bool is_outermost;		      /* there is no caller */
	bool is_signal;			      /* the caller was interrupted, and made no call */
	uint32_t changed;		      /* a bit for each register that has an expression */
	struct tc_cfi_expression registers[]; /* one for each of those bits */
};

/* NULL if the frame's description is broken. */
const struct tc_cfi_rule *tc_cfi_compile(Dwarf_Frame *frame, const struct tc_register_set *set,
					 struct tc_arena *arena);
/* Turns the registers into the caller's. False, with no change, if the frame cannot be placed. */
bool tc_cfi_step(const struct tc_cfi_rule *rule, const struct tc_register_set *set,
		 const struct tc_stack_copy *stack, struct tc_registers *registers);

#endif
