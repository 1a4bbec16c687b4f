/*
 * Recipes: pairing rules as data. A recipe file and the -e options build the same struct, so a
 * typed rule runs exactly as a built-in one does. docs/pairing.md has the grammar.
 */
#ifndef TC_RECIPE_RECIPE_H
#define TC_RECIPE_RECIPE_H

#include "expr/syntax.h"

#include <tracecat/finding.h>

#define TC_RECIPE_FORMAT 1
#define TC_RECIPE_MAX_BYTES (64 << 10)
#define TC_MAX_STAGES 32
#define TC_MAX_RULES 512
#define TC_MAX_TERMS 32 /* of a grouping, and of named expressions */
#define TC_RETURN_SUFFIX "__return"

/* An expression, with its name or else its source text. */
struct tc_term {
	const char *name;
	const struct tc_node *value;
};

struct tc_terms {
	const struct tc_term *at;
	size_t count;
};

enum tc_rule_role {
	TC_RULE_STAGE,
	TC_RULE_CANCEL,
	TC_RULE_WITHDRAW, /* cancels, unless the end comes all the same */
	TC_RULE_DISPLACE, /* shows that the start's end went unseen, as a second start does */
	TC_RULE_SHRINK,	  /* gives back its size= of the start, which stays open */
	TC_RULE_NESTED,	  /* what this event starts is a part of the start on the key */
	TC_RULE_COUNT,	  /* adds one to a mark of the open start */
	TC_RULE_NOTE,	  /* sets that mark to its own value of the same name */
};

/* One alternative of a stage, or one event that cancels. */
struct tc_rule {
	const char *pattern; /* a glob; one without a colon need not match the subsystem */
	/*
	 * If not NULL, an event's stem is its name without these, and the rule takes the event only
	 * if the stages beside it have that stem too.
	 */
	const char *stem_prefix, *stem_suffix;
	const char *stem; /* or one fixed stem */
	enum tc_rule_role role;
	uint32_t stage;
	uint32_t line;	     /* shared by alternatives that were written together */
	uint32_t first_line; /* of an else, the line that it stands in for; else `line` */
	const struct tc_node *filter, *size, *match;
	struct tc_terms key, next_key, sets;
	const char *alias;
	const char *mark;     /* the name that it counts or notes under */
	bool ignores_orphans; /* an end that also fires where there was no start */
	bool typed;	      /* added to a recipe by an option */
};

enum tc_dup {
	TC_DUP_DEFAULT,
	TC_DUP_LAST,
	TC_DUP_FIRST,
	TC_DUP_ALTERNATE,
	TC_DUP_QUEUE,
	TC_DUP_STACK,
};

/* From TC_DUP_LAST on, and then NULL. */
extern const char *const tc_dup_names[];

/* The probes that `tracecat record` places for a recipe. */
enum tc_probe_set {
	TC_PROBES_NONE,
	TC_PROBES_FUNCTIONS,
	TC_PROBES_ALLOCATORS,
};

struct tc_recipe {
	const char *name, *summary;
	const char *argument; /* of -r, if it was loaded */
	const char *text;     /* the whole file; NULL for rules that were typed */
	bool resource;	      /* pairs an allocation with its release */
	bool cycle;
	bool all_tasks; /* its ends can fire in any task */
	enum tc_dup dup;
	uint32_t stage_count, line_count;
	TC_VEC(struct tc_rule) rules;
	struct tc_terms key, by, lets;
	struct tc_terms sets; /* for every rule */
	const struct tc_node *value;
	const struct tc_node *final;   /* holds for a start that ends its task, as exit() does */
	const struct tc_node *exempt;  /* holds for a pair whose match= may differ */
	TC_VEC(struct tc_texts) needs; /* of each list of globs, one must be in the recording */
	TC_VEC(const char *) record;   /* the words of its record lines: perf's arguments */
	enum tc_probe_set probes;
	struct tc_texts
		kprobes;	/* kernel functions whose entries are recorded, where they can be */
	struct tc_texts unwind; /* globs of the events whose stacks must reach into the program */
	struct tc_policy policy;
	struct tc_arena arena;
};

struct tc_recipe *tc_recipe_create(const char *name);
void tc_recipe_destroy(struct tc_recipe *recipe);
TC_DEFINE_AUTO(tc_recipe)

/* Appends the alternatives in "EVENT/FILTER/key=EXPR/,EVENT". A stage rule may open a new stage. */
struct tc_error *tc_recipe_add_rules(struct tc_recipe *recipe, enum tc_rule_role role,
				     uint32_t stage, const char *alternatives);
/* These two apply to the rules added last. */
struct tc_error *tc_recipe_add_filter(struct tc_recipe *recipe, const char *filter);
struct tc_error *tc_recipe_add_set(struct tc_recipe *recipe, const char *assignment);
struct tc_error *tc_recipe_add_let(struct tc_recipe *recipe, const char *assignment);
struct tc_error *tc_recipe_set_dup(struct tc_recipe *recipe, const char *policy);
/* The index of a word among `choices`, which ends with NULL. */
struct tc_error *tc_parse_choice(const char *word, const char *const *choices, int *index);
/* "a,b" or "(a,b)". */
struct tc_error *tc_parse_key(const char *text, struct tc_arena *arena, struct tc_terms *key);
/* Appends "EXPR,NAME=EXPR" to `terms`, but for names that are there already. */
struct tc_error *tc_parse_terms(const char *text, struct tc_arena *arena, struct tc_terms *terms);
void tc_terms_add(struct tc_terms *terms, struct tc_term term, struct tc_arena *arena);
const struct tc_node *tc_terms_find(struct tc_terms terms, const char *name);
/* Writes out the recipe's lets in a tree. */
struct tc_error *tc_recipe_expand(const struct tc_recipe *recipe, const struct tc_node *node,
				  struct tc_arena *arena, const struct tc_node **out);

/* `name` is the default for a text with no name line. Errors give the line. */
struct tc_error *tc_recipe_parse(const char *name, const char *text, struct tc_recipe **out);

/* A recipe's text, kept because a pipe can be read only once. */
struct tc_recipe_source {
	const char *argument, *name, *text;
};

/* A built-in recipe, or else a file. */
struct tc_error *tc_recipe_read(const char *name_or_path, struct tc_arena *arena,
				struct tc_recipe_source *source);
struct tc_error *tc_recipe_parse_source(const struct tc_recipe_source *source,
					struct tc_recipe **recipe);
/* Both at once. */
struct tc_error *tc_recipe_load(const char *name_or_path, struct tc_recipe **recipe);
/* Whether it has no rules, and only says what to record. */
bool tc_recipe_only_records(const struct tc_recipe *recipe);
/* NULL past the last. */
const char *tc_builtin_recipe_name(size_t index);
/* The options that ask for a built-in recipe, or for a pair found by name; quoted for a shell. */
char *tc_recipe_arguments(const struct tc_recipe *recipe);
/* What tells the recipe's rules from others of its name, in saved results. From the pool. */
const char *tc_recipe_rules_id(const struct tc_recipe *recipe, struct tc_pool *pool);
bool tc_recipe_is_builtin(const char *name);
/* "perf record ...", quoted for a shell; NULL if the recipe has no record line. */
char *tc_recipe_record_command(const struct tc_recipe *recipe);

#endif
