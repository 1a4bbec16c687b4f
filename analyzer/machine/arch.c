#include "machine/arch.h"

#include "perfdata/format/cursor.h"

#include <elf.h>
#include <seccomp.h>

#define MAX_CALL_BYTES 7 /* without prefixes */

static const struct tc_register_set x86_64_registers = {
	.count = 17,
	.word_bytes = 8,
	.stack_pointer = 7,
	.frame_pointer = 6,
	.perf_pc = 8,
	.perf_number = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
};

static const struct tc_register_set i386_registers = {
	.count = 9,
	.word_bytes = 4,
	.stack_pointer = 4,
	.frame_pointer = 5,
	.perf_pc = 8,
	.perf_number = { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
};

static const struct tc_register_set arm64_registers = {
	.count = 32,
	.word_bytes = 8,
	.stack_pointer = 31,
	.frame_pointer = 29,
	.link = 30,
	.perf_pc = 32,
	.perf_number = { 0,  1,	 2,  3,	 4,  5,	 6,  7,	 8,  9,	 10, 11, 12, 13, 14, 15,
			 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
	.signs_returns = true,
};

enum {
	I386,
	ARM,
	S390
};

static const struct tc_arch arches[] = {
	[I386] = { "i[3-6]86", SCMP_ARCH_X86, EM_386, false, &i386_registers },
	[ARM] = { "arm@(|v*)", SCMP_ARCH_ARM, EM_ARM },
	[S390] = { "s390", SCMP_ARCH_S390, EM_S390 },
	{ "x86_64", SCMP_ARCH_X86_64, EM_X86_64, true, &x86_64_registers, &arches[I386] },
	{ "@(aarch64*|arm64)", SCMP_ARCH_AARCH64, EM_AARCH64, true, &arm64_registers,
	  &arches[ARM] },
	{ "s390x", SCMP_ARCH_S390X, EM_S390, false, NULL, &arches[S390] },
	{ "ppc", SCMP_ARCH_PPC, EM_PPC },
	{ "ppc64", SCMP_ARCH_PPC64, EM_PPC64, true },
	{ "ppc64le", SCMP_ARCH_PPC64LE, EM_PPC64, true },
	{ "riscv64", SCMP_ARCH_RISCV64, EM_RISCV, true },
	{ "*" },
};

/* Numbered alike on all of the architectures above, and newer than some releases of libseccomp. */
#define FIRST_NEW_SYSCALL 451
static const char *const new_syscalls[] = {
	"cachestat",	     "fchmodat2",	  "map_shadow_stack", "futex_wake",
	"futex_wait",	     "futex_requeue",	  "statmount",	      "listmount",
	"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",	     "getxattrat",	  "listxattrat",      "removexattrat",
	"open_tree_attr",    "file_getattr",	  "file_setattr",     "listns",
	"rseq_slice_yield",  "fchroot",
};

const struct tc_arch *tc_arch_named(const char *name)
{
	size_t at = 0;

	while (at < TC_COUNT_OF(arches) - 1 && !tc_glob_matches(arches[at].pattern, name))
		at++;
	return &arches[at];
}

/* The length of x86's indirect call, 0xff /2, from its ModRM byte and the one after. */
static size_t indirect_call_bytes(uint8_t modrm, uint8_t index)
{
	const unsigned mode = modrm >> 6;
	const bool has_index = mode != 3 && (modrm & 7) == 4;
	const bool has_no_base = mode == 0 && ((has_index ? index : modrm) & 7) == 5;

	return 2 + has_index + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

static bool ends_in_x86_call(const unsigned char *end)
{
	/* The top byte of a direct call's distance tells it from a chance 0xe8. */
	if (end[-5] == 0xe8 && (uint8_t)(end[-1] + 0x40) < 0x80)
		return true;
	for (size_t bytes = 2; bytes <= MAX_CALL_BYTES; bytes++) {
		const unsigned char *at = end - bytes;

		if (at[0] == 0xff && (at[1] >> 3 & 7) == 2 &&
		    indirect_call_bytes(at[1], bytes > 2 ? at[2] : 0) == bytes)
			return true;
	}
	return false;
}

/* bl; or blr, with or without authentication. Instructions are always little-endian. */
static bool ends_in_arm64_call(const unsigned char *end)
{
	const uint32_t word = tc_load32(end - 4, TC_HOST_IS_BIG_ENDIAN);

	return word >> 26 == 0x25 || (word & 0xfefff000) == 0xd63f0000;
}

enum tc_call_sign tc_arch_ends_in_call(uint16_t elf_machine, const unsigned char *code,
				       size_t size_bytes)
{
	if (size_bytes < MAX_CALL_BYTES)
		return TC_CALL_UNKNOWN;
	if (elf_machine == EM_X86_64 || elf_machine == EM_386)
		return ends_in_x86_call(code + size_bytes) ? TC_CALL_BEFORE : TC_CALL_NONE;
	if (elf_machine == EM_AARCH64)
		return ends_in_arm64_call(code + size_bytes) ? TC_CALL_BEFORE : TC_CALL_NONE;
	return TC_CALL_UNKNOWN;
}

int64_t tc_arch_call_distance(uint16_t elf_machine, const unsigned char *code, size_t size_bytes)
{
	if (tc_arch_ends_in_call(elf_machine, code, size_bytes) != TC_CALL_BEFORE)
		return 0;
	const uint32_t word = tc_load32(code + size_bytes - 4, TC_HOST_IS_BIG_ENDIAN);

	/* bl counts instructions from its own start, in 26 bits. */
	if (elf_machine == EM_AARCH64)
		return word >> 26 == 0x25 ? (int32_t)(word << 6) / 16 - 4 : 0;
	return code[size_bytes - 5] == 0xe8 ? (int32_t)word : 0;
}

char *tc_arch_syscall(const struct tc_arch *arch, int64_t number)
{
	const bool is_x86_64 = arch->elf_machine == EM_X86_64;

	/* libseccomp gives negative numbers of its own to calls that an architecture lacks. */
	if (!arch->seccomp_token || number < 0 || number > INT32_MAX)
		return NULL;
	const int64_t plain = is_x86_64 ? number & ~TC_X32_SYSCALL_BIT : number;

	if (plain >= FIRST_NEW_SYSCALL &&
	    plain < FIRST_NEW_SYSCALL + (int64_t)TC_COUNT_OF(new_syscalls))
		return tc_format("%s", new_syscalls[plain - FIRST_NEW_SYSCALL]);
	if (is_x86_64 && (plain == 335 || plain == 336))
		return tc_format("%s", plain == 335 ? "uretprobe" : "uprobe");
	return seccomp_syscall_resolve_num_arch(
		plain != number ? SCMP_ARCH_X32 : arch->seccomp_token, (int)number);
}
