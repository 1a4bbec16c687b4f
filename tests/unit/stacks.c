#define TC_SUITE "stacks"
#include "symbols/stacks.h"

#include "support/scene.h"
#include "support/suite.h"

#include <linux/perf_event.h>

#define KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define USER ((uint64_t)PERF_CONTEXT_USER)
#define TEXT 0xffffffff81000000
#define MODULE 0xffffffffc0000000

static const char kallsyms[] = "0000000000001000 D a_per_cpu_variable\n"
			       "ffffffff81000000 T _text\n"
			       "ffffffff81000000 t first\n"
			       "ffffffff81000100 T __sched_text_start\n"
			       "ffffffff81000100 t __schedule\n"
			       "ffffffff81000200 t local_alias\n"
			       "ffffffff81000200 T __global_alias\n"
			       "ffffffff81000200 T global_alias\n"
			       "ffffffff81000300 T arch_rethook_trampoline\n"
			       "ffffffff81000400 T asm_sysvec_timer\n"
			       "ffffffff81000500 T _etext\n"
			       "ffffffff81002000 D jiffies\n"
			       "ffffffff81003000 B _end\n"
			       "ffffffffc0000100 t snd_last\t[snd_pcm]\n"
			       "ffffffffc0000000 t snd_first\t[snd_pcm]\n"
			       "ffffffffc0010000 t moved_first\t[moved]\n"
			       "ffffffffc0011000 t moved_last\t[moved]\n";

static void map(struct scene *scene, int32_t pid, uint64_t start, uint64_t size_bytes,
		const char *path)
{
	scene_mmap(scene,
		   &(struct tc_mmap_record){ pid, pid, start, size_bytes,
					     .file_offset = pid < 0 ? start : 0,
					     .in_kernel = pid < 0, .executable = true },
		   path);
}

static void boot(struct scene *scene)
{
	scene->extras.kallsyms = kallsyms;
	scene_boot(scene);
	map(scene, -1, TEXT, 0x500, "[kernel.kallsyms]_text");
	map(scene, -1, MODULE, 0x1000, "/lib/modules/snd-pcm.ko.xz");
	map(scene, -1, MODULE + 0x11000, 0x2000, "[moved]");
	map(scene, 10, 0x1000, 0x3000, "/none/app");
	map(scene, 10, 0x8000, 0x1000, "/none/libc.so.6");
}

static const struct tc_stack *stack_of(struct scene *scene, int32_t pid, struct tc_detail detail)
{
	return tc_machine_stack(scene->machine, scene_sample(scene, pid, pid, &detail));
}

#define CHAIN(...)                                                                                 \
	.chain = (const uint64_t[]){ __VA_ARGS__ },                                                \
	.chain_depth = TC_COUNT_OF(((const uint64_t[]){ __VA_ARGS__ }))
#define assert_stack(pid, wanted, ...)                                                             \
	ck_assert_str_eq(                                                                          \
		scene_spell(&scene, stack_of(&scene, pid, (struct tc_detail){ __VA_ARGS__ })),     \
		wanted)

static const char *symbol(struct scene *scene, uint64_t address, enum tc_address_use use)
{
	return tc_machine_symbol(scene->machine, scene_sample(scene, 10, 10, NULL), address, use);
}

static const struct {
	uint64_t address;
	enum tc_address_use use;
	const char *name;
} kernel_places[] = {
	{ TEXT, TC_ADDRESS_CODE, "first" },
	{ TEXT + 0x100, TC_ADDRESS_CODE, "__schedule" },
	{ TEXT + 0x100, TC_ADDRESS_RETURN, "first" },
	{ TEXT + 0x210, TC_ADDRESS_CODE, "global_alias" },
	{ TEXT - 1, TC_ADDRESS_DATA, "0xffffffff80ffffff" },
	{ TEXT + 0x510, TC_ADDRESS_CODE, "0xffffffff81000510" },
	{ TEXT + 0x2004, TC_ADDRESS_DATA, "jiffies" },
	{ TEXT + 0x2004, TC_ADDRESS_CODE, "0xffffffff81002004" },
	{ TEXT + 0x3004, TC_ADDRESS_DATA, "0xffffffff81003004" },
	{ MODULE + 0x10, TC_ADDRESS_CODE, "snd_first" },
	{ MODULE + 0xfff, TC_ADDRESS_CODE, "snd_last" },
	{ MODULE + 0x1000, TC_ADDRESS_CODE, "0xffffffffc0001000" },
	{ MODULE + 0x10010, TC_ADDRESS_CODE, "0xffffffffc0010010" },
	{ MODULE + 0x11010, TC_ADDRESS_CODE, "[moved]+0x10" },
};

