#include "symbols/kernel.h"

#include "perfdata/kept.h"
#include <fcntl.h>

/* A longer mapping comes from a perf that did not know where the kernel ends. */
#define MAX_KERNEL_BYTES ((uint64_t)128 << 20)
#define MODULE_PAGE_BYTES 4096
/* kallsyms has no sizes. A wider gap than this is not one function, or one variable of a module. */
#define MAX_SYMBOL_BYTES ((uint64_t)256 << 10)

struct tc_error *tc_kernel_init(struct tc_kernel *kernel, struct tc_binaries *binaries,
				const struct tc_trace_extras *extras,
				const struct tc_symbol_options *options, struct tc_notes *notes)
{
	*kernel = (struct tc_kernel){
		.finder = binaries->finder,
		.options = options,
		.extras = extras,
		.notes = notes,
		.build_id = tc_binaries_build_id(binaries, TC_KERNEL_NAME),
	};
	/* When perf finds a vmlinux, it lists the kernel under that file's path. */
	for (size_t i = 0; !kernel->build_id.size_bytes && i < kernel->extras->built_file_count;
	     i++) {
		const struct tc_built_file *file = &kernel->extras->built_files[i];

		if (file->in_kernel && strstr(basename(file->path), "vmlinux"))
			kernel->build_id = file->build_id;
	}
	if (!options->vmlinux)
		return NULL;
	Elf *elf = tc_open_elf(tc_open_regular("%s", options->vmlinux));

	if (!elf)
		return tc_fail(
			"--vmlinux %s: not an ELF file. A compressed vmlinuz has no symbols: "
			"use the vmlinux of the kernel's debug package, or --kallsyms",
			options->vmlinux);
	elf_end(elf);
	return NULL;
}

void tc_kernel_deinit(struct tc_kernel *kernel)
{
	free(kernel->refutation);
	tc_space_leave(&kernel->space);
	tc_listing_deinit(&kernel->kallsyms);
	tc_program_destroy(kernel->vmlinux);
}

void tc_kernel_map(struct tc_kernel *kernel, const struct tc_mapping *mapping, uint64_t file_offset,
		   uint64_t version)
{
	const struct tc_file_identity *file = &mapping->binary->file;

	if (mapping->binary->kind == TC_BINARY_KERNEL) {
		const char *bracket = strrchr(file->path, ']');

		kernel->reference = bracket && bracket[1] ? bracket + 1 : NULL;
		kernel->reference_address = kernel->reference ? file_offset : 0;
		kernel->start = mapping->start;
		kernel->end = mapping->end;
		if (file->build_id.size_bytes)
			kernel->build_id = file->build_id;
		/* Such a mapping would hide the modules that came before it. */
		if (mapping->end - mapping->start > MAX_KERNEL_BYTES)
			return;
	}
	tc_space_map(&kernel->space, mapping, version);
}

static bool ends_a_section(const char *name)
{
	static const char *const ends[] = { "_etext", "_einittext", "_edata", "_end",
					    "__bss_stop" };

	for (size_t i = 0; i < TC_COUNT_OF(ends); i++)
		if (strcmp(name, ends[i]) == 0)
			return true;
	return false;
}

/* Newer perf ends the kernel's mapping at _etext or _edata; older perf, at the first module. */
static bool has_recorded_size(const struct tc_kernel *kernel, struct tc_symtab *table,
			      uint64_t shift)
{
	if (kernel->start != kernel->reference_address ||
	    kernel->end - kernel->start > MAX_KERNEL_BYTES ||
	    tc_space_find(kernel->space, kernel->end) ||
	    tc_space_find(kernel->space, kernel->end + 1))
		return true;
	const uint64_t end = kernel->end - shift;

	for (size_t at = tc_symtab_rank(table, end); at-- && table->symbols.at[at].start == end;)
		if (ends_a_section(table->symbols.at[at].name))
			return true;
	return false;
}

enum trust {
	KEPT_BESIDE, /* it can be checked only by its addresses */
	SAME_BOOT_IF_IN_PLACE,
	SAME_BOOT, /* part of the recording */
	SAME_BUILD,
	NAMED_BY_USER,
};

/* Why the symbols cannot be laid over the recorded kernel, or NULL. */
static const char *misplaced(const struct tc_kernel *kernel, struct tc_symtab *table,
			     enum trust trust, uint64_t *shift)
{
	*shift = 0;
	if (!table->symbols.count)
		return "it has no symbols, or all its addresses are 0 (copy kallsyms as root)";
	if (!kernel->reference_address)
		return trust == SAME_BOOT || trust == NAMED_BY_USER
			       ? NULL
			       : "the recording does not say where the kernel was";
	const struct tc_symbol *reference = tc_symtab_named(table, kernel->reference);

