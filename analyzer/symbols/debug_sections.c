#include "symbols/debug_sections.h"

#include "base/workers.h"

#include <gelf.h>
#include <libdeflate.h>

/* Deflate can do no better. */
#define MAX_RATIO 1032

struct packed_section {
	Elf_Scn *section;
	GElf_Shdr header;
	GElf_Chdr plain;
	Elf_Data *raw, *data;
	size_t skipped_bytes; /* of `raw`, before the stream */
	void *bytes;
	bool unpacked;
};

static void unpack(void *sections, size_t index)
{
	struct packed_section *own = (struct packed_section *)sections + index;
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();

	if (!decompressor)
		tc_out_of_memory();
	own->unpacked = libdeflate_zlib_decompress(
				decompressor, (const char *)own->raw->d_buf + own->skipped_bytes,
				own->raw->d_size - own->skipped_bytes, own->bytes,
				own->plain.ch_size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(decompressor);
}

/* False for what is damaged, or packed in another way. That is left to libdw. */
static bool prepare(Elf *elf, struct packed_section *own)
{
	own->skipped_bytes = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	return gelf_getchdr(own->section, &own->plain) && own->plain.ch_type == ELFCOMPRESS_ZLIB &&
	       (own->raw = elf_rawdata(own->section, NULL)) &&
	       (own->data = elf_getdata(own->section, NULL)) &&
	       own->raw->d_size > own->skipped_bytes &&
	       own->plain.ch_size / MAX_RATIO <= own->raw->d_size;
}

/* Releases of libdw differ in which of a section's two views they read. */
static void replace(struct packed_section *own)
{
	own->raw->d_buf = own->data->d_buf = own->bytes;
	own->raw->d_size = own->data->d_size = own->header.sh_size = own->plain.ch_size;
	own->raw->d_type = own->data->d_type = ELF_T_BYTE;
	own->header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(own->section, &own->header);
}

static bool is_read(const char *name, bool with_lines)
{
	return tc_glob_matches(
		       ".debug_@(info|types|abbrev|*str*|addr|aranges|ranges|rnglists|frame)",
		       name) ||
	       (with_lines && strcmp(name, ".debug_line") == 0);
}

void tc_unpack_debug_sections(Elf *elf, bool with_lines, struct tc_arena *arena)
{
	TC_FREED TC_VEC(struct packed_section) packed = { 0 };
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names) != 0)
		return;
	for (struct packed_section own = { 0 }; (own.section = elf_nextscn(elf, own.section));) {
		const char *name = gelf_getshdr(own.section, &own.header)
					   ? elf_strptr(elf, names, own.header.sh_name)
					   : NULL;

		if (!name || !tc_starts_with(name, ".debug_") ||
		    own.header.sh_type != SHT_PROGBITS || !(own.header.sh_flags & SHF_COMPRESSED))
			continue;
		if (!is_read(name, with_lines)) {
			own.header.sh_type = SHT_NOBITS;
			gelf_update_shdr(own.section, &own.header);
		} else if (prepare(elf, &own)) {
			own.bytes = tc_arena_alloc(arena, own.plain.ch_size);
			tc_vec_push(&packed, own);
		}
	}
	tc_parallel_for(packed.count, unpack, packed.at);
	tc_vec_for(own, &packed)
		if (own->unpacked)
			replace(own);
}
