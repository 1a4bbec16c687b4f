#include "symbols/eh_frame.h"

#include "perfdata/format/cursor.h"
#include "symbols/elf_symbols.h"

#include <elfutils/libdw.h>

void tc_eh_frame_add_functions(Elf *elf, struct tc_symtab *table)
{
	Elf_Scn *section = tc_elf_section(elf, ".eh_frame");
	Elf_Data *data = elf_rawdata(section, NULL);
	GElf_Shdr header;
	Dwarf_CFI_Entry entry;

	if (!data || !data->d_buf || !gelf_getshdr(section, &header))
		return;
	const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
	const bool swap = (ident[EI_DATA] == ELFDATA2MSB) != TC_HOST_IS_BIG_ENDIAN;

	for (Dwarf_Off at = 0; dwarf_next_cfi(ident, data, true, at, &at, &entry) == 0;) {
		if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < 8)
			continue;
		const uint8_t *fields = entry.fde.start;
		const uint64_t place = header.sh_addr + (uint64_t)(fields - (uint8_t *)data->d_buf);

		tc_vec_push(&table->symbols,
			    (struct tc_symbol){ place + (uint64_t)(int32_t)tc_load32(fields, swap),
						.size_bytes = tc_load32(fields + 4, swap) });
	}
}
