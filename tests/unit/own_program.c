/* Symbols and unwinding, tried on the test program itself, where the right answers are at hand. */
#define TC_SUITE "own_program"
#include "support/scene.h"
#include "support/suite.h"
#include "symbols/finder.h"
#include "symbols/listing.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#define PID 10
#define KEPT __attribute__((noinline, used))

#if defined(__x86_64__) || defined(__aarch64__)
#define CALLS_ARE_DECODED
#endif

__attribute__((used)) static char zeros_at_start[1 << 16];

KEPT static int cxx(void) __asm__("_ZN3app5CodecIiE6encodeEi");
KEPT static int old_rust(void) __asm__("_ZN4core3fmt5write17h0123456789abcdefE");
KEPT static int new_rust(void) __asm__("_RNvNtCs1234_7mycrate3foo3bar");

static int cxx(void)
{
	return 1;
}

static int old_rust(void)
{
	return 2;
}

static int new_rust(void)
{
	return 3;
}

static const char *path_suffix = "";
static struct tc_mmap_record own_code;

/* Makes the scene this host, with this process as PID. `inode_error` makes each file another. */
static void boot_here(struct scene *scene, uint64_t inode_error)
{
	struct utsname *host = TC_NEW(&scene->arena, struct utsname);
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4096];

	ck_assert_int_eq(uname(host), 0);
	if (!scene->recording.host[0])
		scene->recording.host = host->nodename;
	scene->recording.arch = host->machine;
	scene->options.no_inline = true;
	scene_boot(scene);
	while (fgets(line, sizeof line, maps)) {
		struct tc_mmap_record mmap = { PID, PID };
		struct stat status = { 0 };
		char *at = line;

		line[strcspn(line, "\n")] = '\0';
		const char *path = strchr(line, '/') ? strchr(line, '/') : "//anon";

		mmap.start = strtoull(at, &at, 16);
		mmap.size_bytes = strtoull(at + 1, &at, 16) - mmap.start;
		mmap.executable = at[3] == 'x';
		mmap.file_offset = strtoull(at + 6, NULL, 16);
		stat(path, &status);
		mmap.inode = status.st_ino + inode_error;
		mmap.major = major(status.st_dev);
		mmap.minor = minor(status.st_dev);
		if ((uintptr_t)old_rust - mmap.start < mmap.size_bytes)
			own_code = mmap;
		scene_mmap(scene, &mmap, tc_arena_format(&scene->arena, "%s%s", path, path_suffix));
	}
	fclose(maps);
}

static const char *symbol(struct scene *scene, uintptr_t address, enum tc_address_use use)
{
	return tc_machine_symbol(scene->machine, scene_sample(scene, PID, PID, NULL), address, use);
}

TEST(names_are_demangled_and_variables_have_them_too)
{
	SCENE(scene, "");
	boot_here(&scene, 0);
	ck_assert_str_eq(symbol(&scene, (uintptr_t)cxx, TC_ADDRESS_CODE),
			 "app::Codec<int>::encode");
	ck_assert_str_eq(symbol(&scene, (uintptr_t)old_rust, TC_ADDRESS_CODE), "core::fmt::write");
	ck_assert_str_eq(symbol(&scene, (uintptr_t)new_rust, TC_ADDRESS_CODE), "mycrate::foo::bar");
	ck_assert_str_eq(symbol(&scene, (uintptr_t)&zeros_at_start[60000], TC_ADDRESS_DATA),
			 "zeros_at_start");
}

TEST(the_same_path_with_another_inode_gives_no_names)
{
	SCENE(scene, "");
	boot_here(&scene, 1);
	ck_assert_ptr_nonnull(strstr(symbol(&scene, (uintptr_t)cxx, TC_ADDRESS_CODE), "+0x"));
}

TEST(the_same_inode_on_another_host_gives_no_names)
{
	SCENE(scene, "");
	scene.recording.host = "elsewhere";
	boot_here(&scene, 0);
	ck_assert_ptr_nonnull(strstr(symbol(&scene, (uintptr_t)cxx, TC_ADDRESS_CODE), "+0x"));
}

