#include "symbols/program.h"

#include "base/map.h"
#include "base/workers.h"
#include "symbols/debug_sections.h"
#include "symbols/eh_frame.h"
#include "symbols/elf_symbols.h"

#include <elfutils/libdwelf.h>
#include <pthread.h>

#define USUAL_PAGE_BYTES 4096
#define RULE_KEY_WORDS 2

/* In the map, for an address that has no rule. */
static const struct tc_cfi_rule no_rule;

struct segment {
	uint64_t file_offset, size_bytes, address;
	bool is_code;
};

struct tc_program {
	struct tc_finder *finder;
	Elf *elf, *debug_file, *embedded, *shared_debug_file; /* any may be NULL */
	TC_VEC(struct segment) segments;
	struct tc_symtab symbols, functions; /* the second from .eh_frame */
	Dwarf *dwarf, *shared_dwarf;
	struct tc_arena unpacked; /* sections of those */
	struct tc_inline_wants wants;
	_Atomic(struct tc_inlines *) inlines;
	/* An Elf is for one thread at a time, so these run in turn, and others wait for them. */
	struct tc_job symbols_job, dwarf_job;
	bool has_code, has_debug_frame, skips_sources;
	bool symbols_begun, expected, dwarf_begun, dwarf_read, functions_read;

	pthread_mutex_t cfi_lock; /* for the rest */
	Dwarf_CFI *eh_frame;
	struct tc_map rules; /* by address and set of registers */
	struct tc_arena rule_arena;
};

