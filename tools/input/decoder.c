// SPDX-License-Identifier: GPL-2.0
#include "decoder.h"
#include "dynamic.h"
#include "format.h"

struct decoder {
	struct source source;
	struct decoding decoding;
	bool started;
	enum step step;		/* the last one */
};

static int start(struct decoder *decoder)
{
	struct decoding *decoding = &decoder->decoding;
	const struct codec *codec = decoding->codec;

	if (codec->soname) {
		decoding->library = DYNAMIC_OPEN(codec->soname);
		if (!decoding->library)
			return source_fail("%s needs a library: %s", codec->name, dlerror());
	}
	decoder->started = codec->start(decoding);
	return decoder->started ? 0 : source_fail("cannot start to read %s: %m", codec->name);
}

static void end(struct source *source)
{
	struct decoder *decoder = (struct decoder *)source;

	if (decoder->started)
		decoder->decoding.codec->end(&decoder->decoding);
	decoder->started = false;
}

/* Returns 1 if another stream follows the one that has ended, and 0 if nothing does. */
static int find_next_stream(struct decoder *decoder)
{
	struct source *below = decoder->source.below;
	struct format format;

	end(&decoder->source);
	/* Tapes and xz pad a stream with zeros. */
	while (!below->held || !*below->next) {
		if (below->held)
			source_skip(below, 1);
		else if (source_hold_more(below) <= 0)
			return below->ended ? 0 : -1;
	}
	if (format_find(below, &format))
		return -1;
	if (!format.codec)
		return source_fail("the %s data is followed by something else",
				   decoder->decoding.codec->name);
	decoder->decoding.codec = format.codec;
	return 1;
}

/* What a step made is handed on first, and the step's failure or end only at the next call. */
static ssize_t fetch(struct source *source, void *bytes, size_t size)
{
	struct decoder *decoder = (struct decoder *)source;
	struct source *below = source->below;

	for (;;) {
		const struct codec *codec = decoder->decoding.codec;
		struct flow flow = { below->next, bytes, below->held, size };
		ssize_t result;

		if (decoder->step == STEP_DAMAGED)
			return source_fail("the %s data is damaged", codec->name);
		if (decoder->step == STEP_NO_MEMORY)
			return source_fail("there is no memory to read the %s data", codec->name);
		if (decoder->step == STEP_END) {
			result = find_next_stream(decoder);
			if (result <= 0)
				return result;
			decoder->step = STEP_MORE;
			continue;
		}
		if (!decoder->started && start(decoder))
			return -1;

		decoder->step = codec->step(&decoder->decoding, &flow);
		result = below->held - flow.in_size;
		source_skip(below, result);
		if (flow.out_size < size)
			return size - flow.out_size;
		if (result || decoder->step != STEP_MORE)
			continue;

		result = source_hold_more(below);
		if (!result && (codec->soname || below->held))
			return source_fail("the %s data is cut short", codec->name);
		if (result <= 0)
			return result;
	}
}

struct source *decoder_open(struct source *below, const struct codec *codec)
{
	struct decoder *decoder = source_new(sizeof(*decoder), below);

	if (!decoder)
		return NULL;
	decoder->source.fetch = fetch;
	decoder->source.release = end;
	decoder->decoding.codec = codec;
	return &decoder->source;
}
