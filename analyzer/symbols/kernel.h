/* The recorded kernel and its modules: where they were, and symbols that are known to fit. */
#ifndef TC_SYMBOLS_KERNEL_H
#define TC_SYMBOLS_KERNEL_H

#include "symbols/binary.h"

#define TC_KERNEL_NAME "[kernel.kallsyms]"

struct tc_kernel {
	const struct tc_trace *trace; /* or NULL */
	struct tc_finder *finder;
	const struct tc_symbol_options *options;
	const struct tc_trace_extras *extras;
	struct tc_notes *notes;

	struct tc_space *space;
	struct tc_build_id build_id;
	const char *reference;	    /* the name of a symbol, or NULL */
	uint64_t reference_address; /* where that was; 0 if it was hidden */
	uint64_t start, end;	    /* of the kernel's own mapping */

	bool searched;
	char *refutation; /* the latest */
	struct tc_listing kallsyms;
	struct tc_program *vmlinux;
	/* The recorded addresses minus each file's, as KASLR moves the kernel at every boot. */
	uint64_t kallsyms_shift, vmlinux_shift;
};

/* Fails if the user named a vmlinux that is none. tc_kernel_deinit is needed even so. */
struct tc_error *tc_kernel_init(struct tc_kernel *kernel, struct tc_binaries *binaries,
				const struct tc_trace_extras *extras,
				const struct tc_symbol_options *options, struct tc_notes *notes);
void tc_kernel_deinit(struct tc_kernel *kernel);

/* `file_offset` is the record's own. */
void tc_kernel_map(struct tc_kernel *kernel, const struct tc_mapping *mapping, uint64_t file_offset,
		   uint64_t version);

/* The name of the function at the address, or with `is_data` of any symbol; or NULL. */
const char *tc_kernel_symbol(struct tc_kernel *kernel, uint64_t address, bool is_data);

/*
 * Reads the start of the trace. Returns, from malloc, why the symbols cannot be those of its kernel
 * once `shift` is added to them; or NULL.
 */
char *tc_refute_kernel_symbols(const struct tc_trace *trace, struct tc_symtab *table,
			       uint64_t shift);

#endif
