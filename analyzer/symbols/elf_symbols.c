#include "symbols/elf_symbols.h"

#include <elfutils/libdwelf.h>
#include <sys/mman.h>
#include <unistd.h>

#define OLD_VERSION_BIT 0x8000

Elf_Scn *tc_elf_section(Elf *elf, const char *name)
{
	GElf_Shdr header;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
			continue;
		const char *found = elf_strptr(elf, names, header.sh_name);

		if (found && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

static Elf_Data *data_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return elf_getdata(section, NULL);
	return NULL;
}

static bool is_a_place(const GElf_Sym *entry, const char *name)
{
	const int type = GELF_ST_TYPE(entry->st_info);

	if (!name || !name[0] || entry->st_shndx == SHN_UNDEF || entry->st_shndx >= SHN_LORESERVE)
		return false;
	/* Assemblers and compiler plugins leave marks of their own. */
	if (type == STT_NOTYPE)
		return name[0] != '$' && name[0] != '.';
	return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
}

/* "name@VERSION", where the default one would be "name@@VERSION". */
static bool is_old_version(Elf_Data *versions, int index, const char *name)
{
	const char *at = strchr(name, '@');
	GElf_Versym version;

	if (versions && gelf_getversym(versions, index, &version))
		return version & OLD_VERSION_BIT;
	return at && at[1] != '@';
}

bool tc_elf_add_symbols(Elf *elf, uint32_t type, struct tc_symtab *table)
{
	GElf_Shdr header, home;
	Elf_Data *versions = type == SHT_DYNSYM ? data_of_type(elf, SHT_GNU_versym, &header) : NULL;
	Elf_Data *entries = data_of_type(elf, type, &header);
	GElf_Ehdr file;
	GElf_Sym entry;

	if (!entries || !gelf_getehdr(elf, &file))
		return false;
	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		const char *name = elf_strptr(elf, header.sh_link, entry.st_name);

		if (!is_a_place(&entry, name) ||
		    !gelf_getshdr(elf_getscn(elf, entry.st_shndx), &home) ||
		    !(home.sh_flags & SHF_ALLOC))
			continue;
		struct tc_symbol symbol = {
			.start = entry.st_value,
			.name = name,
			.is_code = home.sh_flags & SHF_EXECINSTR,
			.is_private = GELF_ST_BIND(entry.st_info) == STB_LOCAL ||
				      is_old_version(versions, i, name),
		};
		const uint64_t offset = entry.st_value - home.sh_addr;
		uint64_t size_bytes = entry.st_size;

		/* Only a full table shows where the next function begins. */
		symbol.is_label = !size_bytes && symbol.is_code && type == SHT_SYMTAB;
		if (symbol.is_label && offset < home.sh_size)
			size_bytes = home.sh_size - offset;
		if (file.e_machine == EM_ARM && symbol.is_code)
			symbol.start &= ~(uint64_t)1; /* the mark of Thumb code */
		symbol.size_bytes = (uint32_t)TC_MIN(size_bytes, UINT32_MAX);
		tc_vec_push(&table->symbols, symbol);
	}
	return true;
}

/* Adds the slots that the loader fills, each under the name of what goes there, or "". */
static void add_slots(Elf *elf, const char *section_name, struct tc_symtab *slots)
{
	Elf_Scn *section = tc_elf_section(elf, section_name);
	GElf_Shdr header, names;
	Elf_Data *entries = data_of_type(elf, SHT_DYNSYM, &names);

	if (!section || !entries || !gelf_getshdr(section, &header))
		return;
	Elf_Data *data = elf_getdata(section, NULL);

	for (int i = 0; data; i++) {
		GElf_Rela rela;
		GElf_Rel rel;
		GElf_Sym entry;
		const char *name = NULL;

		if (header.sh_type == SHT_REL && gelf_getrel(data, i, &rel))
			rela = (GElf_Rela){ rel.r_offset, rel.r_info, 0 };
		else if (header.sh_type != SHT_RELA || !gelf_getrela(data, i, &rela))
			return;
		if (gelf_getsym(entries, (int)GELF_R_SYM(rela.r_info), &entry) &&
		    GELF_ST_TYPE(entry.st_info) != STT_TLS)
			name = elf_strptr(elf, names.sh_link, entry.st_name);
		if (name && (name[0] || strstr(section_name, ".plt")))
			tc_vec_push(&slots->symbols, (struct tc_symbol){ .start = rela.r_offset,
									 .name = name,
									 .size_bytes = 1 });
	}
}