TEST(a_deleted_program_is_found_under_its_plain_name)
{
	SCENE(scene, "");
	scene.options.symfs = "/";
	path_suffix = " (deleted)";
	boot_here(&scene, 1);
	path_suffix = "";
	ck_assert_str_eq(symbol(&scene, (uintptr_t)old_rust, TC_ADDRESS_CODE), "core::fmt::write");
}

static const char *spell(struct scene *scene, const uint64_t *chain, uint32_t depth)
{
	const struct tc_detail detail = { .chain = chain, .chain_depth = depth };

	return scene_spell(
		scene, tc_machine_stack(scene->machine, scene_sample(scene, PID, PID, &detail)));
}

KEPT static uintptr_t return_address(void)
{
	__asm__ volatile("");
	return (uintptr_t)__builtin_return_address(0);
}

#ifdef CALLS_ARE_DECODED
TEST(a_chain_ends_where_it_strays_into_a_function_pointer)
{
	const uint64_t call = return_address();
	const uint64_t chain[] = { (uint64_t)PERF_CONTEXT_USER, (uintptr_t)old_rust, call,
				   (uintptr_t)new_rust, call };
	SCENE(scene, "");
	boot_here(&scene, 0);
	ck_assert_str_eq(spell(&scene, chain, 5),
			 tc_pool_format(scene.pool, "core::fmt::write < %s < [truncated]",
					symbol(&scene, call, TC_ADDRESS_RETURN)));
}
#endif

static const char *dated_1970(struct scene *scene)
{
	char *path = tc_arena_format(&scene->arena, "%s/tracecat-XXXXXX", P_tmpdir);
	TC_DEFER(tc_close) const int fd = mkstemp(path);

	ck_assert_int_eq(futimens(fd, (struct timespec[2]){ 0 }), 0);
	return path;
}

/* perf would list the build-id of the file that has the path at the end, here this program. */
static const char *name_in_listed_file(struct scene *scene, uint64_t inode_error, bool meanwhile)
{
	char *path = tc_arena_alloc(&scene->arena, PATH_MAX);
	struct tc_built_file *listed = TC_NEW(&scene->arena, struct tc_built_file);

	ck_assert_ptr_nonnull(realpath("/proc/self/exe", path));
	elf_version(EV_CURRENT);
	Elf *elf = tc_open_elf(tc_open_regular("%s", path));

	*listed = (struct tc_built_file){ path, tc_elf_build_id(elf) };
	elf_end(elf);
	scene->extras.built_files = listed;
	scene->extras.built_file_count = 1;
	/* Either it has run since 1970, or it ended then. */
	scene->recording.last_ns = (uint64_t)time(NULL) * 1000000000;
	if (!meanwhile)
		scene->recording.path = dated_1970(scene);
	boot_here(scene, inode_error);
	if (!meanwhile)
		unlink(scene->recording.path);
	return symbol(scene, (uintptr_t)old_rust, TC_ADDRESS_CODE);
}

TEST(a_listed_build_id_names_the_mapped_file)
{
	SCENE(scene, "");
	ck_assert_str_eq(name_in_listed_file(&scene, 0, true), "core::fmt::write");
}

TEST(and_the_same_build_installed_again_later)
{
	SCENE(scene, "");
	ck_assert_str_eq(name_in_listed_file(&scene, 1, false), "core::fmt::write");
}

TEST(but_not_a_file_that_was_replaced_during_the_recording)
{
	SCENE(scene, "");
	ck_assert_ptr_nonnull(strstr(name_in_listed_file(&scene, 1, true), "+0x"));
}

TEST_LOOP(a_reused_inode_number_casts_doubt_on_a_listed_build_id, 2)
{
	const bool rebuilt = _i;
	TC_FREED struct tc_file_verdicts verdicts = { 0 };
	SCENE(scene, "");
	scene.recording.host = "elsewhere";
	scene.options.verdicts = &verdicts;
	ck_assert_str_eq(name_in_listed_file(&scene, 0, true), "core::fmt::write");
	for (uint64_t generation = 1; generation <= 1U + rebuilt; generation++) {
		own_code.inode_generation = generation;
		scene_mmap(&scene, &own_code, scene.extras.built_files[0].path);
	}
	ck_assert_int_eq(tc_machine_judge_files(scene.machine), rebuilt);
}

