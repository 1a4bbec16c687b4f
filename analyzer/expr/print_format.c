#include "expr/print_format.h"

#include "expr/compile.h"

#include <arpa/inet.h>

/* Real formats have tens of conversions and stay under 20 KiB. */
#define MAX_CONVERSIONS 256
#define MAX_FORMAT_BYTES (128 << 10)
/* A format is read once for each field. */
#define MAX_BYTES_FOR_ALL_FIELDS (2 << 20)

struct conversion {
	const char *argument; /* its source */
	const char *letters;  /* in the format: "pI4 ..." */
	bool joined;	      /* no text lies between it and the one before */
};

struct conversions {
	struct conversion at[MAX_CONVERSIONS];
	size_t count;
};

/* The table of a __print_symbolic or __print_flags. */
struct naming {
	const char *separator; /* between flags; NULL for a symbol */
	size_t count;
	struct naming_entry {
		uint64_t value;
		const char *name;
	} entries[];
};

static void scan_conversions(const struct tc_event_type *type, struct tc_arena *arena,
			     struct conversions *out)
{
	const size_t most_bytes =
		TC_MIN(MAX_FORMAT_BYTES, MAX_BYTES_FOR_ALL_FIELDS / TC_MAX(type->field_count, 1));

	out->count = 0;
	if (!type->print_format || strnlen(type->print_format, most_bytes + 1) > most_bytes)
		return;
	const struct tc_texts parts = tc_split(type->print_format, ',', arena);
	const char *at = parts.at[0], *previous_end = NULL;

	for (size_t next = 1; out->count < MAX_CONVERSIONS && (at = strchr(at, '%'));) {
		const bool joined = at++ == previous_end;

		for (; *at && strchr("0123456789-+ #.*hlLzjt", *at); at++)
			next += *at == '*';
		if (!*at || next >= parts.count)
			break;
		if (*at != '%')
			out->at[out->count++] = (struct conversion){ parts.at[next++], at, joined };
		previous_end = ++at;
	}
}

/* NULL if the argument does not mention the field, or is C that the parser does not know. */
static const struct tc_node *parse_argument(const struct conversion *conversion,
					    const struct tc_field *field, struct tc_arena *arena)
{
	const struct tc_node *tree = NULL;

	if (!strstr(conversion->argument, field->name))
		return NULL;
	TC_AUTO(tc_error)
	struct tc_error *err = tc_parse(conversion->argument, TC_DIALECT_KERNEL, arena, &tree);

	return err ? NULL : tree;
}

static bool is_field(const struct tc_node *node, const struct tc_field *field)
{
	return node->type == TC_NODE_NAME && node->side == TC_SIDE_BARE &&
	       strcmp(node->text, field->name) == 0;
}

enum tc_print_style tc_print_style(const struct tc_event_type *type, const struct tc_field *field)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	struct conversions conversions;

	scan_conversions(type, &arena, &conversions);
	for (size_t i = 0; i < conversions.count; i++) {
		const struct conversion *conversion = &conversions.at[i];
		const int modifier = *conversion->letters == 'p' ? conversion->letters[1] : 0;

		if (!strchr("pxX", *conversion->letters))
			continue;
		const struct tc_node *tree = parse_argument(conversion, field, &arena);

		if (tree && is_field(tree, field))
			return modifier == 's' || modifier == 'f'   ? TC_PRINT_FUNCTION
			       : modifier == 'S' || modifier == 'F' ? TC_PRINT_RETURN_ADDRESS
								    : TC_PRINT_HEX;
	}
	return TC_PRINT_DECIMAL;
}

/* As they lay in the recorded machine's memory. */
static void copy_field_bytes(const struct tc_op *op, const struct tc_event *event,
			     unsigned char *bytes, size_t size_bytes)
{
	const struct tc_field *field = op->data;
	const uint32_t width = field->layout == TC_FIELD_NUMBER ? field->size_bytes
								: TC_MAX(field->element_bytes, 1);
	const bool big_endian = op->world->recording->big_endian;

	for (size_t i = 0; i < size_bytes; i++)
		bytes[i] = (unsigned char)((uint64_t)tc_field_number(field, event, i / width) >>
					   8 * (big_endian ? width - 1 - i % width : i % width));
}

