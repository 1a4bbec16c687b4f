#include "engine/plugin.h"

#include "base/base.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>

#define IMPL_SYMBOL "tc_plugin_impl"
#define ADAPTER_SYMBOL "tc_plugin_adapter"
#define REBUILD "build it again with the headers of tracecat " TC_VERSION
#define MAX_DESCRIPTOR_BYTES 4096
#define MAX_OWN_BYTES ((size_t)1 << 24)

/* How every descriptor starts, in every version. */
struct header {
	size_t size_bytes;
	uint32_t abi_version;
	const char *name;
};

static bool is_word(const char *name)
{
	if (!name || !isalpha((unsigned char)*name))
		return false;
	while (isalnum((unsigned char)*name) || *name == '-' || *name == '_')
		name++;
	return !*name;
}

/* What a shorter one lacks is zero. A longer one may not use what this release does not know. */
static struct tc_error *copy_descriptor(const unsigned char *found, void *copy, size_t known_bytes)
{
	struct header header;

	memcpy(&header, found, sizeof header);
	if (header.size_bytes < sizeof header || header.size_bytes > MAX_DESCRIPTOR_BYTES)
		return tc_fail("it gives its size as %zu bytes; start it with TC_IMPL_HEADER or "
			       "TC_ADAPTER_HEADER",
			       header.size_bytes);
	if (header.abi_version != TC_ABI_VERSION)
		return tc_fail("it is for ABI version %u, and this is version %d; " REBUILD,
			       header.abi_version, TC_ABI_VERSION);
	for (size_t i = known_bytes; i < header.size_bytes; i++)
		if (found[i])
			return tc_fail("it sets fields from a later release; " REBUILD);
	memcpy(copy, found, TC_MIN(header.size_bytes, known_bytes));
	return is_word(header.name)
		       ? NULL
		       : tc_fail("its name must be letters, digits, - and _, from a letter on");
}

static struct tc_error *check_option(const struct tc_option *option, size_t state_bytes)
{
	const bool flag = option->type == TC_OPTION_FLAG;
	const size_t size_bytes = flag ? sizeof(bool) : sizeof(uint64_t);

	if (!is_word(option->name) || (option->letter && !isalnum((unsigned char)option->letter)))
		return tc_fail("that name or letter cannot be typed");
	if (option->type > TC_OPTION_OPTIONAL_OUTPUT)
		return tc_fail("its type is from a later release");
	if (option->offset >= state_bytes || state_bytes - option->offset < size_bytes ||
	    option->offset % size_bytes)
		return tc_fail("its offset is not that of a member within state_bytes");
	return flag || option->argument ? NULL : tc_fail("its argument has no name");
}

static struct tc_error *take_impl(const void *found, struct tc_impl *impl)
{
	TC_TRY(copy_descriptor(found, impl, sizeof *impl));
	if (!impl->summary)
		return tc_fail("it has no summary");
	if (impl->takes > TC_TAKES_SAMPLES || impl->flags >= TC_IMPL_FLAGS_END)
		return tc_fail("its takes or flags are from a later release; " REBUILD);
	if (TC_MAX(impl->state_bytes, TC_MAX(impl->row_bytes, impl->start_bytes)) > MAX_OWN_BYTES)
		return tc_fail("a state, a row or a start can have at most 16 MiB");
	for (const struct tc_option *option = impl->options; option && option->name; option++)
		TC_TRY(tc_error_context(check_option(option, impl->state_bytes), "option '%s'",
					option->name));
	return NULL;
}

static struct tc_error *take_adapter(const void *found, struct tc_adapter *adapter)
{
	TC_TRY(copy_descriptor(found, adapter, sizeof *adapter));
	if (adapter->state_bytes > MAX_OWN_BYTES)
		return tc_fail("a state can have at most 16 MiB");
	return adapter->bind && adapter->sample ? NULL
						: tc_fail("it needs a bind and a sample hook");
}

static struct tc_error *explain_failure(const char *file)
{
	const char *reason = dlerror();

	if (tc_starts_with(reason, file))
		reason += strlen(file) + strspn(reason + strlen(file), ": ");
	return tc_fail("%s%s", reason, strstr(reason, "undefined symbol: tc_") ? "; " REBUILD : "");
}

/*
 * dlopen refuses what is not ELF, but dies of a segment that is missing or not yet written. The
 * names of the sections, if the file has any, are written after every segment.
 */
static bool is_cut_short(int fd, uint64_t size_bytes)
{
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Ehdr header = { 0 };
	GElf_Phdr segment;
	bool cut = gelf_getehdr(elf, &header) && header.e_shstrndx &&
		   !elf_strptr(elf, header.e_shstrndx, 0);

	for (int i = 0; i < header.e_phnum && gelf_getphdr(elf, i, &segment); i++)
		cut |= segment.p_type == PT_LOAD &&
		       segment.p_offset + segment.p_filesz > size_bytes;
	elf_end(elf);
	return cut;
}

struct tc_error *tc_plugin_open(const char *path, struct tc_plugin *plugin)
{
	TC_FREED char *file = tc_format("%s%s", strchr(path, '/') ? "" : "./", path);
	TC_DEFER(tc_close) const int fd = open(file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	*plugin = (struct tc_plugin){ 0 };
	if (fd < 0 || fstat(fd, &status) != 0)
		return tc_fail("%m");
	if (!S_ISREG(status.st_mode))
		return tc_fail("it is not a regular file");
	if (is_cut_short(fd, (uint64_t)status.st_size))
		return tc_fail("it is cut short or damaged");
	plugin->handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
	if (!plugin->handle)
		return explain_failure(file);
	const void *impl = dlsym(plugin->handle, IMPL_SYMBOL);
	const void *adapter = dlsym(plugin->handle, ADAPTER_SYMBOL);

	if (!impl && !adapter)
		return tc_fail("it exports neither " IMPL_SYMBOL " nor " ADAPTER_SYMBOL);
	if (impl)
		TC_TRY(tc_error_context(take_impl(impl, &plugin->impl), IMPL_SYMBOL));
	return adapter ? tc_error_context(take_adapter(adapter, &plugin->adapter), ADAPTER_SYMBOL)
		       : NULL;
}
