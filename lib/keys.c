// SPDX-License-Identifier: GPL-2.0
/*
 * Making a key: folding its fields, and joining them. Functions that take @from work on the bytes
 * of the keys from that offset to their end.
 */
#include <kbloom.h>
#include <utf8proc.h>

#include "error.h"
#include "keys.h"

/* A word is read and written whole, also where it reaches past the last key. */
#define SLACK		sizeof(u64)
#define ONES		(U64_MAX / 255)
#define TOP_BITS	(ONES * 0x80)

/* A control character that counts as white space. */
#define NEXT_LINE	0x85
/* Folding sorts a letter's accents in quadratic time. Unicode's own limit for real text is 30. */
#define MAX_MARKS	256
#define NFKC_CASEFOLD \
	(UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE)

static_assert(KBLOOM_FOLD_NONE == BLOOM_FOLD_NONE && KBLOOM_FOLD_LOWER == BLOOM_FOLD_LOWER &&
	      KBLOOM_FOLD_UNICODE == BLOOM_FOLD_UNICODE);

int kb_check_fold(enum kbloom_fold fold)
{
	if (likely((u32)fold <= KBLOOM_FOLD_UNICODE))
		return 0;
	return kb_fail(-EINVAL, "%d is not a fold", fold);
}

/* A column's offsets have 32 bits. */
static noinline int enlarge(struct kbloom_keys *keys, size_t more)
{
	u64 room = (u64)keys->size + more;
	char *text;

	if (more >= U32_MAX - SLACK - keys->size)
		return kb_fail(-ENOMEM, "keys that are folded or joined may have at most 4 GiB");
	room = min_t(u64, room + room / 4 + SZ_4K, U32_MAX - SLACK);
	text = realloc(keys->text, room + SLACK);
	if (!text)
		return kb_no_memory();
	keys->text = text;
	keys->room = room;
	return 0;
}

/* Make room for @more bytes, and a tab after them. */
static inline int reserve(struct kbloom_keys *keys, size_t more)
{
	return likely(more < keys->room - keys->size) ? 0 : enlarge(keys, more);
}

static inline int append(struct kbloom_keys *keys, struct kbloom_item text)
{
	int err = reserve(keys, text.size);

	if (err || !text.size)
		return err;
	memcpy(keys->text + keys->size, text.data, text.size);
	keys->size += text.size;
	return 0;
}

/* The eight bytes from @at on, with zeros in place of any past the last key. */
static inline u64 word_at(const struct kbloom_keys *keys, size_t at)
{
	u64 word = get_unaligned_le64(keys->text + at);
	size_t left = keys->size - at;

	return left < sizeof(word) ? word & ~(U64_MAX << 8 * left) : word;
}

/* ---- Folding ---- */

/* Lower the ASCII letters, eight at a time. Returns whether all bytes are ASCII. */
static inline bool lower(struct kbloom_keys *keys, size_t from)
{
	u64 all = 0;
	size_t at;

	for (at = from; at < keys->size; at += sizeof(u64)) {
		u64 word = word_at(keys, at), low = word & ~TOP_BITS;
		/* A byte's top bit says that it is at least 'A', at most 'Z', and ASCII. */
		u64 capitals = (low + ONES * (0x80 - 'A')) & ~(low + ONES * (0x7f - 'Z')) & ~word;

		put_unaligned_le64(word | (capitals & TOP_BITS) >> 2, keys->text + at);
		all |= word;
	}
	return !(all & TOP_BITS);
}

/* The size of the character at @at if it is white space, and otherwise 0. */
static size_t space_at(const u8 *at, const u8 *end)
{
	utf8proc_int32_t character;
	utf8proc_category_t category;
	utf8proc_ssize_t size;

	if (*at < 0x80)
		return *at == ' ' || (*at >= '\t' && *at <= '\r') ? 1 : 0;
	size = utf8proc_iterate(at, end - at, &character);
	if (size < 0)
		return 0;
	category = utf8proc_category(character);
	if (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP)
		return size;
	return character == NEXT_LINE ? size : 0;
}

struct kbloom_item kbloom_trim(const void *text, size_t size)
{
	const u8 *start = text, *end = start + size, *last = end;
	size_t space;

	while (start < end && (space = space_at(start, end)))
		start += space;
	while (last > start) {
		last--;
		/* A continuation byte starts no character. */
		if ((*last & 0xc0) == 0x80)
			continue;
		if (space_at(last, end) != end - last)
			break;
		end = last;
	}
	return (struct kbloom_item){ start, end - start };
}

