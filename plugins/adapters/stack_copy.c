#include "stack_copy.h"

/* As numbered in each architecture's asm/perf_regs.h; -1 if unknown. */
static int stack_register(const char *arch)
{
	static const struct {
		const char *prefix;
		int number;
	} registers[] = { { "x86", 7 },	     { "i386", 7 },   { "i686", 7 },
			  { "aarch64", 31 }, { "arm64", 31 }, { "arm", 13 },
			  { "s390", 15 },    { "ppc", 1 },    { "riscv", 2 } };

	for (size_t i = 0; i < TC_COUNT_OF(registers); i++)
		if (tc_starts_with(arch, registers[i].prefix))
			return registers[i].number;
	return -1;
}

bool tc_read_stack_variable(const struct tc_recording *recording, const struct tc_event *event,
			    uint64_t address, uint32_t size_bytes, uint64_t *value)
{
	const struct tc_detail *detail = tc_event_detail(event);
	const uint64_t mask = recording->types[event->type_index]->user_regs_mask;
	const int number = stack_register(recording->arch);

	if (number < 0 || !(recording->types[event->type_index]->has & TC_HAS_USER_STACK) ||
	    !detail->user_regs_abi || !(mask >> number & 1) ||
	    detail->user_stack_bytes < size_bytes)
		return false;
	const uint64_t offset =
		address -
		detail->user_regs[__builtin_popcountll(mask & ((UINT64_C(1) << number) - 1))];

	if (offset > detail->user_stack_bytes - size_bytes)
		return false;
	*value = 0;
	for (uint32_t i = 0; i < size_bytes; i++)
		*value = *value << 8 |
			 detail->user_stack[offset +
					    (recording->big_endian ? i : size_bytes - 1 - i)];
	return true;
}