TEST_LOOP(kernel_symbols_keep_to_their_own_addresses, TC_COUNT_OF(kernel_places))
{
	SCENE(scene, "x86_64");
	boot(&scene);
	ck_assert_str_eq(symbol(&scene, kernel_places[_i].address, kernel_places[_i].use),
			 kernel_places[_i].name);
}

TEST(a_bpf_program_has_its_name_while_it_is_loaded)
{
	const uint64_t start = MODULE + 0x40000;
	SCENE(scene, "x86_64");
	boot(&scene);
	assert_stack(10, "0xffffffffc0040004", CHAIN(KERNEL, start + 4));
	scene_ksymbol(&scene, &(struct tc_ksymbol_record){ start, 64 }, "bpf_prog_1");
	assert_stack(10, "bpf_prog_1", CHAIN(KERNEL, start + 4));
	ck_assert_str_eq(symbol(&scene, start, TC_ADDRESS_CODE), "bpf_prog_1");
	scene_ksymbol(&scene, &(struct tc_ksymbol_record){ start, 64, true }, "bpf_prog_1");
	assert_stack(10, "0xffffffffc0040004", CHAIN(KERNEL, start + 4));
	ck_assert_str_eq(symbol(&scene, start, TC_ADDRESS_CODE), "0xffffffffc0040000");
}

TEST(stacks_follow_fork_remapping_and_exec)
{
	SCENE(scene, "x86_64");
	boot(&scene);
	scene_fork(&scene, (struct tc_task_record){ 20, 20, 10, 10 });
	assert_stack(20, "app+0x1010", CHAIN(USER, 0x2010));
	map(&scene, 20, 0x2000, 0x1000, "/none/plugin");
	assert_stack(20, "plugin+0x10", CHAIN(USER, 0x2010));
	assert_stack(20, "app+0x10 < app+0x2010", CHAIN(USER, 0x1010, 0x3010));
	assert_stack(10, "app+0x1010", CHAIN(USER, 0x2010));
	scene_comm(&scene, 20, 20, "new", true);
	assert_stack(20, "0x2010", CHAIN(USER, 0x2010));
	assert_stack(20, "first < plugin+0x10", CHAIN(KERNEL, TEXT, USER, 0x2010));
	scene_exit(&scene, 10, 10);
	assert_stack(10, "app+0x1020", CHAIN(USER, 0x2020));
}

TEST(equal_names_are_one_stack_that_knows_its_parts)
{
	SCENE(scene, "x86_64");
	boot(&scene);
	const struct tc_stack *stack = stack_of(
		&scene, 10, (struct tc_detail){ CHAIN(KERNEL, TEXT, USER, 0x8010, 0x1010) });

	ck_assert_ptr_eq(stack, stack_of(&scene, 10,
					 (struct tc_detail){
						 CHAIN(KERNEL, TEXT + 8, USER, 0x8010, 0x1010) }));
	ck_assert_uint_eq(stack->kernel_frames, 1);
	ck_assert_uint_eq(stack->runtime_frames, 1);
	ck_assert(!stack->truncated);
}

