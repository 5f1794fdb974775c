// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the header of a CSV list: its delimiter, and the columns that the key names. Titles may
 * stand above it, and it may come again further down. docs/lists.md gives the rules.
 */
#include <ctype.h>
#include <sys/param.h>

#include "header.h"
#include "records.h"
#include "source.h"

#define DELIMITERS	",;\t|"
#define MAX_RECORDS	20
/* A quote that is open for longer is a stray one in a title. */
#define MAX_QUOTED	(64 << 10)
/* A better header is sought this far below a title. */
#define MAX_TOP		(64 << 10)

size_t header_read_separator(struct syntax *syntax, const char *text, size_t size)
{
	const char *end = memchr(text, syntax->separator, size);
	struct kbloom_item line = record_content(syntax, text, end ? end : text);
	const char *start = line.data;

	if (line.size == strlen("\"sep=;\"") && start[0] == '"' && start[line.size - 1] == '"')
		start++;
	else if (line.size != strlen("sep=;"))
		return 0;
	if (strncasecmp(start, "sep=", 4) || start[4] == '"')
		return 0;
	if (!syntax->knows_delimiter)
		syntax->delimiter = start[4];
	syntax->knows_delimiter = true;
	return end + 1 - text;
}

int header_check_separator(const struct syntax *syntax, struct kbloom_item record)
{
	size_t commas = 0, semicolons = 0, tabs = 0;
	const char *text = record.data;
	bool quoted = false;

	for (size_t i = 0; i < record.size; i++) {
		if (text[i] == '"')
			quoted = !quoted;
		if (quoted)
			continue;
		if (text[i] == ',')
			commas++;
		else if (text[i] == ';')
			semicolons++;
		else if (text[i] == '\t')
			tabs++;
	}
	if (syntax->knows_delimiter || !syntax->columns.count || MAX(semicolons, tabs) <= commas)
		return 0;
	return source_fail("it has more %s than commas; say which parts its fields, with -d '%s' or -d ,",
			   tabs > semicolons ? "tabs" : "semicolons", tabs > semicolons ? "\\t" : ";");
}

static struct kbloom_item record_of(const struct header *header)
{
	return (struct kbloom_item){ header->text.data, header->size };
}

static struct field field_of(const char *name)
{
	return (struct field){ name, name + strlen(name) };
}

static struct field trimmed(struct field field)
{
	while (field.start < field.end && is_blank(*field.start))
		field.start++;
	while (field.start < field.end && is_blank(field.end[-1]))
		field.end--;
	return field;
}

/* Step over the first character of @field. In a quoted field, a quote takes two bytes. */
static void skip_character(struct field *field)
{
	if (field->quoted && *field->start == '"')
		field->start++;
	field->start++;
}

/* Unless the match must be @exact, case and blanks at the ends do not count. */
static bool is_same(struct field a, struct field b, bool exact)
{
	if (!exact) {
		a = trimmed(a);
		b = trimmed(b);
	}
	while (a.start < a.end && b.start < b.end) {
		if (exact ? *a.start != *b.start : strncasecmp(a.start, b.start, 1))
			return false;
		skip_character(&a);
		skip_character(&b);
	}
	return a.start >= a.end && b.start >= b.end;
}

/* The number of the first field after number @after that is called @name, or 0. */
static int find_name(const struct syntax *syntax, struct kbloom_item record, struct field name,
		     bool exact, int after)
{
	struct walk walk = walk_along(record);
	struct field field;

	for (int number = 1; walk_on(syntax, &walk, &field); number++)
		if (number > after && is_same(field, name, exact))
			return number;
	return 0;
}

/* The first of the key's names that @record lacks, or NULL. */
static const char *lacking_name(const struct syntax *syntax, struct kbloom_item record)
{
	for (unsigned int i = 0; i < syntax->columns.count; i++) {
		const char *name = syntax->names[i];

		if (name && !find_name(syntax, record, field_of(name), false, 0))
			return name;
	}
	return NULL;
}

/* The two counts differ where a spreadsheet has padded a title with empty fields. */
struct field_counts {
	int fields;
	int width;		/* the number of the last field that is not blank */
};

static struct field_counts count_fields(const struct syntax *syntax, struct kbloom_item record)
{
	struct walk walk = walk_along(record);
	struct field_counts counts = { };
	struct field field;

