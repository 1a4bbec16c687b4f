/* A radix sort from the highest bits that differ. */
#include "base/base.h"

#define DIGIT_BITS 8
#define DIGITS ((size_t)1 << DIGIT_BITS)
#define FEW_ITEMS 24

/* Items hold more than words. */
typedef uint64_t __attribute__((may_alias)) word;

TC_INLINE void copy_item(word *to, const word *from, size_t words)
{
	for (size_t i = 0; i < words; i++)
		to[i] = from[i];
}

static void insert_each(word *items, word *spare, size_t count, size_t words)
{
	for (word *next = items + words; next < items + count * words; next += words) {
		word *at = next;

		copy_item(spare, next, words);
		for (; at > items && *(at - words) > *spare; at -= words)
			copy_item(at, at - words, words);
		copy_item(at, spare, words);
	}
}

static void sort(word *items, word *spare, size_t count, size_t words)
{
	uint64_t differing = 0;

	if (count <= FEW_ITEMS) {
		insert_each(items, spare, count, words);
		return;
	}
	for (size_t i = 1; i < count; i++)
		differing |= items[i * words] ^ items[0];
	if (!differing)
		return;
	const int shift = TC_MAX(64 - DIGIT_BITS - __builtin_clzll(differing), 0);
	size_t ends[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		ends[1 + (items[i * words] >> shift) % DIGITS]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		ends[digit] += ends[digit - 1];
	for (size_t i = 0; i < count; i++)
		copy_item(spare + words * ends[(items[i * words] >> shift) % DIGITS]++,
			  items + i * words, words);
	memcpy(items, spare, count * words * sizeof *items);
	for (size_t digit = 0, first = 0; shift && digit < DIGITS; first = ends[digit++])
		if (ends[digit] - first > 1)
			sort(items + first * words, spare, ends[digit] - first, words);
}

void tc_sort_by_first_word(void *items, size_t count, size_t each_bytes)
{
	TC_FREED word *spare = tc_resize(NULL, count, each_bytes);

	if (count)
		sort(items, spare, count, each_bytes / sizeof *spare);
}
