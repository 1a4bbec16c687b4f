/* Text to trees, by precedence climbing. */
#include "base/number.h"
#include "expr/syntax.h"

#include <ctype.h>

#define MAX_KERNEL_NODES 200000
#define QUOTED_BYTES 200

struct expr_parser {
	const char *at;
	enum tc_dialect dialect;
	struct tc_arena *arena;
	uint32_t nesting, nodes;
};

/* A spelling comes before any other that it starts with. */
static const struct binary_operator {
	const char *spelling;
	enum tc_operator operation;
	int precedence;
} binaries[] = {
	{ "||", TC_OR, 1 },
	{ "&&", TC_AND, 2 },
	{ "|", TC_BIT_OR, 3 },
	{ "^", TC_BIT_XOR, 4 },
	{ "&", TC_BIT_AND, 5 },
	{ "==", TC_EQUAL, 6 },
	{ "!=", TC_UNEQUAL, 6 },
	{ "~", TC_GLOB, 6 },
	{ "<<", TC_SHIFT_LEFT, 8 },
	{ ">>", TC_SHIFT_RIGHT, 8 },
	{ "<=", TC_LESS_OR_EQUAL, 7 },
	{ ">=", TC_GREATER_OR_EQUAL, 7 },
	{ "<", TC_LESS, 7 },
	{ ">", TC_GREATER, 7 },
	{ "+", TC_ADD, 9 },
	{ "-", TC_SUBTRACT, 9 },
	{ "*", TC_MULTIPLY, 10 },
	{ "/", TC_DIVIDE, 10 },
	{ "%", TC_REMAINDER, 10 },
};

static struct tc_error *parse_choice(struct expr_parser *parser, const struct tc_node **out);

const struct tc_node *tc_node_create(struct tc_arena *arena, struct tc_node model,
				     const struct tc_node *const *operands, size_t count)
{
	model.operands = count ? tc_arena_copy(arena, operands, count * sizeof *operands) : NULL;
	model.operand_count = (uint32_t)count;
	model.depth = model.size = 1;
	for (size_t i = 0; i < count; i++) {
		model.depth = TC_MAX(model.depth, operands[i]->depth + 1);
		model.size += operands[i]->size;
	}
	return tc_arena_copy(arena, &model, sizeof model);
}

static struct tc_error *check_limits(uint32_t depth, uint32_t nodes, enum tc_dialect dialect)
{
	const uint32_t most = dialect == TC_DIALECT_USER ? TC_EXPR_MAX_NODES : MAX_KERNEL_NODES;

	if (depth > TC_EXPR_MAX_DEPTH)
		return tc_fail_usage("nested more than %d deep", TC_EXPR_MAX_DEPTH);
	return nodes > most ? tc_fail_usage("more than %u terms", most) : NULL;
}

struct tc_error *tc_node_check_limits(const struct tc_node *node, enum tc_dialect dialect)
{
	return check_limits(node->depth, node->size, dialect);
}

static struct tc_error *make(struct expr_parser *parser, struct tc_node model,
			     const struct tc_node *const *operands, size_t count,
			     const struct tc_node **out)
{
	*out = tc_node_create(parser->arena, model, operands, count);
	return check_limits((*out)->depth, ++parser->nodes, parser->dialect);
}

static struct tc_error *make_binary(struct expr_parser *parser, enum tc_operator operation,
				    const struct tc_node *left, const struct tc_node *right,
				    const struct tc_node **out)
{
	return make(parser, (struct tc_node){ .type = TC_NODE_BINARY, .operation = operation },
		    (const struct tc_node *[]){ left, right }, 2, out);
}

