// SPDX-License-Identifier: GPL-2.0
#include <bzlib.h>
#include <errno.h>
#include <iconv.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "codecs.h"
#include "source.h"

#define CALL(function)	DYNAMIC(decoding->library, function)

static void advance(struct flow *flow, size_t in_left, size_t out_left)
{
	flow->in += flow->in_size - in_left;
	flow->in_size = in_left;
	flow->out += flow->out_size - out_left;
	flow->out_size = out_left;
}

/* zlib, bzip2 and xz give their streams' members the same names. */
#define AIM(stream, flow) do {				\
	(stream)->next_in = (void *)(flow)->in;		\
	(stream)->avail_in = (flow)->in_size;		\
	(stream)->next_out = (void *)(flow)->out;	\
	(stream)->avail_out = (flow)->out_size;		\
} while (0)

static bool gzip_start(struct decoding *decoding)
{
	const int gzip_only = 16 + MAX_WBITS;

	decoding->state = calloc(1, sizeof(z_stream));
	return CALL(inflateInit2_)(decoding->state, gzip_only, ZLIB_VERSION,
				   sizeof(z_stream)) == Z_OK;
}

static enum step gzip_step(struct decoding *decoding, struct flow *flow)
{
	z_stream *stream = decoding->state;
	int result;

	AIM(stream, flow);
	result = CALL(inflate)(stream, Z_NO_FLUSH);
	advance(flow, stream->avail_in, stream->avail_out);
	if (result == Z_OK || result == Z_BUF_ERROR)
		return STEP_MORE;
	if (result == Z_STREAM_END)
		return STEP_END;
	return result == Z_MEM_ERROR ? STEP_NO_MEMORY : STEP_DAMAGED;
}

static void gzip_end(struct decoding *decoding)
{
	CALL(inflateEnd)(decoding->state);
	free(decoding->state);
}

const struct codec codec_gzip = { "gzip", "libz.so.1", gzip_start, gzip_step, gzip_end };

static bool bzip2_start(struct decoding *decoding)
{
	decoding->state = calloc(1, sizeof(bz_stream));
	return CALL(BZ2_bzDecompressInit)(decoding->state, 0, 0) == BZ_OK;
}

static enum step bzip2_step(struct decoding *decoding, struct flow *flow)
{
	bz_stream *stream = decoding->state;
	int result;

	AIM(stream, flow);
	result = CALL(BZ2_bzDecompress)(stream);
	advance(flow, stream->avail_in, stream->avail_out);
	if (result == BZ_OK)
		return STEP_MORE;
	if (result == BZ_STREAM_END)
		return STEP_END;
	return result == BZ_MEM_ERROR ? STEP_NO_MEMORY : STEP_DAMAGED;
}

static void bzip2_end(struct decoding *decoding)
{
	CALL(BZ2_bzDecompressEnd)(decoding->state);
	free(decoding->state);
}

const struct codec codec_bzip2 = { "bzip2", "libbz2.so.1", bzip2_start, bzip2_step, bzip2_end };

static bool xz_start(struct decoding *decoding)
{
	decoding->state = calloc(1, sizeof(lzma_stream));
	return CALL(lzma_stream_decoder)(decoding->state, UINT64_MAX, 0) == LZMA_OK;
}

static enum step xz_step(struct decoding *decoding, struct flow *flow)
{
	lzma_stream *stream = decoding->state;
	lzma_ret result;

	AIM(stream, flow);
	result = CALL(lzma_code)(stream, LZMA_RUN);
	advance(flow, stream->avail_in, stream->avail_out);
	if (result == LZMA_OK || result == LZMA_BUF_ERROR)
		return STEP_MORE;
	if (result == LZMA_STREAM_END)
		return STEP_END;
	return result == LZMA_MEM_ERROR ? STEP_NO_MEMORY : STEP_DAMAGED;
}

static void xz_end(struct decoding *decoding)
{
	CALL(lzma_end)(decoding->state);
	free(decoding->state);
}

const struct codec codec_xz = { "xz", "liblzma.so.5", xz_start, xz_step, xz_end };

static bool zstd_start(struct decoding *decoding)
{
	/* Large dumps are made with "zstd --long=31", which the default limit refuses. */
	int widest = CALL(ZSTD_dParam_getBounds)(ZSTD_d_windowLogMax).upperBound;

	decoding->state = CALL(ZSTD_createDCtx)();
	if (decoding->state)
		CALL(ZSTD_DCtx_setParameter)(decoding->state, ZSTD_d_windowLogMax, widest);
	return decoding->state;
}

static enum step zstd_step(struct decoding *decoding, struct flow *flow)
{
	ZSTD_inBuffer in = { flow->in, flow->in_size };
	ZSTD_outBuffer out = { flow->out, flow->out_size };
	size_t result = CALL(ZSTD_decompressStream)(decoding->state, &out, &in);
	ZSTD_ErrorCode error = CALL(ZSTD_getErrorCode)(result);

	advance(flow, in.size - in.pos, out.size - out.pos);
	if (!error)
		return result ? STEP_MORE : STEP_END;
	return error == ZSTD_error_memory_allocation ? STEP_NO_MEMORY : STEP_DAMAGED;
}

static void zstd_end(struct decoding *decoding)
{
	CALL(ZSTD_freeDCtx)(decoding->state);
}

const struct codec codec_zstd = { "zstd", "libzstd.so.1", zstd_start, zstd_step, zstd_end };

/* A byte-order mark comes out as UTF-8's, which is skipped like any other. */
static bool text_start(struct decoding *decoding)
{
	decoding->state = iconv_open("UTF-8", decoding->codec->name);
	return decoding->state != (iconv_t)-1;
}

static enum step text_step(struct decoding *decoding, struct flow *flow)
{
	size_t result = iconv(decoding->state, &flow->in, &flow->in_size, &flow->out,
			      &flow->out_size);

	return result == (size_t)-1 && errno == EILSEQ ? STEP_DAMAGED : STEP_MORE;
}

static void text_end(struct decoding *decoding)
{
	iconv_close(decoding->state);
}

const struct codec codec_utf16le = { "UTF-16LE", NULL, text_start, text_step, text_end };
const struct codec codec_utf16be = { "UTF-16BE", NULL, text_start, text_step, text_end };
const struct codec codec_utf32le = { "UTF-32LE", NULL, text_start, text_step, text_end };
const struct codec codec_utf32be = { "UTF-32BE", NULL, text_start, text_step, text_end };
