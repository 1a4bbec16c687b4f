#include "base/escape.h"

#include <limits.h>

/* The most that one byte can become: \u0001 or &quot;. */
#define WORST_GROWTH 6
#define BIT(byte) (UINT64_C(1) << (byte))

size_t tc_utf8_decode(const char *text, size_t size_bytes, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char lead = (unsigned char)*text;
	const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;

	*code = lead;
	if (lead < 0x80)
		return 1;
	if (lead < 0xc0 || lead > 0xf4 || length > size_bytes)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	const bool surrogate = *code >= 0xd800 && *code <= 0xdfff;

	return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

/* Controls, line separators, what reorders text, and what XML forbids. */
static bool is_unsafe(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static int hex_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

/* The byte that \xNN at `text` stands for in JSON, or 0. Others, as in "a\x2db", are plain text. */
static int escaped_byte(const char *text, size_t size_bytes)
{
	if (size_bytes < 4 || text[0] != '\\' || text[1] != 'x' || hex_value(text[2]) < 0 ||
	    hex_value(text[3]) < 0)
		return 0;
	const int byte = hex_value(text[2]) * 16 + hex_value(text[3]);

	return byte >= 0x80 || byte == '\\' ? byte : 0;
}

void tc_unescape(char *text)
{
	const char *from = text, *end = text + strlen(text);

	while (from < end) {
		const int byte = escaped_byte(from, (size_t)(end - from));

		*text++ = byte ? (char)byte : *from;
		from += byte ? 4 : 1;
	}
	*text = '\0';
}

static char *put_code(char *at, const char *prefix, uint32_t code, int digits)
{
	at = stpcpy(at, prefix);
	while (digits--)
		*at++ = "0123456789abcdef"[code >> 4 * digits & 15];
	return at;
}

static const char *replacement(uint32_t code, enum tc_escape how)
{
	static const char *const fixed[] = {
		['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['\''] = "&#39;", [';'] = ":"
	};

	switch (code) {
	case '\\':
		return how == TC_ESCAPE_JSON ? "\\\\" : "\\";
	case '"':
		return how == TC_ESCAPE_JSON ? "\\\"" : how == TC_ESCAPE_CSV ? "\"\"" : "&quot;";
	case '\n':
		return how == TC_ESCAPE_JSON ? "\\n" : how == TC_ESCAPE_CSV ? "\n" : NULL;
	default:
		return code < TC_COUNT_OF(fixed) ? fixed[code] : NULL;
	}
}

/* Writes one character that is not plain ASCII for this format, and steps over it. */
static char *put_special(char *at, const char **text, size_t size_bytes, enum tc_escape how)
{
	const char *from = *text;
	uint32_t code;
	const size_t length = tc_utf8_decode(from, size_bytes, &code);

	*text += TC_MAX(length, 1);
	if (!length || escaped_byte(from, size_bytes))
		return put_code(at, how == TC_ESCAPE_JSON ? "\\\\x" : "\\x", (unsigned char)*from,
				2);
	const char *other = replacement(code, how);

	if (other)
		return stpcpy(at, other);
	if (!is_unsafe(code) && how != TC_ESCAPE_ASCII)
		return mempcpy(at, from, length);
	if (how == TC_ESCAPE_JSON)
		return put_code(at, "\\u", code, 4);
	for (size_t i = 0; i < length; i++)
		at = put_code(at, "\\x", (unsigned char)from[i], 2);
	return at;
}

/* Letters, digits and the like are plain in every format, and are most of any text. */
static const bool is_always_plain[UCHAR_MAX + 1] = {
	['(' ... ':'] = true,
	['?' ... '['] = true,
	[']' ... '~'] = true,
};

void tc_write_escaped_bytes(struct tc_writer *out, const char *text, size_t size_bytes,
			    enum tc_escape how)
{
	static const uint64_t punctuation[] = {
		[TC_ESCAPE_JSON] = BIT('"'),
		[TC_ESCAPE_CSV] = BIT('"'),
		[TC_ESCAPE_MARKUP] = BIT('"') | BIT('<') | BIT('>') | BIT('&') | BIT('\''),
		[TC_ESCAPE_FRAME] = BIT(';'),
	};
	const uint64_t special = punctuation[how] | (BIT(' ') - 1);
	const char *end = text + size_bytes;
	char *at = tc_writer_reserve(out, size_bytes * WORST_GROWTH);

	while (text < end && *text) {
		const unsigned char byte = (unsigned char)*text;

		if (tc_likely(is_always_plain[byte]) || (byte < 64 && !(special & BIT(byte))))
			*at++ = *text++;
		else
			at = put_special(at, &text, (size_t)(end - text), how);
	}
	tc_writer_advance(out, at);
}
