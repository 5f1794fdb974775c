/* SPDX-License-Identifier: GPL-2.0 */
/* A source that decodes another. */
#ifndef INPUT_DECODER_H
#define INPUT_DECODER_H

#include "codecs.h"
#include "source.h"

/* Compressed streams may follow one another, as "cat a.gz b.xz" leaves them. */
struct source *decoder_open(struct source *below, const struct codec *codec);

#endif /* INPUT_DECODER_H */
