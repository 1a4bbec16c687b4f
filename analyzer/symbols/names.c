#include "symbols/names.h"

#include "symbols/verdicts.h"

#include <libiberty/demangle.h>

#define SITE_KEY_WORDS 2
#define MAX_CACHED_SITES ((size_t)1 << 20)

struct tc_error *tc_names_init(struct tc_names *names, const struct tc_recording *recording,
			       const struct tc_trace_extras *extras,
			       const struct tc_symbol_options *options, struct tc_pool *pool,
			       struct tc_notes *notes)
{
	*names = (struct tc_names){ .options = options, .pool = pool, .notes = notes };
	tc_map_init(&names->sites, SITE_KEY_WORDS);
	tc_map_init(&names->verified, SITE_KEY_WORDS);
	tc_map_init(&names->readable, 1);
	tc_map_init(&names->codes, 1);
	tc_owners_init(&names->owners, options, pool);
	TC_TRY(tc_finder_init(&names->finder, recording, options));
	names->finder.on_found = tc_names_apply_verdict;
	names->finder.context = names;
	tc_binaries_init(&names->binaries, &names->finder, extras, pool);
	return tc_kernel_init(&names->kernel, &names->binaries, extras, options, notes);
}

void tc_names_deinit(struct tc_names *names)
{
	tc_arena_deinit(&names->arena);
	tc_map_deinit(&names->sites);
	tc_map_deinit(&names->verified);
	tc_map_deinit(&names->readable);
	tc_map_deinit(&names->codes);
	tc_arena_deinit(&names->code_arena);
	tc_owners_deinit(&names->owners);
	tc_kernel_deinit(&names->kernel);
	tc_binaries_deinit(&names->binaries);
	tc_finder_deinit(&names->finder);
}

void tc_names_forget(struct tc_names *names)
{
	tc_arena_deinit(&names->arena);
	tc_map_empty(&names->sites);
	names->generation++;
}

/* Without a version, parameters or Rust's hash. */
const char *tc_names_readable(struct tc_pool *pool, const char *symbol)
{
	const char *name = tc_pool_bytes(pool, symbol, *symbol ? strcspn(symbol + 1, "@") + 1 : 0);

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;
	/* Rust's older names are valid C++ names too. */
	TC_FREED char *plain = rust_demangle(name, DMGL_NO_OPTS);

	if (!plain)
		plain = cplus_demangle_v3(name, DMGL_NO_OPTS);
	return plain ? tc_pool_text(pool, plain) : name;
}

/* Of a text that lives as long as the names. A function has many sites. */
static const char *readable(struct tc_names *names, const char *symbol)
{
	const uint64_t key = (uintptr_t)symbol;
	struct tc_map_slot *slot = tc_map_seek_words(&names->readable, &key, 1);
	const char *name = slot->value;

	if (!name)
		tc_map_fill(&names->readable, slot, &key,
			    (void *)(name = tc_names_readable(names->pool, symbol)));
	return name;
}

/* The address of an instruction that is sure to be in the function meant. */
static uint64_t inside(const struct tc_location *location)
{
	return location->address - (location->use == TC_ADDRESS_RETURN);
}

static bool is_one_of(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (*name == **prefixes && tc_starts_with(name, *prefixes))
			return true;
	return false;
}

static const char *recorded_kernel_name(struct tc_names *names, uint64_t address)
{
	const struct tc_mapping *module = tc_space_find(names->kernel.space, address);
	const char *name = NULL;

	if (module && module->binary->kind == TC_BINARY_MODULE)
		name = tc_binaries_recorded_name(&names->binaries, module->binary->file.path,
						 address - module->start, 0);
	return name ? name
		    : tc_binaries_recorded_name(&names->binaries, TC_KERNEL_NAME, address, 0);
}

static const char *kernel_symbol(struct tc_names *names, const struct tc_location *location)
{
	static const char *const padding[] = { "__pfx_", "__cfi_", NULL };
	const bool is_data = location->use == TC_ADDRESS_DATA;
	const char *name = tc_kernel_symbol(&names->kernel, inside(location), is_data);

	/* No call is in the padding before a function, so the address is that function's start. */
	if (name && location->use == TC_ADDRESS_RETURN && is_one_of(name, padding))
		name = tc_kernel_symbol(&names->kernel, location->address, is_data);
	if (!name)
		name = recorded_kernel_name(names, inside(location));
	return name ? readable(names, name) : NULL;
}

/* Gives the program that the location is in, and the address that it was linked at. */
static struct tc_program *program_at(struct tc_names *names, const struct tc_location *location,
				     uint64_t *address)
{
	struct tc_binary *binary = location->mapping->binary;
	const uint64_t offset = tc_mapping_offset(location->mapping, inside(location));

	tc_binary_search(binary, &names->finder);
	if (!binary->program || binary->refuted ||
	    !tc_program_address(binary->program, offset, address))
		return NULL;
	if (!binary->was_used)
		binary->was_used = true;
	return binary->program;
}

