#include "record/binary.h"

#include <dwarf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>

/* Places in the code that are looked at. One in five may lack a frame pointer, as in assembly. */
#define PLACES 512
#define TOLERATED_SHARE 5

/* DWARF's numbers. */
enum {
	I386_BP = 5,
	X86_64_BP = 6,
	ARM64_FP = 29,
	ARM64_LINK = 30
};

static const struct tc_convention conventions[] = {
	{ EM_X86_64, { "di", "si", "dx" }, "ax", "+0(%sp)" },
	{ EM_AARCH64, { "x0", "x1", "x2" }, "x0", "%x30" },
	{ EM_S390, { "r2", "r3", "r4" }, "r2", "%r14" },
	{ EM_PPC64, { "gpr3", "gpr4", "gpr5" }, "gpr3", "%link" },
	{ EM_RISCV, { "a0", "a1", "a2" }, "a0", "%ra" },
};

static bool find_file_offset(Elf *elf, uint64_t address, uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

static void read_functions(struct tc_elf_file *file, struct tc_arena *arena, Elf *elf,
			   Elf_Data *symbols, size_t names)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, names, symbol.st_name);
		struct tc_elf_function function = {
			.address = symbol.st_value,
			.size_bytes = symbol.st_size,
			.exported = GELF_ST_BIND(symbol.st_info) != STB_LOCAL,
			.indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
		};

		file->may_unwind |=
			name &&
			tc_glob_matches("@(_Z|_R[CINM]|__gxx_personality|__cxa_throw|rust_eh_)*",
					name);
		if (!name || symbol.st_shndx == SHN_UNDEF ||
		    (GELF_ST_TYPE(symbol.st_info) != STT_FUNC && !function.indirect) ||
		    !find_file_offset(elf, symbol.st_value, &function.offset))
			continue;
		if (file->machine == EM_PPC64)
			function.offset += PPC64_LOCAL_ENTRY_OFFSET(symbol.st_other);
		function.name = tc_arena_copy(arena, name, strcspn(name, "@"));
		tc_vec_push(&file->functions, function);
	}
}

/* Only a program has a place for the loader to tell debuggers about itself. */
static bool is_program(Elf *elf)
{
	GElf_Shdr section;
	GElf_Dyn entry;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &section);)
		for (int i = 0; section.sh_type == SHT_DYNAMIC &&
				gelf_getdyn(elf_getdata(at, NULL), i, &entry);
		     i++)
			if (entry.d_tag == DT_DEBUG)
				return true;
	return false;
}

struct tc_error *tc_elf_file_read(struct tc_elf_file *file, struct tc_arena *arena,
				  const char *path)
{
	TC_DEFER(tc_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	GElf_Ehdr header;
	GElf_Shdr section;
	size_t names = 0;

	if (fd < 0)
		return tc_fail("%s: %m", path);
	elf_version(EV_CURRENT);
	Elf *elf = file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	if (!gelf_getehdr(elf, &header) || elf_cntl(elf, ELF_C_FDREAD))
		return tc_fail("%s is not an ELF program or library", path);
	file->path = path;
	file->machine = header.e_machine;
	file->cfi = dwarf_getcfi_elf(elf);
	file->may_unwind = header.e_type == ET_DYN && !is_program(elf);
	for (size_t i = 0; i < TC_COUNT_OF(conventions); i++)
		if (conventions[i].machine == file->machine &&
		    header.e_ident[EI_CLASS] == ELFCLASS64)
			file->convention = &conventions[i];
	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &section);) {
		const char *name = elf_strptr(elf, names, section.sh_name);

		if (name && (!strcmp(name, ".go.buildinfo") || !strcmp(name, ".gopclntab")))
			file->is_go = true;
		if (name && !strcmp(name, ".text")) {
			file->text_address = section.sh_addr;
			file->text_bytes = section.sh_size;
		}
		if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
			read_functions(file, arena, elf, elf_getdata(at, NULL), section.sh_link);
	}
	return NULL;
}

void tc_elf_file_deinit(struct tc_elf_file *file)
{
	free(file->functions.at);
	dwarf_cfi_end(file->cfi);
	elf_end(file->elf);
}

enum frame_link {
	FRAME_NONE, /* or none that the unwind table describes simply */
	FRAME_LINKED,
	FRAME_UNLINKED,
};

static bool is_saved(Dwarf_Frame *frame, int number)
{
	Dwarf_Op space[3], *operations;
	size_t count;

	return !dwarf_frame_register(frame, number, space, &operations, &count) && count;
}

static enum frame_link frame_at(const struct tc_elf_file *file, uint64_t address)
{
	TC_FREED Dwarf_Frame *frame = NULL;
	Dwarf_Op *base;
	size_t count;

	if (!file->cfi || dwarf_cfi_addrframe(file->cfi, address, &frame) ||
	    dwarf_frame_cfa(frame, &base, &count) || count != 1 || base->atom != DW_OP_bregx)
		return FRAME_NONE;
	if (file->machine == EM_AARCH64 && is_saved(frame, ARM64_LINK))
		return is_saved(frame, ARM64_FP) ? FRAME_LINKED : FRAME_UNLINKED;
	if (file->machine != EM_X86_64 && file->machine != EM_386)
		return FRAME_NONE;
	const int pointer = file->machine == EM_386 ? I386_BP : X86_64_BP;
	const uint64_t word_bytes = file->machine == EM_386 ? 4 : 8;

	if (base->number == (uint64_t)pointer)
		return FRAME_LINKED;
	/* On its way in or out, a linked frame holds the return address and the pointer alone. */
	if (base->number2 <= word_bytes ||
	    (base->number2 == 2 * word_bytes && is_saved(frame, pointer)))
		return FRAME_NONE;
	return FRAME_UNLINKED;
}

bool tc_elf_file_has_frame_at(const struct tc_elf_file *file, uint64_t address)
{
	return frame_at(file, address) != FRAME_NONE;
}

bool tc_elf_file_lacks_frame_pointers(const struct tc_elf_file *file)
{
	size_t counts[FRAME_UNLINKED + 1] = { 0 };

	for (uint64_t i = 0; i < PLACES; i++)
		counts[frame_at(file, file->text_address + file->text_bytes * i / PLACES)]++;
	return counts[FRAME_UNLINKED] * TOLERATED_SHARE >
	       counts[FRAME_UNLINKED] + counts[FRAME_LINKED];
}
