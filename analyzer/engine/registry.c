#include "engine/registry.h"

#include "base/base.h"

#include <string.h>

#define TC_IMPL(name) extern const struct tc_impl tc_##name##_impl;
#define TC_OBSERVER(name) extern const struct tc_impl tc_##name##_observer;
#define TC_ADAPTER(name) extern const struct tc_adapter tc_##name##_adapter;
#include "engine/builtin.def"

static const struct tc_impl *const impls[] = {
#define TC_IMPL(name) &tc_##name##_impl,
#include "engine/builtin.def"
	NULL,
};

static const struct tc_impl *const observers[] = {
#define TC_OBSERVER(name) &tc_##name##_observer,
#include "engine/builtin.def"
	NULL,
};

static const struct tc_adapter *const adapters[] = {
#define TC_ADAPTER(name) &tc_##name##_adapter,
#include "engine/builtin.def"
	NULL,
};

#define BUILT_IN(list) (TC_COUNT_OF(list) - 1)

/* Loaded code belongs to the whole process, and so does this. It is filled as main starts. */
static struct {
	TC_VEC(const struct tc_impl *) impls;
	TC_VEC(const struct tc_adapter *) adapters;
	struct tc_arena arena;
} loaded;

struct tc_error *tc_registry_add(const struct tc_impl *impl, const struct tc_adapter *adapter)
{
	for (size_t i = 0; adapter && tc_adapter_at(i); i++)
		if (strcmp(tc_adapter_at(i)->name, adapter->name) == 0)
			return tc_fail("there is an adapter named '%s' already", adapter->name);
	if (impl)
		tc_vec_push(&loaded.impls, tc_arena_copy(&loaded.arena, impl, sizeof *impl));
	if (adapter)
		tc_vec_push(&loaded.adapters,
			    tc_arena_copy(&loaded.arena, adapter, sizeof *adapter));
	return NULL;
}

const struct tc_impl *tc_impl_at(size_t index)
{
	if (index < BUILT_IN(impls))
		return impls[index];
	index -= BUILT_IN(impls);
	return index < loaded.impls.count ? loaded.impls.at[index] : NULL;
}

const struct tc_impl *tc_observer_at(size_t index)
{
	return index < TC_COUNT_OF(observers) ? observers[index] : NULL;
}

const struct tc_adapter *tc_adapter_at(size_t index)
{
	if (index < BUILT_IN(adapters))
		return adapters[index];
	index -= BUILT_IN(adapters);
	return index < loaded.adapters.count ? loaded.adapters.at[index] : NULL;
}

const struct tc_impl *tc_impl_named(const char *name)
{
	for (size_t i = 0; tc_impl_at(i); i++)
		if (strcmp(tc_impl_at(i)->name, name) == 0)
			return tc_impl_at(i);
	return NULL;
}
