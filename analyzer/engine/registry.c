#include "engine/registry.h"

/* Loaded code belongs to the whole process, and so does this. It is filled at the start. */
static struct {
	TC_VEC(const struct tc_impl *) impls, observers;
	TC_VEC(const struct tc_adapter *) adapters;
	struct tc_arena arena;
} loaded;

#define ADD(list, type, symbol)                                                                    \
	extern const struct type symbol;                                                           \
	tc_vec_push(&loaded.list, &symbol);
#define TC_IMPL(name) ADD(impls, tc_impl, tc_##name##_impl)
#define TC_OBSERVER(name) ADD(observers, tc_impl, tc_##name##_observer)
#define TC_ADAPTER(name) ADD(adapters, tc_adapter, tc_##name##_adapter)

__attribute__((constructor)) static void add_builtins(void)
{
#include "engine/builtin.def"
}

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
	return index < loaded.impls.count ? loaded.impls.at[index] : NULL;
}

const struct tc_impl *tc_observer_at(size_t index)
{
	return index < loaded.observers.count ? loaded.observers.at[index] : NULL;
}

const struct tc_adapter *tc_adapter_at(size_t index)
{
	return index < loaded.adapters.count ? loaded.adapters.at[index] : NULL;
}

const struct tc_impl *tc_impl_named(const char *name)
{
	for (size_t i = 0; tc_impl_at(i); i++)
		if (strcmp(tc_impl_at(i)->name, name) == 0)
			return tc_impl_at(i);
	return NULL;
}
