// SPDX-License-Identifier: GPL-2.0
/*
 * Picking and unquoting the fields of a record's key, which the library then folds and joins.
 * Functions here that return an int do so as keys_add() does.
 */
#include <errno.h>

#include "keys.h"
#include "records.h"
#include "report.h"
#include "text.h"

/* No key of joined fields starts with this, as their backslashes are escaped. */
#define LONE_FIELD	"\\\t"

void keys_init(struct keys *keys, const struct syntax *syntax)
{
	*keys = (struct keys){ };
	for (unsigned int i = 0; i < syntax->json_keys->count; i++) {
		keys->members[i] = HAS_JSON ? json_new(syntax->json_keys->texts[i]) : NULL;
		if (!keys->members[i])
			die(HAS_JSON ? "there is no memory for --json" :
				       "this bloomctl was built without --json");
	}
}

void keys_free(struct keys *keys)
{
	for (unsigned int i = 0; HAS_JSON && i < MAX_COLUMNS; i++)
		json_free(keys->members[i]);
	free(keys->made.text);
	free(keys->fields.data);
	free(keys->unquoted.data);
}

static int has_none(struct keys *keys, const char *why)
{
	keys->why = why;
	return 0;
}

/* ---- Picking the fields ---- */

/* Whether @text is ASCII with no space at an end, as nearly all keys are. */
static inline bool is_simple(struct kbloom_item text)
{
	const char *start = text.data;

	return !text.size ||
	       (start[0] > ' ' && start[text.size - 1] > ' ' && is_ascii(start, text.size));
}

static void note_doubts(struct keys *keys, struct kbloom_item text)
{
	if (utf8_prefix(text.data, text.size) < text.size)
		keys->doubts |= 1 << DOUBT_ENCODING;
	else if (kbloom_trim(text.data, text.size).size < text.size)
		keys->doubts |= 1 << DOUBT_SPACE;
}

static __always_inline int pick(struct keys *keys, const struct syntax *syntax,
				struct kbloom_item text)
{
	bool may_doubt = syntax->style == KEY_CSV || syntax->style == KEY_JSON;

	if (!buffer_reserve(&keys->fields, (keys->field_count + 1) * sizeof(text)))
		return -1;
	((struct kbloom_item *)keys->fields.data)[keys->field_count++] = text;
	if (may_doubt && syntax->fold != KBLOOM_FOLD_UNICODE && !is_simple(text))
		note_doubts(keys, text);
	return 1;
}

static inline int pick_field(struct keys *keys, const struct syntax *syntax,
			     struct kbloom_item record, const struct field *field)
{
	struct kbloom_item text = { field->start, field->end - field->start };
	char *out;

	if (!field->quoted || !memchr(text.data, '"', text.size))
		return pick(keys, syntax, text);
	if (!buffer_reserve(&keys->unquoted, record.size))
		return -1;
	out = (char *)keys->unquoted.data + (field->start - (const char *)record.data);
	text = (struct kbloom_item){ out, 0 };
	for (const char *in = field->start; in < field->end; in++) {
		out[text.size++] = *in;
		/* Two quotes stand for one. */
		if (*in == '"')
			in++;
	}
	return pick(keys, syntax, text);
}

/* Pick the fields from @first to @last. @walk is past field *@number, and may start again. */
static inline int pick_range(struct keys *keys, const struct syntax *syntax,
			     struct kbloom_item record, struct walk *walk, unsigned int *number,
			     unsigned int first, unsigned int last)
{
	struct field field;

	if (first <= *number) {
		*walk = walk_along(record);
		*number = 0;
	}
	while (*number < last && walk_on(syntax, walk, &field))
		if (++*number >= first && pick_field(keys, syntax, record, &field) < 0)
			return -1;
	if (walk->bad_quote)
		return has_none(keys, "has a quote out of place");
	if (*number < (last == LAST_FIELD ? first : last))
		return has_none(keys, "has too few fields");
	return 1;
}

static int pick_columns(struct keys *keys, const struct syntax *syntax, struct kbloom_item record)
{
	static const struct columns all = { 1, { 1 }, { LAST_FIELD } };
	const struct columns *columns = syntax->columns.count ? &syntax->columns : &all;
	struct walk walk = walk_along(record);
	unsigned int number = 0;
	int result = 1;

	for (unsigned int i = 0; result > 0 && i < columns->count; i++)
		result = pick_range(keys, syntax, record, &walk, &number, columns->numbers[i],
				    MAX(columns->numbers[i], columns->lasts[i]));
	return result;
}

static int pick_members(struct keys *keys, const struct syntax *syntax, struct kbloom_item record)
{
	int result = 1;

	for (unsigned int i = 0; HAS_JSON && result > 0 && i < syntax->json_keys->count; i++) {
		struct kbloom_item text = record;

		if (!json_member(keys->members[i], &text, &keys->why))
			return -1;
		result = keys->why ? 0 : pick(keys, syntax, text);
	}
	return result;
}

/* ---- Making the key ---- */

static inline int make_key(struct keys *keys, enum kbloom_fold fold,
			   const struct kbloom_item *fields, size_t count)
{
	switch (kbloom_make_key(&keys->made, fold, fields, count)) {
	case 0:
		return 1;
	case -EILSEQ:
		return has_none(keys, "is not UTF-8, as --fold needs; name its encoding with --encoding");
	case -E2BIG:
		return has_none(keys, "has too many accents on one letter for --fold");
	default:
		return -1;
	}
}

/* A key's only field is not escaped. Where other rows may have more, it must not pass for two. */
static bool needs_mark(const struct keys *keys, const struct syntax *syntax, size_t from)
{
	bool is_open = !syntax->columns.count || syntax->columns.lasts[0] == LAST_FIELD;

	return is_open && keys->field_count == 1 &&
	       memchr(keys->made.text + from, '\t', keys->made.size - from);
}

static int mark_lone_field(struct keys *keys, const struct syntax *syntax, size_t from)
{
	const struct kbloom_item mark = { LONE_FIELD, strlen(LONE_FIELD) };

	keys->made.size = from;
	if (make_key(keys, KBLOOM_FOLD_NONE, &mark, 1) < 0)
		return -1;
	return make_key(keys, syntax->fold, keys->fields.data, 1);
}

static const char *why_empty(const struct keys *keys, const struct syntax *syntax)
{
	const struct kbloom_item *fields = keys->fields.data;

	if (syntax->style != KEY_JSON)
		return "has an empty field there";
	return fields->size ? "has only white space there" : "has an empty string there";
}

static int add_fields(struct keys *keys, const struct syntax *syntax, struct kbloom_item record)
{
	bool is_json = syntax->style == KEY_JSON;
	size_t from = keys->made.size;
	int result;

	keys->field_count = 0;
	result = is_json ? pick_members(keys, syntax, record) : pick_columns(keys, syntax, record);
	if (result > 0)
		result = make_key(keys, syntax->fold, keys->fields.data, keys->field_count);
	if (result <= 0)
		return result;
	/* It has nothing but the tabs between its fields. */
	if (keys->made.size - from < keys->field_count)
		return has_none(keys, why_empty(keys, syntax));
	if (!is_json && needs_mark(keys, syntax, from))
		return mark_lone_field(keys, syntax, from);
	return 1;
}

int keys_add(struct keys *keys, const struct syntax *syntax, struct kbloom_item record)
{
	size_t from = keys->made.size;
	int result;

	if (syntax->style == KEY_WHOLE)
		return make_key(keys, syntax->fold, &record, 1);
	result = add_fields(keys, syntax, record);
	if (result <= 0)
		keys->made.size = from;
	return result;
}