#ifdef CALLS_ARE_DECODED
TEST(a_file_that_is_doubted_at_first_and_then_fits_outdates_the_pass)
{
	const uint64_t returns[] = { return_address(), return_address(), return_address(),
				     return_address(), return_address(), return_address() };
	TC_FREED struct tc_file_verdicts verdicts = { 0 };
	SCENE(scene, "");
	scene.recording.host = "elsewhere";
	scene.options.verdicts = &verdicts;
	name_in_listed_file(&scene, 0, true);
	const uint16_t machine = tc_arch_named(scene.recording.arch)->elf_machine;
	const unsigned char *code = (const void *)boot_here;
	const char *name = "";

	for (size_t at = 16, strays = 0; strays < 2; at += 4)
		if (tc_arch_ends_in_call(machine, code, at) == TC_CALL_NONE) {
			name = symbol(&scene, (uintptr_t)code + at, TC_ADDRESS_RETURN);
			strays++;
		}
	ck_assert_ptr_nonnull(strstr(name, "+0x"));
	for (size_t i = 0; i < TC_COUNT_OF(returns); i++)
		name = symbol(&scene, returns[i], TC_ADDRESS_RETURN);
	ck_assert_ptr_null(strstr(name, "+0x"));
	ck_assert(tc_machine_judge_files(scene.machine));
	ck_assert(!tc_machine_judge_files(scene.machine));
}
#endif

/* No bytes where the kernel does not tell. */
static struct tc_build_id running_build_id(void)
{
	const struct {
		Elf64_Nhdr head;
		char name[4];
	} wanted = { { sizeof "GNU", TC_BUILD_ID_BYTES, NT_GNU_BUILD_ID }, "GNU" };
	TC_DEFER(tc_close) const int fd = tc_open_regular("/sys/kernel/notes");
	char notes[4096] = "";
	struct tc_build_id id = { 0 };
	const ssize_t got = fd < 0 ? 0 : read(fd, notes, sizeof notes - TC_BUILD_ID_BYTES);
	const char *note = memmem(notes, TC_MAX(got, 0), &wanted, sizeof wanted);

	if (note)
		memcpy(id.bytes, note + sizeof wanted, id.size_bytes = TC_BUILD_ID_BYTES);
	return id;
}

/* 0 where the kernel hides it. */
static uint64_t running_address(const char *line_end)
{
	TC_FREED char *text = tc_listing_read(tc_open_regular("/proc/kallsyms"));
	const char *at = text ? strstr(text, line_end) : NULL;

	while (at && at > text && at[-1] != '\n')
		at--;
	return at ? strtoull(at, NULL, 16) : 0;
}

TEST_LOOP(the_running_kernel_gives_names_only_if_it_is_the_recorded_build_and_boot, 3)
{
	const bool other_build = _i == 1, other_boot = _i == 2;
	const uint64_t running = running_address(" T schedule\n");
	const uint64_t at = (running ? running : 0xffffffff81000000) + (other_boot ? 2 << 20 : 0);
	struct tc_mmap_record mmap = {
		-1, 0, at, UINT32_MAX >> 4, at, .in_kernel = true, .build_id = running_build_id()
	};
	SCENE(scene, "");
	scene_boot(&scene);
	mmap.build_id.bytes[0] ^= other_build;
	scene_mmap(&scene, &mmap, "[kernel.kallsyms]schedule");
	const bool named = running && mmap.build_id.size_bytes && !other_build && !other_boot;
	const char *name = symbol(&scene, at, TC_ADDRESS_CODE);

	ck_assert_str_eq(name, named ? "schedule" : tc_pool_format(scene.pool, "0x%" PRIx64, at));
}

/* The program stands in for a vmlinux, with `cxx` as the symbol that the kernel is placed by. */
static uint64_t boot_as_kernel(struct scene *scene)
{
	const uint64_t base = 0xffffffff90000000;
	struct tc_mmap_record mmap = { -1, 0, base, UINT32_MAX >> 4, base, .in_kernel = true };

	scene->options.vmlinux = "/proc/self/exe";
	scene_boot(scene);
	Elf *elf = tc_open_elf(tc_open_regular("/proc/self/exe"));

	mmap.build_id = tc_elf_build_id(elf);
	elf_end(elf);
	scene_mmap(scene, &mmap, "[kernel.kallsyms]_ZN3app5CodecIiE6encodeEi");
	return base - (uintptr_t)cxx;
}

