#include "symbols/inlines.h"

#include "base/map.h"

#include <dwarf.h>
#include <pthread.h>

#define MAX_NESTING 256

/* A compilation unit, a function, or an inlined call. */
struct scope {
	Dwarf_Die die;
	/* Of the scopes directly in it; NULL until it is first searched. Set after the next two. */
	_Atomic(struct tc_symtab *) inner;
	const char *name, *source;
	/* Of a unit: the same, with those in its types and functions. */
	_Atomic(struct tc_symtab *) nested;
};

struct tc_inlines {
	struct tc_inline_wants wants;
	struct tc_symtab units; /* of struct scope */
	pthread_mutex_t lock;	/* for the Dwarf, and the rest */
	TC_VEC(struct tc_symtab *) tables;
	struct tc_arena arena;
};

static struct scope *create_scope(struct tc_inlines *inlines, const Dwarf_Die *die)
{
	struct scope *scope = TC_NEW(&inlines->arena, struct scope);

	scope->die = *die;
	return scope;
}

static void add_range(struct tc_symtab *table, struct scope *scope, uint64_t start, uint64_t end)
{
	/* The linker leaves code that it dropped at address 0. */
	if (start && start < end)
		tc_vec_push(&table->symbols,
			    (struct tc_symbol){
				    .start = start,
				    .object = scope,
				    .size_bytes = (uint32_t)TC_MIN(end - start, UINT32_MAX),
			    });
}

static void add_scope(struct tc_inlines *inlines, struct tc_symtab *table, Dwarf_Die *die)
{
	struct scope *scope = create_scope(inlines, die);
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		add_range(table, scope, start, end);
}

/* .debug_aranges is much faster to read than the units, but Clang leaves its own out of it. */
static void index_units(struct tc_inlines *inlines, Dwarf *dwarf)
{
	TC_DEFER(tc_map_deinit) struct tc_map listed;
	Dwarf_Aranges *ranges;
	size_t count;
	Dwarf_Die die;

	tc_map_init(&listed, 1);
	if (dwarf_getaranges(dwarf, &ranges, &count) != 0)
		count = 0;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size_bytes;
		Dwarf_Off offset;

		if (dwarf_getarangeinfo(dwarf_onearange(ranges, i), &start, &size_bytes, &offset) ||
		    !dwarf_offdie(dwarf, offset, &die))
			continue;
		const uint64_t key = (uintptr_t)die.addr;

		if (!tc_map_get(&listed, &key))
			tc_map_put(&listed, &key, create_scope(inlines, &die));
		add_range(&inlines->units, tc_map_get(&listed, &key), start, start + size_bytes);
	}
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;)
		if (!tc_map_get(&listed, &(uint64_t){ (uintptr_t)die.addr }))
			add_scope(inlines, &inlines->units, &die);
	tc_symtab_sort(&inlines->units);
}

struct tc_inlines *tc_inlines_create(Dwarf *dwarf, struct tc_inline_wants wants)
{
	struct tc_inlines *inlines = tc_alloc(1, sizeof *inlines);

	*inlines = (struct tc_inlines){ wants, .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP };
	index_units(inlines, dwarf);
	return inlines;
}

void tc_inlines_destroy(struct tc_inlines *inlines)
{
	if (!inlines)
		return;
	tc_vec_for(table, &inlines->tables)
		tc_symtab_deinit(*table);
	free(inlines->tables.at);
	tc_symtab_deinit(&inlines->units);
	tc_arena_deinit(&inlines->arena);
	free(inlines);
}

/* Most of a unit is the inside of its types and functions, where functions seldom are. */
static bool can_hold_functions(int tag, bool nested)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       (nested && (tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
			   tag == DW_TAG_union_type || tag == DW_TAG_subprogram ||
			   tag == DW_TAG_lexical_block));
}

static void index_functions(struct tc_inlines *inlines, struct tc_symtab *table, Dwarf_Die *parent,
			    bool nested, unsigned nesting)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram &&
		    (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges)))
			add_scope(inlines, table, &die);
		if (nesting < MAX_NESTING && can_hold_functions(tag, nested))
			index_functions(inlines, table, &die, nested, nesting + 1);
	}
}

static void index_inlined(struct tc_inlines *inlines, struct tc_symtab *table, Dwarf_Die *parent,
			  unsigned nesting)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine)
			add_scope(inlines, table, &die);
		/* A block need not have addresses of its own. */
		else if (tag == DW_TAG_lexical_block && nesting < MAX_NESTING)
			index_inlined(inlines, table, &die, nesting + 1);
	}
}

