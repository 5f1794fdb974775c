/* SPDX-License-Identifier: GPL-2.0 */
/* The answers that a write-only file leaves behind. */
#ifndef BLOOM_KERNEL_MAILBOX_H
#define BLOOM_KERNEL_MAILBOX_H

#include "answers.h"

struct bloom_filter;
struct bloom_mailbox;

struct bloom_mailbox *bloom_mailbox_create(const struct bloom_filter *filter, struct pid *opener,
					   kuid_t user);
void bloom_mailbox_leave(struct bloom_mailbox *mailbox, struct bloom_answers *answers, int err);
int bloom_mailbox_collect(const struct bloom_filter *filter, struct bloom_answers *answers,
			  int *last);
void bloom_mailbox_forget(const struct bloom_filter *filter);
void bloom_mailbox_exit(void);

#endif /* BLOOM_KERNEL_MAILBOX_H */
