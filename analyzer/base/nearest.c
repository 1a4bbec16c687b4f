#include "base/nearest.h"

#include <ctype.h>

#define LONGEST_WORD 128

/* Edit distance, ignoring case, with a swap of neighbours as one edit. */
static size_t distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a_length; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			const bool same = tolower((unsigned char)a[i - 1]) ==
					  tolower((unsigned char)b[j - 1]);

			row[j] = TC_MIN(TC_MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = TC_MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void tc_nearest_offer(struct tc_nearest *nearest, const char *candidate)
{
	const char *colon = strchr(candidate, ':');
	/* A word without a subsystem is compared with the event's own name. */
	const char *compared = colon && !strchr(nearest->word, ':') ? colon + 1 : candidate;
	const size_t word_length = strlen(nearest->word), length = strlen(compared);

	if (word_length > LONGEST_WORD || length > LONGEST_WORD)
		return;
	const size_t edits = distance(nearest->word, word_length, compared, length);
	const bool close = edits <= (word_length + 2) / 3 ||
			   (word_length > 2 && strstr(compared, nearest->word));

	if (close && (!nearest->best || edits < nearest->distance)) {
		nearest->best = candidate;
		nearest->distance = edits;
	}
}

struct tc_error *tc_nearest_hint(const struct tc_nearest *nearest, const char *prefix,
				 struct tc_error *err)
{
	if (!nearest->best)
		return err;
	return tc_error_append(err, "; did you mean '%s%s'?", prefix, nearest->best);
}