TEST(what_is_not_a_caller_is_left_out)
{
	SCENE(scene, "x86_64");
	boot(&scene);
	map(&scene, 10, 0xe000, 0x1000, "[uprobes]");
	assert_stack(10, "first < __schedule",
		     CHAIN(KERNEL, TEXT + 4, TEXT + 4, TEXT + 0x300, TEXT + 0x110));
	assert_stack(10, "asm_sysvec_timer < __schedule",
		     CHAIN(KERNEL, TEXT + 0x410, TEXT + 0x100));
	assert_stack(10, "app+0x10 < app+0x20", CHAIN(USER, 0x1010, 0xe000, 0x1020, 0, 0x1030));
	assert_stack(10, "app+0x10 < 0x5000 < app+0x20 < [truncated]",
		     CHAIN(USER, 0x1010, 0x5000, 0x1020, 0x5000, 0x6000));
	assert_stack(10, "app+0x10", CHAIN(USER), .ip = 0x1010, .cpu_mode = PERF_RECORD_MISC_USER);
	assert_stack(10, "0x1010", CHAIN((uint64_t)PERF_CONTEXT_GUEST_USER, 0x1010));
	assert_stack(10, "", .ip = 0);
}

TEST(power_puts_a_0_second_or_third_in_a_chain_that_goes_on)
{
	SCENE(scene, "ppc64le");
	boot(&scene);
	assert_stack(10, "first < __schedule < app+0x10 < app+0x20",
		     CHAIN(KERNEL, TEXT, 0, TEXT + 0x110, USER, 0x1010, 0x1020));
	assert_stack(10, "app+0x10 < app+0x20 < app+0x30",
		     CHAIN(USER, 0x1010, 0x1020, 0, 0x1030, 0, 0x1040));
}

TEST_LOOP(a_tracepoints_address_is_a_return_address_and_a_kprobes_is_not, 2)
{
	const struct tc_field field = { .name = _i ? "__probe_ip" : "pid" };
	SCENE(scene, "x86_64");
	scene.type.fields = &field;
	scene.type.field_count = 1;
	boot(&scene);
	assert_stack(10, _i ? "__schedule" : "first", CHAIN(KERNEL, TEXT + 0x100),
		     .cpu_mode = PERF_RECORD_MISC_KERNEL);
}

TEST(an_x32_task_has_low_addresses_and_calls_of_its_own)
{
	const int64_t x32 = 0x40000000;
	SCENE(scene, "x86_64");
	boot(&scene);
	map(&scene, 10, 0xf7f00000, 0x1000, "[vdso]");
	const struct tc_event *event = scene_sample(&scene, 10, 10, NULL);

	ck_assert_str_eq(tc_machine_syscall(scene.machine, event, x32 + 3), "close");
	ck_assert_str_eq(tc_machine_syscall(scene.machine, event, x32 + 514), "ioctl");
	ck_assert_str_eq(tc_machine_syscall(scene.machine, event, x32 + 467), "open_tree_attr");
	ck_assert_str_eq(tc_machine_syscall(scene.machine, event, 3), "read");
}

#define U32(low) low "\0\0\0"
#define U64(low_two) low_two "\0\0\0\0\0\0"

/*
 * /none/app has its code at 0x5000, with `run` at 0x5010 for 0x20 bytes. The last two say that the
 * code is at offset 0x1000. The kernel has `idle` at TEXT + 0x600.
 */
#define PLAIN_APP                                                                                  \
	"/none/app\0" U32("\2") U64("\0\x50") U32("\1") U64("\x10\x50") U32("\x20") "run\0"
#define PLAIN_KERNEL                                                                               \
	U32("\x37")                                                                                \
	"[kernel.kallsyms]\0" U32("\0") U64("\0\0")                                                \
		U32("\1") "\0\6\0\x81\xff\xff\xff\xff" U32("\x20") "idle [m]\0"
#define SECTION(bytes, is_protobuf)                                                                \
	{                                                                                          \
		(const unsigned char *)(bytes), sizeof(bytes) - 1, is_protobuf                     \
	}

static const struct tc_simpleperf_files simpleperf_sections[] = {
	SECTION(PLAIN_KERNEL U32("\x2a") PLAIN_APP, false),
	SECTION(PLAIN_KERNEL U32("\x32") PLAIN_APP U64("\0\x10"), false),
	SECTION(U32("\x28") "\x0a\x11[kernel.kallsyms]"
			    "\x22\x13\x08\x80\x8c\x80\x88\xf8\xff\xff\xff\xff\x01\x10\x20\x1a\4idl"
			    "e" U32("\x23") "\x0a\x09/none/"
					    "app\x10\2\x18\x80\xa0\1\x22\x0b\x08\x90\xa0\1\x10\x20"
					    "\x1a\3run\x32\3\x08\x80\x20",
		true),
};

