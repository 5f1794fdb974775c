// SPDX-License-Identifier: GPL-2.0
/*
 * The configuration file of a kept filter: any number of WORD=VALUE on each
 * line. Blanks may surround the '=', a value may be quoted, and '#' starts a
 * comment, which may hold any bytes.
 */
#include <stdio.h>
#include <string.h>

#include "keep.h"
#include "report.h"

#define MAX_SIZE	(1 << 20)
#define MAX_SETTINGS	32
#define BLANKS		" \t"
#define LINE_ENDS	"\r\n"
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define NO_BREAK_SPACE	"\xc2\xa0"

struct setting {
	const char *word, *value;
	unsigned int line;
};

struct parser {
	const char *path;
	const char *next;
	unsigned int line;
	struct setting settings[MAX_SETTINGS];
	size_t count;
};

#define refuse(parser, format, ...) \
	die("%s, line %u: " format, (parser)->path, (parser)->line, __VA_ARGS__)

static void blank_out(char *text, const char *character)
{
	while ((text = strstr(text, character)))
		memset(text, ' ', strlen(character));
}

/* Returns NULL if there is no such file. A link that leads nowhere is an error. */
static const char *read_text(const char *path)
{
	static char text[MAX_SIZE + 1];
	size_t size;
	FILE *file;

	if (is_absent(path))
		return NULL;
	file = fopen(path, "re");
	size = file ? fread(text, 1, sizeof(text), file) : 0;
	if (!file || ferror(file))
		die("cannot read %s: %m", path);
	fclose(file);
	if (size > MAX_SIZE)
		die("%s is larger than the limit of %d bytes", path, MAX_SIZE);
	if (memchr(text, '\0', size))
		die("%s has NUL bytes, as UTF-16 does; save it as UTF-8", path);
	blank_out(text, BYTE_ORDER_MARK);
	blank_out(text, NO_BREAK_SPACE);
	return text;
}

static bool skip(struct parser *parser, const char *text)
{
	if (strncmp(parser->next, text, strlen(text)))
		return false;
	parser->next += strlen(text);
	return true;
}

static void skip_blanks(struct parser *parser)
{
	parser->next += strspn(parser->next, BLANKS);
}

/* Returns false at the end of the text. */
static bool skip_to_word(struct parser *parser)
{
	for (;; parser->line++) {
		skip_blanks(parser);
		if (skip(parser, "#"))
			parser->next += strcspn(parser->next, LINE_ENDS);
		if (!skip(parser, "\r\n") && !skip(parser, "\r") && !skip(parser, "\n"))
			return *parser->next;
	}
}

static char *take_until(struct parser *parser, const char *ends)
{
	int size = strcspn(parser->next, ends);

	parser->next += size;
	return text_of("%.*s", size, parser->next - size);
}

/* Returns the quote that it has skipped, or NULL. */
static const char *skip_quote(struct parser *parser)
{
	if (skip(parser, "\""))
		return "\"";
	return skip(parser, "'") ? "'" : NULL;
}

static const char *take_value(struct parser *parser, const char *word)
{
	const char *quote = skip_quote(parser);
	const char *ends = quote ? quote : "#" BLANKS;
	const char *value = take_until(parser, text_of("%s" LINE_ENDS, ends));

	if (quote && !skip(parser, quote))
		refuse(parser, "the value of %s lacks its closing quote", word);
	/* In "n= p=1e-6", the second word is not the value of the first. */
	if (!*value || strchr(value, '='))
		refuse(parser, "%s needs one value, as in %s=VALUE", word, word);
	return value;
}

static const struct setting *find(const struct parser *parser, const char *word)
{
	size_t i;

	for (i = 0; i < parser->count; i++)
		if (!strcmp(parser->settings[i].word, word))
			return &parser->settings[i];
	return NULL;
}

static void take_setting(struct parser *parser)
{
	const char *start = parser->next, *word = take_until(parser, "=#" BLANKS LINE_ENDS);
	const struct setting *earlier = find(parser, word);
	const char *value;

	skip_blanks(parser);
	if (!*word || !skip(parser, "="))
		refuse(parser, "'%.*s' is not of the form WORD=VALUE",
		       (int)strcspn(start, BLANKS LINE_ENDS), start);
	skip_blanks(parser);
	value = take_value(parser, word);
	if (earlier && strcmp(earlier->value, value))
		refuse(parser, "%s=%s contradicts %s=%s in line %u", word, value, word,
		       earlier->value, earlier->line);
	if (earlier)
		return;
	if (parser->count == MAX_SETTINGS)
		refuse(parser, "there are more than %d words", MAX_SETTINGS);
	parser->settings[parser->count++] = (struct setting){ word, value, parser->line };
}

static const char *value_of(const struct parser *parser, const char *word)
{
	const struct setting *setting = find(parser, word);

	return setting ? setting->value : NULL;
}

static const char *sizing_words(const struct parser *parser)
{
	const struct setting *setting;
	char *words[MAX_SETTINGS];
	int count = 0;

	for (setting = parser->settings; setting < parser->settings + parser->count; setting++)
		if (strcmp(setting->word, "owner") && strcmp(setting->word, "group") &&
		    strcmp(setting->word, "mode") && strcmp(setting->word, "bpf"))
			words[count++] = text_of("%s=%s", setting->word, setting->value);
	return words_join(words, count);
}

static int parse_bpf(const char *where, const char *value)
{
	if (!value)
		return -1;
	if (strcmp(value, "0") && strcmp(value, "1"))
		die("%sbpf takes 0 or 1, not '%s'", where, value);
	return *value == '1';
}

struct config config_read(const char *path)
{
	const char *text = read_text(path);
	struct parser parser = { .path = path, .next = text ? text : "", .line = 1 };
	struct config config = { .exists = text, .where = text_of("%s: ", path) };

	while (skip_to_word(&parser))
		take_setting(&parser);
	config.words = sizing_words(&parser);
	words_size(config.where, config.words, false);
	config.access = access_parse(config.where, value_of(&parser, "owner"),
				     value_of(&parser, "group"), value_of(&parser, "mode"));
	config.access.bpf = parse_bpf(config.where, value_of(&parser, "bpf"));
	return config;
}
