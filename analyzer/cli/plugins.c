/* Loading outside impls and adapters, before the commands are listed. */
#include "cli/analyse.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "engine/plugin.h"
#include "engine/registry.h"

#include <dirent.h>
#include <errno.h>

#define OPTION "--plugin"

/* Words that the command line gives a meaning before any table of options is consulted. */
static const struct tc_option reserved[] = { { "help", 'h' }, { "version" }, { "plugin" }, { 0 } };

static struct tc_error *check_apart(const struct tc_option *own, const struct tc_option *table)
{
	for (const struct tc_option *other = table; other->name && other != own; other++) {
		if (strcmp(own->name, other->name) == 0)
			return tc_fail("its option --%s is taken", own->name);
		if (own->letter && own->letter == other->letter)
			return tc_fail("its option -%c is taken, by --%s", own->letter,
				       other->name);
	}
	return NULL;
}

static struct tc_error *check_options(const struct tc_impl *impl, const struct tc_command *command)
{
	for (const struct tc_option *own = impl->options; own && own->name; own++) {
		TC_TRY(check_apart(own, reserved));
		for (const struct tc_option_group *group = command->groups; group->options; group++)
			TC_TRY(check_apart(own, group->options));
	}
	return NULL;
}

/* An impl's options join those of its own command, and those of diff. */
static struct tc_error *check_fit(const struct tc_impl *impl)
{
	TC_DEFER(tc_commands_deinit) struct tc_commands commands;
	const struct tc_command *command = NULL;

	tc_commands_init(&commands);
	TC_AUTO(tc_error)
	struct tc_error *unused = tc_commands_find(&commands, impl->name, &command);

	if (!unused || tc_option_named(reserved, impl->name))
		return tc_fail("there is a command named '%s' already", impl->name);
	TC_TRY(check_options(impl, tc_impl_command(impl, &commands.arena)));
	TC_TRY(tc_commands_find(&commands, "diff", &command));
	return check_options(impl, command);
}

/* What --plugin named. */
struct loaded {
	TC_VEC(struct tc_plugin) named;
};

/* So that a new build can be tried while an older one is installed. */
static bool stands_in_for(const struct tc_plugin *named, const struct tc_plugin *plugin)
{
	return (named->impl.name && plugin->impl.name &&
		!strcmp(named->impl.name, plugin->impl.name)) ||
	       (named->adapter.name && plugin->adapter.name &&
		!strcmp(named->adapter.name, plugin->adapter.name));
}

static struct tc_error *load(const char *path, bool installed, struct loaded *loaded)
{
	struct tc_plugin plugin;

	TC_TRY(tc_plugin_open(path, &plugin));
	tc_vec_for(named, &loaded->named)
		if (named->handle == plugin.handle || (installed && stands_in_for(named, &plugin)))
			return NULL;
	if (plugin.impl.name)
		TC_TRY(check_fit(&plugin.impl));
	TC_TRY(tc_registry_add(plugin.impl.name ? &plugin.impl : NULL,
			       plugin.adapter.name ? &plugin.adapter : NULL));
	if (!installed)
		tc_vec_push(&loaded->named, plugin);
	return NULL;
}

static int is_library(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && tc_ends_with(entry->d_name, ".so");
}

static void warn(struct tc_error *err)
{
	if (err)
		tc_print_message(tc_error_message(err));
	tc_error_destroy(err);
}

static void load_installed(struct loaded *loaded)
{
	const char *chosen = secure_getenv("TRACECAT_PLUGIN_DIR");
	const char *folder = chosen && *chosen ? chosen : TC_PLUGIN_DIR;
	struct dirent **entries = NULL;

	/* Recordings arrive in folders from other people, which must never supply code. */
	if (*folder != '/') {
		warn(tc_fail("the plugin directory '%s' is not an absolute path, and is not read",
			     folder));
		return;
	}
	const int count = scandir(folder, &entries, is_library, alphasort);

	if (count < 0 && errno != ENOENT)
		warn(tc_fail("cannot read the plugin directory %s: %m", folder));
	for (int i = 0; i < count; i++) {
		TC_FREED char *path = tc_format("%s/%s", folder, entries[i]->d_name);

		warn(tc_error_context(load(path, true, loaded), "skipped the plugin %s", path));
		free(entries[i]);
	}
	free(entries);
}

struct tc_error *tc_plugins_load(int *argc, char **argv)
{
	TC_FREED struct loaded loaded = { 0 };

	for (int i = 1; i < *argc && strcmp(argv[i], "--") != 0;) {
		const int words = strcmp(argv[i], OPTION) == 0 ? 2 : 1;
		const char *path = tc_option_value_at(argv + i, OPTION);

		if (path ? !*path : words == 2)
			return tc_fail_usage(OPTION " needs FILE.so");
		if (!path) {
			i++;
			continue;
		}
		TC_TRY(tc_error_context(load(path, false, &loaded), "cannot load the plugin %s",
					path));
		*argc -= words;
		memmove(argv + i, argv + i + words, (size_t)(*argc - i + 1) * sizeof *argv);
	}
	load_installed(&loaded);
	return NULL;
}
