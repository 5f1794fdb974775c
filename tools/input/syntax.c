// SPDX-License-Identifier: GPL-2.0
/* Checking the options that describe the input, and making a struct syntax of them. */
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "json.h"
#include "report.h"
#include "syntax.h"

#define DIGITS	"0123456789"

static void check_json_key(const char *key)
{
	if (!*key)
		die("--json needs the name of a member, as in '--json id' or '--json user.mail'");
	if (kbloom_find_lines(key, strlen(key), '.', NULL, SIZE_MAX) >= JSON_MAX_PATH)
		die("--json goes at most %d objects deep", JSON_MAX_PATH);
}

static enum key_style style_of(const struct options *options)
{
	const struct option_list *json_keys = &options->json_keys;

	if (json_keys->count && (options->keys || options->delimiter || options->csv))
		die("--json does not go with -k, -d or --csv");
	for (unsigned int i = 0; i < json_keys->count; i++)
		check_json_key(json_keys->texts[i]);
	if (json_keys->count)
		return KEY_JSON;
	if (options->csv)
		return KEY_CSV;
	if (options->delimiter && !options->keys)
		die("-d needs -k, to say which fields make the item");
	if (options->delimiter)
		return KEY_DELIMITED;
	return options->keys ? KEY_BLANKS : KEY_WHOLE;
}

static char delimiter_of(const struct options *options)
{
	const char *given = options->delimiter;

	if (!given)
		return ',';
	if (!strcmp(given, "\\t"))
		return '\t';
	if (strlen(given) != 1)
		die("-d takes one byte, or \\t for a tab, and not '%s'", given);
	if (*given == '\n' && !options->zero)
		die("-d cannot be the line feed, which ends each line");
	if (*given == '"' && options->csv)
		die("-d cannot be the quote, which has a meaning of its own in CSV");
	return *given;
}

/* Whether @word is N, N- or N-M, where M is not below N. A name such as 2024-01 is none of them. */
static bool is_numbered(const char *word)
{
	const char *rest = word + strspn(word, DIGITS);

	if (rest == word || (*rest && *rest != '-'))
		return false;
	if (!*rest || !rest[1])
		return true;
	return !rest[1 + strspn(rest + 1, DIGITS)] &&
	       strtoul(rest + 1, NULL, 10) >= strtoul(word, NULL, 10);
}

static unsigned int field_number(const char *digits)
{
	unsigned long number = strtoul(digits, NULL, 10);

	if (!number || number > INT_MAX)
		die("-k: there is no field %.*s; the first is 1", (int)strspn(digits, DIGITS),
		    digits);
	return number;
}

static void add_column(struct syntax *syntax, const char *word)
{
	unsigned int i = syntax->columns.count++;
	const char *dash = strchr(word, '-');

	if (i == MAX_COLUMNS)
		die("-k takes at most %d fields or ranges", MAX_COLUMNS);
	if (!*word)
		die("-k has an empty entry; give fields as in '-k 2' or '-k 1,3'");
	if (is_numbered(word)) {
		syntax->columns.numbers[i] = field_number(word);
		if (dash)
			syntax->columns.lasts[i] = dash[1] ? field_number(dash + 1) : LAST_FIELD;
		return;
	}
	if (syntax->style != KEY_CSV)
		die("-k: '%s' is not a field's number, nor a range such as 2-4 or 5-, and only --csv gives columns names",
		    word);
	syntax->names[i] = word;
	syntax->has_header = true;
}

static enum kbloom_fold fold_of(const struct options *options)
{
	if (options->fold)
		return KBLOOM_FOLD_UNICODE;
	return options->lower ? KBLOOM_FOLD_LOWER : KBLOOM_FOLD_NONE;
}

static const char *encoding_of(const struct options *options, bool arguments)
{
	const char *name = options->encoding;
	iconv_t converter;

	if (!name)
		return NULL;
	if (arguments)
		die("--encoding is for standard input and files, and not for arguments");
	/* For "", iconv would go by the locale; with "//IGNORE", drop what it cannot convert. */
	converter = *name && !strchr(name, '/') ? iconv_open("UTF-8", name) : (iconv_t)-1;
	if (converter == (iconv_t)-1)
		die("--encoding: '%s' is not known here; 'iconv -l' lists those that are", name);
	iconv_close(converter);
	return name;
}

struct syntax syntax_of(const struct options *options)
{
	bool arguments = options->argc && !options->inputs;
	struct syntax syntax = {
		.arguments = arguments,
		.separator = options->zero || arguments ? '\0' : '\n',
		.ending = options->zero ? '\0' : '\n',
		.unit = options->zero || arguments ? "item" : "line",
		.style = style_of(options),
		.delimiter = delimiter_of(options),
		.knows_delimiter = options->delimiter,
		.json_keys = &options->json_keys,
		.fold = fold_of(options),
		.encoding = encoding_of(options, arguments),
	};

	for (char *words = options->keys ? text_of("%s", options->keys) : NULL; words;)
		add_column(&syntax, strsep(&words, ","));
	return syntax;
}
