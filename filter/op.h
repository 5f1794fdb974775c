/* SPDX-License-Identifier: GPL-2.0 */
/* The operations, and what each of them does. */
#ifndef BLOOM_OP_H
#define BLOOM_OP_H

#include "deps.h"

/* An operation is held as its properties. ORed together, they describe a mix of operations. */
enum {
	BLOOM_ADDS	= BIT(0),
	BLOOM_ANSWERS	= BIT(1),
	BLOOM_CLAIMS	= BIT(2),	/* its caller drops an item that is answered 1 */
	BLOOM_DELETES	= BIT(3),

	BLOOM_WRITES	= BLOOM_ADDS | BLOOM_DELETES,

	BLOOM_OP_ADD	= BLOOM_ADDS,
	BLOOM_OP_ASK	= BLOOM_ANSWERS,
	BLOOM_OP_CLAIM	= BLOOM_ADDS | BLOOM_ANSWERS | BLOOM_CLAIMS,
	BLOOM_OP_DELETE	= BLOOM_DELETES,
};

/* The operation that users write as @code, or 0 if there is none. */
static inline u8 bloom_op(u32 code)
{
	static const u8 ops[256] = {
		[BLOOM_ADD] = BLOOM_OP_ADD,
		[BLOOM_ASK] = BLOOM_OP_ASK,
		[BLOOM_CLAIM] = BLOOM_OP_CLAIM,
		[BLOOM_DELETE] = BLOOM_OP_DELETE,
	};

	return code < ARRAY_SIZE(ops) ? ops[code] : 0;
}

#endif /* BLOOM_OP_H */
