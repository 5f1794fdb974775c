// SPDX-License-Identifier: GPL-2.0
/*
 * A 32-bit program, with no C library: asks for a, b and c on its standard
 * input, and exits with the answers as its status, or with 100.
 */
#include <asm/unistd_32.h>

#include "include/uapi/linux/bloom.h"

static long call(long number, long first, long second, void *third)
{
	asm volatile("int $0x80" : "+a" (number) : "b" (first), "c" (second),
		     "d" (third) : "memory");
	return number;
}

void _start(void)
{
	static struct bloom_batch_args args = { .items_size = 3, .answers_size = 1, .width = 1 };
	static struct bloom_column_args column = { .data_size = 3, .count = 3, .answers_size = 1 };
	static const __u32 offsets[] = { 0, 1, 2, 3 };
	static struct bloom_control_args control;
	static unsigned char answers, column_answers;

	args.items = (unsigned long)"abc";
	args.answers = (unsigned long)&answers;
	args.op = BLOOM_ASK;
	column.data = args.items;
	column.offsets = (unsigned long)offsets;
	column.answers = (unsigned long)&column_answers;
	column.op = BLOOM_ASK;
	if (call(__NR_ioctl, 0, BLOOM_IOC_BATCH, &args) || args.done != 3 ||
	    call(__NR_ioctl, 0, BLOOM_IOC_COLUMN, &column) || column_answers != answers ||
	    call(__NR_ioctl, 0, BLOOM_IOC_SAVE, &control) < 0 || !control.size)
		answers = 100;
	call(__NR_exit, answers, 0, 0);
}
