// SPDX-License-Identifier: GPL-2.0
/*
 * yajl parses each line, and the callbacks here follow the path to the key. It hands numbers over
 * as they were written, so no two become one key. json-c and Jansson clamp or refuse large
 * integers, and take three to four times as many instructions.
 */
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "json.h"
#include "report.h"
#include "source.h"

#define MAX_PATH_DEPTH	32

/* How far the search has come in one line. A depth counts the open objects and arrays. */
struct search {
	const char *line;
	char *scratch;
	size_t end;		/* the offset after the line's object, or 0 while that is open */
	size_t depth;
	size_t path_depth;	/* of the innermost object that is on the path */
	const char *rest;	/* the path after the member just named, or NULL if it is off it */
	size_t name_end;	/* the offset after the name of the key's member */
	size_t container_depth;	/* of the object or array that is the key, while it is open */

	struct kbloom_item key;
	size_t key_depth;
	const char *why;
};

struct json {
	void *library;
	typeof(&yajl_parse) parse;
	typeof(&yajl_get_bytes_consumed) position;
	yajl_handle parser;
	/* What is left of the path inside the object at each depth. */
	const char *rests[MAX_PATH_DEPTH + 1];
	struct search search;
};

static size_t skip_space(const char *text, size_t at, size_t size)
{
	while (at < size && (text[at] == ' ' || text[at] == '\t' || text[at] == '\r' ||
			     text[at] == '\n'))
		at++;
	return at;
}

/* The value of the member that ended the path, as it was written, up to where the parser is. */
static struct kbloom_item written_value(const struct json *json)
{
	const struct search *search = &json->search;
	size_t end = json->position(json->parser);
	size_t colon = skip_space(search->line, search->name_end, end);
	size_t start = skip_space(search->line, colon + 1, end);

	return (struct kbloom_item){ search->line + start, end - start };
}

/* As in jq, the last of two members with one name counts, and {"a":{"b":1}} beats {"a.b":2}. */
static void offer(struct search *search, struct kbloom_item key, const char *why)
{
	if (search->depth < search->key_depth)
		return;
	search->key = key;
	search->key_depth = search->depth;
	search->why = why;
}

/* Called once for each value. Returns whether it is the one that the path leads to. */
static bool at_key(struct search *search)
{
	bool found = search->rest && !*search->rest;

	search->rest = NULL;
	return found;
}

static int on_name(void *data, const unsigned char *name, size_t size)
{
	struct json *json = data;
	struct search *search = &json->search;
	const char *rest = json->rests[search->path_depth];

	if (search->depth != search->path_depth)
		return true;
	for (; size; size--)
		if (!*rest || *rest++ != (char)*name++)
			return true;
	if (!*rest)
		search->name_end = json->position(json->parser);
	if (!*rest || *rest == '.')
		search->rest = rest;
	return true;
}

static int on_null(void *data)
{
	struct json *json = data;

	if (at_key(&json->search))
		offer(&json->search, (struct kbloom_item){ }, "has null there");
	return true;
}

static int on_literal(struct json *json)
{
	if (at_key(&json->search))
		offer(&json->search, written_value(json), NULL);
	return true;
}

static int on_boolean(void *data, int value)
{
	return on_literal(data);
}

static int on_number(void *data, const char *text, size_t size)
{
	return on_literal(data);
}

/* Whether a valid string has a surrogate's escape at @text, with one of @digits after its 'd'. */
static bool is_surrogate(const char *text, const char *digits)
{
	return text[0] == '\\' && text[1] == 'u' && (text[2] == 'd' || text[2] == 'D') &&
	       strchr(digits, text[3]);
}

/* yajl turns a surrogate without its other half into '?', so different keys would be alike. */
static bool has_half_a_character(struct kbloom_item string)
{
	const char *text = string.data, *end = text + string.size;

	for (; (text = memchr(text, '\\', end - text)); text += 2)
		if (is_surrogate(text, "89abAB") && !is_surrogate(text + 6, "cdefCDEF"))
			return true;
	return false;
}

static int on_string(void *data, const unsigned char *text, size_t size)
{
	struct json *json = data;
	struct search *search = &json->search;
	const char *why = NULL;

	if (!at_key(search) || search->depth < search->key_depth)
		return true;
	if (!size)
		why = "has an empty string there";
	else if (has_half_a_character(written_value(json)))
		why = "has half of a surrogate pair there";
	offer(search, (struct kbloom_item){ memcpy(search->scratch, text, size), size }, why);
	return true;
}

static int on_array(void *data)
{
	struct search *search = &((struct json *)data)->search;

	search->depth++;
	if (at_key(search))
		search->container_depth = search->depth;
	return true;
}

static int on_object(void *data)
{
	struct json *json = data;
	struct search *search = &json->search;

	if (search->rest && *search->rest)
		json->rests[++search->path_depth] = search->rest + 1;
	return on_array(data);
}

static int on_close(void *data)
{
	struct json *json = data;
	struct search *search = &json->search;
	size_t depth = search->depth--;

	if (depth == search->path_depth)
		search->path_depth--;
	if (depth == search->container_depth) {
		search->container_depth = 0;
		offer(search, written_value(json), NULL);
	}
	if (depth == 1 && !search->end)
		search->end = json->position(json->parser);
	return true;
}

/* One parser serves line after line, until a bad one leaves it in mid-value. */
static void renew_parser(struct json *json)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null, .yajl_boolean = on_boolean, .yajl_number = on_number,
		.yajl_string = on_string, .yajl_map_key = on_name,
		.yajl_start_map = on_object, .yajl_end_map = on_close,
		.yajl_start_array = on_array, .yajl_end_array = on_close,
	};

	if (json->parser)
		DYNAMIC(json->library, yajl_free)(json->parser);
	json->parser = DYNAMIC(json->library, yajl_alloc)(&callbacks, NULL, json);
	DYNAMIC(json->library, yajl_config)(json->parser, yajl_allow_multiple_values, 1);
	DYNAMIC(json->library, yajl_config)(json->parser, yajl_dont_validate_strings, 1);
}

struct json *json_new(const char *path)
{
	struct json *json = calloc(1, sizeof(*json));
	size_t depth = 1;

	if (!json)
		die("%m");
	for (const char *byte = path; *byte; byte++)
		depth += *byte == '.';
	if (depth > MAX_PATH_DEPTH)
		die("--json goes at most %d objects deep", MAX_PATH_DEPTH);
	json->library = DYNAMIC_OPEN("libyajl.so.2");
	if (!json->library)
		die("--json needs a library: %s", dlerror());
	json->parse = DYNAMIC(json->library, yajl_parse);
	json->position = DYNAMIC(json->library, yajl_get_bytes_consumed);
	json->rests[1] = path;
	renew_parser(json);
	return json;
}

void json_free(struct json *json)
{
	if (json)
		DYNAMIC(json->library, yajl_free)(json->parser);
	free(json);
}

const char *json_key(struct json *json, struct kbloom_item *item, char *scratch)
{
	struct search *search = &json->search;
	const char *line = item->data;
	size_t start = skip_space(line, 0, item->size);

	if (start == item->size || line[start] != '{')
		return "is not a JSON object";
	*search = (struct search){
		.line = line, .scratch = scratch, .path_depth = 1, .why = "has no such member",
	};
	if (json->parse(json->parser, item->data, item->size) != yajl_status_ok || !search->end ||
	    skip_space(line, search->end, item->size) < item->size) {
		renew_parser(json);
		return "is not one whole, valid JSON object";
	}
	*item = search->key;
	return search->why;
}
