#include "record/returns.h"

#include "record/host.h"
#include "symbols/eh_frame.h"

#include <elf.h>
#include <unistd.h>

#define MAX_PARTS 32

/* How objdump writes the instructions that can leave a function. */
static const struct dialect {
	uint16_t machine;
	const char *returns, *jumps, *indirect_jumps;
} dialects[] = {
	{ EM_X86_64, "?(@(repz|bnd) )ret?(q)*( )", "?(bnd )j* +([0-9a-fx])?( <*)",
	  "*(@(notrack|bnd) )jmp?(q)+( )[*]*" },
	{ EM_AARCH64, "ret?(aa|ab)*( )", "@(b|b.*|bc.*|[ct]b?(n)z) *", "br?(a[ab]?(z)) *" },
};

struct search {
	const struct tc_elf_file *file;
	const struct dialect *dialect;
	/* The function, then the part with its rare paths, or all that it jumps to. */
	struct tc_elf_function parts[MAX_PARTS];
	size_t part_count;
	const char *not_followed; /* NULL if no tail call is */
	struct tc_symtab unwind_ranges;
	struct tc_returns *returns;
};

static void search_deinit(struct search *search)
{
	tc_symtab_deinit(&search->unwind_ranges);
}

static bool holds(const struct tc_elf_function *part, uint64_t address)
{
	return address - part->address < part->size_bytes;
}

/* The last operand, as in "tbz w0, #3, 4010 <f+0x10>". */
static uint64_t destination_of(char *instruction)
{
	char *end = instruction + strcspn(instruction, "</");

	while (end > instruction && end[-1] == ' ')
		end--;
	*end = '\0';
	const char *operand = strrchr(instruction, ' ');

	return operand ? strtoull(operand, NULL, 16) : 0;
}

static bool is_searched(const struct search *search, uint64_t address)
{
	for (size_t i = 0; i < search->part_count; i++)
		if (holds(&search->parts[i], address))
			return true;
	return false;
}

/* A stub of the linker's stands for the file's own function of that name. */
static void follow_jump(struct search *search, const struct tc_elf_function *from,
			char *instruction)
{
	const char *label = strchr(instruction, '<');
	TC_FREED char *stub = label && tc_ends_with(label, "@plt>")
				      ? tc_format("%.*s", (int)strcspn(label + 1, "@"), label + 1)
				      : NULL;
	const uint64_t destination = destination_of(instruction);
	const struct tc_symbol *range =
		stub ? NULL : tc_symtab_cover(&search->unwind_ranges, destination);
	struct tc_elf_function part = { 0 };

	if (range)
		part = (struct tc_elf_function){ NULL, range->start,
						 from->offset + (range->start - from->address),
						 range->size_bytes };
	tc_vec_for(function, &search->file->functions) {
		if (stub ? strcmp(function->name, stub) != 0 : function->address != destination)
			continue;
		if (tc_glob_matches(search->not_followed, function->name))
			return;
		part = *function;
	}
	if (part.size_bytes && search->part_count < MAX_PARTS && !is_searched(search, part.address))
		search->parts[search->part_count++] = part;
}

static struct tc_error *take_instruction(struct search *search, const struct tc_elf_function *part,
					 uint64_t address, char *instruction)
{
	bool leaves = false;

	for (char *tab; (tab = strchr(instruction, '\t'));)
		*tab = ' ';
	if (strstr(instruction, "(bad)") || tc_starts_with(instruction, ".byte"))
		return tc_fail("objdump cannot read all of it");
	if (tc_glob_matches(search->dialect->returns, instruction)) {
		tc_vec_push(search->returns, part->offset + (address - part->address));
	} else if (tc_glob_matches(search->dialect->indirect_jumps, instruction)) {
		leaves = !search->not_followed && !tc_elf_file_has_frame_at(search->file, address);
	} else if (tc_glob_matches(search->dialect->jumps, instruction) && search->not_followed) {
		follow_jump(search, part, instruction);
	} else if (tc_glob_matches(search->dialect->jumps, instruction)) {
		const uint64_t destination = destination_of(instruction);

		/* A jump to its own entry would count as a second call. */
		leaves = destination == search->parts->address || !is_searched(search, destination);
	}
	return leaves ? tc_fail("it can leave by a jump, as in a tail call") : NULL;
}

static struct tc_error *search_part(struct search *search, const struct tc_elf_function *part)
{
	TC_FREED char *start = tc_format("--start-address=%lu", part->address);
	TC_FREED char *stop = tc_format("--stop-address=%lu", part->address + part->size_bytes);
	TC_FREED char *listing =
		tc_output_of((const char *[]){ "objdump", "-d", "--no-show-raw-insn", start, stop,
					       "--", search->file->path, NULL },
			     (const char *const *)environ);
	char *rest = listing;
	bool read_any = false;

	for (char *line; (line = strsep(&rest, "\n"));) {
		char *end;
		const uint64_t address = strtoull(line, &end, 16);

		if (!tc_starts_with(end, ":\t") || !holds(part, address))
			continue;
		read_any = true;
		TC_TRY(take_instruction(search, part, address, end + 2));
	}
	return read_any ? NULL : tc_fail("finding its returns needs objdump, from binutils");
}

struct tc_error *tc_find_returns(const struct tc_elf_file *file,
				 const struct tc_elf_function *function, const char *not_followed,
				 struct tc_returns *returns)
{
	TC_FREED char *cold_name = tc_format("%s.cold", function->name);
	TC_DEFER(search_deinit)
	struct search search = { file, NULL, { *function }, 1, not_followed, .returns = returns };

	for (size_t i = 0; i < TC_COUNT_OF(dialects); i++)
		if (dialects[i].machine == file->machine && file->convention)
			search.dialect = &dialects[i];
	if (!search.dialect)
		return tc_fail("return instructions are found only on x86-64 and arm64");
	if (!function->size_bytes)
		return tc_fail("its symbol has no size");
	tc_vec_for(other, &file->functions)
		if (search.part_count == 1 && !strcmp(other->name, cold_name))
			search.parts[search.part_count++] = *other;
	if (not_followed)
		tc_eh_frame_add_functions(file->elf, &search.unwind_ranges);
	for (size_t i = 0; i < search.part_count; i++)
		TC_TRY(search_part(&search, &search.parts[i]));
	if (returns->count > 1 && !tc_kernel_is_at_least("5.4"))
		return tc_fail("it has several returns, which needs Linux 5.4");
	/* Probes at one place fire in no set order. */
	if (returns->count && returns->at[0] == function->offset)
		return tc_fail("it does nothing but return");
	return returns->count || not_followed ? NULL : tc_fail("it never returns");
}
