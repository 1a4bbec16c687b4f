/* Call-frame information: the rule that gives a caller's registers, in a form that runs fast. */
#ifndef TC_SYMBOLS_CFI_H
#define TC_SYMBOLS_CFI_H

#include "machine/arch.h"
#include "perfdata/format/cursor.h"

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
TC_INLINE bool tc_stack_copy_read(const struct tc_stack_copy *stack, uint64_t address,
				  uint64_t *word)
{
	const uint64_t offset = address - stack->start;
	const bool swap = stack->big_endian != TC_HOST_IS_BIG_ENDIAN;

	if (offset >= stack->size_bytes || stack->size_bytes - offset < stack->word_bytes)
		return false;
	*word = stack->word_bytes == sizeof(uint32_t) ? tc_load32(stack->bytes + offset, swap)
						      : tc_load64(stack->bytes + offset, swap);
	return true;
}

/* Nearly every frame lies at an offset from a register, and its registers at offsets from that. */
struct tc_cfi_rule {
	/* NULL for those. Else the frame's, and then one for each changed register. */
	const struct tc_cfi_expression *expressions;
	uint32_t changed; /* a bit for each register that the caller has another value in */
	uint8_t base_register, return_register;
	bool is_outermost; /* there is no caller */
	bool is_signal;	   /* the caller was interrupted, and made no call */
	int32_t offsets[]; /* in the same order */
};

/* NULL if the frame's description is broken. */
const struct tc_cfi_rule *tc_cfi_compile(Dwarf_Frame *frame, const struct tc_register_set *set,
					 struct tc_arena *arena);
/* Turns the registers into the caller's. False, with no change, if the frame cannot be placed. */
bool tc_cfi_step(const struct tc_cfi_rule *rule, const struct tc_register_set *set,
		 const struct tc_stack_copy *stack, struct tc_registers *registers);

#endif