	if (!reference)
		return "it lacks the symbol that the recording places the kernel by";
	*shift = kernel->reference_address - reference->start;
	if (*shift && trust != SAME_BUILD && trust != NAMED_BY_USER)
		return "it is from another boot";
	if (trust != SAME_BUILD && !has_recorded_size(kernel, table, *shift))
		return "it is from a kernel of another size than the recorded one";
	return NULL;
}

/* Two builds can have one address and one size, so without a build-id the samples are checked. */
static const char *misfit(struct tc_kernel *kernel, struct tc_symtab *table, enum trust trust,
			  uint64_t *shift)
{
	const char *why_not = misplaced(kernel, table, trust, shift);

	if (why_not || !kernel->trace || (trust != NAMED_BY_USER && trust != KEPT_BESIDE))
		return why_not;
	TC_FREED char *reason = tc_refute_kernel_symbols(kernel->trace, table, *shift);

	free(kernel->refutation);
	return kernel->refutation = reason ? tc_format("its functions are not where the recorded "
						       "kernel had them (%s)",
						       reason)
					   : NULL;
}

static void note_named_file(struct tc_kernel *kernel, const char *path, const char *why_not)
{
	if (why_not)
		tc_note_harmless(kernel->notes, "%s is not used: %s", path, why_not);
	else if (!kernel->reference_address)
		tc_note_harmless(
			kernel->notes,
			"the recording does not say where the kernel was, so names from %s are "
			"right only if its addresses are those of the recorded boot",
			path);
}

static bool try_kallsyms(struct tc_kernel *kernel, char *text, enum trust trust)
{
	tc_listing_init_kallsyms(&kernel->kallsyms, text);
	const char *why_not =
		misfit(kernel, &kernel->kallsyms.symbols, trust, &kernel->kallsyms_shift);

	if (trust == NAMED_BY_USER)
		note_named_file(kernel, kernel->options->kallsyms, why_not);
	if (trust == NAMED_BY_USER && !why_not && kernel->kallsyms_shift)
		tc_note_harmless(
			kernel->notes,
			"%s is from another boot, and has no build-id: its names are wrong "
			"unless it is from the very build of Linux %s that was recorded",
			kernel->options->kallsyms, kernel->finder->recording->kernel_release);
	if (why_not)
		tc_listing_deinit(&kernel->kallsyms);
	return !why_not;
}

static bool try_kallsyms_file(struct tc_kernel *kernel, int fd, enum trust trust)
{
	return try_kallsyms(kernel, tc_listing_read(fd), trust);
}

static bool find_kallsyms(struct tc_kernel *kernel)
{
	const char *named = kernel->options->kallsyms;
	const char *embedded = kernel->extras->kallsyms;
	const char *kcore_dir = kernel->extras->kcore_dir;
	TC_FREED char *kept = tc_kept_beside(kernel->finder->recording, ".kallsyms");

	return (named &&
		try_kallsyms_file(kernel, open(named, O_RDONLY | O_CLOEXEC), NAMED_BY_USER)) ||
	       (kcore_dir &&
		try_kallsyms_file(kernel, tc_open_regular("%s/kallsyms", kcore_dir), SAME_BOOT)) ||
	       (embedded && try_kallsyms(kernel, tc_format("%s", embedded), SAME_BOOT)) ||
	       (kept && try_kallsyms_file(kernel, tc_open_regular("%s", kept), KEPT_BESIDE)) ||
	       try_kallsyms_file(kernel, tc_find_live_kallsyms(&kernel->build_id),
				 SAME_BOOT_IF_IN_PLACE) ||
	       try_kallsyms_file(kernel, tc_find_cached_kallsyms(kernel->finder, &kernel->build_id),
				 SAME_BUILD);
}

static void try_vmlinux(struct tc_kernel *kernel, Elf *elf, const char *named)
{
	if (!elf)
		return;
	const struct tc_build_id id = tc_elf_build_id(elf);
	const bool same_build = tc_same_build_id(&id, &kernel->build_id);
	const char *why_not = "its build-id is not that of the recorded kernel";

	kernel->vmlinux =
		tc_program_create(kernel->finder, &(struct tc_file_identity){ .path = "" }, elf);
	if (same_build || !kernel->build_id.size_bytes)
		why_not =
			misfit(kernel, tc_program_symbols(kernel->vmlinux),
			       same_build && (kernel->reference_address || !named) ? SAME_BUILD
										   : NAMED_BY_USER,
			       &kernel->vmlinux_shift);
	if (named)
		note_named_file(kernel, named, why_not);
	if (why_not)
		tc_program_destroy(TC_TAKE(kernel->vmlinux));
}

