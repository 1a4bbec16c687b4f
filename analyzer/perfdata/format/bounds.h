/* The most that a recording can ask for. docs/recordings.md lists the same numbers. */
#ifndef TC_PERFDATA_FORMAT_BOUNDS_H
#define TC_PERFDATA_FORMAT_BOUNDS_H

#define TC_MAX_ATTRS 32768U
#define TC_MAX_IDS (1U << 24)
#define TC_MAX_CPUS 65536U
#define TC_MAX_FIELDS 1024U
#define TC_MAX_SECTION_BYTES (256U << 20)
/* This many runs may overlap, and one more for each stretch of so many bytes, up to the most. */
#define TC_FREE_OVERLAPPING_RUNS 4096U
#define TC_BYTES_PER_OVERLAPPING_RUN (8U << 10)
#define TC_MAX_OVERLAPPING_RUNS 32768U
/* Decompression may yield this much, and then so many bytes for each byte read. */
#define TC_FREE_EXPANSION_BYTES (64U << 20)
#define TC_MAX_EXPANSION 2000U
/* The same for its spool, which cannot use repeats from as far back as the input may. */
#define TC_FREE_SPOOL_BYTES (8U << 20)
#define TC_MAX_SPOOL_GROWTH 50U

#endif
