// SPDX-License-Identifier: GPL-2.0
/* Checking the options that describe the input, and making a struct syntax of them. */
#include <iconv.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "json.h"
#include "report.h"
#include "syntax.h"

static enum key_style style_of(const struct options *options)
{
	if (options->json_key && (options->keys || options->delimiter || options->csv))
		die("--json does not go with -k, -d or --csv");
	if (options->json_key && !*options->json_key)
		die("--json needs the name of a member, as in '--json id' or '--json user.mail'");
	if (options->json_key &&
	    kbloom_find_lines(options->json_key, strlen(options->json_key), '.', NULL, SIZE_MAX) >=
	    JSON_MAX_PATH)
		die("--json goes at most %d objects deep", JSON_MAX_PATH);
	if (options->json_key)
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

static void add_column(struct syntax *syntax, const char *word)
{
	unsigned int i = syntax->columns.count++;
	unsigned long number = strtoul(word, NULL, 10);

	if (i == MAX_COLUMNS)
		die("-k takes at most %d fields", MAX_COLUMNS);
	if (!*word)
		die("-k has an empty entry; give fields as in '-k 2' or '-k 1,3'");
	if (word[strspn(word, "0123456789")]) {
		if (syntax->style != KEY_CSV)
			die("-k: '%s' is not a field's number, and only --csv gives columns names",
			    word);
		syntax->names[i] = word;
		syntax->has_header = true;
	} else if (!number || number > INT_MAX) {
		die("-k: there is no field %s; the first is 1", word);
	} else {
		syntax->columns.numbers[i] = number;
	}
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
		.json_key = options->json_key,
		.lower = options->lower,
		.fold = options->fold,
		.encoding = encoding_of(options, arguments),
	};

	for (char *words = options->keys ? text_of("%s", options->keys) : NULL; words;)
		add_column(&syntax, strsep(&words, ","));
	return syntax;
}
