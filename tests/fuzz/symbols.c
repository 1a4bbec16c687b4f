/* Any bytes as a program, as kallsyms, as a JIT compiler's map and as simpleperf's symbols. */
#include "base/pool.h"
#include "support/fuzz.h"
#include "symbols/listing.h"
#include "symbols/program.h"
#include "symbols/simpleperf.h"

#define MAX_LOOKUPS 64

static void look_up_all(struct tc_symtab *table)
{
	for (size_t i = 0; i < TC_MIN(table->symbols.count, MAX_LOOKUPS); i++)
		tc_symtab_find(table, table->symbols.at[i].start + 1);
}

static void read_listing(const char *path, void (*init)(struct tc_listing *, char *))
{
	TC_DEFER(tc_listing_deinit) struct tc_listing listing = { 0 };

	init(&listing, tc_listing_read(tc_open_regular("%s", path)));
	look_up_all(&listing.symbols);
	look_up_all(&listing.module_symbols);
}

static void read_simpleperf(const struct tc_simpleperf_files *section)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_DEFER(tc_map_deinit) struct tc_map by_path;

	tc_map_init(&by_path, 1);
	tc_simpleperf_read(section, pool, &arena, &by_path);
	tc_map_for(slot, &by_path) {
		struct tc_recorded_symbols *file = slot->value;

		look_up_all(&file->table);
		tc_symtab_deinit(&file->table);
	}
}

static void ask_about(struct tc_program *program, const struct tc_register_set *set,
		      uint64_t address)
{
	static const unsigned char words[256];
	struct tc_registers registers = { .known = UINT32_MAX };
	struct tc_inline_frame frames[TC_MAX_INLINE_DEPTH];
	const struct tc_cfi_rule *rule;
	uint64_t start;

	tc_program_call_before(program, address);
	tc_program_function_start(program, address, &start);
	tc_program_expect_inlines(program, (struct tc_inline_wants){ true, true, true });
	tc_program_inlines(program, address, frames);
	if (tc_program_rule(program, address, set, true, &rule) && rule)
		tc_cfi_step(rule, set, &(struct tc_stack_copy){ 0, words, sizeof words, 8 },
			    &registers);
}

static void read_program(const char *path)
{
	const struct tc_recording recording = { .path = path, .host = "", .arch = "x86_64" };
	TC_DEFER(tc_finder_deinit) struct tc_finder finder;

	if (tc_finder_init(&finder, &recording, &(struct tc_symbol_options){ 0 }))
		abort();
	struct tc_program *program = tc_program_create(&finder, &(struct tc_file_identity){ path },
						       tc_open_elf(tc_open_regular("%s", path)));
	struct tc_symtab *table = program ? tc_program_symbols(program) : &(struct tc_symtab){ 0 };

	look_up_all(table);
	for (size_t i = 0; i < TC_MIN(table->symbols.count, MAX_LOOKUPS); i++)
		ask_about(program, finder.arch->registers,
			  table->symbols.at[i].start + table->symbols.at[i].size_bytes / 2);
	tc_program_destroy(program);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
	MEMORY_FILE(file, bytes, size_bytes);

	read_listing(file.path, tc_listing_init_kallsyms);
	read_listing(file.path, tc_listing_init_jit);
	read_simpleperf(&(struct tc_simpleperf_files){ bytes, size_bytes, false });
	read_simpleperf(&(struct tc_simpleperf_files){ bytes, size_bytes, true });
	read_program(file.path);
	return 0;
}