static char peek(struct expr_parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

static bool take(struct expr_parser *parser, const char *spelling)
{
	peek(parser);
	if (!tc_starts_with(parser->at, spelling))
		return false;
	parser->at += strlen(spelling);
	return true;
}

static struct tc_error *unexpected(struct expr_parser *parser, const char *wanted)
{
	if (!peek(parser))
		return tc_fail_usage("%s is missing at the end", wanted);
	if (*parser->at == '=')
		return tc_fail_usage("write == to compare");
	return tc_fail_usage("expected %s at '%.20s'", wanted, parser->at);
}

static struct tc_error *expect(struct expr_parser *parser, char sign)
{
	if (peek(parser) != sign)
		return unexpected(parser, (char[]){ '\'', sign, '\'', 0 });
	parser->at++;
	return NULL;
}

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

static struct tc_error *parse_string(struct expr_parser *parser, const struct tc_node **out)
{
	TC_FREED TC_VEC(char) bytes = { 0 };

	/* As in C, literals in a row are one. */
	for (char quote; (quote = peek(parser)) == '"' || quote == '\''; parser->at++) {
		for (parser->at++; *parser->at != quote; parser->at++) {
			if (!*parser->at)
				return tc_fail_usage("a quote is not closed");
			if (*parser->at == '\\' &&
			    (parser->at[1] == quote || parser->at[1] == '\\'))
				parser->at++;
			tc_vec_push(&bytes, *parser->at);
		}
	}
	const char *text = tc_arena_copy(parser->arena, bytes.at, bytes.count);

	return make(parser, (struct tc_node){ .type = TC_NODE_STRING, .text = text }, NULL, 0, out);
}

static struct tc_error *parse_operands(struct expr_parser *parser, struct tc_node model,
				       char closer, const struct tc_node **out)
{
	TC_FREED TC_VEC(const struct tc_node *) operands = { 0 };

	while (peek(parser) != closer) {
		const struct tc_node *operand = NULL;

		TC_TRY(parse_choice(parser, &operand));
		tc_vec_push(&operands, operand);
		if (!take(parser, ","))
			break;
	}
	TC_TRY(expect(parser, closer));
	return make(parser, model, operands.at, operands.count, out);
}

static struct tc_error *parse_name(struct expr_parser *parser, const struct tc_node **out)
{
	struct tc_node model = { .type = TC_NODE_NAME };
	const struct tc_node *index = NULL;

	/* In a print format a field is its event's; any other name is an unresolved constant. */
	if (parser->dialect == TC_DIALECT_KERNEL)
		model.side = take(parser, "REC->") || take(parser, "(REC)->") ? TC_SIDE_BARE
									      : TC_SIDE_END;
	else if (take(parser, "start."))
		model.side = TC_SIDE_START;
	else if (take(parser, "end."))
		model.side = TC_SIDE_END;
	else if (take(parser, "subject."))
		model.side = TC_SIDE_SUBJECT;
	const size_t length = name_length(parser->at);

	if (!length)
		return unexpected(parser, "a field, a number or a quoted text");
	model.text = tc_arena_copy(parser->arena, parser->at, length);
	parser->at += length;
	if (take(parser, "(")) {
		model.type = TC_NODE_CALL;
		return parse_operands(parser, model, ')', out);
	}
	if (take(parser, "[")) {
		model.type = TC_NODE_ELEMENT;
		TC_TRY(parse_choice(parser, &index));
		TC_TRY(expect(parser, ']'));
	}
	return make(parser, model, &index, index != NULL, out);
}

/* Casts in print formats only widen, or rename an integer type, so they are skipped. */
static bool take_cast(struct expr_parser *parser)
{
	static const char types[] = "@(unsigned|signed|int|long|short|char|void|bool|const|struct|"
				    "enum|*_t|?(__)[us]@(8|16|32|64))";
	char first[32];

	if (parser->dialect != TC_DIALECT_KERNEL || peek(parser) != '(')
		return false;
	const char *at = parser->at + 1 + strspn(parser->at + 1, " ");

	snprintf(first, sizeof first, "%.*s", (int)TC_MIN(name_length(at), sizeof first), at);
	if (!tc_glob_matches(types, first))
		return false;
	while (name_length(at) || *at == ' ' || *at == '*')
		at += TC_MAX(name_length(at), 1);
	if (*at == ')')
		parser->at = at + 1;
	return *at == ')';
}

static struct tc_error *parse_primary(struct expr_parser *parser, const struct tc_node **out)
{
	const bool kernel = parser->dialect == TC_DIALECT_KERNEL;
	const char next = peek(parser);

	if (isdigit((unsigned char)next)) {
		struct tc_node model = { .type = TC_NODE_NUMBER };

		TC_TRY(tc_scan_number(&parser->at, &model.number, &model.kind));
		return make(parser, model, NULL, 0, out);
	}
	if (next == '"' || next == '\'')
		return parse_string(parser, out);
	if (kernel && take(parser, "{"))
		return parse_operands(parser, (struct tc_node){ .type = TC_NODE_BRACES }, '}', out);
	if (next != '(' || (kernel && tc_starts_with(parser->at, "(REC)->")))
		return parse_name(parser, out);
	parser->at++;
	TC_TRY(parse_choice(parser, out));
	return expect(parser, ')');
}

static struct tc_error *parse_unary(struct expr_parser *parser, const struct tc_node **out)
{
	const struct tc_node *operand = NULL, *constant = NULL;

	while (take_cast(parser))
		continue;
	const char sign = peek(parser);

	if (sign != '!' && sign != '-' && sign != '~')
		return parse_primary(parser, out);
	parser->at++;
	TC_TRY(check_limits(++parser->nesting, 0, parser->dialect));
	TC_TRY(parse_unary(parser, &operand));
	parser->nesting--;
	TC_TRY(make(
		parser,
		(struct tc_node){ .type = TC_NODE_NUMBER, .number = sign == '~' ? UINT64_MAX : 0 },
		NULL, 0, &constant));
	return make_binary(parser,
			   sign == '!'	 ? TC_EQUAL
			   : sign == '-' ? TC_SUBTRACT
					 : TC_BIT_XOR,
			   constant, operand, out);
}

static const struct binary_operator *take_binary(struct expr_parser *parser, int weakest)
{
	const char *before = parser->at;

	for (size_t i = 0; i < TC_COUNT_OF(binaries); i++) {
		if (!take(parser, binaries[i].spelling))
			continue;
		if (binaries[i].precedence >= weakest)
			return &binaries[i];
		break;
	}
	parser->at = before;
	return NULL;
}

static struct tc_error *parse_binary(struct expr_parser *parser, int weakest,
				     const struct tc_node **out)
{
	TC_TRY(parse_unary(parser, out));
	for (const struct binary_operator *binary; (binary = take_binary(parser, weakest));) {
		const struct tc_node *right = NULL;

		TC_TRY(parse_binary(parser, binary->precedence + 1, &right));
		TC_TRY(make_binary(parser, binary->operation, *out, right, out));
	}
	return NULL;
}

static struct tc_error *parse_choice(struct expr_parser *parser, const struct tc_node **out)
{
	const struct tc_node *parts[3] = { 0 };

	TC_TRY(check_limits(++parser->nesting, 0, parser->dialect));
	TC_TRY(parse_binary(parser, 0, out));
	if (take(parser, "?")) {
		parts[0] = *out;
		TC_TRY(parse_choice(parser, &parts[1]));
		TC_TRY(expect(parser, ':'));
		TC_TRY(parse_choice(parser, &parts[2]));
		TC_TRY(make(parser, (struct tc_node){ .type = TC_NODE_CHOICE }, parts, 3, out));
	}
	parser->nesting--;
	return NULL;
}

struct tc_error *tc_parse(const char *text, enum tc_dialect dialect, struct tc_arena *arena,
			  const struct tc_node **tree)
{
	struct expr_parser parser = { .at = text, .dialect = dialect, .arena = arena };
	struct tc_error *err = parse_choice(&parser, tree);

	if (!err && peek(&parser))
		err = unexpected(&parser, "an operator");
	return tc_error_context(err, "in '%.*s'", QUOTED_BYTES, text);
}
