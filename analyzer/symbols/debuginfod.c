#include "symbols/debuginfod.h"

#include <dlfcn.h>

struct tc_debuginfod {
	void *client;
	void (*end)(void *client);
	int (*find[2])(void *client, const unsigned char *build_id, int size_bytes, char **path);
};

struct tc_error *tc_debuginfod_create(struct tc_debuginfod **debuginfod)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	if (!servers || !*servers)
		return tc_fail_usage("--debuginfod needs a server: set DEBUGINFOD_URLS");

	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);

	if (!library)
		return tc_fail("--debuginfod needs libdebuginfod1 (Debian) or "
			       "elfutils-debuginfod-client (Fedora): %s",
			       dlerror());

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	struct tc_debuginfod made = {
		.end = dlsym(library, "debuginfod_end"),
		.find[TC_DOWNLOAD_PROGRAM] = dlsym(library, "debuginfod_find_executable"),
		.find[TC_DOWNLOAD_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo"),
	};

	if (!begin || !made.end || !made.find[0] || !made.find[1] || !(made.client = begin()))
		return tc_fail("--debuginfod: libdebuginfod.so.1 does not start");
	*debuginfod = tc_alloc(1, sizeof made);
	**debuginfod = made;
	return NULL;
}

void tc_debuginfod_destroy(struct tc_debuginfod *debuginfod)
{
	if (debuginfod)
		debuginfod->end(debuginfod->client);
	free(debuginfod);
}

int tc_debuginfod_fetch(struct tc_debuginfod *debuginfod, enum tc_download what,
			const struct tc_build_id *build_id)
{
	if (!debuginfod || !build_id->size_bytes)
		return -1;
	const int fd = debuginfod->find[what](debuginfod->client, build_id->bytes,
					      build_id->size_bytes, NULL);

	return TC_MAX(fd, -1);
}
