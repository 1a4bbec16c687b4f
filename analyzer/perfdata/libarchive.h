/*
 * libarchive, loaded on first use. It brings libxml2, ICU and libstdc++ with it, and linking those
 * would double the time that every command takes to start.
 */
#ifndef TC_PERFDATA_LIBARCHIVE_H
#define TC_PERFDATA_LIBARCHIVE_H

#include "base/base.h"

#include <archive.h>
#include <archive_entry.h>

/* clang-format off */
#define TC_ARCHIVE_CALLS(X) \
	X(entry_filetype) X(entry_free) X(entry_hardlink) X(entry_new) X(entry_pathname) \
	X(entry_set_mode) X(entry_set_mtime) X(entry_set_pathname) X(entry_set_size) \
	X(entry_size) X(entry_sparse_count) X(error_string) X(read_data) X(read_free) \
	X(read_new) X(read_next_header) X(read_open_fd) X(read_support_filter_zstd) \
	X(read_support_format_tar) X(write_add_filter_zstd) X(write_close) X(write_data) \
	X(write_free) X(write_header) X(write_new) X(write_open) \
	X(write_set_bytes_in_last_block) X(write_set_format_gnutar)
/* clang-format on */

#define TC_ARCHIVE_MEMBER(name) __typeof__(archive_##name) *(name);

extern struct tc_archive_calls {
	TC_ARCHIVE_CALLS(TC_ARCHIVE_MEMBER)
} tc_archive;

/* Fills in tc_archive. */
struct tc_error *tc_archive_load(void);

#endif