TEST_LOOP(simpleperf_brings_its_own_symbols, TC_COUNT_OF(simpleperf_sections))
{
	const uint64_t code = _i ? 0x2000 : 0x1000;
	SCENE(scene, "aarch64");
	scene.extras.simpleperf_files = simpleperf_sections[_i];
	boot(&scene);
	assert_stack(10, "idle < run < run",
		     CHAIN(KERNEL, TEXT + 0x604, USER, code + 0x10, code + 0x30));
	ck_assert_ptr_nonnull(strstr(symbol(&scene, code + 0x30, TC_ADDRESS_CODE), "app+0x"));
}

TEST_LOOP(a_cut_entry_of_simpleperf_gives_no_names, TC_COUNT_OF(simpleperf_sections))
{
	for (size_t cut = 1; cut < simpleperf_sections[_i].size_bytes; cut++) {
		SCENE(scene, "aarch64");
		scene.extras.simpleperf_files = simpleperf_sections[_i];
		scene.extras.simpleperf_files.size_bytes -= cut;
		boot(&scene);
		assert_stack(10, "app+0x10 < app+0x1020", CHAIN(USER, 0x1010, 0x2020));
	}
}

static const struct {
	uint16_t machine;
	unsigned char code[8];
	enum tc_call_sign sign;
	int64_t distance; /* of a direct call, from its end */
} code_ends[] = {
	{ EM_X86_64,
	  { [3] = 0xe8, 0x10, 0xfe, 0xff, 0xff },
	  TC_CALL_BEFORE,
	  -0x1f0 },							 /* call .-0x1eb */
	{ EM_X86_64, { [5] = 0x41, 0xff, 0xd4 }, TC_CALL_BEFORE },	 /* call *%r12 */
	{ EM_X86_64, { [2] = 0xff, 0x15, 1, 2, 0, 0 }, TC_CALL_BEFORE }, /* call *0x201(%rip) */
	{ EM_X86_64, { [4] = 0xff, 0x54, 0x24, 8 }, TC_CALL_BEFORE },	 /* call *8(%rsp) */
	{ EM_386,
	  { [1] = 0xff, 0x14, 0x85, 0, 1, 0, 0 },
	  TC_CALL_BEFORE },					 /* call *0x100(,%eax,4) */
	{ EM_X86_64, { [6] = 0xff, 0xe0 }, TC_CALL_NONE },	 /* jmp *%rax */
	{ EM_X86_64, { [5] = 0xff, 0xd0, 0x90 }, TC_CALL_NONE }, /* call *%rax; nop */
	{ EM_AARCH64, { [4] = 0xf0, 0xff, 0xff, 0x97 }, TC_CALL_BEFORE, -68 }, /* bl .-64 */
	{ EM_AARCH64, { [4] = 0x02, 0x00, 0x00, 0x94 }, TC_CALL_BEFORE, 4 },   /* bl .+8 */
	{ EM_AARCH64, { [4] = 0x20, 0x00, 0x3f, 0xd6 }, TC_CALL_BEFORE },      /* blr x1 */
	{ EM_AARCH64, { [4] = 0x22, 0x08, 0x3f, 0xd7 }, TC_CALL_BEFORE },      /* blraa x1, x2 */
	{ EM_AARCH64, { [4] = 0xc0, 0x03, 0x5f, 0xd6 }, TC_CALL_NONE },	       /* ret */
	{ EM_S390, { 0 }, TC_CALL_UNKNOWN },
};

TEST_LOOP(calls_are_told_from_other_instructions, TC_COUNT_OF(code_ends))
{
	ck_assert_int_eq(tc_arch_ends_in_call(code_ends[_i].machine, code_ends[_i].code, 8),
			 code_ends[_i].sign);
	ck_assert_int_eq(tc_arch_call_distance(code_ends[_i].machine, code_ends[_i].code, 8),
			 code_ends[_i].distance);
}