	while (walk_on(syntax, &walk, &field)) {
		field = trimmed(field);
		counts.fields++;
		if (field.start < field.end)
			counts.width = counts.fields;
	}
	return counts;
}

static int keep(struct header *header, struct kbloom_item record)
{
	if (!buffer_reserve(&header->text, record.size + 1))
		return source_fail("%m");
	memcpy(header->text.data, record.data, record.size);
	((char *)header->text.data)[record.size] = '\0';
	header->size = record.size;
	return 0;
}

/* Where the first word of @text belongs in a header's @words: returns its bit, and its @letter. */
static uint64_t first_word(const char *text, uint8_t *letter)
{
	text += strspn(text, DELIMITERS "\" ");
	*letter = *text | ('a' - 'A');
	return 1ULL << strcspn(text, DELIMITERS "\" \r\n") % 64;
}

static int adopt(struct header *header, struct syntax *syntax, struct kbloom_item record)
{
	struct walk walk = walk_along(record);
	struct field field;
	uint8_t letter;

	syntax->is_padded = record_is_padded(syntax, record);
	for (unsigned int i = 0; i < syntax->columns.count; i++) {
		struct field name;
		int number, second;
		bool exact;

		if (!syntax->names[i])
			continue;
		name = field_of(syntax->names[i]);
		exact = find_name(syntax, record, name, true, 0);
		number = find_name(syntax, record, name, exact, 0);
		second = find_name(syntax, record, name, exact, number);
		if (second)
			return source_fail("columns %d and %d are both called '%s'", number, second,
					   syntax->names[i]);
		syntax->columns.numbers[i] = number;
	}
	while (walk_on(syntax, &walk, &field)) {
		uint64_t bit = first_word(field.start, &letter);

		header->words[letter] |= bit;
	}
	header->width = count_fields(syntax, record).width;
	header->found = true;
	return keep(header, record);
}

/* Give @tried the next of the delimiters that @syntax allows, starting with *@step at 0. */
static bool try_delimiter(const struct syntax *syntax, struct syntax *tried, size_t *step)
{
	if (*step == (syntax->knows_delimiter ? 1 : strlen(DELIMITERS)))
		return false;
	if (!*step)
		*tried = *syntax;
	if (!syntax->knows_delimiter)
		tried->delimiter = DELIMITERS[*step];
	++*step;
	return true;
}

static int refuse(const struct header *header, const struct syntax *syntax)
{
	struct kbloom_item record = record_of(header);
	const char *text = record.data, *advice = "";
	const char *name = lacking_name(syntax, record);

	if (syntax->knows_delimiter && text[strcspn(text, DELIMITERS)] &&
	    !strchr(text, syntax->delimiter))
		advice = "; without -d, bloomctl finds the separator by itself";
	return source_fail("there is no column '%.100s' in the header '%.200s', nor in another of the first %d records%s",
			   name ? name : "", text, MAX_RECORDS, advice);
}

/* For the message, keep the record with the most fields, and the delimiter that gave those. */
static int keep_if_likeliest(struct header *header, struct syntax *syntax,
			     const struct syntax *tried, struct kbloom_item record)
{
	struct walk walk = walk_along(record);
	unsigned int fields = 0;
	struct field field;

	while (walk_on(tried, &walk, &field))
		if (field.start < field.end)
			fields++;
	if (header->size && fields <= header->most_fields)
		return 0;
	header->most_fields = fields;
	syntax->delimiter = tried->delimiter;
	return keep(header, record);
}

static const char *first_name(const struct syntax *syntax)
{
	const char *const *name = syntax->names;

	while (!*name)
		name++;
	return *name;
}

/* The number of the field of @record that has the key's first name. */
static int key_column(const struct syntax *syntax, struct kbloom_item record)
{
	return find_name(syntax, record, field_of(first_name(syntax)), false, 0);
}

/* Whether @record looks like a row of data: it starts with a digit, or has a mail address. */
static bool has_values(struct kbloom_item record)
{
	const char *next = record.data, *end = next + record.size;

	while (next < end && (*next == '"' || *next == ' '))
		next++;
	if (next < end && isdigit((uint8_t)*next))
		return true;
	/* A name such as "@timestamp" is no address. */
	for (; next + 1 < end; next++)
		if (next[1] == '@' && isalnum((uint8_t)*next))
			return true;
	return false;
}

