#include "perfdata/libarchive.h"

#include <dlfcn.h>

#define FIND(name) &&(tc_archive.name = dlsym(library, "archive_" #name))

struct tc_archive_calls tc_archive;

struct tc_error *tc_archive_load(void)
{
	void *library = dlopen("libarchive.so.13", RTLD_LAZY | RTLD_LOCAL);

	if (library TC_ARCHIVE_CALLS(FIND))
		return NULL;
	return tc_fail("zstd files and packs need libarchive13 (Debian) or libarchive (Fedora): %s",
		       dlerror());
}
