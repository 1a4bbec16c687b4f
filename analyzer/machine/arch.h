/* What differs between the architectures that a recording can come from. */
#ifndef TC_MACHINE_ARCH_H
#define TC_MACHINE_ARCH_H

#include "base/base.h"

#define TC_MAX_REGISTERS 32
#define TC_X32_SYSCALL_BIT 0x40000000

/* What unwinding needs. Registers go by their DWARF numbers. */
struct tc_register_set {
	uint8_t count, word_bytes;
	uint8_t stack_pointer, frame_pointer;
	uint8_t link; /* holds the return address after a call; 0 if the stack does */
	uint8_t perf_pc;
	uint8_t perf_number[TC_MAX_REGISTERS]; /* the bit in a sample's register mask */
	bool signs_returns;		       /* in the bits above the address */
};

struct tc_arch {
	const char *pattern;	/* matches what uname calls it */
	uint32_t seccomp_token; /* 0 if libseccomp does not know it */
	uint16_t elf_machine;
	bool kernel_has_top_bit;		 /* in all of its addresses, and no task has */
	const struct tc_register_set *registers; /* or NULL */
	const struct tc_arch *compat;		 /* of its 32-bit tasks, or NULL */
};

/* Never NULL: an unknown architecture is all zeros. */
const struct tc_arch *tc_arch_named(const char *name);

enum tc_call_sign {
	TC_CALL_UNKNOWN, /* the code is missing, or of an architecture that is not decoded */
	TC_CALL_BEFORE,
	TC_CALL_NONE,
};

/* Whether the code, of an ELF machine, can end in a call instruction. */
enum tc_call_sign tc_arch_ends_in_call(uint16_t elf_machine, const unsigned char *code,
				       size_t size_bytes);

/* If the code ends in a direct call, how far from its end that leads. Otherwise 0. */
int64_t tc_arch_call_distance(uint16_t elf_machine, const unsigned char *code, size_t size_bytes);

/* From malloc; NULL if the call has no name. */
char *tc_arch_syscall(const struct tc_arch *arch, int64_t number);

#endif