/* Whether a @record below a header has the key's names too. Gives that syntax to @tried. */
static bool has_key_names(const struct syntax *syntax, struct kbloom_item record,
			  struct syntax *tried)
{
	/* A row that has the present delimiter may have a list, such as "sms|email", in a field. */
	if (memchr(record.data, syntax->delimiter, record.size)) {
		*tried = *syntax;
		return !lacking_name(syntax, record);
	}
	for (size_t step = 0; try_delimiter(syntax, tried, &step);)
		if (!lacking_name(tried, record))
			return true;
	return false;
}

/* Whether @record is a better header than one of this @width. Gives its syntax to @tried. */
static bool outranks(const struct syntax *syntax, struct kbloom_item record, int width,
		     struct syntax *tried)
{
	return !has_values(record) && has_key_names(syntax, record, tried) &&
	       count_fields(tried, record).width > width;
}

enum verdict { IS_HEADER, IS_TITLE, IS_UNDECIDED };

/*
 * Judge a @candidate, which has the key's names, by the records of @text from *@below on. It is a
 * title if a better header follows, at which *@below then is. What could be a row may stand
 * between them only if a spreadsheet has padded the candidate to that header's fields.
 */
static enum verdict judge(const struct syntax *syntax, struct kbloom_item candidate,
			  const char *text, size_t size, enum more more, size_t *below)
{
	struct field_counts counts = count_fields(syntax, candidate);
	int column = key_column(syntax, candidate);
	bool has_row = false;
	struct syntax tried;

	for (int i = 0; i < MAX_RECORDS && *below < MAX_TOP; i++) {
		struct scan scan = scan_from(*below);
		size_t end = record_end(syntax, text, MIN(size, MAX_TOP), &scan);
		struct kbloom_item record;

		/* A row from a pipe is not held back for what may follow it. */
		if (!end && (more == MORE_NEVER || size >= MAX_TOP ||
			     (more == MORE_SOME_TIME && has_row)))
			return IS_HEADER;
		if (!end)
			return IS_UNDECIDED;
		record = record_content(syntax, text + *below, text + end - 1);
		if (outranks(syntax, record, counts.width, &tried)) {
			if (has_row && count_fields(&tried, record).fields != counts.fields)
				return IS_HEADER;
			return IS_TITLE;
		}
		if (count_fields(syntax, record).width >= column)
			has_row = true;
		if (has_row && counts.width == counts.fields)
			return IS_HEADER;
		*below = end;
	}
	return IS_HEADER;
}

/* Try the first record of @text. Gives the bytes to *@skip, which are 0 if more has to come. */
static int try_record(struct header *header, struct syntax *syntax, const char *text, size_t size,
		      enum more more, size_t *skip)
{
	size_t longest = 0;
	struct syntax tried;
	bool blank = false;

	*skip = 0;
	for (size_t step = 0; try_delimiter(syntax, &tried, &step);) {
		struct scan scan = scan_from(0);
		size_t end = record_end(&tried, text, size, &scan);
		struct kbloom_item record;

		if (!end && more != MORE_NEVER && size < MAX_QUOTED)
			return 0;
		if (!end)
			end = record_end_at_last(&tried, text, size, &scan);
		record = record_content(&tried, text, text + end - 1);
		if (!scan.broken && !lacking_name(&tried, record)) {
			enum verdict verdict = judge(&tried, record, text, size, more, &end);

			if (verdict == IS_TITLE)
				*skip = end;
			if (verdict != IS_HEADER)
				return 0;
			*syntax = tried;
			return adopt(header, syntax, record);
		}
		if (keep_if_likeliest(header, syntax, &tried, record))
			return -1;
		if (record_is_blank(&tried, record))
			blank = true;
		longest = MAX(longest, end);
	}
	*skip = longest;
	if (!blank)
		header->records++;
	return 0;
}

int header_seek(struct header *header, struct syntax *syntax, const char *text, size_t size,
		enum more more, size_t *skip)
{
	const char *last = size ? memrchr(text, syntax->separator, size) : NULL;
	size_t step = 1, lines = last ? last + 1 - text : 0;

