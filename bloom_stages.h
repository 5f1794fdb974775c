/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stages of a batch, written once for any vector width. The file that
 * includes this one supplies:
 *
 *	STAGE(name)		the name that a stage gets
 *	u32v, ITEMS_AT_ONCE	a 32-bit value for each item of a group
 *	u64v, WORDS_AT_ONCE	some words of a block
 *	BYTES_AT_ONCE		how much text copy_and_mark() takes
 *
 * and the few operations that C has no operator for. bloom_portable.c says
 * what each one does.
 *
 * The hash and the bits that it selects are part of the snapshot format.
 */

#define UNROLLED(i, times)	_Pragma("GCC unroll 8") for (i = 0; i < (times); i++)
#define FOR_EACH_ITEM(i, n)	_Pragma("GCC unroll 4") for (i = 0; i < (n); i++)
#define FOR_EACH_GROUP(i, n)	_Pragma("GCC unroll 4") for (i = 0; i < (n); i += ITEMS_AT_ONCE)

#include "bloom_stage_split.h"
#include "bloom_stage_sort.h"
#include "bloom_stage_hash.h"
#include "bloom_stage_bits.h"
#include "bloom_stage_tally.h"