TEST(a_chain_at_the_kernels_limit_is_truncated)
{
	uint64_t chain[128] = { USER };
	SCENE(scene, "x86_64");
	boot(&scene);
	for (size_t i = 1; i < TC_COUNT_OF(chain); i++)
		chain[i] = 0x1010;
	const struct tc_stack *stack =
		stack_of(&scene, 10, (struct tc_detail){ .chain = chain, .chain_depth = 128 });

	ck_assert(stack->truncated);
	ck_assert_str_eq(tc_stack_frame(stack, 127), "[truncated]");
	ck_assert(!stack_of(&scene, 10, (struct tc_detail){ .chain = chain, .chain_depth = 127 })
			   ->truncated);
}

TEST(so_is_one_at_the_limit_that_was_asked_for)
{
	SCENE(scene, "x86_64");
	scene.type.max_chain_depth = 2;
	boot(&scene);
	assert_stack(10, "first < app+0x10 < [truncated]", CHAIN(KERNEL, TEXT, USER, 0x1010));
}

TEST(branch_calls_follow_the_kernels_frames)
{
	const struct tc_branch calls[] = { { 0x1100, 0x8000 }, { 0x1200, 0x10f0 } };
	SCENE(scene, "x86_64");
	scene.type.has |= TC_HAS_BRANCH_CALLS;
	boot(&scene);
	assert_stack(10, "first < libc.so.6+0x10 < app+0x100 < app+0x200",
		     CHAIN(KERNEL, TEXT, USER, 0x8010, 0x1999), .branches = calls,
		     .branch_count = 2);
}

TEST(past_the_limit_new_stacks_count_as_one)
{
	SCENE(scene, "x86_64");
	boot(&scene);
	assert_stack(10, "first", CHAIN(KERNEL, TEXT));
	const char *names[1024];

	for (size_t i = 0; i < TC_COUNT_OF(names); i++)
		names[i] = tc_pool_format(scene.pool, "%zu", i);
	for (size_t i = 0; tc_pool_stack_count(scene.pool) < TC_MAX_STACKS - 1; i++)
		tc_pool_stack(scene.pool, (const char *[]){ names[i % 1024], names[i / 1024] }, 2);
	assert_stack(10, "app+0x10", CHAIN(USER, 0x1010));
	assert_stack(10, "[too many stacks]", CHAIN(USER, 0x1020));
	assert_stack(10, "first", CHAIN(KERNEL, TEXT + 8));
	ck_assert_uint_eq(scene.notes.texts.count, 1);
}

/* Against the plainest model: an array with the owner of each address. */
TEST(later_mappings_replace_what_they_overlap_in_their_own_space_alone)
{
	enum {
		SIZE = 64,
		SPACES = 3
	};
	uint64_t offsets[SPACES][SIZE] = { 0 };
	struct tc_space *spaces[SPACES] = { 0 };

	for (uint64_t version = 1; version < 2000; version++) {
		const uint64_t start = version * version * 7 % (SIZE - 1);
		const uint64_t end = TC_MIN(start + 1 + version * 13 % 11, SIZE);
		const size_t own = version / 2 % SPACES, parent = (own + 1) % SPACES;

		if (version % 7 == 0) {
			tc_space_leave(&spaces[own]);
			spaces[own] = tc_space_share(spaces[parent]);
			memcpy(offsets[own], offsets[parent], sizeof *offsets);
		}
		tc_space_map(&spaces[own], &(struct tc_mapping){ start, end, version * 100 },
			     version);
		for (uint64_t at = start; at < end; at++)
			offsets[own][at] = version * 100 + at - start;
		for (size_t i = 0; i < (size_t)SPACES * SIZE; i++) {
			const uint64_t at = i % SIZE;
			const struct tc_mapping *found = tc_space_find(spaces[i / SIZE], at);

			if ((found ? tc_mapping_offset(found, at) : 0) != offsets[i / SIZE][at])
				ck_abort_msg("address %lu after %lu mappings", at, version);
		}
	}
	for (size_t i = 0; i < SPACES; i++)
		tc_space_leave(&spaces[i]);
}