static int check_foldable(struct kbloom_item text)
{
	const u8 *next = text.data, *end = next + text.size;
	size_t marks = 0;

	while (next < end) {
		const utf8proc_property_t *property;
		utf8proc_int32_t character;
		utf8proc_ssize_t size = utf8proc_iterate(next, end - next, &character);

		if (size < 0)
			return kb_fail(-EILSEQ, "an item is not UTF-8, as fold=unicode needs");
		next += size;
		property = utf8proc_get_property(character);
		if (property->combining_class || property->ignorable ||
		    property->boundclass == UTF8PROC_BOUNDCLASS_EXTEND)
			marks++;
		else
			marks = 0;
		if (marks > MAX_MARKS)
			return kb_fail(-E2BIG, "an item has too many accents on one letter to fold");
	}
	return 0;
}

static noinline int append_casefolded(struct kbloom_keys *keys, struct kbloom_item text)
{
	int err = check_foldable(text);
	utf8proc_ssize_t size;
	u8 *folded;

	if (err)
		return err;
	size = utf8proc_map(text.data, text.size, &folded, NFKC_CASEFOLD);
	if (size < 0)
		return kb_no_memory();
	err = append(keys, kbloom_trim(folded, size));
	free(folded);
	return err;
}

static inline int append_folded(struct kbloom_keys *keys, enum kbloom_fold fold,
				struct kbloom_item field)
{
	size_t from = keys->size;
	int err = append(keys, field);
	bool is_ascii;

	if (err || fold == KBLOOM_FOLD_NONE || !field.size)
		return err;
	is_ascii = lower(keys, from);
	if (fold == KBLOOM_FOLD_LOWER)
		return 0;
	if (!is_ascii) {
		keys->size = from;
		return append_casefolded(keys, field);
	}
	/* Of ASCII, Unicode's folding only lowers the letters. */
	if (keys->text[from] <= ' ' || keys->text[keys->size - 1] <= ' ') {
		struct kbloom_item trimmed = kbloom_trim(keys->text + from, field.size);

		memmove(keys->text + from, trimmed.data, trimmed.size);
		keys->size = from + trimmed.size;
	}
	return 0;
}

/* ---- Joining ---- */

static inline bool has_byte(u64 word, u8 byte)
{
	u64 differences = word ^ ONES * byte;

	return (differences - ONES) & ~differences & TOP_BITS;
}

static inline bool needs_escapes(const struct kbloom_keys *keys, size_t from)
{
	size_t at;

	for (at = from; at < keys->size; at += sizeof(u64)) {
		u64 word = word_at(keys, at);

		if (has_byte(word, '\t') || has_byte(word, '\\'))
			return true;
	}
	return false;
}

/* So that no two keys are alike, a field's own tabs and backslashes are escaped. */
static noinline int escape(struct kbloom_keys *keys, size_t from)
{
	size_t i, escapes = 0, in = keys->size;
	int err;

	for (i = from; i < in; i++)
		if (keys->text[i] == '\t' || keys->text[i] == '\\')
			escapes++;
	err = reserve(keys, escapes);
	if (err)
		return err;
	keys->size += escapes;
	/* Work backwards: each byte moves up by the number of escapes up to it. */
	while (escapes) {
		char byte = keys->text[--in];

		keys->text[in + escapes] = byte == '\t' ? 't' : byte;
		if (byte == '\t' || byte == '\\')
			keys->text[in + --escapes] = '\\';
	}
	return 0;
}

static inline int append_joined(struct kbloom_keys *keys, enum kbloom_fold fold,
				const struct kbloom_item *fields, size_t count)
{
	size_t i;

	for (i = 0; i < count; i++) {
		size_t from = keys->size;
		int err = append_folded(keys, fold, fields[i]);

		if (!err && count > 1 && needs_escapes(keys, from))
			err = escape(keys, from);
		if (err)
			return err;
		if (i + 1 < count)
			keys->text[keys->size++] = '\t';
	}
	return 0;
}

int kbloom_make_key(struct kbloom_keys *keys, enum kbloom_fold fold,
		    const struct kbloom_item *fields, size_t count)
{
	size_t from = keys->size;
	int err = kb_check_fold(fold) ?: append_joined(keys, fold, fields, count);

	if (err)
		keys->size = from;
	return err;
}
