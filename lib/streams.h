/* SPDX-License-Identifier: GPL-2.0 */
/* Batches on a filter in this process. */
#ifndef KB_STREAMS_H
#define KB_STREAMS_H

#include <kbloom.h>

#include "../filter/filter.h"

int kb_stream_run(struct bloom_filter *filter, struct kbloom_batch *batch);

#endif /* KB_STREAMS_H */
