#include "perfdata/format/repeats.h"

#define WORD sizeof(uint64_t)
#define SHORTEST_REPEAT_BYTES 256 /* zstd does as well on shorter ones */
#define ANCHOR_WORDS 4
#define ANCHOR_BYTES (ANCHOR_WORDS * WORD)
#define STRIDE_BYTES 128
/* For one slice of literals and one repeat. */
#define SLICES_BYTES (2 * sizeof(struct tc_slice))

typedef uint64_t word_pair __attribute__((vector_size(2 * WORD), aligned(1), may_alias));

/* Bytes that are both in the input and in the literals. */
struct repeat {
	size_t offset, literal_offset, size_bytes;
};

static size_t slice_place(size_t index)
{
	return TC_BLOCK_BYTES / sizeof(struct tc_slice) - 1 - index;
}

static size_t room_bytes(const struct tc_block *block)
{
	return TC_BLOCK_BYTES - block->literal_bytes - block->slice_count * sizeof(struct tc_slice);
}

static void add_slice(struct tc_block *block, size_t literal_offset, size_t size_bytes)
{
	if (size_bytes)
		block->slices[slice_place(block->slice_count++)] =
			(struct tc_slice){ literal_offset, size_bytes };
}

TC_INLINE uint64_t word_at(const unsigned char *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof word);
	return word;
}

TC_INLINE uint32_t *anchor_of(struct tc_anchors *anchors, const unsigned char *bytes)
{
	const uint64_t sum = word_at(bytes) + 3 * word_at(bytes + WORD) +
			     5 * word_at(bytes + 2 * WORD) + 9 * word_at(bytes + 3 * WORD);

	return &anchors->offsets[sum * 0x9e3779b97f4a7c15U >> (64 - TC_ANCHOR_BITS)];
}

TC_INLINE bool differ(const unsigned char *a, const unsigned char *b, size_t size_bytes)
{
	word_pair difference = { 0 };

#pragma GCC unroll 8
	for (size_t at = 0; at < size_bytes; at += sizeof difference)
		difference |= *(const word_pair *)(a + at) ^ *(const word_pair *)(b + at);
	return difference[0] | difference[1];
}

/* In whole words. */
static size_t common_bytes(const unsigned char *a, const unsigned char *b, size_t most_bytes)
{
	size_t at = 0;

	while (at + STRIDE_BYTES <= most_bytes && !differ(a + at, b + at, STRIDE_BYTES))
		at += STRIDE_BYTES;
	while (at + WORD <= most_bytes && word_at(a + at) == word_at(b + at))
		at += WORD;
	return at;
}

/*
 * Widens a repeat of no size both ways. The input so far is also in the literals, from
 * `input_offset`. What the repeat covers will not stay there, so it cannot be its own source.
 */
static struct repeat widen(struct repeat repeat, const unsigned char *bytes, size_t size_bytes,
			   const unsigned char *literals, size_t input_offset)
{
	const size_t distance = input_offset + repeat.offset - repeat.literal_offset;

	repeat.size_bytes = common_bytes(bytes + repeat.offset, literals + repeat.literal_offset,
					 TC_MIN(size_bytes - repeat.offset, distance));
	while (TC_MIN(TC_MIN(repeat.offset, repeat.literal_offset), distance - repeat.size_bytes) >=
		       WORD &&
	       word_at(bytes + repeat.offset - WORD) ==
		       word_at(literals + repeat.literal_offset - WORD)) {
		repeat.offset -= WORD;
		repeat.literal_offset -= WORD;
		repeat.size_bytes += WORD;
	}
	return repeat;
}

/* Takes literals up to the next repeat, and then the repeat. Returns the bytes taken. */
static size_t take_to_repeat(struct tc_block *block, struct tc_anchors *anchors,
			     const unsigned char *bytes, size_t size_bytes)
{
	const size_t before = block->literal_bytes;
	const size_t most_bytes = TC_MIN(size_bytes, room_bytes(block) - SLICES_BYTES);
	struct repeat repeat = { .offset = most_bytes };
	size_t at = 0;

	for (size_t turn = 0, compared = 0; anchors && at + 2 * ANCHOR_BYTES <= most_bytes;
	     at += ANCHOR_BYTES, turn++) {
		/* Records and stacks shift by words, so each word of a step is tried in turn. */
		const size_t tried = at + turn % ANCHOR_WORDS * WORD;

		memcpy(block->literals + before + at, bytes + at, ANCHOR_BYTES);
		const size_t hint = *anchor_of(anchors, bytes + tried);

		if (tried >= compared && hint + ANCHOR_BYTES <= before + at &&
		    !differ(bytes + tried, block->literals + hint, ANCHOR_BYTES)) {
			const struct repeat found = widen((struct repeat){ tried, hint }, bytes,
							  size_bytes, block->literals, before);

			if (found.size_bytes >= SHORTEST_REPEAT_BYTES) {
				repeat = found;
				break;
			}
			compared = found.offset + found.size_bytes;
		}
		*anchor_of(anchors, bytes + at) = before + at;
	}
	if (!repeat.size_bytes)
		memcpy(block->literals + before + at, bytes + at, most_bytes - at);
	block->literal_bytes += repeat.offset;
	add_slice(block, before, repeat.offset);
	add_slice(block, repeat.literal_offset, repeat.size_bytes);
	return repeat.offset + repeat.size_bytes;
}

size_t tc_block_append(struct tc_block *block, struct tc_anchors *anchors,
		       const unsigned char *bytes, size_t size_bytes)
{
	size_t taken = 0;

	while (taken < size_bytes && room_bytes(block) > SLICES_BYTES)
		taken += take_to_repeat(block, anchors, bytes + taken, size_bytes - taken);
	return taken;
}

void tc_block_clear_room(struct tc_block *block)
{
	memset(block->literals + block->literal_bytes, 0, room_bytes(block));
}

void tc_block_index(const struct tc_block *block, uint32_t *ends)
{
	uint32_t end = 0;

	for (size_t i = 0; i < block->slice_count; i++)
		ends[i] = end += block->slices[slice_place(i)].size_bytes;
}

void tc_block_read(const struct tc_block *block, const uint32_t *ends, uint32_t offset,
		   unsigned char *bytes, size_t size_bytes)
{
	size_t index = 0;

	for (size_t high = block->slice_count; index < high;) {
		const size_t middle = index + (high - index) / 2;

		if (ends[middle] <= offset)
			index = middle + 1;
		else
			high = middle;
	}
	for (size_t done = 0; done < size_bytes; index++) {
		const struct tc_slice slice = block->slices[slice_place(index)];
		const size_t left_bytes = ends[index] - (offset + done);
		const size_t count = TC_MIN(left_bytes, size_bytes - done);

		memcpy(bytes + done,
		       block->literals + slice.literal_offset + slice.size_bytes - left_bytes,
		       count);
		done += count;
	}
}