/* `span` is the family, or AF_UNSPEC for a struct sockaddr. */
static union tc_value run_address(const struct tc_op *op, const struct tc_event *event,
				  const uint64_t *saved)
{
	struct tc_pool *pool = op->world->pool;
	unsigned char bytes[sizeof(struct sockaddr_in6)];
	char text[INET6_ADDRSTRLEN];

	copy_field_bytes(op, event, bytes, sizeof bytes);
	if (op->span != AF_UNSPEC)
		return (union tc_value){ .text = tc_pool_text(pool, inet_ntop((int)op->span, bytes,
									      text, sizeof text)) };
	const bool big_endian = op->world->recording->big_endian;
	const int family = bytes[!big_endian] << 8 | bytes[big_endian];
	const int port = bytes[2] << 8 | bytes[3];
	const size_t at = family == AF_INET ? offsetof(struct sockaddr_in, sin_addr)
					    : offsetof(struct sockaddr_in6, sin6_addr);

	if (!inet_ntop(family, bytes + at, text, sizeof text))
		return (union tc_value){ .text = tc_pool_format(pool, "family %d", family) };
	return (union tc_value){
		.text = tc_pool_format(pool, family == AF_INET ? "%s:%d" : "[%s]:%d", text, port)
	};
}

/* REC->f, &REC->f or __get_sockaddr(f), perhaps cast; a pointer's target is not recorded. */
static bool points_at(const char *argument, const struct tc_field *field)
{
	const char *end = argument + strlen(argument);
	const size_t name_bytes = strlen(field->name);

	while (end > argument && strchr(") ", end[-1]))
		end--;
	if ((size_t)(end - argument) <= name_bytes || strchr(argument, '?') ||
	    (field->layout == TC_FIELD_NUMBER && !strchr(argument, '&')))
		return false;
	end -= name_bytes;
	return strchr(">(", end[-1]) && strncmp(end, field->name, name_bytes) == 0;
}

const struct tc_op *tc_print_address(struct tc_expr_world *world, const struct tc_event_type *type,
				     const struct tc_field *field)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	struct conversions conversions;

	scan_conversions(type, &arena, &conversions);
	for (size_t i = 0; i < conversions.count; i++) {
		const char *letters = conversions.at[i].letters;

		/* An h or an l asks for an order of bytes other than the network's. */
		if (fnmatch("p[Ii][46S][!hl]*", letters, 0) != 0 ||
		    !points_at(conversions.at[i].argument, field))
			continue;
		return tc_op_create(world,
				    (struct tc_op){ TC_OP_CALL, TC_KIND_TEXT, .run = run_address,
						    .data = field,
						    .span = letters[2] == '4'	? AF_INET
							    : letters[2] == '6' ? AF_INET6
										: AF_UNSPEC });
	}
	return NULL;
}

static bool is_naming(const struct tc_node *node)
{
	return node->type == TC_NODE_CALL && node->operand_count >= 2 &&
	       tc_glob_matches("__print_@(symbolic|flags)?(_u64)", node->text);
}

static bool mentions(const struct tc_node *node, const struct tc_field *field)
{
	for (uint32_t i = 0; i < node->operand_count; i++)
		if (mentions(node->operands[i], field))
			return true;
	return is_field(node, field);
}

/* Whether the tree names the field's values, and does not just consult it on the way. */
static bool names_field(const struct tc_node *node, const struct tc_field *field)
{
	if (is_naming(node))
		return mentions(node->operands[0], field);
	if (node->type != TC_NODE_CHOICE)
		return false;
	return (is_field(node->operands[0], field) && node->operands[1]->type == TC_NODE_STRING) ||
	       names_field(node->operands[1], field) || names_field(node->operands[2], field);
}

static union tc_value run_naming(const struct tc_op *op, const struct tc_event *event,
				 const uint64_t *saved)
{
	const struct naming *naming = op->data;
	uint64_t value = tc_eval(op->operands[0], event, saved).u;
	TC_FREED char *text = tc_alloc(1, 1);

	for (size_t i = 0; i < naming->count; i++) {
		const struct naming_entry *entry = &naming->entries[i];

		if (!naming->separator &&
		    (entry->value == value || (uint32_t)entry->value == value))
			return (union tc_value){ .text = entry->name };
		if (naming->separator && entry->value && (value & entry->value) == entry->value) {
			tc_append(&text, "%s%s", *text ? naming->separator : "", entry->name);
			value &= ~entry->value;
		}
	}
	if (value || !naming->separator)
		tc_append(&text, "%s0x%" PRIx64, *text ? naming->separator : "", value);
	return (union tc_value){ .text = tc_pool_text(op->world->pool, text) };
}

/* An entry whose value is an enum that the kernel left unresolved is skipped. */
static void add_entry(const struct tc_scope *scope, const struct tc_node *braces,
		      struct naming *naming)
{
	const struct tc_op *value = NULL;

