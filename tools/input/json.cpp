// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a member of a JSON object, with simdjson. It hands numbers over as they were
 * written, so no two become one key. The C parsers that distributions have are several
 * times slower, and clamp or refuse large integers.
 */
#include <algorithm>
#include <simdjson.h>

#include "buffer.h"
#include "json.h"

using namespace simdjson;
using std::string_view;

static_assert(SIMDJSON_PADDING <= BUFFER_SLACK, "the parser reads past a line's end");

/* Values that are nested deeper are skipped, and not checked. */
constexpr int MAX_DEPTH = 200;
constexpr const char *SPACE = " \t\r\n";

struct json {
	string_view path;
	ondemand::parser parser;
	ondemand::document document;
	const char *line;
	string_view parsed;	/* the line, or its @masked copy */
	struct buffer masked, text;
};

struct json *json_new(const char *path)
{
	struct json *json = new (std::nothrow) struct json();

	if (json)
		json->path = path;
	return json;
}

void json_free(struct json *json)
{
	if (json) {
		free(json->masked.data);
		free(json->text.data);
	}
	delete json;
}

static string_view trimmed(string_view token)
{
	return token.substr(0, token.find_last_not_of(SPACE) + 1);
}

/* A template, so that only the branch for this version of simdjson has to compile. */
template <class Parser, class Raw>
static simdjson_result<string_view> unescape(Parser &parser, Raw raw, uint8_t *to)
{
	if constexpr (SIMDJSON_VERSION_MAJOR * 100 + SIMDJSON_VERSION_MINOR >= 201)
		return parser.unescape(raw, to);
	else
		return simdjson_result<Raw>(std::move(raw)).unescape(to);
}

/* Decode the string that starts @at in the parsed text. Its bytes come from the unmasked line. */
static bool decode(struct json *json, const char *at, string_view *text)
{
	auto *raw = reinterpret_cast<const uint8_t *>(json->line + (at - json->parsed.data()));
	auto *to = static_cast<uint8_t *>(json->text.data);

	return !unescape(json->parser, ondemand::raw_json_string(raw), to).get(*text);
}

/* Python writes NaN and Infinity, though JSON has neither. */
static bool is_scalar(string_view token)
{
	if (token.empty())
		return false;
	if (token[0] == '"')
		return true;
	token = trimmed(token);
	size_t first_digit = token[0] == '-' ? 1 : 0;

	if (token.size() > first_digit && isdigit((unsigned char)token[first_digit]))
		return std::all_of(token.begin(), token.end(), [](unsigned char byte) {
			return isdigit(byte) || (byte && strchr("+-.eE", byte));
		});
	return token == "null" || token == "true" || token == "false" || token == "NaN" ||
	       token == "Infinity" || token == "-Infinity";
}

/* Go through @value, and return whether it is valid. */
static bool check(ondemand::value value, int depth)
{
	string_view token = value.raw_json_token();
	char first = token.empty() ? '\0' : token[0];
	ondemand::value inner;

	if (first != '{' && first != '[')
		return is_scalar(token);
	if (depth > MAX_DEPTH)
		return true;
	if (first == '[') {
		for (auto element : value.get_array())
			if (element.get(inner) || !check(inner, depth + 1))
				return false;
	} else {
		for (auto member : value.get_object())
			if (member.value().get(inner) || !check(inner, depth + 1))
				return false;
	}
	return true;
}

/* Check @value, and give its text as it was written. */
static bool take(struct json *json, ondemand::value value, string_view *written)
{
	const char *end;

	*written = value.raw_json_token();
	if (!check(value, 0))
		return false;
	if (written->front() == '{' || written->front() == '[') {
		if (json->document.current_location().get(end))
			return false;
		*written = string_view(written->data(), end - written->data());
	}
	return true;
}

/*
 * Check @object, and give what @path leads to in it, or nothing. As in jq, the last of two
 * members with one name counts. A name may have dots, but {"a":{"b":1}} beats {"a.b":2}.
 */
static bool search(struct json *json, simdjson_result<ondemand::object> object, string_view path,
		   string_view *result)
{
	/* What each matching member leads to, indexed by the number of dots in its name. */
	const char *starts[JSON_MAX_PATH];
	size_t sizes[JSON_MAX_PATH];
	uint32_t found = 0;	/* a bit for each of those that is not empty */

	for (auto member : object) {
		ondemand::raw_json_string raw;
		string_view name, written;
		ondemand::value value;

		if (member.key().get(raw) || member.value().get(value) ||
		    !decode(json, raw.raw(), &name))
			return false;
		if (path.substr(0, name.size()) != name ||
		    (name.size() < path.size() && path[name.size()] != '.')) {
			if (!check(value, 0))
				return false;
			continue;
		}
		size_t size = name.size(), dots = std::count(name.begin(), name.end(), '.');
		bool valid;

		if (size == path.size())
			valid = take(json, value, &written);
		else if (value.raw_json_token().substr(0, 1) == "{")
			valid = search(json, value.get_object(), path.substr(size + 1), &written);
		else
			valid = check(value, 0);
		if (!valid)
			return false;
		starts[dots] = written.data();
		sizes[dots] = written.size();
		if (written.empty())
			found &= ~(1U << dots);
		else
			found |= 1U << dots;
	}
	if (found)
		*result = string_view(starts[__builtin_ctz(found)], sizes[__builtin_ctz(found)]);
	return true;
}

/* simdjson takes only UTF-8. Other bytes can only be in strings, so it gets a copy without. */
static error_code parse(struct json *json, string_view line)
{
	auto start = [json](string_view text) {
		json->parsed = text;
		return json->parser.iterate(text, text.size() + BUFFER_SLACK).get(json->document);
	};
	error_code error = start(line);

	if (error != UTF8_ERROR)
		return error;
	if (!buffer_reserve(&json->masked, line.size()))
		return MEMALLOC;
	char *masked = static_cast<char *>(json->masked.data);

	std::replace_copy_if(line.begin(), line.end(), masked, [](char byte) { return byte & 0x80; },
			     '?');
	/* In a line that is cut off, the parser takes the next byte for a token. */
	masked[line.size()] = '\n';
	return start(string_view(masked, line.size()));
}

static const char *find_text(struct json *json, string_view *text)
{
	string_view written;

	if (!search(json, json->document.get_object(), json->path, &written) ||
	    !json->document.current_location().error())
		return "is not one whole, valid JSON object";
	if (written.empty())
		return "has no such member";
	if (written[0] == '"') {
		if (!decode(json, written.data() + 1, text))
			return "has a bad escape there, or half of a surrogate pair";
		return nullptr;
	}
	*text = trimmed(string_view(json->line + (written.data() - json->parsed.data()),
				    written.size()));
	if (*text == "null")
		return "has null there";
	/* NaN is how pandas writes a missing value. */
	if (*text == "NaN")
		return "has NaN there";
	return nullptr;
}

bool json_member(struct json *json, struct kbloom_item *item, const char **why)
{
	string_view text, line(static_cast<const char *>(item->data), item->size);
	size_t start = line.find_first_not_of(SPACE);

	*why = "is not a JSON object";
	if (start == line.npos || line[start] != '{')
		return true;
	json->line = line.data();
	error_code error = buffer_reserve(&json->text, line.size()) ? parse(json, line) : MEMALLOC;

	*why = error ? "is not one whole, valid JSON object" : find_text(json, &text);
	*item = { text.data(), text.size() };
	return error != MEMALLOC;
}