static const char *user_symbol(struct tc_names *names, const struct tc_location *location)
{
	uint64_t address;
	struct tc_program *program = program_at(names, location, &address);
	struct tc_binary *binary = location->mapping->binary;
	const struct tc_symbol *symbol =
		program ? tc_symtab_find(tc_program_symbols(program), address) : NULL;
	const char *name;

	if (binary->kind == TC_BINARY_ANONYMOUS)
		return tc_jit_symbol(&names->binaries, binary, inside(location));
	if (!symbol) {
		name = tc_binaries_recorded_name(
			&names->binaries, binary->file.path,
			tc_mapping_offset(location->mapping, inside(location)),
			binary->file.code_offset);
		return name ? readable(names, name) : NULL;
	}
	name = readable(names, symbol->name);
	return symbol->is_stub ? tc_pool_format(names->pool, "%s@plt", name) : name;
}

static bool is_function_pointer(struct tc_names *names, const struct tc_location *location)
{
	uint64_t address;
	struct tc_program *program =
		location->use == TC_ADDRESS_RETURN ? program_at(names, location, &address) : NULL;

	return program && tc_sort_of_return(program, tc_mapping_offset(location->mapping,
								       location->address)) ==
				  TC_RETURN_FUNCTION_POINTER;
}

/* Variables in .bss are not in the file, so they are located from the program's code mapping. */
static const char *variable(struct tc_names *names, const struct tc_location *location)
{
	const struct tc_mapping *code = location->code_below, *own = location->mapping;
	uint64_t origin;

	if (!code || (own && own->binary->kind == TC_BINARY_FILE && own->binary != code->binary))
		return NULL;
	tc_binary_search(code->binary, &names->finder);
	struct tc_program *program = code->binary->program;

	if (!program || code->binary->refuted || !tc_program_code_origin(program, &origin))
		return NULL;
	code->binary->was_used = true;
	const struct tc_symbol *symbol = tc_symtab_find(
		tc_program_symbols(program), origin + tc_mapping_offset(code, location->address));

	return symbol ? readable(names, symbol->name) : NULL;
}

static const char *unnamed(struct tc_names *names, const struct tc_location *location)
{
	const struct tc_mapping *mapping = location->mapping;
	const uint64_t address = location->address;
	const bool is_code = location->use != TC_ADDRESS_DATA;

	if (location->in_kernel) {
		mapping = tc_space_find(names->kernel.space, inside(location));
		names->unnamed_in_kernel |= is_code;
		if (mapping && mapping->binary->kind == TC_BINARY_MODULE) {
			names->unnamed_in_modules |= is_code;
			return tc_pool_format(names->pool, "%s+0x%" PRIx64, mapping->binary->name,
					      address - mapping->start);
		}
	} else if (mapping) {
		mapping->binary->unnamed += is_code;
		if (mapping->binary->kind == TC_BINARY_FILE)
			return tc_pool_format(names->pool, "%s+0x%" PRIx64, mapping->binary->name,
					      tc_mapping_offset(mapping, address));
	}
	return tc_pool_format(names->pool, "0x%" PRIx64, address);
}

static const char *symbol_at(struct tc_names *names, const struct tc_location *location)
{
	if (location->in_kernel)
		return kernel_symbol(names, location);
	const char *name = variable(names, location);

	return name || !location->mapping ? name : user_symbol(names, location);
}

const char *tc_names_symbol(struct tc_names *names, const struct tc_location *location)
{
	const char *name = symbol_at(names, location);

	return name ? name : unnamed(names, location);
}

/* Without suppressions, a source only tells the templates of C++ and Rust from a program's code. */
static struct tc_inline_wants inline_wants(const struct tc_names *names, bool in_kernel)
{
	const struct tc_symbol_options *options = names->options;
	const bool sources = names->owners.wanted && !in_kernel;

	return (struct tc_inline_wants){
		options->lines, sources && (options->suppressions || options->suppression_path),
		sources
	};
}

static bool wants_dwarf(const struct tc_names *names)
{
	return !names->options->no_inline || names->options->lines;
}

void tc_names_expect(struct tc_names *names, const struct tc_mapping *mapping)
{
	if (!mapping->executable)
		return;
	tc_binary_search(mapping->binary, &names->finder);
	if (mapping->binary->program && wants_dwarf(names))
		tc_program_expect_inlines(mapping->binary->program, inline_wants(names, false));
	else if (mapping->binary->program)
		tc_program_expect_symbols(mapping->binary->program);
}

