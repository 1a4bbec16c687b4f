/* A few dozen scheduler events with a fork and a loss, for the fuzzers to run rules on. */
#ifndef TC_TESTS_SMALL_TRACE_H
#define TC_TESTS_SMALL_TRACE_H

/* Written on the first call, and removed when the program ends. */
const char *tc_test_small_trace(void);

#endif