/* A vmlinux takes seconds to read, so it is looked for only if kallsyms will not do. */
static void search(struct tc_kernel *kernel)
{
	const char *named = kernel->options->vmlinux;

	if (kernel->searched || kernel->options->no_kernel)
		return;
	kernel->searched = true;
	if (named)
		try_vmlinux(kernel, tc_open_elf(tc_open_regular("%s", named)), named);
	if ((!find_kallsyms(kernel) || kernel->options->lines) && !kernel->vmlinux)
		try_vmlinux(kernel, tc_find_vmlinux(kernel->finder, &kernel->build_id), NULL);
}

static const struct tc_symbol *find_in_core(struct tc_symtab *table, uint64_t address, bool is_data)
{
	const size_t rank = tc_symtab_rank(table, address);

	if (!rank || rank == table->symbols.count)
		return NULL;
	const struct tc_symbol *symbol = tc_symtab_best_alias(table, rank - 1);
	const uint64_t size_bytes = table->symbols.at[rank].start - symbol->start;

	/* Per-CPU variables are listed by their offsets, far below the rest. */
	if (size_bytes > MAX_KERNEL_BYTES || ends_a_section(symbol->name))
		return NULL;
	if (symbol->is_code)
		return address - symbol->start < MAX_SYMBOL_BYTES ? symbol : NULL;
	return is_data ? symbol : NULL;
}

static bool belongs_to(const struct tc_symbol *symbol, const char *module)
{
	return strcmp(tc_listing_module(symbol), module) == 0;
}

/* Modules move at each load, even where the kernel stays put. */
static bool is_in_place(struct tc_symtab *table, const struct tc_mapping *mapping)
{
	const size_t first = tc_symtab_rank(table, mapping->start - 1);
	const struct tc_symbol *all = table->symbols.at;
	const char *module = mapping->binary->name;

	return first < table->symbols.count && belongs_to(&all[first], module) &&
	       all[first].start - mapping->start < MODULE_PAGE_BYTES &&
	       !(first && all[first - 1].is_code && belongs_to(&all[first - 1], module));
}

/* Whether the recording has the module in another place than the symbols have. */
static bool has_moved(struct tc_kernel *kernel, const char *module)
{
	for (const struct tc_mapping *mapping = tc_space_at_or_below(kernel->space, UINT64_MAX);
	     mapping; mapping = tc_space_before(kernel->space, mapping))
		if (mapping->binary->kind == TC_BINARY_MODULE &&
		    strcmp(mapping->binary->name, module) == 0)
			return !is_in_place(&kernel->kallsyms.module_symbols, mapping);
	return false;
}

static const struct tc_symbol *find_in_modules(struct tc_kernel *kernel,
					       const struct tc_mapping *mapping, uint64_t address,
					       bool is_data)
{
	struct tc_symtab *table = &kernel->kallsyms.module_symbols;
	const size_t rank = tc_symtab_rank(table, address);

	if (!rank)
		return NULL;
	const struct tc_symbol *symbol = tc_symtab_best_alias(table, rank - 1);
	const char *module = tc_listing_module(symbol);

	if ((!symbol->is_code && !is_data) || address - symbol->start >= MAX_SYMBOL_BYTES)
		return NULL;
	if (mapping && strcmp(module, mapping->binary->name) == 0)
		return symbol->start >= mapping->start && is_in_place(table, mapping) ? symbol
										      : NULL;
	/*
	 * perf does not record a module that is loaded later. Since Linux 6.4 the size that it
	 * gives for one includes data that lies elsewhere, so a mapping can also cover what is not
	 * its own.
	 */
	if ((mapping && !is_in_place(table, mapping)) || has_moved(kernel, module))
		return NULL;
	return rank < table->symbols.count && belongs_to(&table->symbols.at[rank], module) ? symbol
											   : NULL;
}

const char *tc_kernel_symbol(struct tc_kernel *kernel, uint64_t address, bool is_data)
{
	const struct tc_mapping *mapping = tc_space_find(kernel->space, address);
	const enum tc_binary_kind kind = mapping ? mapping->binary->kind : TC_BINARY_KERNEL;
	const struct tc_symbol *symbol = NULL;

	if (kind == TC_BINARY_KERNEL_SYMBOL)
		return mapping->binary->file.path;
	if (kind == TC_BINARY_REMOVED)
		return NULL;
	search(kernel);
	if (kind == TC_BINARY_KERNEL && kernel->vmlinux)
		symbol = tc_symtab_find(tc_program_symbols(kernel->vmlinux),
					address - kernel->vmlinux_shift);
	if (kind == TC_BINARY_KERNEL && !symbol)
		symbol = find_in_core(&kernel->kallsyms.symbols, address - kernel->kallsyms_shift,
				      is_data);
	if (!symbol && !kernel->kallsyms_shift)
		symbol = find_in_modules(kernel, kind == TC_BINARY_MODULE ? mapping : NULL, address,
					 is_data);
	return symbol && (symbol->is_code || is_data) ? symbol->name : NULL;
}
