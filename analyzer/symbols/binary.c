#include "symbols/binary.h"

#define IDENTITY_WORDS 7

struct listed_id {
	struct tc_build_id id;
	bool ambiguous;
	struct tc_binary *first; /* to be given this id */
};

static void list_build_id(struct tc_binaries *binaries, const struct tc_built_file *file)
{
	const uint64_t key = (uintptr_t)tc_pool_text(binaries->pool, file->path);
	struct listed_id *listed =
		tc_map_ensure(&binaries->build_ids, &key, &binaries->arena, sizeof *listed);

	if (!listed->id.size_bytes)
		listed->id = file->build_id;
	listed->ambiguous |= !tc_same_build_id(&listed->id, &file->build_id);
}

void tc_binaries_init(struct tc_binaries *binaries, struct tc_finder *finder,
		      const struct tc_trace_extras *extras, struct tc_pool *pool)
{
	*binaries = (struct tc_binaries){ .finder = finder, .pool = pool };
	tc_map_init(&binaries->by_identity, IDENTITY_WORDS);
	tc_map_init(&binaries->build_ids, 1);
	tc_map_init(&binaries->recorded_symbols, 1);
	tc_simpleperf_read(&extras->simpleperf_files, pool, &binaries->arena,
			   &binaries->recorded_symbols);
	for (size_t i = 0; i < extras->built_file_count; i++)
		if (extras->built_files[i].build_id.size_bytes)
			list_build_id(binaries, &extras->built_files[i]);
}

void tc_binaries_deinit(struct tc_binaries *binaries)
{
	tc_vec_for(binary, &binaries->all) {
		tc_program_destroy((*binary)->program);
		tc_listing_deinit(&(*binary)->own_jit);
	}
	tc_vec_for(map, &binaries->jit_maps)
		tc_listing_deinit(&map->listing);
	free(binaries->jit_maps.at);
	tc_map_for(slot, &binaries->recorded_symbols)
		tc_symtab_deinit(&((struct tc_recorded_symbols *)slot->value)->table);
	tc_map_deinit(&binaries->recorded_symbols);
	free(binaries->all.at);
	tc_map_deinit(&binaries->by_identity);
	tc_map_deinit(&binaries->build_ids);
	tc_arena_deinit(&binaries->arena);
}

static struct listed_id *listed_id(struct tc_binaries *binaries, const char *path)
{
	return tc_map_get(&binaries->build_ids,
			  &(uint64_t){ (uintptr_t)tc_pool_text(binaries->pool, path) });
}

struct tc_build_id tc_binaries_build_id(struct tc_binaries *binaries, const char *path)
{
	const struct listed_id *listed = listed_id(binaries, path);

	return listed && !listed->ambiguous ? listed->id : (struct tc_build_id){ 0 };
}

const char *tc_binaries_recorded_name(struct tc_binaries *binaries, const char *path,
				      uint64_t offset, uint64_t mapped_offset)
{
	if (!binaries->recorded_symbols.count)
		return NULL;
	struct tc_recorded_symbols *symbols =
		tc_map_get(&binaries->recorded_symbols,
			   &(uint64_t){ (uintptr_t)tc_pool_text(binaries->pool, path) });

	if (!symbols)
		return NULL;
	const uint64_t code_offset =
		symbols->has_code_offset ? symbols->code_offset : mapped_offset;
	const struct tc_symbol *symbol =
		tc_symtab_find(&symbols->table, offset - code_offset + symbols->code_address);

	return symbol ? symbol->name : NULL;
}

static enum tc_binary_kind kind_of(const struct tc_mmap_record *mmap)
{
	static const char *const anonymous[] = { "//anon", "/anon_hugepage", "/dev/zero", "/SYSV",
						 "[anon:" };
	const char *path = mmap->path;