void tc_names_expect_c_library(struct tc_names *names)
{
	tc_vec_for(each, &names->binaries.all) {
		if (!(*each)->is_runtime || !tc_glob_matches("libc[.-]*", (*each)->name))
			continue;
		tc_names_expect(names, &(struct tc_mapping){ .binary = *each, .executable = true });
		return;
	}
}

static size_t inlines_at(struct tc_names *names, const struct tc_location *location,
			 struct tc_inline_frame found[TC_MAX_INLINE_DEPTH])
{
	struct tc_program *program = names->kernel.vmlinux;
	uint64_t address = inside(location) - names->kernel.vmlinux_shift;

	if (!wants_dwarf(names))
		return 0;
	if (!location->in_kernel)
		program = location->mapping ? program_at(names, location, &address) : NULL;
	if (!program)
		return 0;
	tc_program_expect_inlines(program, inline_wants(names, location->in_kernel));
	return tc_program_inlines(program, address, found);
}

static enum tc_site_role role_of(struct tc_names *names, const struct tc_location *location,
				 const char *symbol)
{
	static const char *const trampolines[] = { "arch_rethook_trampoline",
						   "kretprobe_trampoline", "__kretprobe_trampoline",
						   "return_to_handler", NULL };
	static const char *const entries[] = { "asm_sysvec_", "asm_common_interrupt", "asm_exc_",
					       "el1h_64_irq", "el1h_64_sync",	      NULL };
	const struct tc_mapping *mapping = location->mapping;

	if (!location->in_kernel) {
		if (mapping && strcmp(mapping->binary->name, "[uprobes]") == 0)
			return TC_SITE_TRAMPOLINE;
		if (mapping && is_function_pointer(names, location))
			return TC_SITE_FUNCTION_POINTER;
		return mapping && mapping->binary->is_runtime ? TC_SITE_RUNTIME : TC_SITE_PLAIN;
	}
	if (location->use == TC_ADDRESS_RETURN) {
		const char *next = tc_kernel_symbol(&names->kernel, location->address, false);

		if (next && is_one_of(next, trampolines) && (!symbol || strcmp(next, symbol) != 0))
			return TC_SITE_TRAMPOLINE;
	}
	return symbol && is_one_of(symbol, entries) ? TC_SITE_INTERRUPT_ENTRY : TC_SITE_PLAIN;
}

static const char *with_line(struct tc_pool *pool, const char *name,
			     const struct tc_inline_frame *frame)
{
	if (!frame->file || frame->line <= 0)
		return name;
	return tc_pool_format(pool, "%s (%s:%d)", name, basename(frame->file), frame->line);
}

/* How many of the frames lie outside the code that a tracepoint inlines into its site. */
static size_t outside_tracepoint(const char *symbol, const struct tc_inline_frame *inlines,
				 size_t depth)
{
	static const char *const own[] = { "trace_", "__do_trace_", "perf_trace_", "__traceiter_",
					   NULL };
	size_t outside = 1;

	if (symbol && is_one_of(symbol, own))
		return outside;
	while (outside < depth && !(inlines[outside].name && is_one_of(inlines[outside].name, own)))
		outside++;
	return outside;
}

static const char *dso_at(const struct tc_names *names, const struct tc_location *location)
{
	const struct tc_mapping *mapping = location->mapping;

	if (location->in_kernel) {
		mapping = tc_space_find(names->kernel.space, inside(location));
		if (mapping && mapping->binary->kind == TC_BINARY_MODULE)
			return mapping->binary->name;
		return mapping && mapping->binary->kind == TC_BINARY_KERNEL_SYMBOL &&
				       tc_starts_with(mapping->binary->name, "bpf_")
			       ? "[bpf]"
			       : "[kernel]";
	}
	if (mapping && mapping->binary->kind != TC_BINARY_ANONYMOUS)
		return mapping->binary->name;
	return mapping && mapping->executable ? "[jit]" : TC_UNKNOWN_CODE;
}

static struct tc_code_site *look_up(struct tc_names *names, const struct tc_location *location)
{
	const char *symbol = symbol_at(names, location);
	struct tc_inline_frame inlines[TC_MAX_INLINE_DEPTH];
	size_t depth = inlines_at(names, location, inlines);

	if (!depth)
		inlines[depth++] = (struct tc_inline_frame){ 0 };
	if (names->options->no_inline)
		depth = 1;
	if (location->in_kernel && location->use == TC_ADDRESS_RETURN)
		depth = outside_tracepoint(symbol, inlines, depth);
	struct tc_code_site *site =
		tc_arena_alloc(&names->arena, sizeof *site + 2 * depth * sizeof *site->frames);
	const char *functions[TC_MAX_INLINE_DEPTH];