static struct scope *scope_at(struct tc_symtab *table, uint64_t address)
{
	const struct tc_symbol *range = tc_symtab_cover(table, address);

	return range ? range->object : NULL;
}

static const char *name_of(Dwarf_Die *die)
{
	static const unsigned sources[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name };
	Dwarf_Attribute attribute;

	/* In C, a linkage name is an internal alias such as __GI_memcpy. */
	for (size_t i = 0; i < TC_COUNT_OF(sources); i++) {
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(die, sources[i], &attribute));

		if (name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
			return name;
	}
	return dwarf_diename(die);
}

static void place_call(Dwarf_Die *inlined, struct tc_inline_frame *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0 &&
	    dwarf_diecu(inlined, &unit, NULL, NULL) &&
	    dwarf_getsrcfiles(&unit, &files, NULL) == 0) {
		caller->file = dwarf_filesrc(files, file, NULL, NULL);
		caller->line = (int)line;
	}
}

static bool is_c(Dwarf_Die *unit)
{
	const int language = dwarf_srclang(unit);

	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

static const char *source_of(Dwarf_Die *function, struct tc_inline_wants wants)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word file;
	Dwarf_Die unit;

	/* Not dwarf_decl_file, which takes file 0, the main one since DWARF 5, for none. */
	if (!(wants.sources_of_c || wants.other_sources) ||
	    !dwarf_attr_integrate(function, DW_AT_decl_file, &attribute) ||
	    dwarf_formudata(&attribute, &file) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    !(is_c(&unit) ? wants.sources_of_c : wants.other_sources) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, file, NULL, NULL);
}

enum scope_part {
	FUNCTIONS,
	NESTED_FUNCTIONS,
	INLINED_CALLS,
};

static struct tc_symtab *read_part(struct tc_inlines *inlines, struct scope *scope,
				   enum scope_part part)
{
	struct tc_symtab *table = TC_NEW(&inlines->arena, struct tc_symtab);
	Dwarf_Die split = { 0 };
	uint8_t type = 0;

	if (part == INLINED_CALLS) {
		scope->name = name_of(&scope->die);
		scope->source = source_of(&scope->die, inlines->wants);
		index_inlined(inlines, table, &scope->die, 0);
	} else {
		dwarf_cu_info(scope->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
		index_functions(inlines, table,
				type == DW_UT_skeleton && split.addr ? &split : &scope->die,
				part == NESTED_FUNCTIONS, 0);
	}
	tc_symtab_sort(table);
	tc_vec_push(&inlines->tables, table);
	return table;
}

static struct scope *find_in(struct tc_inlines *inlines, struct scope *scope, enum scope_part part,
			     uint64_t address)
{
	_Atomic(struct tc_symtab *) *table =
		part == NESTED_FUNCTIONS ? &scope->nested : &scope->inner;

	if (!*table) {
		pthread_mutex_lock(&inlines->lock);
		if (!*table)
			*table = read_part(inlines, scope, part);
		pthread_mutex_unlock(&inlines->lock);
	}
	return scope_at(*table, address);
}

/* A frame is at the call of the next, and the innermost is at the address. */
static void add_line(struct tc_inlines *inlines, struct scope *unit, struct scope *inlined,
		     uint64_t address, struct tc_inline_frame *frame)
{
	pthread_mutex_lock(&inlines->lock);
	Dwarf_Line *line = inlined ? NULL : dwarf_getsrc_die(&unit->die, address);

	if (inlined)
		place_call(&inlined->die, frame);
	else if (line && dwarf_lineno(line, &frame->line) == 0)
		frame->file = dwarf_linesrc(line, NULL, NULL);
	pthread_mutex_unlock(&inlines->lock);
}

size_t tc_inlines_at(struct tc_inlines *inlines, uint64_t address,
		     struct tc_inline_frame found[TC_MAX_INLINE_DEPTH])
{
	struct scope *unit = scope_at(&inlines->units, address);
	size_t depth = 0;

	if (!unit)
		return 0;
	struct scope *scope = find_in(inlines, unit, FUNCTIONS, address);

	if (!scope)
		scope = find_in(inlines, unit, NESTED_FUNCTIONS, address);
	do {
		struct scope *inlined =
			scope ? find_in(inlines, scope, INLINED_CALLS, address) : NULL;
		struct tc_inline_frame *frame = &found[depth++];

		*frame = (struct tc_inline_frame){ scope ? scope->name : NULL,
						   .source = scope ? scope->source : NULL };
		scope = depth < TC_MAX_INLINE_DEPTH ? inlined : NULL;
		if (inlines->wants.lines)
			add_line(inlines, unit, scope, address, frame);
	} while (scope);
	return depth;
}