	if (mmap->in_kernel) {
		if (tc_starts_with(path, "[kernel.kallsyms]") ||
		    tc_starts_with(basename(path), "vmlinux"))
			return TC_BINARY_KERNEL;
		return TC_BINARY_MODULE;
	}
	for (size_t i = 0; i < TC_COUNT_OF(anonymous); i++)
		if (tc_starts_with(path, anonymous[i]))
			return TC_BINARY_ANONYMOUS;
	if (!path[0] ||
	    (mmap->executable && tc_starts_with(path, "/memfd:") && !mmap->build_id.size_bytes))
		return TC_BINARY_ANONYMOUS;
	return path[0] == '/' || tc_starts_with(path, "[vdso") ? TC_BINARY_FILE : TC_BINARY_SPECIAL;
}

/* As kallsyms spells it: /lib/modules/6.1/snd-pcm.ko.xz is [snd_pcm]. */
static const char *module_name(struct tc_binaries *binaries, const char *path)
{
	const char *file = basename(path);
	char *name = path[0] == '[' ? tc_arena_format(&binaries->arena, "%s", path)
				    : tc_arena_format(&binaries->arena, "[%.*s]",
						      (int)strcspn(file, "."), file);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static bool is_runtime(const char *name)
{
	return tc_glob_matches("@(ld|ld64|ld-linux*|ld-musl*|ld-[0-9]*).so*", name) ||
	       tc_glob_matches("lib@(c|pthread|dl|rt|stdc++|c++|c++abi|gcc_s)@(.so|-[0-9]|.musl)*",
			       name) ||
	       tc_starts_with(name, "[vdso");
}

/* Containers of one image share a binary, though each has a device of its own. */
static struct tc_binary *intern(struct tc_binaries *binaries, const struct tc_binary *wanted)
{
	const struct tc_file_identity *file = &wanted->file;
	uint64_t key[IDENTITY_WORDS] = {
		(uintptr_t)file->path,
		(uint64_t)(uint32_t)wanted->pid << 32 | file->build_id.size_bytes << 8 |
			wanted->kind,
		wanted->kind == TC_BINARY_FILE ? file->inode : 0,
	};

	if (file->build_id.size_bytes) {
		memcpy(key + 3, file->build_id.bytes, sizeof file->build_id.bytes);
	} else if (wanted->kind == TC_BINARY_FILE) {
		key[3] = file->inode_generation;
		key[4] = (uint64_t)file->major << 32 | file->minor;
	}
	struct tc_binary *binary = tc_map_get(&binaries->by_identity, key);

	/* A rebuilt file often gets its old inode number. What perf found running has no
	 * generation. */
	if (binary && binary->file.inode_generation && file->inode_generation &&
	    binary->file.inode_generation != file->inode_generation) {
		key[6] = file->inode_generation;
		binary = tc_map_get(&binaries->by_identity, key);
	}
	if (binary && !binary->file.inode_generation)
		binary->file.inode_generation = file->inode_generation;
	if (binary)
		return binary;
	binary = tc_arena_copy(&binaries->arena, wanted, sizeof *wanted);
	binary->name = wanted->kind == TC_BINARY_MODULE ? module_name(binaries, file->path)
							: basename(file->path);
	binary->is_runtime = wanted->kind == TC_BINARY_FILE && is_runtime(binary->name);
	binary->index = (uint32_t)binaries->all.count;
	tc_map_put(&binaries->by_identity, key, binary);
	tc_vec_push(&binaries->all, binary);
	return binary;
}

static uint64_t end_of(uint64_t start, uint64_t size_bytes)
{
	return start + TC_MIN(size_bytes, UINT64_MAX - start);
}

/*
 * The kernel calls each of its vDSOs "[vdso]", and perf lists the 64-bit one under that name. It
 * lists those of 32-bit tasks apart, and a mapping does not tell i386's from x32's.
 */
static void identify_32_bit_vdso(struct tc_binaries *binaries, struct tc_file_identity *file)
{
	const struct listed_id *usual = listed_id(binaries, "[vdso32]");
	const struct listed_id *x32 = listed_id(binaries, "[vdsox32]");

	file->path = tc_pool_text(binaries->pool, x32 && !usual ? "[vdsox32]" : "[vdso32]");
	file->build_id = (struct tc_build_id){ 0 };
	file->ambiguous = x32 && usual;
}

struct tc_mapping tc_binaries_map(struct tc_binaries *binaries, const struct tc_mmap_record *mmap)
{
	struct tc_binary wanted = {
		.kind = kind_of(mmap),
		.file = { .path = tc_pool_text(binaries->pool, mmap->path),
			  .build_id = mmap->build_id,
			  .inode = mmap->inode,
			  .inode_generation = mmap->inode_generation,
			  .major = mmap->major,
			  .minor = mmap->minor },
	};

	if (binaries->finder->arch->compat && mmap->start <= UINT32_MAX &&
	    strcmp(mmap->path, "[vdso]") == 0)
		identify_32_bit_vdso(binaries, &wanted.file);
	struct listed_id *listed = wanted.file.build_id.size_bytes || wanted.file.ambiguous
					   ? NULL
					   : listed_id(binaries, wanted.file.path);

	if (wanted.kind == TC_BINARY_ANONYMOUS)
		wanted.pid = mmap->pid;
	if (listed && listed->ambiguous)
		wanted.file.ambiguous = true;
	else if (listed)
		wanted.file.build_id = listed->id;
	wanted.file.id_is_listed = listed && !listed->ambiguous;
	struct tc_binary *binary = intern(binaries, &wanted);

	if (listed && !listed->first)
		listed->first = binary;
	else if (listed && listed->first != binary)
		listed->first->file.path_is_shared = binary->file.path_is_shared = true;
	if (mmap->executable && !binary->file.code_bytes) {
		binary->code_start = mmap->start;
		binary->file.code_offset = mmap->file_offset;
		binary->file.code_bytes = mmap->size_bytes;
	}
	/* Old kernels give the vDSO a meaningless file offset. */
	const uint64_t file_offset = mmap->path[0] == '/' ? mmap->file_offset : 0;

	return (struct tc_mapping){
		.start = mmap->start,
		.end = end_of(mmap->start, mmap->size_bytes),
		.file_offset = binary->kind == TC_BINARY_FILE ? file_offset : mmap->start,
		.binary = binary,
		.executable = mmap->executable,
	};
}

struct tc_mapping tc_binaries_map_symbol(struct tc_binaries *binaries,
					 const struct tc_ksymbol_record *symbol)
{
	const struct tc_binary wanted = {
		.kind = symbol->removed ? TC_BINARY_REMOVED : TC_BINARY_KERNEL_SYMBOL,
		.file.path = tc_pool_text(binaries->pool, symbol->name),
	};

	return (struct tc_mapping){
		.start = symbol->start,
		.end = end_of(symbol->start, symbol->size_bytes),
		.file_offset = symbol->start,
		.binary = intern(binaries, &wanted),
		.executable = true,
	};
}

static void search(struct tc_binary *binary, struct tc_finder *finder)
{
	if (binary->kind == TC_BINARY_ANONYMOUS)
		tc_listing_init_jit(&binary->own_jit,
				    tc_listing_read(tc_find_jit_map(finder, binary->pid)));
	if (binary->own_jit.text)
		binary->jit = &binary->own_jit;
	if (binary->kind != TC_BINARY_FILE)
		return;
	Elf *elf = tc_find_program(finder, &binary->file, &binary->refused);

	/* A debug file would be found by the build-id that has just proved to be another's. */
	if (elf || !binary->file.wrong_build_id)
		binary->program = tc_program_create(finder, &binary->file, elf);
}

void tc_binary_search(struct tc_binary *binary, struct tc_finder *finder)
{
	if (binary->searched)
		return;
	search(binary, finder);
	if (binary->program && finder->on_found)
		finder->on_found(finder->context, binary);
	binary->searched = true;
}