	for (*skip = 0; step && *skip < lines && header->records < MAX_RECORDS; *skip += step)
		if (try_record(header, syntax, text + *skip, lines - *skip, more, &step))
			return -1;
	if (!header->found &&
	    (header->records == MAX_RECORDS || (more == MORE_NEVER && header->records)))
		return refuse(header, syntax);
	return 0;
}

/*
 * Whether @record, as @tried reads it, has all the names of a header that has several.
 * Then it tells whether they have *@moved too.
 */
static bool has_all_names(const struct header *header, const struct syntax *syntax,
			  const struct syntax *tried, struct kbloom_item record, bool *moved)
{
	struct walk walk = walk_along(record_of(header));
	int names = 0, number;
	struct field name;

	*moved = tried->delimiter != syntax->delimiter;
	for (int old = 1; walk_on(syntax, &walk, &name); old++) {
		if (name.start == name.end)
			continue;
		number = find_name(tried, record, name, false, 0);
		if (!number)
			return false;
		if (find_name(tried, record, name, false, old - 1) != old)
			*moved = true;
		names++;
	}
	return names > 1;
}

/* Whether @record is to replace the header. Gives the syntax by which it is one. */
static bool is_header(const struct header *header, const struct syntax *syntax,
		      struct kbloom_item record, struct syntax *tried, bool *moved)
{
	for (size_t step = 0; try_delimiter(syntax, tried, &step);)
		if (has_all_names(header, syntax, tried, record, moved))
			return true;
	*moved = true;
	return outranks(syntax, record, header->width, tried);
}

/*
 * Whether the first word of @record has the first letter and the length of one in the header.
 * Nearly no row's has, so this spares them the full test. That saves 38% of "check --csv -k".
 */
static bool starts_like_a_name(const struct header *header, struct kbloom_item record)
{
	const char *text = record.data;
	uint8_t letter;
	uint64_t bit;

	if (!record.size)
		return false;
	/* If the word starts at once, its letter may settle it. That saves a further 9%. */
	if (*text > ',' && !strchr(DELIMITERS, *text) && !header->words[*text | ('a' - 'A')])
		return false;
	bit = first_word(text, &letter);
	return bit & header->words[letter];
}

/* Whether @row has the key's names in another column, and is wider or does not look like data. */
static bool is_rival(const struct header *header, const struct syntax *syntax,
		     struct kbloom_item row)
{
	struct syntax tried;

	if (!has_key_names(syntax, row, &tried) ||
	    key_column(&tried, row) == key_column(syntax, record_of(header)))
		return false;
	return !has_values(row) || count_fields(&tried, row).width > header->width;
}

/* Whether @record has the first word of @name anywhere, in either case. */
static bool mentions(struct kbloom_item record, const char *name)
{
	const char *word = name + strspn(name, " \t"), *text = record.data;
	size_t size = strcspn(word, " \t\"");

	for (size_t i = 0; i + size <= record.size; i++)
		if (!size || (tolower((uint8_t)text[i]) == tolower((uint8_t)*word) &&
			      !strncasecmp(text + i, word, size)))
			return true;
	return false;
}

/* The slow part of header_returns(). */
static bool replaces(struct header *header, const struct syntax *syntax, struct kbloom_item record)
{
	struct syntax tried;
	bool moved;

	if (record.size == header->size && !memcmp(record.data, header->text.data, record.size))
		return false;
	if (mentions(record, first_name(syntax))) {
		if (is_header(header, syntax, record, &tried, &moved))
			return true;
		if (!header->has_rival && is_rival(header, syntax, record))
			header->has_rival = true;
	}
	if (header->rows < MAX_RECORDS)
		header->rows++;
	return false;
}

bool header_returns(struct header *header, const struct syntax *syntax, struct kbloom_item record)
{
	return (header->rows < MAX_RECORDS || starts_like_a_name(header, record)) &&
	       replaces(header, syntax, record);
}

int header_change(struct header *header, struct syntax *syntax, struct kbloom_item record)
{
	struct syntax tried;
	bool moved;

	is_header(header, syntax, record, &tried, &moved);
	*syntax = tried;
	if (adopt(header, syntax, record))
		return -1;
	return moved ? 1 : 0;
}
