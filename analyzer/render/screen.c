#include "render/screen.h"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#define UNBOUNDED_WIDTH 100
#define WIDEST_PROSE 100
#define NARROWEST 20
#define WIDEST 1000
#define LONGEST_UNIT 5

bool tc_takes_escapes(int fd)
{
	const char *term = getenv("TERM");

	return isatty(fd) && !(term && strcmp(term, "dumb") == 0);
}

struct tc_screen tc_screen_detect(struct tc_writer *out)
{
	const char *columns = getenv("COLUMNS"), *no_colour = getenv("NO_COLOR");
	struct winsize size = { 0 };
	long width = columns ? strtol(columns, NULL, 10) : 0;

	if (width <= 0 && isatty(out->fd))
		width = ioctl(out->fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
	return (struct tc_screen){
		.out = out,
		.width = width > 0 ? (size_t)TC_MAX(NARROWEST, TC_MIN(width, WIDEST))
				   : UNBOUNDED_WIDTH,
		.bounded = width > 0,
		.colour = tc_takes_escapes(out->fd) && !(no_colour && *no_colour),
		.utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
	};
}

void tc_screen_style(const struct tc_screen *screen, enum tc_style style)
{
	static const char *const codes[] = { "\033[0m", "\033[1m", "\033[2m", "\033[36m" };

	if (screen->colour)
		tc_write(screen->out, codes[style]);
}

static enum tc_escape escape_for(const struct tc_screen *screen)
{
	return screen->utf8 ? TC_ESCAPE_TERMINAL : TC_ESCAPE_ASCII;
}

/* Steps over the characters of an escaped text that fit in `room`, and returns their width. */
static size_t advance(const char **text, size_t room)
{
	size_t used = 0;

	while (**text) {
		uint32_t code;
		const size_t length = tc_utf8_decode(*text, 4, &code);
		const int known = code < 0x80 ? 1 : wcwidth((wchar_t)code);
		const size_t cells = known < 0 ? 1 : (size_t)known;

		if (cells > room - used)
			break;
		used += cells;
		*text += TC_MAX(length, 1);
	}
	return used;
}

/* The length of a text that needs no escaping, as most do; else SIZE_MAX. */
static size_t plain_length(const char *text)
{
	size_t length = 0;

	while (text[length] >= ' ' && text[length] <= '~' && text[length] != '\\')
		length++;
	return text[length] ? SIZE_MAX : length;
}

size_t tc_screen_measure(const struct tc_screen *screen, const char *text)
{
	const size_t length = plain_length(text);

	if (length != SIZE_MAX)
		return length;
	TC_DEFER(tc_writer_deinit) struct tc_writer safe = { 0 };

	tc_write_escaped(&safe, text, escape_for(screen));
	text = tc_writer_text(&safe);
	return advance(&text, SIZE_MAX);
}

size_t tc_screen_put(const struct tc_screen *screen, const char *text, size_t room)
{
	const size_t width = tc_screen_measure(screen, text);

	if (width <= room) {
		tc_write_escaped(screen->out, text, escape_for(screen));
		return width;
	}
	TC_DEFER(tc_writer_deinit) struct tc_writer safe = { 0 };
	const size_t mark = screen->utf8 ? 1 : 2, kept = room - TC_MIN(room, mark);

	tc_write_escaped(&safe, text, escape_for(screen));
	const char *start = tc_writer_text(&safe), *at = start;
	const size_t head = advance(&at, kept - kept / 3);
	size_t tail = width - head;

	tc_write_bytes(screen->out, start, (size_t)(at - start));
	tc_write(screen->out, screen->utf8 ? "…" : "..");
	while (head + tail > kept)
		tail -= advance(&at, TC_MAX(head + tail - kept, 2));
	tc_write(screen->out, at);
	return head + mark + tail;
}

size_t tc_screen_room(const struct tc_screen *screen, size_t used)
{
	if (!screen->bounded)
		return SIZE_MAX;
	return screen->width > used + NARROWEST / 2 ? screen->width - used : NARROWEST / 2;
}

/* A number stays with a short word after it, which may be its unit. */
static const char *next_word(char **line)
{
	char *word = strsep(line, " ");

	if (*line && *word && strspn(word, "0123456789.,") == strlen(word) &&
	    strcspn(*line, " ") <= LONGEST_UNIT) {
		(*line)[-1] = ' ';
		strsep(line, " ");
	}
	return word;
}

static void wrap_line(const struct tc_screen *screen, char *line, size_t at, size_t indent,
		      size_t width)
{
	for (bool first = true; line; first = false) {
		const char *word = next_word(&line);

		if (!first && at + 1 + tc_screen_measure(screen, word) > width) {
			tc_write_char(screen->out, '\n');
			tc_screen_pad(screen, at = indent);
		} else if (!first) {
			tc_write_char(screen->out, ' ');
			at++;
		}
		at += tc_screen_put(screen, word, SIZE_MAX);
	}
}

/* Where the last of the columns near the start of a line begins; 0 if it has no columns. */
static size_t margin_of(const char *line)
{
	size_t margin = 0;

	for (size_t i = strspn(line, " ") + 1; i < strnlen(line, NARROWEST); i++)
		if (line[i] == ' ' && line[i - 1] == ' ')
			margin = i + 1;
	return margin;
}

void tc_screen_wrap(const struct tc_screen *screen, const char *text, size_t at, size_t indent)
{
	TC_FREED char *copy = tc_format("%s", text);

	for (char *rest = copy; rest;) {
		char *line = strsep(&rest, "\n");

		if (line != copy && *line)
			tc_screen_pad(screen, at = indent);
		if (*line == ' ' && !margin_of(line))
			tc_screen_put(screen, line, SIZE_MAX);
		else if (*line == ' ')
			wrap_line(screen, line, at, at + margin_of(line), screen->width);
		else
			wrap_line(screen, line, at, indent,
				  TC_MIN(screen->width, indent + WIDEST_PROSE));
		tc_write_char(screen->out, '\n');
	}
}
