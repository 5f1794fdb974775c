// SPDX-License-Identifier: GPL-2.0
/*
 * Making a record's key: picking its fields, unquoting, lowering or folding them, and joining them.
 * Functions here that return an int do so as keys_add() does. Those that take @from work on the
 * bytes of the keys from that offset to their end.
 */
#include "keys.h"
#include "records.h"
#include "report.h"
#include "text.h"

/* No key of joined fields starts with this, as their backslashes are escaped. */
#define LONE_FIELD	"\\\t"
/* Unicode's own limit for real text is 30. */
#define MAX_MARKS	256

void keys_init(struct keys *keys, const struct syntax *syntax)
{
	*keys = (struct keys){ };
	if (syntax->style != KEY_JSON)
		return;
	keys->json = HAS_JSON ? json_new(syntax->json_key) : NULL;
	if (!keys->json)
		die(HAS_JSON ? "there is no memory for --json" : "this bloomctl was built without --json");
}

void keys_free(struct keys *keys)
{
	if (HAS_JSON)
		json_free(keys->json);
	free(keys->text.data);
}

static int has_none(struct keys *keys, const char *why)
{
	keys->why = why;
	return 0;
}

/* Room for @size more bytes, or NULL. A column's offsets have 32 bits. */
static inline char *room_for(struct keys *keys, size_t size)
{
	if (size >= UINT32_MAX - keys->size || !buffer_reserve(&keys->text, keys->size + size + 1))
		return NULL;
	return (char *)keys->text.data + keys->size;
}

static struct kbloom_item tail(const struct keys *keys, size_t from)
{
	return (struct kbloom_item){ (char *)keys->text.data + from, keys->size - from };
}

static inline int append(struct keys *keys, struct kbloom_item text)
{
	char *out = room_for(keys, text.size);

	if (!out)
		return -1;
	memcpy(out, text.data, text.size);
	keys->size += text.size;
	return 1;
}

/* Eight bytes at a time, on into the buffer's slack. That is worth an eighth of "claim --lower". */
static void lower(struct keys *keys, size_t from)
{
	const uint64_t ones = UINT64_MAX / 255;
	char *next = (char *)keys->text.data + from, *end = (char *)keys->text.data + keys->size;

	for (uint64_t word, low; next < end; next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		low = word & ones * 0x7f;
		/* A byte's top bit says that it is at least 'A', at most 'Z', and ASCII. */
		word |= ((low + ones * (0x80 - 'A')) & ~(low + ones * (0x7f - 'Z')) & ~word &
			 ones * 0x80) >> 2;
		memcpy(next, &word, sizeof(word));
	}
}

/* Whether @text is ASCII with no space at an end, as nearly all keys are. */
static inline bool is_simple(struct kbloom_item text)
{
	const char *start = text.data;

	return !text.size ||
	       (start[0] > ' ' && start[text.size - 1] > ' ' && is_ascii(start, text.size));
}

static int fold(struct keys *keys, size_t from)
{
	struct kbloom_item text = tail(keys, from);
	int result;

	if (is_ascii(text.data, text.size)) {
		text = text_trim(text);
		memmove((char *)keys->text.data + from, text.data, text.size);
		keys->size = from + text.size;
		lower(keys, from);
		return 1;
	}
	if (utf8_prefix(text.data, text.size) < text.size)
		return has_none(keys, "is not UTF-8, as --fold needs; name its encoding with --encoding");
	if (text.size > MAX_MARKS && text_most_marks(text) > MAX_MARKS)
		return has_none(keys, "has too many accents on one letter for --fold");
	if (!text_fold(&text))
		return -1;
	keys->size = from;
	result = append(keys, text_trim(text));
	free((void *)text.data);
	return result;
}

static void note_doubts(struct keys *keys, struct kbloom_item text)
{
	if (utf8_prefix(text.data, text.size) < text.size)
		keys->doubts |= 1 << DOUBT_ENCODING;
	else if (text_trim(text).size < text.size)
		keys->doubts |= 1 << DOUBT_SPACE;
}

