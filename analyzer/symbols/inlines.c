#include "symbols/inlines.h"

#include <dwarf.h>

#define MAX_NESTING 256

struct compile_unit {
	Dwarf_Die die;
	bool indexed;
	struct tc_symtab functions; /* of Dwarf_Die */
};

struct tc_inlines {
	struct tc_symtab by_address; /* of struct compile_unit */
	TC_VEC(struct compile_unit *) units;
	struct tc_arena arena;
};

static void add_ranges(struct tc_symtab *table, Dwarf_Die *die, void *object)
{
	Dwarf_Addr base, start, end;

	/* The linker leaves code that it dropped at address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			tc_vec_push(&table->symbols,
				    (struct tc_symbol){
					    .start = start,
					    .object = object,
					    .size_bytes = (uint32_t)TC_MIN(end - start, UINT32_MAX),
				    });
}

/* Not through .debug_aranges, which Clang does not write. */
struct tc_inlines *tc_inlines_create(Dwarf *dwarf)
{
	struct tc_inlines *inlines = tc_alloc(1, sizeof *inlines);
	Dwarf_Die die;

	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;) {
		struct compile_unit *unit = TC_NEW(&inlines->arena, struct compile_unit);

		unit->die = die;
		tc_vec_push(&inlines->units, unit);
		add_ranges(&inlines->by_address, &unit->die, unit);
	}
	return inlines;
}

void tc_inlines_destroy(struct tc_inlines *inlines)
{
	if (!inlines)
		return;
	tc_vec_for(unit, &inlines->units)
		tc_symtab_deinit(&(*unit)->functions);
	free(inlines->units.at);
	tc_symtab_deinit(&inlines->by_address);
	tc_arena_deinit(&inlines->arena);
	free(inlines);
}

static bool can_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
}

static void index_functions(struct tc_inlines *inlines, struct compile_unit *unit,
			    Dwarf_Die *parent, unsigned nesting)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram &&
		    (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges)))
			add_ranges(&unit->functions, &die,
				   tc_arena_copy(&inlines->arena, &die, sizeof die));
		if (nesting < MAX_NESTING && can_hold_functions(tag))
			index_functions(inlines, unit, &die, nesting + 1);
	}
}

static void index_unit(struct tc_inlines *inlines, struct compile_unit *unit)
{
	Dwarf_Die split = { 0 };
	uint8_t type = 0;

	dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	index_functions(inlines, unit, type == DW_UT_skeleton && split.addr ? &split : &unit->die,
			0);
	unit->indexed = true;
}

static bool find_inlined(Dwarf_Die *parent, uint64_t address, unsigned nesting, Dwarf_Die *inlined)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
			*inlined = die;
			return true;
		}
		/* A block need not have addresses of its own. */
		if (tag == DW_TAG_lexical_block && nesting < MAX_NESTING &&
		    find_inlined(&die, address, nesting + 1, inlined))
			return true;
	}
	return false;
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

size_t tc_inlines_at(struct tc_inlines *inlines, uint64_t address, bool with_lines,
		     struct tc_inline_frame found[TC_MAX_INLINE_DEPTH])
{
	const struct tc_symbol *range = tc_symtab_cover(&inlines->by_address, address);

	if (!range)
		return 0;
	struct compile_unit *unit = range->object;
	size_t depth = 1;

	if (!unit->indexed)
		index_unit(inlines, unit);
	found[0] = (struct tc_inline_frame){ 0 };
	if ((range = tc_symtab_cover(&unit->functions, address))) {
		Dwarf_Die die = *(Dwarf_Die *)range->object;

		found[0] = (struct tc_inline_frame){ name_of(&die), .function = die };
		while (depth < TC_MAX_INLINE_DEPTH && find_inlined(&die, address, 0, &die)) {
			if (with_lines)
				place_call(&die, &found[depth - 1]);
			found[depth++] = (struct tc_inline_frame){ name_of(&die), .function = die };
		}
	}
	Dwarf_Line *line = with_lines ? dwarf_getsrc_die(&unit->die, address) : NULL;

	if (line && dwarf_lineno(line, &found[depth - 1].line) == 0)
		found[depth - 1].file = dwarf_linesrc(line, NULL, NULL);
	return depth;
}
