#include "symbols/inlines.h"

#include <dwarf.h>

#define MAX_NESTING 256

/* A compilation unit, a function, or an inlined call. */
struct scope {
	Dwarf_Die die;
	const char *name;	 /* NULL until it is first found */
	struct tc_symtab *inner; /* of the scopes directly in it; NULL until it is first searched */
	bool has_nested;	 /* of a unit: those in its types and functions are among them */
};

struct tc_inlines {
	struct tc_symtab units; /* of struct scope */
	TC_VEC(struct tc_symtab *) tables;
	struct tc_arena arena;
};

static void add_scope(struct tc_inlines *inlines, struct tc_symtab *table, Dwarf_Die *die)
{
	struct scope *scope = TC_NEW(&inlines->arena, struct scope);
	Dwarf_Addr base, start, end;

	scope->die = *die;
	/* The linker leaves code that it dropped at address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			tc_vec_push(&table->symbols,
				    (struct tc_symbol){
					    .start = start,
					    .object = scope,
					    .size_bytes = (uint32_t)TC_MIN(end - start, UINT32_MAX),
				    });
}

/* Not through .debug_aranges, which Clang does not write. */
struct tc_inlines *tc_inlines_create(Dwarf *dwarf)
{
	struct tc_inlines *inlines = tc_alloc(1, sizeof *inlines);
	Dwarf_Die die;

	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;)
		add_scope(inlines, &inlines->units, &die);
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

static void index_functions(struct tc_inlines *inlines, struct scope *unit, Dwarf_Die *parent,
			    unsigned nesting)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram &&
		    (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges)))
			add_scope(inlines, unit->inner, &die);
		if (nesting < MAX_NESTING && can_hold_functions(tag, unit->has_nested))
			index_functions(inlines, unit, &die, nesting + 1);
	}
}

static void index_inlined(struct tc_inlines *inlines, struct scope *scope, Dwarf_Die *parent,
			  unsigned nesting)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine)
			add_scope(inlines, scope->inner, &die);
		/* A block need not have addresses of its own. */
		else if (tag == DW_TAG_lexical_block && nesting < MAX_NESTING)
			index_inlined(inlines, scope, &die, nesting + 1);
	}
}

static struct scope *scope_at(struct tc_symtab *table, uint64_t address)
{
	const struct tc_symbol *range = tc_symtab_cover(table, address);

	return range ? range->object : NULL;
}

static void begin_index(struct tc_inlines *inlines, struct scope *scope)
{
	scope->inner = TC_NEW(&inlines->arena, struct tc_symtab);
	tc_vec_push(&inlines->tables, scope->inner);
}

static struct scope *function_at(struct tc_inlines *inlines, struct scope *unit, uint64_t address)
{
	struct scope *function = unit->inner ? scope_at(unit->inner, address) : NULL;

	while (!function && !unit->has_nested) {
		Dwarf_Die split = { 0 };
		uint8_t type = 0;

		unit->has_nested = unit->inner;
		begin_index(inlines, unit);
		dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
		index_functions(inlines, unit,
				type == DW_UT_skeleton && split.addr ? &split : &unit->die, 0);
		function = scope_at(unit->inner, address);
	}
	return function;
}

static struct scope *inlined_at(struct tc_inlines *inlines, struct scope *scope, uint64_t address)
{
	if (!scope->inner) {
		begin_index(inlines, scope);
		index_inlined(inlines, scope, &scope->die, 0);
	}
	return scope_at(scope->inner, address);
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

const char *tc_inline_source(const struct tc_inline_frame *frame)
{
	Dwarf_Die function = frame->function, unit;
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word file;

	/* Not dwarf_decl_file, which takes file 0, the main one since DWARF 5, for none. */
	if (!function.addr || !dwarf_attr_integrate(&function, DW_AT_decl_file, &attribute) ||
	    dwarf_formudata(&attribute, &file) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, file, NULL, NULL);
}

static struct tc_inline_frame frame_of(struct scope *scope)
{
	if (!scope->name)
		scope->name = name_of(&scope->die);
	return (struct tc_inline_frame){ scope->name, .function = scope->die };
}

size_t tc_inlines_at(struct tc_inlines *inlines, uint64_t address, bool with_lines,
		     struct tc_inline_frame found[TC_MAX_INLINE_DEPTH])
{
	struct scope *unit = scope_at(&inlines->units, address);
	size_t depth = 1;

	if (!unit)
		return 0;
	struct scope *scope = function_at(inlines, unit, address);

	found[0] = scope ? frame_of(scope) : (struct tc_inline_frame){ 0 };
	while (scope && depth < TC_MAX_INLINE_DEPTH &&
	       (scope = inlined_at(inlines, scope, address))) {
		if (with_lines)
			place_call(&scope->die, &found[depth - 1]);
		found[depth++] = frame_of(scope);
	}
	Dwarf_Line *line = with_lines ? dwarf_getsrc_die(&unit->die, address) : NULL;

	if (line && dwarf_lineno(line, &found[depth - 1].line) == 0)
		found[depth - 1].file = dwarf_linesrc(line, NULL, NULL);
	return depth;
}
