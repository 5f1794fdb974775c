/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's lists, on liburcu's. */
#ifndef BLOOM_USERSPACE_LIST_H
#define BLOOM_USERSPACE_LIST_H

#include <urcu/list.h>

#define list_head			cds_list_head
#define INIT_LIST_HEAD			CDS_INIT_LIST_HEAD
#define list_add			cds_list_add
#define list_add_tail			cds_list_add_tail
#define list_del			cds_list_del
#define list_move			cds_list_move
#define list_empty			cds_list_empty
#define list_first_entry		cds_list_first_entry
#define list_for_each_entry		cds_list_for_each_entry
#define list_for_each_entry_safe	cds_list_for_each_entry_safe
#define list_is_last(entry, head)	((entry)->next == (head))
#define list_is_singular(head)		(!list_empty(head) && (head)->next == (head)->prev)
#define list_last_entry(head, type, link)	cds_list_entry((head)->prev, type, link)
#define list_first_entry_or_null(head, type, link) \
	(list_empty(head) ? NULL : list_first_entry(head, type, link))
#define list_for_each_entry_safe_reverse(at, before, head, link)			\
	for (at = list_last_entry(head, typeof(*at), link);				\
	     &at->link != (head) && (before = list_last_entry(&at->link, typeof(*at), link));	\
	     at = before)

#endif /* BLOOM_USERSPACE_LIST_H */
