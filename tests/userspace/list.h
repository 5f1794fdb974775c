/* SPDX-License-Identifier: GPL-2.0 */
/* As much of the kernel's lists as the device's files use. */
#ifndef BLOOM_USERSPACE_LIST_H
#define BLOOM_USERSPACE_LIST_H

struct list_head {
	struct list_head *next, *prev;
};

static inline void list_add(struct list_head *entry, struct list_head *head)
{
	*entry = (struct list_head){ head->next, head };
	head->next->prev = entry;
	head->next = entry;
}

static inline void list_del(struct list_head *entry)
{
	entry->prev->next = entry->next;
	entry->next->prev = entry->prev;
}

#define LIST_HEAD_INIT(head)			{ &(head), &(head) }
#define INIT_LIST_HEAD(head)			(*(head) = (struct list_head){ head, head })
#define list_move(entry, head)			(list_del(entry), list_add(entry, head))
#define list_is_singular(head)	((head)->next != (head) && (head)->next == (head)->prev)
#define list_first_entry(head, type, link)	container_of((head)->next, type, link)
#define list_walk(at, then, head, link, way)						\
	for (struct list_head *_at = (head)->way, *_then = _at->way;			\
	     _at != (head) && (at = container_of(_at, typeof(*at), link), (void)&then, 1);	\
	     _at = _then, _then = _at->way)
#define list_for_each_entry_safe(at, then, head, link)	list_walk(at, then, head, link, next)
#define list_for_each_entry_reverse(at, head, link)	list_walk(at, at, head, link, prev)
#define list_for_each_entry_safe_reverse(at, then, head, link) \
	list_walk(at, then, head, link, prev)

#endif /* BLOOM_USERSPACE_LIST_H */
