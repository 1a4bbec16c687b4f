/* A shared object's descriptors, opened and checked. docs/plugins.md has the rules. */
#ifndef TC_ENGINE_PLUGIN_H
#define TC_ENGINE_PLUGIN_H

#include <tracecat/adapter.h>
#include <tracecat/impl.h>

/* Copies of this release's size. One that the plugin lacks has no name. */
struct tc_plugin {
	void *handle; /* never closed, so that leak checkers and profilers can name its code */
	struct tc_impl impl;
	struct tc_adapter adapter;
};

/* A path with no slash is a file here, and is not searched for. */
struct tc_error *tc_plugin_open(const char *path, struct tc_plugin *plugin);

#endif