	site->role = role_of(names, location, symbol);
	for (size_t i = depth; i--;) {
		const char *name = i ? NULL : symbol;

		if (!name && inlines[i].name && inlines[i].name[0])
			name = readable(names, inlines[i].name);
		functions[site->depth] = name;
		if (!name && !i)
			name = unnamed(names, location);
		if (!name)
			continue;
		site->frames[site->depth++] = with_line(names->pool, name, &inlines[i]);
		if (names->owners.wanted && location->mapping)
			tc_owners_add_frame(&names->owners, site->frames[site->depth - 1], name,
					    location->mapping->binary, inlines[i].source);
	}
	memcpy(site->frames + site->depth, functions, site->depth * sizeof *functions);
	return site;
}

const struct tc_code_site *tc_names_site(struct tc_names *names, const struct tc_location *location)
{
	const struct tc_mapping *mapping = location->mapping;
	/* A binary is aligned to 8 bytes, which leaves room for the rest. */
	const uint64_t key[SITE_KEY_WORDS] = {
		(uintptr_t)(mapping ? mapping->binary : NULL) | location->in_kernel << 2 |
			location->use,
		mapping ? tc_mapping_offset(mapping, location->address) : location->address,
	};
	struct tc_code_site *site = tc_map_seek_words(&names->sites, key, SITE_KEY_WORDS)->value;

	if (tc_likely(site))
		return site;
	if (names->sites.count == MAX_CACHED_SITES)
		tc_names_forget(names);
	site = look_up(names, location);
	tc_map_put(&names->sites, key, site);
	return site;
}

const char *tc_names_callee(struct tc_names *names, struct tc_location location)
{
	const struct tc_mapping *mapping = location.mapping;
	uint64_t address;
	struct tc_program *program = program_at(names, &location, &address);
	const int64_t distance =
		program ? tc_program_call_distance(program,
						   tc_mapping_offset(mapping, location.address))
			: 0;

	if (!distance)
		return NULL;
	address += 1 + (uint64_t)distance;
	const struct tc_symbol *symbol = tc_symtab_find(tc_program_symbols(program), address);

	if (!symbol || symbol->start != address || symbol->is_stub || symbol->is_label)
		return NULL;
	location.address += (uint64_t)distance;
	location.use = TC_ADDRESS_CODE;
	const struct tc_code_site *site = tc_names_site(names, &location);

	return site->frames[site->depth - 1];
}

/* "dso+0xSTART", or NULL if nothing says where the function begins. */
static const char *nameless_function(struct tc_names *names, const struct tc_location *location)
{
	const struct tc_mapping *mapping = location->mapping;
	uint64_t address, start;
	struct tc_program *program = mapping ? program_at(names, location, &address) : NULL;

	if (!program || !tc_program_function_start(program, address, &start))
		return NULL;
	return tc_pool_format(names->pool, "%s+0x%" PRIx64, mapping->binary->name,
			      tc_mapping_offset(mapping, inside(location)) - (address - start));
}

/* The first file to have a frame's name keeps it plain, so most stacks are not held twice. */
static const char *name_code(struct tc_names *names, struct tc_code code)
{
	for (const char *name = code.frame;;
	     name = tc_pool_format(names->pool, "%s in %s", name, code.dso)) {
		struct tc_code *holder =
			tc_map_ensure(&names->codes, &(uint64_t){ (uintptr_t)name },
				      &names->code_arena, sizeof code);

		if (!holder->frame || (holder->frame == code.frame && holder->dso == code.dso)) {
			*holder = code;
			return name;
		}
	}
}

const char *const *tc_names_codes(struct tc_names *names, const struct tc_location *location,
				  const struct tc_code_site *site)
{
	if (tc_likely(site->codes))
		return site->codes;
	const char **codes = tc_arena_alloc(&names->arena, site->depth * sizeof *codes);
	const char *dso = tc_pool_text(names->pool, dso_at(names, location));

	for (uint32_t i = 0; i < site->depth; i++) {
		struct tc_code code = { site->frames[i], site->frames[site->depth + i], dso };

		if (!code.function) {
			code.function = nameless_function(names, location);
			if (!code.function)
				code.function = tc_pool_text(names->pool, TC_UNKNOWN_CODE);
			else if (!names->options->lines)
				code.frame = code.function;
		}
		codes[i] = name_code(names, code);
	}
	return ((struct tc_code_site *)site)->codes = codes;
}

struct tc_code tc_names_code(const struct tc_names *names, const char *frame)
{
	const struct tc_code *code =
		tc_map_seek_words(&names->codes, &(uint64_t){ (uintptr_t)frame }, 1)->value;

	if (code)
		return *code;
	const char *unknown = tc_pool_text(names->pool, TC_UNKNOWN_CODE);

	return (struct tc_code){ frame, frame ? frame : unknown, unknown };
}