	if (braces->type != TC_NODE_BRACES || braces->operand_count != 2 ||
	    braces->operands[1]->type != TC_NODE_STRING)
		return;
	TC_AUTO(tc_error) struct tc_error *err = tc_compile(scope, braces->operands[0], &value);

	if (!err && tc_op_is_constant(value) && tc_kind_is_number(value->kind))
		naming->entries[naming->count++] =
			(struct naming_entry){ value->load.bias,
					       tc_pool_text(scope->world->pool,
							    braces->operands[1]->text) };
}

static struct tc_error *compile_naming(const struct tc_scope *scope, const struct tc_node *call,
				       const struct tc_op **out)
{
	struct naming *naming =
		tc_arena_alloc(&scope->world->arena,
			       sizeof *naming + call->operand_count * sizeof *naming->entries);

	TC_TRY(tc_compile(scope, call->operands[0], out));
	if (tc_op_is_missing(*out) || !tc_kind_is_number((*out)->kind))
		return tc_fail("nothing to name");
	if (call->operands[1]->type == TC_NODE_STRING)
		naming->separator = tc_pool_text(scope->world->pool, call->operands[1]->text);
	for (uint32_t i = 1; i < call->operand_count; i++)
		add_entry(scope, call->operands[i], naming);
	if (!naming->count)
		return tc_fail("no names");
	*out = tc_op_create(scope->world,
			    (struct tc_op){ TC_OP_CALL, TC_KIND_TEXT, .run = run_naming,
					    .operands = { *out }, .data = naming });
	return NULL;
}

/* The fields that a label reads. */
struct inputs {
	const struct tc_field *fields[TC_OP_OPERANDS];
	const struct tc_op *ops[TC_OP_OPERANDS];
	uint32_t count;
};

static struct tc_error *compile_input(const struct tc_scope *scope, const struct tc_node *name,
				      const struct tc_op **out)
{
	struct inputs *inputs = (struct inputs *)scope->context;
	const struct tc_field *field = tc_type_field(scope->type, name->text);
	uint32_t at = 0;

	if (name->side != TC_SIDE_BARE || name->type != TC_NODE_NAME || !field ||
	    field->layout != TC_FIELD_NUMBER)
		return tc_fail("not a number in the payload");
	while (at < inputs->count && inputs->fields[at] != field)
		at++;
	if (at == TC_OP_OPERANDS)
		return tc_fail("too many fields");
	if (at == inputs->count) {
		inputs->fields[inputs->count++] = field;
		inputs->ops[at] = tc_compile_field(scope->world, scope->type, field);
	}
	*out = inputs->ops[at];
	return NULL;
}

static struct tc_error *kernel_hook(const struct tc_scope *scope, const struct tc_node *node,
				    const struct tc_op **out)
{
	if (is_naming(node))
		return compile_naming(scope, node, out);
	if (tc_node_is_name(node))
		return compile_input(scope, node, out);
	return node->type == TC_NODE_CALL ? tc_fail("a call into the kernel") : NULL;
}

static union tc_value run_join(const struct tc_op *op, const struct tc_event *event,
			       const uint64_t *saved)
{
	return (union tc_value){ .text = tc_pool_format(
					 op->world->pool, "%s%s",
					 tc_eval(op->operands[0], event, saved).text,
					 tc_eval(op->operands[1], event, saved).text) };
}

/* A label is the first %s that names the field, and those joined to it, such as the + of "R+". */
const struct tc_op *tc_print_label(struct tc_expr_world *world, const struct tc_event_type *type,
				   const struct tc_field *field)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	struct inputs inputs = { 0 };
	const struct tc_scope scope = { world, type, .hook = kernel_hook, .context = &inputs };
	const struct tc_op *label = NULL, *part = NULL;
	struct conversions conversions;

	scan_conversions(type, &arena, &conversions);
	for (size_t i = 0; i < conversions.count && (!label || conversions.at[i].joined); i++) {
		const struct tc_node *tree =
			*conversions.at[i].letters == 's'
				? parse_argument(&conversions.at[i], field, &arena)
				: NULL;

		if (!tree || !(label ? mentions(tree, field) : names_field(tree, field)))
			continue;
		TC_AUTO(tc_error) struct tc_error *err = tc_compile(&scope, tree, &part);

		if (err || part->kind != TC_KIND_TEXT)
			break;
		label = !label ? part
			       : tc_op_create(world, (struct tc_op){ TC_OP_CALL, TC_KIND_TEXT,
								     .run = run_join,
								     .operands = { label, part } });
	}
	return label ? tc_op_memo(world, label, inputs.ops, inputs.count)
		     : tc_print_address(world, type, field);
}