TEST(a_vmlinux_is_moved_to_the_recorded_address)
{
	SCENE(scene, "x86_64");
	const uint64_t shift = boot_as_kernel(&scene);

	ck_assert_str_eq(symbol(&scene, shift + (uintptr_t)old_rust, TC_ADDRESS_CODE),
			 "core::fmt::write");
}

TC_INLINE void call_handlers(volatile uintptr_t *address)
{
	*address = return_address();
}

TC_INLINE void trace_wakeup(volatile uintptr_t *address)
{
	call_handlers(address);
}

KEPT static uintptr_t wake_up(void)
{
	volatile uintptr_t address;

	trace_wakeup(&address);
	return address;
}

TEST(what_a_tracepoint_inlines_into_its_site_is_no_frame)
{
	SCENE(scene, "x86_64");
	const uint64_t shift = boot_as_kernel(&scene);
	const uint64_t chain[] = { (uint64_t)PERF_CONTEXT_KERNEL, shift + (uintptr_t)old_rust,
				   shift + wake_up() };

	ck_assert_str_eq(spell(&scene, chain, 3), "core::fmt::write < wake_up");
}

#ifdef __x86_64__
/* The program stands in for the 64-bit vDSO, and in the second run for the 32-bit one too. */
TEST_LOOP(a_32_bit_task_has_a_vdso_of_its_own, 2)
{
	const uint64_t starts[] = { 0x7f0000000000, 0x70000000 };
	SCENE(scene, "x86_64");
	char *root = mkdtemp(tc_arena_format(&scene.arena, "%s/tracecat-XXXXXX", P_tmpdir));
	const char *links[] = { tc_arena_format(&scene.arena, "%s/[vdso]", root),
				tc_arena_format(&scene.arena, "%s/[vdso32]", root) };
	const uint64_t offset = (uintptr_t)old_rust - (getauxval(AT_PHDR) & ~(uint64_t)0xfff);
	const char *names[2];

	ck_assert_int_eq(symlink("/proc/self/exe", links[0]), 0);
	if (_i)
		ck_assert_int_eq(symlink("/proc/self/exe", links[1]), 0);
	scene.options.symfs = root;
	scene_boot(&scene);
	for (size_t i = 0; i < 2; i++) {
		scene_mmap(&scene, &(struct tc_mmap_record){ PID, PID, starts[i], offset + 1 },
			   "[vdso]");
		names[i] = symbol(&scene, starts[i] + offset, TC_ADDRESS_CODE);
	}
	unlink(links[0]);
	unlink(links[1]);
	rmdir(root);
	ck_assert_str_eq(names[0], "core::fmt::write");
	ck_assert_str_eq(names[1],
			 _i ? names[0] : tc_pool_format(scene.pool, "[vdso32]+0x%" PRIx64, offset));
}

/* What the kernel would put in a sample: bx, bp, sp and ip, and the top of the stack. */
#define REGISTER_MASK 0x1c2
static uint64_t registers[4];
static unsigned char stack_copy[1 << 16];
static uint32_t stack_copy_bytes;
static const volatile unsigned char *stack_top;

KEPT __attribute__((no_sanitize("address"))) static void take_sample(int signal_number)
{
	const volatile unsigned char *stack;

	__asm__ volatile("mov %%rbx, (%1); mov %%rbp, 8(%1); mov %%rsp, 16(%1); mov %%rsp, %0\n"
			 "lea 0(%%rip), %%rax; mov %%rax, 24(%1)"
			 : "=&c"(stack)
			 : "d"(registers)
			 : "rax", "memory");
	stack_copy_bytes = (uint32_t)TC_MIN((size_t)(stack_top - stack), sizeof stack_copy);
	for (uint32_t i = 0; i < stack_copy_bytes; i++)
		stack_copy[i] = stack[i];
}

static void boot_for_unwinding(struct scene *scene)
{
	scene->type.has |= TC_HAS_USER_STACK;
	scene->type.user_regs_mask = REGISTER_MASK;
	boot_here(scene, 0);
}

static struct tc_event *taken_sample(struct scene *scene)
{
	const struct tc_detail detail = { .user_regs = registers,
					  .user_stack = stack_copy,
					  .user_stack_bytes = stack_copy_bytes,
					  .user_regs_abi = PERF_SAMPLE_REGS_ABI_64 };

