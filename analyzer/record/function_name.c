#include "record/function_name.h"

#include <libiberty/demangle.h>

char *tc_file_colon(char *text)
{
	char *found = NULL;

	for (char *colon = text; (colon = strchr(colon, ':')); colon += strspn(colon, ":"))
		if (colon[1] != ':' && !(colon - text >= 4 && tc_starts_with(colon - 4, "[abi:")))
			found = colon;
	return found;
}

/* The bracket that closes the one at `open`, or `open` if none does, as in "operator<". */
static char *closing(char *open)
{
	int depth = 0;

	for (char *at = open; *at; at++) {
		depth += strchr("<([", *at) != NULL;
		depth -= strchr(">)]", *at) && at[-1] != '-';
		if (!depth)
			return at;
	}
	return open;
}

char *tc_next_function_name(char **names)
{
	char *name = *names, *end = name;

	if (!name)
		return NULL;
	for (; *end && *end != ','; end++)
		if (strchr("<(", *end))
			end = closing(end);
	*names = *end ? end + 1 : NULL;
	*end = '\0';
	return name;
}

static void erase(char *from, const char *to)
{
	memmove(from, to, strlen(to) + 1);
}

static void erase_blanks(char *text)
{
	while ((text = strchr(text, ' ')))
		erase(text, text + 1);
}

/* "<a::B<T> as c::D>::f[abi:cxx11]" becomes "a::B::f". */
static void simplify(char *name)
{
	char *end = *name == '<' ? closing(name) : name;

	if (end != name) {
		char *trait = memmem(name, end - name, " as ", strlen(" as "));

		erase(trait ? trait : end, end + 1);
		erase(name, name + 1);
	}
	for (char *at = name; *at;) {
		end = *at == '<' || tc_starts_with(at, "[abi:") ? closing(at) : at;
		if (end == at) {
			at++;
			continue;
		}
		/* Rust writes f::<T>. */
		at -= at - name > 2 && at[-1] == ':' ? 2 : 0;
		erase(at, end + 1);
	}
}

static char *demangle(const char *symbol)
{
	/* Rust's older names are valid C++ names too. */
	char *name = rust_demangle(symbol, DMGL_NO_OPTS);

	return name ? name : cplus_demangle_v3(symbol, DMGL_NO_OPTS);
}

char *tc_function_simple_name(const char *symbol)
{
	char *name = demangle(symbol);

	if (name)
		simplify(name);
	return name;
}

/* At the start of the name, or of one of its scopes. `name` is overwritten. */
static bool matches_tail(const char *glob, char *name)
{
	erase_blanks(name);
	for (char *at = name; *at; at++) {
		const bool begins = at == name || (at - name >= 2 && tc_starts_with(at - 2, "::"));

		/* Among parameters, a star is a pointer's. */
		if (begins && (!strcmp(glob, at) || (!strchr(glob, '(') && !fnmatch(glob, at, 0))))
			return true;
		if (strchr("<(", *at))
			at = closing(at);
	}
	return false;
}

bool tc_function_name_matches(const char *glob, const char *symbol)
{
	if (!fnmatch(glob, symbol, 0))
		return true;
	TC_FREED char *name = demangle(symbol);

	/* The compiler calls NAME.part.N from NAME, and a call must not count twice. */
	if (!name || strstr(symbol, ".part."))
		return false;
	TC_FREED char *wanted = tc_format("%s", glob), *simple = tc_function_simple_name(symbol);
	TC_FREED char *full =
		strchr(glob, '(')
			? cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP)
			: NULL;

	erase_blanks(wanted);
	if (full && !tc_ends_with(wanted, "const") && tc_ends_with(full, " const"))
		full[strlen(full) - strlen(" const")] = '\0';
	return matches_tail(wanted, name) || matches_tail(wanted, simple) ||
	       (full && matches_tail(wanted, full));
}