static void read_segments(struct tc_program *program)
{
	GElf_Phdr header;

	program->has_code = tc_elf_section(program->elf, ".text");
	for (int i = 0; gelf_getphdr(program->elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			tc_vec_push(&program->segments,
				    (struct segment){ header.p_offset, header.p_filesz,
						      header.p_vaddr, header.p_flags & PF_X });
}

/* A debug file has lost its offsets. The code can still be placed, if it was mapped whole. */
static void place_code(struct tc_program *program, const struct tc_file_identity *file)
{
	const uint64_t page_bytes =
		TC_MAX(program->finder->recording->page_bytes, USUAL_PAGE_BYTES);
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(program->debug_file, i, &header); i++) {
		const uint64_t slack = header.p_vaddr % page_bytes;
		const uint64_t pages = (slack + header.p_memsz + page_bytes - 1) / page_bytes;

		if (header.p_type == PT_LOAD && (header.p_flags & PF_X) &&
		    pages * page_bytes == file->code_bytes)
			tc_vec_push(&program->segments,
				    (struct segment){ file->code_offset + slack, header.p_memsz,
						      header.p_vaddr, header.p_flags & PF_X });
	}
	if (program->segments.count > 1)
		program->segments.count = 0;
}

struct tc_program *tc_program_create(struct tc_finder *finder, const struct tc_file_identity *file,
				     Elf *elf)
{
	const bool has_dwarf =
		tc_elf_section(elf, ".debug_info") || tc_elf_section(elf, ".zdebug_info");
	Elf *debug_file = has_dwarf ? NULL : tc_find_debug_file(finder, file, elf);

	if (!elf && !debug_file)
		return NULL;
	struct tc_program *program = tc_alloc(1, sizeof *program);

	*program = (struct tc_program){ finder, elf, debug_file,
					.cfi_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
					.eh_frame = elf ? dwarf_getcfi_elf(elf) : NULL };
	tc_map_init(&program->rules, RULE_KEY_WORDS);
	program->has_debug_frame = tc_elf_section(debug_file ? debug_file : elf, ".debug_frame") ||
				   tc_elf_section(debug_file ? debug_file : elf, ".zdebug_frame");
	if (elf)
		read_segments(program);
	else
		place_code(program, file);
	return program;
}

void tc_program_destroy(struct tc_program *program)
{
	if (!program)
		return;
	tc_job_cancel(&program->dwarf_job);
	tc_job_cancel(&program->symbols_job);
	tc_inlines_destroy(program->inlines);
	dwarf_cfi_end(program->eh_frame);
	tc_map_deinit(&program->rules);
	tc_arena_deinit(&program->rule_arena);
	dwarf_end(program->dwarf);
	dwarf_end(program->shared_dwarf);
	tc_symtab_deinit(&program->symbols);
	tc_symtab_deinit(&program->functions);
	free(program->segments.at);
	elf_end(program->shared_debug_file);
	elf_end(program->embedded);
	elf_end(program->debug_file);
	elf_end(program->elf);
	tc_arena_deinit(&program->unpacked);
	free(program);
}

bool tc_program_address(const struct tc_program *program, uint64_t file_offset, uint64_t *address)
{
	for (size_t i = 0; i < program->segments.count; i++) {
		const struct segment *segment = &program->segments.at[i];

		if (file_offset - segment->file_offset < segment->size_bytes) {
			*address = file_offset - segment->file_offset + segment->address;
			return true;
		}
	}
	return false;
}

bool tc_program_code_origin(const struct tc_program *program, uint64_t *origin)
{
	size_t found = 0;

	tc_vec_for(segment, &program->segments) {
		if (segment->is_code) {
			*origin = segment->address - segment->file_offset;
			found++;
		}
	}
	return found == 1;
}

/* The file's bytes and its machine, if it has code up to that offset. */
static const unsigned char *code_until(const struct tc_program *program, uint64_t file_offset,
				       uint16_t *machine)
{
	size_t size_bytes = 0;
	const char *bytes = program->elf ? elf_rawfile(program->elf, &size_bytes) : NULL;
	GElf_Ehdr header;

	/* A debug file in the program's place has its symbols, and none of its code. */
	if (!bytes || file_offset > size_bytes || !gelf_getehdr(program->elf, &header) ||
	    !program->has_code)
		return NULL;
	*machine = header.e_machine;
	return (const unsigned char *)bytes;
}

enum tc_call_sign tc_program_call_before(const struct tc_program *program, uint64_t file_offset)
{
	uint16_t machine;
	const unsigned char *code = code_until(program, file_offset, &machine);

	return code ? tc_arch_ends_in_call(machine, code, file_offset) : TC_CALL_UNKNOWN;
}

int64_t tc_program_call_distance(const struct tc_program *program, uint64_t file_offset)
{
	uint16_t machine;
	const unsigned char *code = code_until(program, file_offset, &machine);

	return code ? tc_arch_call_distance(machine, code, file_offset) : 0;
}

static void read_symbols(void *context)
{
	struct tc_program *program = context;
	struct tc_symtab *table = &program->symbols;

	if (!tc_elf_add_symbols(program->debug_file, SHT_SYMTAB, table) &&
	    !tc_elf_add_symbols(program->elf, SHT_SYMTAB, table)) {
		program->embedded = tc_elf_open_embedded(program->elf);
		tc_elf_add_symbols(program->embedded, SHT_SYMTAB, table);
	}
	/* A symbol table can have been stripped of some of these. */
	tc_elf_add_symbols(program->elf, SHT_DYNSYM, table);
	tc_elf_add_stubs(program->elf, table);
	tc_symtab_sort(table);
}

void tc_program_expect_symbols(struct tc_program *program)
{
	if (!program->symbols_begun)
		tc_job_start(&program->symbols_job, read_symbols, program, true);
	program->symbols_begun = true;
}

struct tc_symtab *tc_program_symbols(struct tc_program *program)
{
	tc_program_expect_symbols(program);
	tc_job_wait(&program->symbols_job);
	return &program->symbols;
}

/* dwz moves what several files share into another, which libdw would open without checking it. */
static bool attach_shared_dwarf(struct tc_program *program)
{
	struct tc_file_identity file = { 0 };
	const void *id;
	const ssize_t id_bytes = dwelf_dwarf_gnu_debugaltlink(program->dwarf, &file.path, &id);
	bool refused;

	if (id_bytes <= 0)
		return id_bytes == 0;
	file.build_id = tc_build_id_of(id, id_bytes);
	program->shared_debug_file = tc_find_debug_file(program->finder, &file, NULL);
	if (!program->shared_debug_file)
		program->shared_debug_file = tc_find_program(program->finder, &file, &refused);
	tc_unpack_debug_sections(program->shared_debug_file, !program->skips_sources,
				 &program->unpacked);
	if (program->shared_debug_file)
		program->shared_dwarf =
			dwarf_begin_elf(program->shared_debug_file, DWARF_C_READ, NULL);
	if (program->shared_dwarf)
		dwarf_setalt(program->dwarf, program->shared_dwarf);
	return program->shared_dwarf;
}

static void begin_dwarf(struct tc_program *program)
{
	Elf *elf = program->debug_file ? program->debug_file : program->elf;

	tc_job_wait(&program->symbols_job);
	tc_unpack_debug_sections(elf, !program->skips_sources, &program->unpacked);
	program->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

static void load_ahead(void *context)
{
	struct tc_program *program = context;
	const char *path;
	const void *id;

	begin_dwarf(program);
	/* Units can refer to a shared file, which a job cannot look for. */
	if (program->dwarf && dwelf_dwarf_gnu_debugaltlink(program->dwarf, &path, &id) == 0)
		program->inlines = tc_inlines_create(program->dwarf, program->wants);
}

void tc_program_expect_inlines(struct tc_program *program, struct tc_inline_wants wants)
{
	if (program->expected)
		return;
	program->expected = true;
	program->wants = wants;
	if (program->dwarf_begun)
		return;
	program->skips_sources = !wants.lines && !wants.sources_of_c && !wants.other_sources;
	tc_program_expect_symbols(program);
	program->dwarf_begun = true;
	tc_job_start(&program->dwarf_job, load_ahead, program, true);
}

static Dwarf *dwarf_of(struct tc_program *program)
{
	if (program->dwarf_read)
		return program->dwarf;
	tc_program_expect_symbols(program);
	if (program->dwarf_begun)
		tc_job_wait(&program->dwarf_job);
	else
		begin_dwarf(program);
	program->dwarf_begun = program->dwarf_read = true;
	if (program->dwarf && !attach_shared_dwarf(program))
		dwarf_end(TC_TAKE(program->dwarf));
	return program->dwarf;
}

size_t tc_program_inlines(struct tc_program *program, uint64_t address,
			  struct tc_inline_frame found[TC_MAX_INLINE_DEPTH])
{
	if (!dwarf_of(program))
		return 0;
	if (!program->inlines)
		program->inlines = tc_inlines_create(program->dwarf, program->wants);
	return tc_inlines_at(program->inlines, address, found);
}

void tc_program_read_ahead(struct tc_program *program, uint64_t address)
{
	struct tc_inline_frame unused[TC_MAX_INLINE_DEPTH];

	/* Lines are not kept, and .debug_frame uses the Dwarf under another lock. */
	if (program->inlines && !program->wants.lines && !program->has_debug_frame)
		tc_inlines_at(program->inlines, address, unused);
}

/* With the lock held, which a wait gives up: a waiting thread runs jobs. From malloc, or NULL. */
static Dwarf_Frame *find_frame(struct tc_program *program, uint64_t address, bool may_load)
{
	Dwarf_Frame *frame;

	if (dwarf_cfi_addrframe(program->eh_frame, address, &frame) == 0)
		return frame;
	if (!program->has_debug_frame || !may_load)
		return NULL;
	pthread_mutex_unlock(&program->cfi_lock);
	Dwarf_CFI *debug_frame = dwarf_getcfi(dwarf_of(program));

	pthread_mutex_lock(&program->cfi_lock);
	return dwarf_cfi_addrframe(debug_frame, address, &frame) == 0 ? frame : NULL;
}

bool tc_program_frame(struct tc_program *program, uint64_t address, struct tc_frame_row *row)
{
	pthread_mutex_lock(&program->cfi_lock);
	TC_FREED Dwarf_Frame *frame = find_frame(program, address, true);
	const bool found =
		frame && dwarf_frame_info(frame, &row->start, NULL, &row->is_signal) >= 0;

	pthread_mutex_unlock(&program->cfi_lock);
	return found;
}

bool tc_program_rule(struct tc_program *program, uint64_t address,
		     const struct tc_register_set *set, bool may_load,
		     const struct tc_cfi_rule **rule)
{
	const uint64_t key[RULE_KEY_WORDS] = { address, (uintptr_t)set };

	pthread_mutex_lock(&program->cfi_lock);
	const struct tc_cfi_rule *found =
		tc_map_seek_words(&program->rules, key, RULE_KEY_WORDS)->value;
	TC_FREED Dwarf_Frame *frame = found ? NULL : find_frame(program, address, may_load);

	if (frame || (!found && (may_load || !program->has_debug_frame))) {
		found = frame ? tc_cfi_compile(frame, set, &program->rule_arena) : NULL;
		found = found ? found : &no_rule;
		tc_map_put(&program->rules, key, (void *)found);
	}
	pthread_mutex_unlock(&program->cfi_lock);
	*rule = found == &no_rule ? NULL : found;
	return found;
}

bool tc_program_function_start(struct tc_program *program, uint64_t address, uint64_t *start)
{
	if (!program->functions_read) {
		tc_job_wait(&program->symbols_job);
		tc_job_wait(&program->dwarf_job);
		tc_eh_frame_add_functions(program->elf, &program->functions);
	}
	program->functions_read = true;
	const struct tc_symbol *function = tc_symtab_cover(&program->functions, address);
	struct tc_frame_row row;

	if (!function || !tc_program_frame(program, function->start, &row))
		return false;
	*start = row.start;
	return row.start == function->start;
}
