/* Programs of other architectures, at addresses that are read off their disassembly. */
#define TC_SUITE "foreign"
#include "support/scene.h"
#include "support/suite.h"
#include "symbols/finder.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#define BASE 0x400000
#define USER ((uint64_t)PERF_CONTEXT_USER)

/* A shipped program, unpacked. Returns its path, which lasts as long as the process. */
static const char *unpack(struct scene *scene, const char *name)
{
	static char packed[1 << 16], plain[1 << 18];
	TC_DEFER(tc_close)
	const int in = tc_open_regular("%s/%s.zst", getenv("TC_TEST_DATA"), name);
	const ssize_t got = read(in, packed, sizeof packed);
	const int out = memfd_create(basename(name), 0);

	ck_assert_int_gt(got, 0);
	const size_t size_bytes = ZSTD_decompress(plain, sizeof plain, packed, (size_t)got);

	ck_assert(!ZSTD_isError(size_bytes));
	ck_assert_int_eq(write(out, plain, size_bytes), (ssize_t)size_bytes);
	scene->options.symfs = "/";
	return tc_arena_format(&scene->arena, "/proc/self/fd/%d", out);
}

static void map(struct scene *scene, int32_t pid, const char *path, uint64_t offset,
		uint64_t size_bytes)
{
	scene_mmap(scene,
		   &(struct tc_mmap_record){ pid, pid, BASE + offset, size_bytes, offset,
					     .inode = (uint64_t)pid, .executable = true },
		   path);
}

static const char *symbol(struct scene *scene, int32_t pid, uint64_t offset)
{
	return tc_machine_symbol(scene->machine, scene_sample(scene, pid, pid, NULL), BASE + offset,
				 TC_ADDRESS_CODE);
}

static const char *stack(struct scene *scene, const struct tc_detail *detail)
{
	return scene_spell(scene,
			   tc_machine_stack(scene->machine, scene_sample(scene, 1, 1, detail)));
}

TEST(arm64_gets_a_leafs_caller_from_the_link_register)
{
	const uint64_t in_leaf[] = { USER, BASE + 0x760, BASE + 0x828 };
	const uint64_t in_caller[] = { USER, BASE + 0x804, BASE + 0x828 };
	const uint64_t signed_link = 0x007f000000000000 | (BASE + 0x804);
	struct tc_detail detail = { .chain = in_leaf,
				    .chain_depth = 3,
				    .user_regs = &signed_link,
				    .user_regs_abi = PERF_SAMPLE_REGS_ABI_64 };
	SCENE(scene, "aarch64");
	const char *path = unpack(&scene, "symfs/lab/bin/spin");

	scene.type.user_regs_mask = 1 << 30;
	scene.options.no_inline = true;
	scene_boot(&scene);
	map(&scene, 1, path, 0, 0x1000);
	ck_assert_str_eq(stack(&scene, &detail), "simulate < frame < main");
	detail.chain = in_caller;
	ck_assert_str_eq(stack(&scene, &detail), "frame < main");
	ck_assert_str_eq(symbol(&scene, 1, 0x634), "strtol@plt");
}

TEST(a_32_bit_task_unwinds_on_a_64_bit_kernel)
{
	/* bp, sp and ip at the entry of churn; then its return address, and serve's frame. */
	const uint64_t registers[] = { 0x9014, 0x9000, BASE + 0x12b8 };
	const uint32_t words[] = { htole32(BASE + 0x14bc), [6] = htole32(BASE + 0x1565) };
	const struct tc_detail detail = { .user_regs = registers,
					  .user_stack = (const void *)words,
					  .user_stack_bytes = sizeof words,
					  .user_regs_abi = PERF_SAMPLE_REGS_ABI_32 };
	SCENE(scene, "x86_64");
	const char *path = unpack(&scene, "leaky-i386");

	scene.type.has |= TC_HAS_USER_STACK;
	scene.type.user_regs_mask = 0x1c0;
	scene_boot(&scene);
	map(&scene, 1, path, 0x1000, 0x1000);
	ck_assert_str_eq(stack(&scene, &detail), "churn < serve < main < [truncated]");
	ck_assert_str_eq(symbol(&scene, 1, 0x1040), "_exit@plt");
}

TEST(a_file_of_another_architecture_gives_no_names)
{
	SCENE(scene, "x86_64");
	const char *path = unpack(&scene, "symfs/lab/bin/spin");

	scene_boot(&scene);
	map(&scene, 1, path, 0, 0x1000);
	ck_assert_ptr_nonnull(strstr(symbol(&scene, 1, 0x760), "+0x760"));
}

TEST_LOOP(a_file_with_less_code_than_was_mapped_gives_no_names, 2)
{
	SCENE(scene, "i686");
	struct tc_built_file listed = { unpack(&scene, "leaky-i386") };

	elf_version(EV_CURRENT);
	Elf *elf = tc_open_elf(tc_open_regular("%s", listed.path));

	listed.build_id = tc_elf_build_id(elf);
	elf_end(elf);
	/* With no build-id, and with one that is listed for the path of two different files. */
	scene.extras.built_files = &listed;
	scene.extras.built_file_count = _i;
	scene_boot(&scene);
	map(&scene, 1, listed.path, 0x1000, 0x3000);
	map(&scene, 2, listed.path, 0x1000, 0x1000);
	ck_assert_ptr_nonnull(strstr(symbol(&scene, 1, 0x12b8), "+0x12b8"));
	ck_assert_str_eq(symbol(&scene, 2, 0x12b8), "churn");
}
