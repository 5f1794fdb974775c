/* SPDX-License-Identifier: GPL-2.0 */
/* The answers that a write-only file leaves behind. */
#ifndef BLOOM_KERNEL_PARCEL_H
#define BLOOM_KERNEL_PARCEL_H

#include "answers.h"

struct bloom_filter;
struct bloom_parcel;

struct bloom_parcel *bloom_parcel_create(const struct bloom_filter *filter, struct pid *opener,
					 kuid_t user);
void bloom_parcel_leave(struct bloom_parcel *parcel, struct bloom_answers *answers, int err);
int bloom_parcel_collect(const struct bloom_filter *filter, struct bloom_answers *answers,
			 int *last);
void bloom_parcel_forget(const struct bloom_filter *filter);
void bloom_parcel_exit(void);

#endif /* BLOOM_KERNEL_PARCEL_H */
