// SPDX-License-Identifier: GPL-2.0
/* CSV, fields and JSON: the records and keys must not depend on how the reads cut the input. */
#include <assert.h>
#include <sanitizer/lsan_interface.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "input/growing.h"
#include "input/unpack.h"
#include "items/chunk.h"
#include "stop.h"

static const uint8_t *next, *end;
static size_t most;
static bool grows;
static struct reader reader;

static ssize_t fetch(struct source *source, void *bytes, size_t size)
{
	size = MIN(MIN(size, most), (size_t)(end - next));
	memcpy(bytes, next, size);
	next += size;
	return size;
}

bool stop_wait_for_input(int fd)
{
	return true;
}

int stop_signal(void)
{
	return 0;
}

bool source_may_grow(const struct source *source)
{
	return grows;
}

int unpack_first(struct source **top, const char *encoding)
{
	(*top)->fetch = fetch;
	/* In a pipe, the search for a header goes only as far as the reads have come. */
	reader.list.size = 1;
	return 1;
}

int unpack_next(struct source **top, const char *encoding)
{
	return 0;
}

int unpack_encoding(struct source **top, const char *encoding)
{
	abort();
}

static void describe(FILE *out, const struct chunk *chunk)
{
	const char *text = chunk->raw.text.data;
	size_t item = 0;

	assert(!chunk->record_count || chunk->starts[chunk->record_count] == chunk->raw.size);
	for (uint64_t i = 0; i < chunk->raw.skipped; i++)
		fputs("skipped\n", out);
	fputs(chunk->raw.prints_header ? "header\n" : "", out);
	for (size_t i = 0; i < chunk->record_count; i++) {
		fprintf(out, "type %d: ", chunk->types[i]);
		fwrite(text + chunk->starts[i], 1, chunk->starts[i + 1] - chunk->starts[i], out);
		if (chunk->types[i] != RECORD_ITEM)
			continue;
		assert(chunk->lengths[item]);
		fwrite(chunk_item_text(chunk) + chunk->offsets[item], 1, chunk->lengths[item], out);
		item++;
	}
	assert(item == chunk->item_count);
	fputs(chunk->raw.unfinished ? "unfinished\n" : "", out);
}

static struct kbloom_item transcript(const struct syntax *syntax, const uint8_t *data, size_t size,
				     size_t read_size)
{
	struct kbloom_item result;
	FILE *out = open_memstream((char **)&result.data, &result.size);
	struct chunk chunk;

	next = data;
	end = data + size;
	most = read_size;
	reader_init(&reader, syntax, &(struct options){ });
	reader.leaves_unfinished = true;
	chunk_init(&chunk, syntax);
	do {
		reader_next(&reader, &chunk.raw);
		chunk_survey(&chunk);
		chunk_split(&chunk);
		describe(out, &chunk);
	} while (!chunk.raw.last);
	fputs(chunk.raw.failure, out);
	chunk_free(&chunk);
	reader_free(&reader);
	fclose(out);
	return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct options options[] = {
		{ .csv = true },
		{ .csv = true, .keys = "2" },
		{ .csv = true, .keys = "a" },
		{ .csv = true, .keys = "b,1,a", .fold = true },
		{ .csv = true, .keys = "a", .delimiter = ";", .lower = true },
		{ .keys = "2,1" },
		{ .fold = true },
		{ .json_keys = { 1, { "a.b" } } },
		{ .json_keys = { 2, { "a", "b" } }, .fold = true },
		{ .csv = true, .keys = "2-" },
		{ .keys = "3-,1-2", .lower = true },
	};
	static struct syntax syntaxes[ARRAY_SIZE(options)];
	struct kbloom_item whole, cut;
	struct syntax *syntax;

	if (size < 2)
		return 0;
	syntax = &syntaxes[data[0] % ARRAY_SIZE(options)];
	/* A syntax is never freed. */
	__lsan_disable();
	if (!syntax->unit)
		*syntax = syntax_of(&options[syntax - syntaxes]);
	__lsan_enable();
	grows = data[1] & 16;
	whole = transcript(syntax, data + 2, size - 2, SIZE_MAX);
	cut = transcript(syntax, data + 2, size - 2, 1 + data[1] % 16);
	assert(whole.size == cut.size && !memcmp(whole.data, cut.data, cut.size));
	free((void *)whole.data);
	free((void *)cut.data);
	return 0;
}
