/*
 * A JIT compiler names its perf-PID.map by the pid that it sees. In a container that is not the
 * recorded one, so such a map is known only by the addresses in it.
 */
#include "symbols/binary.h"

#include <dirent.h>

#define MAX_JIT_MAPS 256

static void list_maps(struct tc_binaries *binaries, const char *root)
{
	TC_FREED char *path = root ? tc_format("%s/tmp", root) : NULL;
	DIR *folder = path ? opendir(path) : NULL;

	if (!folder)
		return;
	for (const struct dirent *entry;
	     binaries->jit_maps.count < MAX_JIT_MAPS && (entry = readdir(folder));) {
		char *end = NULL;
		const long pid = tc_starts_with(entry->d_name, "perf-")
					 ? strtol(entry->d_name + 5, &end, 10)
					 : 0;
		const bool listed = tc_vec_any(map, &binaries->jit_maps, map->pid == pid);
		if (pid <= 0 || pid > INT32_MAX || strcmp(end, ".map") != 0 || listed)
			continue;
		struct tc_jit_map map = { .pid = (int32_t)pid };

		tc_listing_init_jit(&map.listing,
				    tc_listing_read(tc_open_regular("%s/%s", path, entry->d_name)));
		tc_vec_push(&binaries->jit_maps, map);
	}
	closedir(folder);
}

/* Whether another process has the map's own pid, or its code in the same place. */
static bool has_rival(const struct tc_binaries *binaries, const struct tc_binary *binary,
		      const struct tc_jit_map *map)
{
	tc_vec_for(each, &binaries->all) {
		const struct tc_binary *other = *each;

		if (other->kind == TC_BINARY_ANONYMOUS && other->file.code_bytes &&
		    other->pid != binary->pid &&
		    (other->pid == map->pid || other->code_start == binary->code_start))
			return true;
	}
	return map->user_pid && map->user_pid != binary->pid;
}

static void adopt_map(struct tc_binaries *binaries, struct tc_binary *binary, uint64_t address)
{
	struct tc_jit_map *found = NULL;
	size_t count = 0;

	if (!binaries->jit_maps_listed) {
		binaries->jit_maps_listed = true;
		list_maps(binaries, binaries->finder->symfs);
		list_maps(binaries, binaries->finder->kept_symfs);
	}
	tc_vec_for(map, &binaries->jit_maps) {
		if (tc_symtab_cover(&map->listing.symbols, address)) {
			found = map;
			count++;
		}
	}
	binary->refused = found && (count > 1 || has_rival(binaries, binary, found));
	if (found && !binary->refused) {
		found->user_pid = binary->pid;
		binary->jit = &found->listing;
	}
}

const char *tc_jit_symbol(struct tc_binaries *binaries, struct tc_binary *binary, uint64_t address)
{
	if (!binary->jit && !binary->refused && binary->file.code_bytes)
		adopt_map(binaries, binary, address);
	const struct tc_symbol *symbol =
		binary->jit ? tc_symtab_cover(&binary->jit->symbols, address) : NULL;

	if (!symbol)
		return NULL;
	/* A map has no times, so it cannot tell which function held a reused address. */
	const struct tc_symtab *table = &binary->jit->symbols;
	const struct tc_symbol *rival = tc_symtab_rival(table, symbol, address);

	if (!rival)
		return tc_pool_text(binaries->pool, symbol->name);
	const struct tc_symbol *third = tc_symtab_rival(table, rival, address);

	return tc_pool_format(binaries->pool, "%s [or %s%s]", symbol->name, rival->name,
			      third ? ", or another" : "");
}