	return scene_sample(scene, PID, PID, &detail);
}

static const char *unwind_sample(struct scene *scene)
{
	return scene_spell(scene, tc_machine_stack(scene->machine, taken_sample(scene)));
}

/* As the reader would leave it, but with no stack left to unwind a second time. */
static const struct tc_event *prepared_sample(struct scene *scene, size_t room_bytes)
{
	const size_t size_bytes = sizeof(struct tc_event) + sizeof(struct tc_detail);
	struct tc_event *event = memcpy(tc_arena_alloc(&scene->arena, size_bytes + room_bytes),
					taken_sample(scene), size_bytes);

	event->size_bytes = size_bytes;
	tc_machine_prepare(scene->machine, event, room_bytes);
	((struct tc_detail *)tc_event_detail(event))->user_stack_bytes = 0;
	return event;
}

TEST(a_stack_that_was_unwound_ahead_holds_until_code_is_mapped)
{
	SCENE(scene, "");
	stack_top = __builtin_frame_address(0);
	take_sample(0);
	boot_for_unwinding(&scene);
	const struct tc_event *too_early = prepared_sample(&scene, 4096);
	const struct tc_stack *whole = tc_machine_stack(scene.machine, taken_sample(&scene));
	const struct tc_event *ahead = prepared_sample(&scene, 4096);
	const struct tc_stack *leaf = tc_machine_stack(scene.machine, too_early);

	ck_assert_str_eq(scene_spell(&scene, leaf), "take_sample < [truncated]");
	ck_assert_ptr_ne(whole, leaf);
	ck_assert_ptr_eq(tc_machine_stack(scene.machine, prepared_sample(&scene, 48)), leaf);
	scene_mmap(&scene, &(struct tc_mmap_record){ PID, PID, .start = 4096, 4096 }, "//anon");
	ck_assert_ptr_eq(tc_machine_stack(scene.machine, ahead), whole);
	scene_mmap(&scene,
		   &(struct tc_mmap_record){ PID, PID, .start = 4096, 4096, .executable = true },
		   "//anon");
	ck_assert_ptr_eq(tc_machine_stack(scene.machine, ahead), leaf);
}

KEPT static void interrupted(void)
{
	ck_assert_int_eq(raise(SIGUSR1), 0);
}

TEST(unwinding_crosses_a_signal_handler_and_says_where_the_copy_ends)
{
	SCENE(scene, "");
	stack_top = __builtin_frame_address(0);
	signal(SIGUSR1, take_sample);
	interrupted();
	boot_for_unwinding(&scene);
	const char *text = unwind_sample(&scene);

	ck_assert_msg(
		fnmatch("take_sample < *raise < interrupted < unwinding_*_body < \\[truncated]",
			text, 0) == 0,
		"%s", text);
	/* Now that its addresses are known, the walk takes brief steps up to the signal. */
	ck_assert_str_eq(unwind_sample(&scene), text);
}

/* Such a frame is found from rbx, which brief steps do not restore. */
void call_from_rbx(void (*function)(void));
__asm__(".pushsection .text; .type call_from_rbx, @function; call_from_rbx: .cfi_startproc\n"
	"push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16\n"
	"mov %rsp, %rbx; .cfi_def_cfa_register %rbx; sub $64, %rsp; call *%rdi\n"
	"mov %rbx, %rsp; pop %rbx; .cfi_def_cfa %rsp, 8; ret\n"
	".cfi_endproc; .size call_from_rbx, . - call_from_rbx; .popsection");

KEPT static void spoil_rbx(void)
{
	__asm__ volatile("xor %%ebx, %%ebx" ::: "rbx");
	take_sample(0);
	__asm__ volatile("");
}

TEST(a_register_that_only_a_far_caller_needs_is_restored_every_time)
{
	SCENE(scene, "");
	stack_top = __builtin_frame_address(0);
	call_from_rbx(spoil_rbx);
	boot_for_unwinding(&scene);
	for (int turn = 0; turn < 2; turn++) {
		const char *text = unwind_sample(&scene);

		ck_assert_msg(
			tc_starts_with(text,
				       "take_sample < spoil_rbx < call_from_rbx < a_register_"),
			"%s", text);
	}
}
#endif
