/* Seeded numbers, so that a failure can be repeated. */
#ifndef TC_TESTS_RANDOM_H
#define TC_TESTS_RANDOM_H

#include <stdint.h>

uint64_t tc_test_random(uint64_t *state);

#endif
