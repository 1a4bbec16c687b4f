#include "symbols/listing.h"

#include "base/text_file.h"

#include "base/workers.h"

#include <sys/stat.h>
#include <zlib.h>

#define MAX_TEXT_BYTES ((size_t)1 << 30)
#define USUAL_LINE_BYTES 32
#define PIECE_BYTES ((size_t)256 << 10)

void tc_listing_deinit(struct tc_listing *listing)
{
	free(TC_TAKE(listing->text));
	tc_symtab_deinit(&listing->symbols);
	tc_symtab_deinit(&listing->module_symbols);
}

char *tc_listing_read(int fd)
{
	struct stat status;
	gzFile file = NULL;

	if (fd >= 0 && fstat(fd, &status) == 0 && (size_t)status.st_size < MAX_TEXT_BYTES)
		file = gzdopen(fd, "r");
	if (!file) {
		tc_close(&fd);
		return NULL;
	}
	size_t size_bytes = 0, room = (size_t)status.st_size + 65536;
	TC_FREED char *text = tc_alloc_huge_pages(room);
	int got = 0;

	for (;; text = tc_resize(text, room *= 2, 1)) {
		got = gzread(file, text + size_bytes, (unsigned)(room - 1 - size_bytes));
		size_bytes += (size_t)TC_MAX(got, 0);
		text[size_bytes] = '\0';
		if (size_bytes < room - 1 || room >= MAX_TEXT_BYTES)
			break;
	}
	return gzclose(file) == Z_OK && got >= 0 ? TC_TAKE(text) : NULL;
}

/* One more than the value of each digit. A table, since this runs two million times. */
static const uint8_t hex_digits[256] = {
	['0'] = 1,  ['1'] = 2,	['2'] = 3,  ['3'] = 4,	['4'] = 5,  ['5'] = 6,
	['6'] = 7,  ['7'] = 8,	['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
	['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
	['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

/* Reads a number and the blanks after it. Returns NULL unless both are there. */
static char *take_hex(char *at, uint64_t *number)
{
	uint64_t value = 0;

	if (at[0] == '0' && at[1] == 'x')
		at += 2;
	if (!hex_digits[(unsigned char)*at])
		return NULL;
	for (unsigned digit; (digit = hex_digits[(unsigned char)*at]); at++)
		value = value << 4 | (digit - 1);
	*number = value;
	if (*at != ' ' && *at != '\t')
		return NULL;
	while (*at == ' ' || *at == '\t')
		at++;
	return at;
}

/* Ends the line with a NUL, and returns the next one. */
static char *cut_line(char *line, char **end)
{
	char *newline = strchrnul(line, '\n');
	char *next = newline + (*newline != '\0');

	*end = newline;
	while (*end > line && ((*end)[-1] == '\r' || (*end)[-1] == ' '))
		--*end;
	**end = '\0';
	return next;
}

static char *skip_byte_order_mark(char *text)
{
	return text && tc_starts_with(text, TC_BYTE_ORDER_MARK) ? text + strlen(TC_BYTE_ORDER_MARK)
								: text;
}

/* "ffffffffc0433050 t name\t[module]" */
static void add_kernel_symbol(struct tc_listing *listing, char *line, const char *end)
{
	struct tc_symbol symbol = { 0 };
	char *at = take_hex(line, &symbol.start);

	/* Hidden addresses read as 0, and absolute symbols are not places. */
	if (!at || !symbol.start || end - at < 3 || at[1] != ' ' || (at[0] | ' ') == 'a')
		return;
	symbol.is_code = (at[0] | ' ') == 't' || (at[0] | ' ') == 'w';
	symbol.is_private = at[0] >= 'a';
	symbol.name = at += 2;
	/* Arm's marks of where code and data begin. */
	if (at[0] == '$' || (at[0] == '.' && at[1] == 'L'))
		return;
	if (end[-1] != ']') {
		tc_vec_push(&listing->symbols.symbols, symbol);
		return;
	}
	at += strcspn(at, " \t");
	if (*at) {
		*at = '\0';
		tc_vec_push(&listing->module_symbols.symbols, symbol);
	}
}

/* Some whole lines, which end with a NUL. */
static void parse_piece(void *pieces, size_t index)
{
	struct tc_listing piece = ((struct tc_listing *)pieces)[index];

	tc_vec_reserve(&piece.symbols.symbols, PIECE_BYTES / USUAL_LINE_BYTES);
	for (char *line = piece.text, *next, *end; *line; line = next) {
		next = cut_line(line, &end);
		add_kernel_symbol(&piece, line, end);
	}
	((struct tc_listing *)pieces)[index] = piece;
}

static void take_symbols(struct tc_symtab *into, struct tc_symtab *from)
{
	tc_vec_append(&into->symbols, &from->symbols);
	tc_symtab_deinit(from);
}

void tc_listing_init_kallsyms(struct tc_listing *listing, char *text)
{
	TC_FREED TC_VEC(struct tc_listing) pieces = { 0 };
	char *const end = text ? text + strlen(text) : NULL;
	size_t count = 0;

	*listing = (struct tc_listing){ .text = text };
	for (char *at = skip_byte_order_mark(text); at && at < end; *at++ = '\0') {
		tc_vec_push(&pieces, (struct tc_listing){ at });
		at = strchrnul(at + TC_MIN(PIECE_BYTES, (size_t)(end - at)), '\n');
	}
	tc_parallel_for(pieces.count, parse_piece, pieces.at);
	tc_vec_for(piece, &pieces)
		count += piece->symbols.symbols.count;
	tc_vec_reserve(&listing->symbols.symbols, count);
	tc_vec_for(piece, &pieces) {
		take_symbols(&listing->symbols, &piece->symbols);
		take_symbols(&listing->module_symbols, &piece->module_symbols);
	}
}

const char *tc_listing_module(const struct tc_symbol *symbol)
{
	const char *rest = symbol->name + strlen(symbol->name) + 1;

	return rest + strspn(rest, " \t");
}

/* "7f3a1c000040 1a0 name with spaces" */
void tc_listing_init_jit(struct tc_listing *listing, char *text)
{
	*listing = (struct tc_listing){ .text = text };
	for (char *line = skip_byte_order_mark(text), *next, *end; line && *line; line = next) {
		struct tc_symbol symbol = { .is_code = true };
		uint64_t size_bytes;

		next = cut_line(line, &end);
		char *at = take_hex(line, &symbol.start);

		if (at && (symbol.name = take_hex(at, &size_bytes))) {
			symbol.size_bytes = (uint32_t)TC_MIN(size_bytes, UINT32_MAX);
			tc_vec_push(&listing->symbols.symbols, symbol);
		}
	}
}
