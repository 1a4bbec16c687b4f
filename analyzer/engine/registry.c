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

const struct tc_impl *tc_impl_at(size_t index)
{
	return index < TC_COUNT_OF(impls) ? impls[index] : NULL;
}

const struct tc_impl *tc_observer_at(size_t index)
{
	return index < TC_COUNT_OF(observers) ? observers[index] : NULL;
}

const struct tc_adapter *tc_adapter_at(size_t index)
{
	return index < TC_COUNT_OF(adapters) ? adapters[index] : NULL;
}

const struct tc_impl *tc_impl_named(const char *name)
{
	for (size_t i = 0; tc_impl_at(i); i++)
		if (strcmp(tc_impl_at(i)->name, name) == 0)
			return tc_impl_at(i);
	return NULL;
}
