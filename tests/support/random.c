#include "support/random.h"

/* A counter, scrambled by multiplying and folding. */
uint64_t tc_test_random(uint64_t *state)
{
	*state += 0xa0761d6478bd642fU;
	const __uint128_t wide = (__uint128_t)*state * (*state ^ 0xe7037ed1a0b428dbU);

	return (uint64_t)wide ^ (uint64_t)(wide >> 64);
}
