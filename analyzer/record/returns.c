#include "record/returns.h"

#include "record/loaded.h"

#include <elf.h>
#include <unistd.h>

/* How objdump writes the instructions that can leave a function. */
static const struct dialect {
	uint16_t machine;
	const char *returns, *jumps, *indirect_jumps;
} dialects[] = {
	{ EM_X86_64, "?(@(repz|bnd) )ret?(q)*( )", "?(bnd )j* +([0-9a-fx])?( <*)",
	  "*(@(notrack|bnd) )jmp?(q)+( )[*]*" },
	{ EM_AARCH64, "ret?(aa|ab)*( )", "@(b|b.*|bc.*|[ct]b?(n)z) *", "br?(a[ab]?(z)) *" },
};

/* The compiler moves rare paths, such as those that catch, to a part of their own. */
struct search {
	const struct tc_elf_file *file;
	const struct dialect *dialect;
	const struct tc_elf_function *hot, *cold;
	struct tc_returns *returns;
};

static bool holds(const struct tc_elf_function *part, uint64_t address)
{
	return part && address - part->address < part->size_bytes;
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

static struct tc_error *take_instruction(const struct search *search,
					 const struct tc_elf_function *part, uint64_t address,
					 char *instruction)
{
	bool leaves = false;

	for (char *tab; (tab = strchr(instruction, '\t'));)
		*tab = ' ';
	if (strstr(instruction, "(bad)") || tc_starts_with(instruction, ".byte"))
		return tc_fail("objdump cannot read all of it");
	if (tc_glob_matches(search->dialect->returns, instruction)) {
		tc_vec_push(search->returns, part->offset + (address - part->address));
	} else if (tc_glob_matches(search->dialect->indirect_jumps, instruction)) {
		leaves = !tc_elf_file_has_frame_at(search->file, address);
	} else if (tc_glob_matches(search->dialect->jumps, instruction)) {
		const uint64_t destination = destination_of(instruction);

		/* A jump to its own entry would count as a second call. */
		leaves = destination == search->hot->address ||
			 (!holds(search->hot, destination) && !holds(search->cold, destination));
	}
	return leaves ? tc_fail("it can leave by a jump, as in a tail call") : NULL;
}

static struct tc_error *search_part(const struct search *search, const struct tc_elf_function *part)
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
				 const struct tc_elf_function *function, struct tc_returns *returns)
{
	TC_FREED char *cold_name = tc_format("%s.cold", function->name);
	struct search search = { .file = file, .hot = function, .returns = returns };

	for (size_t i = 0; i < TC_COUNT_OF(dialects); i++)
		if (dialects[i].machine == file->machine && file->convention)
			search.dialect = &dialects[i];
	if (!search.dialect)
		return tc_fail("return instructions are found only on x86-64 and arm64");
	if (!function->size_bytes)
		return tc_fail("its symbol has no size");
	tc_vec_for(other, &file->functions)
		if (!strcmp(other->name, cold_name))
			search.cold = other;
	TC_TRY(search_part(&search, function));
	if (search.cold)
		TC_TRY(search_part(&search, search.cold));
	return returns->count ? NULL : tc_fail("it never returns");
}
