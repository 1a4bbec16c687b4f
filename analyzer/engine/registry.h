/* The impls and adapters that there are: those linked in, then those of loaded plugins. */
#ifndef TC_ENGINE_REGISTRY_H
#define TC_ENGINE_REGISTRY_H

#include <tracecat/adapter.h>
#include <tracecat/impl.h>

/* Each gives NULL past its last. */
const struct tc_impl *tc_impl_at(size_t index);
/* Observers join an impl that is TC_IMPL_TIMED when one of their options is given. */
const struct tc_impl *tc_observer_at(size_t index);
const struct tc_adapter *tc_adapter_at(size_t index);

const struct tc_impl *tc_impl_named(const char *name);

/* Copies a plugin's descriptors, of which one may be NULL. Only before any analysis is made. */
struct tc_error *tc_registry_add(const struct tc_impl *impl, const struct tc_adapter *adapter);

#endif
