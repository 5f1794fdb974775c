// SPDX-License-Identifier: GPL-2.0
/* Making a key: folding its fields, and joining them. */
#include <kbloom.h>
#include <utf8proc.h>

#include "error.h"
#include "keys.h"

/* A word is written whole, also where it reaches past the last key. */
#define SLACK		sizeof(u64)
#define TOP_BITS	0x8080808080808080ULL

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

/* ---- Copying, sixteen bytes at a time ---- */

/* Two views of one register. A union of them would go through memory, and wait for its stores. */
#define GROUP		16
#define AS_BYTES	u8 __attribute__((vector_size(GROUP)))
#define AS_WORDS	u64 __attribute__((vector_size(GROUP)))

/* What some bytes have among them. */
struct contents {
	AS_WORDS all;		/* their OR */
	AS_WORDS to_escape;	/* 0xff where a tab or a backslash was */
};

static inline bool has_non_ascii(const struct contents *contents)
{
	return (contents->all[0] | contents->all[1]) & TOP_BITS;
}

static inline bool needs_escapes(const struct contents *contents)
{
	return contents->to_escape[0] | contents->to_escape[1];
}

static __always_inline void pass(AS_WORDS *group, bool lowers, struct contents *contents)
{
	AS_BYTES bytes = (AS_BYTES)(*group);

	contents->all |= *group;
	contents->to_escape |= (AS_WORDS)((bytes == '\t') | (bytes == '\\'));
	if (lowers)
		*group |= (AS_WORDS)((bytes - 'A' <= 'Z' - 'A') & ('a' - 'A'));
}

static __always_inline void copy_group(char *to, const u8 *from, bool lowers,
				       struct contents *contents)
{
	AS_WORDS group;

	memcpy(&group, from, GROUP);
	pass(&group, lowers, contents);
	memcpy(to, &group, GROUP);
}

/* The 1 to 7 bytes at @from, and then zeros. The reads overlap, and none goes past the end. */
static inline u64 short_word(const u8 *from, size_t size)
{
	size_t middle = size / 2, last = size - 1;

	if (size >= sizeof(u32))
		return get_unaligned_le32(from) |
		       (u64)get_unaligned_le32(from + size - 4) << 8 * (size - 4);
	return from[0] | from[middle] << 8 * middle | from[last] << 8 * last;
}

/* It looks at the bytes on their way, as reading them back would wait for the stores. */
static __always_inline void copy(char *to, const u8 *from, size_t size, bool lowers,
				 struct contents *contents)
{
	size_t at, last;

	if (size >= GROUP) {
		last = size - GROUP;
		for (at = 0; at < last; at += GROUP)
			copy_group(to + at, from + at, lowers, contents);
		copy_group(to + last, from + last, lowers, contents);
	} else if (size >= sizeof(u64)) {
		AS_WORDS ends = { get_unaligned_le64(from), get_unaligned_le64(from + size - 8) };

		pass(&ends, lowers, contents);
		put_unaligned_le64(ends[0], to);
		put_unaligned_le64(ends[1], to + size - 8);
	} else if (size) {
		AS_WORDS few = { short_word(from, size) };

		pass(&few, lowers, contents);
		put_unaligned_le64(few[0], to);
	}
}

/* ---- Unicode ---- */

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

/* ---- Joining ---- */

/* So that no two keys are alike, escape the tabs and backslashes from offset @from on. */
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

static inline bool may_need_trim(struct kbloom_item text)
{
	const u8 *bytes = text.data;

	return text.size && (bytes[0] <= ' ' || bytes[text.size - 1] <= ' ');
}

static __always_inline int append_field(struct kbloom_keys *keys, enum kbloom_fold fold,
					struct kbloom_item field, bool escapes)
{
	struct kbloom_item kept = field;
	struct contents contents = { };
	size_t from = keys->size;
	int err = reserve(keys, field.size);

	if (err)
		return err;
	/* Of ASCII, Unicode's folding only drops the spaces at the ends, and lowers the letters. */
	if (fold == KBLOOM_FOLD_UNICODE && may_need_trim(field))
		kept = kbloom_trim(field.data, field.size);
	copy(keys->text + from, kept.data, kept.size, fold != KBLOOM_FOLD_NONE, &contents);
	if (fold == KBLOOM_FOLD_UNICODE && has_non_ascii(&contents)) {
		err = append_casefolded(keys, field);
		/* A backslash may have come of a character that was none. */
		return !err && escapes ? escape(keys, from) : err;
	}
	keys->size += kept.size;
	return escapes && needs_escapes(&contents) ? escape(keys, from) : 0;
}

static int append_joined(struct kbloom_keys *keys, enum kbloom_fold fold,
			 const struct kbloom_item *fields, size_t count)
{
	size_t i;

	for (i = 0; i < count; i++) {
		int err = append_field(keys, fold, fields[i], true);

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
	int err = kb_check_fold(fold);

	if (err)
		return err;
	if (count != 1)
		err = append_joined(keys, fold, fields, count);
	else if (fold == KBLOOM_FOLD_NONE)
		err = append(keys, *fields);
	else
		err = append_field(keys, fold, *fields, false);
	if (err)
		keys->size = from;
	return err;
}