static inline int add_field(struct keys *keys, const struct syntax *syntax,
			    const struct field *field)
{
	size_t from = keys->size, size = field->end - field->start;
	bool may_doubt = syntax->style == KEY_CSV || syntax->style == KEY_JSON;
	struct kbloom_item text = { field->start, size };
	bool simple = !(syntax->fold || may_doubt) || is_simple(text);

	if (append(keys, text) < 0)
		return -1;
	if (field->quoted && memchr(field->start, '"', size)) {
		keys->size = from;
		for (const char *in = field->start; in < field->end; in++) {
			((char *)keys->text.data)[keys->size++] = *in;
			/* Two quotes stand for one. */
			if (*in == '"')
				in++;
		}
	}
	if (!simple && syntax->fold)
		return fold(keys, from);
	if (!simple)
		note_doubts(keys, tail(keys, from));
	if (syntax->lower || syntax->fold)
		lower(keys, from);
	return 1;
}

/* Fields are joined by tabs. So that no two keys are alike, tabs and backslashes are escaped. */
static int escape_and_end(struct keys *keys, size_t from)
{
	size_t escapes = 0, in = keys->size;
	char *text = keys->text.data;

	for (size_t i = from; i < in; i++)
		if (text[i] == '\t' || text[i] == '\\')
			escapes++;
	if (!room_for(keys, escapes + 1))
		return -1;
	text = keys->text.data;
	keys->size += escapes + 1;
	text[in + escapes] = '\t';
	/* Work backwards: each byte moves up by the number of escapes up to it. */
	while (escapes) {
		char byte = text[--in];

		text[in + escapes] = byte == '\t' ? 't' : byte;
		if (byte == '\t' || byte == '\\')
			text[in + --escapes] = '\\';
	}
	return 1;
}

/* With no -k, a row's only field is not escaped. If it has a tab, it must not pass for two. */
static int mark_lone_field(struct keys *keys, size_t from)
{
	size_t size = keys->size - from, mark = strlen(LONE_FIELD);
	char *text;

	if (!memchr(tail(keys, from).data, '\t', size))
		return 1;
	if (!room_for(keys, mark))
		return -1;
	text = (char *)keys->text.data + from;
	memmove(text + mark, text, size);
	memcpy(text, LONE_FIELD, mark);
	keys->size += mark;
	return 1;
}

/* Walk from field *@number to the key's field @i, starting again if that lies before. */
static inline bool walk_to_column(const struct syntax *syntax, struct kbloom_item record,
				  struct walk *walk, unsigned int *number, unsigned int i,
				  struct field *field)
{
	unsigned int wanted = syntax->columns.count ? syntax->columns.numbers[i] : i + 1;

	if (wanted <= *number) {
		*walk = walk_along(record);
		*number = 0;
	}
	do {
		if (!walk_on(syntax, walk, field))
			return false;
	} while (++*number < wanted);
	return true;
}

static int add_fields(struct keys *keys, const struct syntax *syntax, struct kbloom_item record)
{
	unsigned int number = 0, count = syntax->columns.count;
	struct walk walk = walk_along(record);
	bool has_text = false, is_last = false;
	struct field field;

	for (unsigned int i = 0; !is_last; i++) {
		size_t from = keys->size;
		int result;

		if (!walk_to_column(syntax, record, &walk, &number, i, &field))
			return has_none(keys, walk.bad_quote ? "has a quote out of place" :
							       "has too few fields");
		/* With no columns given, the key has all the fields of the record. */
		is_last = count ? i + 1 == count : !walk.next;
		result = add_field(keys, syntax, &field);
		if (result <= 0)
			return result;
		if (keys->size > from)
			has_text = true;
		if (i || !is_last) {
			if (escape_and_end(keys, from) < 0)
				return -1;
			/* No tab follows the last field. */
			if (is_last)
				keys->size--;
		} else if (!count && mark_lone_field(keys, from) < 0) {
			return -1;
		}
	}
	if (!has_text)
		return has_none(keys, "has an empty field there");
	return 1;
}

int keys_add(struct keys *keys, const struct syntax *syntax, struct kbloom_item record)
{
	size_t from = keys->size;
	int result;

	if (HAS_JSON && syntax->style == KEY_JSON) {
		if (!json_member(keys->json, &record, &keys->why))
			return -1;
		if (keys->why)
			return 0;
	}
	if (syntax->style == KEY_JSON || syntax->style == KEY_WHOLE)
		result = add_field(keys, syntax, &(struct field){
			record.data, (const char *)record.data + record.size
		});
	else
		result = add_fields(keys, syntax, record);
	if (result > 0 && keys->size == from && syntax->style == KEY_JSON)
		result = has_none(keys, "has only white space there");
	if (result <= 0)
		keys->size = from;
	return result;
}