static void add_stub(struct tc_symtab *table, uint64_t start, uint32_t size_bytes,
		     const struct tc_symbol *slot)
{
	if (slot && slot->name[0])
		tc_vec_push(&table->symbols, (struct tc_symbol){ .start = start,
								 .name = slot->name,
								 .size_bytes = size_bytes,
								 .is_code = true,
								 .is_stub = true });
}

/* Layouts vary with the linker and its options, but each entry has a jump through its slot. */
static void add_x86_64_stubs(Elf_Scn *section, struct tc_symtab *slots, struct tc_symtab *table)
{
	const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Shdr header;

	if (!data || !data->d_buf || !gelf_getshdr(section, &header))
		return;
	const uint32_t entry_bytes = header.sh_entsize == 8 ? 8 : 16;
	const unsigned char *code = data->d_buf;

	for (size_t at = 0; at + entry_bytes <= data->d_size; at += entry_bytes) {
		const unsigned char *jump = memmem(code + at, entry_bytes - 4, "\xff\x25", 2);
		uint32_t distance;

		if (!jump)
			continue;
		memcpy(&distance, jump + 2, sizeof distance);
		const uint64_t slot = header.sh_addr + (uint64_t)(jump + 6 - code) +
				      (uint64_t)(int32_t)le32toh(distance);

		add_stub(table, header.sh_addr + at, entry_bytes, tc_symtab_cover(slots, slot));
	}
}

/* Elsewhere, entries follow a header in the order of their slots. The sizes must add up. */
static void add_ordered_stubs(Elf *elf, uint16_t machine, struct tc_symtab *slots,
			      struct tc_symtab *table)
{
	static const struct {
		uint16_t machine, header_bytes, entry_bytes;
	} layouts[] = {
		{ EM_AARCH64, 32, 16 }, { EM_AARCH64, 32, 24 }, { EM_386, 16, 16 },
		{ EM_ARM, 20, 12 },	{ EM_S390, 32, 32 },	{ EM_RISCV, 32, 16 },
	};
	const size_t count = tc_symtab_rank(slots, UINT64_MAX);
	GElf_Shdr plt;

	if (!gelf_getshdr(tc_elf_section(elf, ".plt"), &plt))
		return;
	for (size_t i = 0; i < TC_COUNT_OF(layouts); i++) {
		const uint32_t entry_bytes = layouts[i].entry_bytes;

		if (layouts[i].machine != machine ||
		    plt.sh_size != layouts[i].header_bytes + count * entry_bytes)
			continue;
		for (size_t n = 0; n < count; n++)
			add_stub(table, plt.sh_addr + layouts[i].header_bytes + n * entry_bytes,
				 entry_bytes, &slots->symbols.at[n]);
	}
}

void tc_elf_add_stubs(Elf *elf, struct tc_symtab *table)
{
	TC_DEFER(tc_symtab_deinit) struct tc_symtab slots = { 0 };
	GElf_Ehdr file;

	if (!elf || !gelf_getehdr(elf, &file))
		return;
	add_slots(elf, ".rela.plt", &slots);
	add_slots(elf, ".rel.plt", &slots);
	if (file.e_machine != EM_X86_64) {
		add_ordered_stubs(elf, file.e_machine, &slots, table);
		return;
	}
	add_slots(elf, ".rela.dyn", &slots);
	add_x86_64_stubs(tc_elf_section(elf, ".plt"), &slots, table);
	add_x86_64_stubs(tc_elf_section(elf, ".plt.sec"), &slots, table);
	add_x86_64_stubs(tc_elf_section(elf, ".plt.got"), &slots, table);
}

Elf *tc_elf_open_embedded(Elf *elf)
{
	Elf_Scn *section = tc_elf_section(elf, ".gnu_debugdata");
	const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || !data->d_buf)
		return NULL;
	/* libdw unpacks only files. */
	TC_DEFER(tc_close) const int fd = memfd_create("symbols", MFD_CLOEXEC);

	if (fd < 0 || write(fd, data->d_buf, data->d_size) != (ssize_t)data->d_size)
		return NULL;
	/* The result is in memory, and outlives the descriptor. */
	return dwelf_elf_begin(fd);
}
