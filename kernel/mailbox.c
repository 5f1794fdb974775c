// SPDX-License-Identifier: GPL-2.0
/*
 * Ask, then cat: the answers that a write-only file leaves when it is closed.
 *
 * A shell opens the device once to ask, and again to read, often from two
 * processes of its own. So the answers wait in a mailbox, addressed to the
 * process that opened the first file or else to its nearest living ancestor,
 * and a reader collects the mailbox that is nearest among its own ancestors.
 */
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "mailbox.h"
#include "writers.h"

#define LIFETIME	(60 * HZ)
#define USER_MAILBOXES	1024
#define USER_BYTES	SZ_32M
#define MAX_OWNERS	32
#define UNRELATED	UINT_MAX

/* Under RCU. The chain of parents ends at the idle task, whose pid is 0. */
#define for_each_ancestor(task, from) \
	for (task = (from); task->pid; task = rcu_dereference(task->real_parent))

struct bloom_mailbox {
	struct hlist_node link;
	const struct bloom_filter *filter;
	kuid_t user;
	unsigned long expires;
	unsigned int distance;	/* from the reader that is looking */
	int err;
	struct bloom_answers answers;
	struct pid *owners[MAX_OWNERS];	/* the opener, and its ancestors */
};

/* By user, newest first. */
static DEFINE_HASHTABLE(mailboxes, 6);
static DEFINE_MUTEX(mailboxes_lock);

static void bloom_mailbox_sweep(struct work_struct *work);
static DECLARE_DELAYED_WORK(sweeper, bloom_mailbox_sweep);

/* The ancestors are noted at the first question, since an orphan gets another parent. */
struct bloom_mailbox *bloom_mailbox_create(const struct bloom_filter *filter, struct pid *opener,
					   kuid_t user)
{
	struct bloom_mailbox *mailbox;
	struct task_struct *task;
	int i = 1;

	mailbox = kzalloc(sizeof(*mailbox), GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);
	mailbox->filter = filter;
	mailbox->user = user;
	mailbox->owners[0] = get_pid(opener);
	rcu_read_lock();
	task = pid_task(opener, PIDTYPE_TGID);
	if (!task)
		task = current;
	for_each_ancestor(task, rcu_dereference(task->real_parent)) {
		mailbox->owners[i] = get_task_pid(task, PIDTYPE_TGID);
		if (mailbox->owners[i] && ++i == MAX_OWNERS)
			break;
	}
	rcu_read_unlock();
	return mailbox;
}

static void destroy(struct bloom_mailbox *mailbox)
{
	int i;

	hash_del(&mailbox->link);
	for (i = 0; i < MAX_OWNERS; i++)
		put_pid(mailbox->owners[i]);
	bloom_answers_destroy(&mailbox->answers);
	kfree(mailbox);
}

static bool expired(const struct bloom_mailbox *mailbox)
{
	return time_after_eq(jiffies, mailbox->expires);
}

/* Discard what has expired, and everything of @filter. Returns true if any mailbox remains. */
static bool discard(const struct bloom_filter *filter)
{
	struct bloom_mailbox *mailbox;
	struct hlist_node *next;
	bool remain;
	int bucket;

	mutex_lock(&mailboxes_lock);
	hash_for_each_safe(mailboxes, bucket, next, mailbox, link) {
		if (expired(mailbox) || mailbox->filter == filter)
			destroy(mailbox);
		cond_resched();
	}
	remain = !hash_empty(mailboxes);
	mutex_unlock(&mailboxes_lock);
	return remain;
}

static void bloom_mailbox_sweep(struct work_struct *work)
{
	if (discard(NULL))
		schedule_delayed_work(&sweeper, LIFETIME / 4);
}

void bloom_mailbox_forget(const struct bloom_filter *filter)
{
	discard(filter);
}

void bloom_mailbox_exit(void)
{
	cancel_delayed_work_sync(&sweeper);
}

/* Leave @mailbox with what @answers holds, and @err to follow. A user's oldest make way. */
void bloom_mailbox_leave(struct bloom_mailbox *mailbox, struct bloom_answers *answers, int err)
{
	size_t count = 1, bytes = answers->size;
	struct bloom_mailbox *old;
	struct hlist_node *next;

	if (!err && !bloom_answers_unread(answers)) {
		destroy(mailbox);
		return;
	}
	swap(mailbox->answers, *answers);
	mailbox->err = err;
	mailbox->expires = jiffies + LIFETIME;
	mutex_lock(&mailboxes_lock);
	hash_for_each_possible_safe(mailboxes, old, next, link, __kuid_val(mailbox->user)) {
		bool superseded;

		if (!uid_eq(old->user, mailbox->user))
			continue;
		superseded = old->filter == mailbox->filter && old->owners[0] == mailbox->owners[0];
		if (!superseded)
			count++;
		if (superseded || count > USER_MAILBOXES) {
			destroy(old);
		} else if (bytes + old->answers.size > USER_BYTES) {
			/* It stays with an error, or its reader would collect another's. */
			bloom_answers_destroy(&old->answers);
			bloom_answers_init(&old->answers, 0);
			old->err = -ENOBUFS;
		} else {
			bytes += old->answers.size;
		}
	}
	hash_add(mailboxes, &mailbox->link, __kuid_val(mailbox->user));
	mutex_unlock(&mailboxes_lock);
	schedule_delayed_work(&sweeper, LIFETIME);
}

/* Under RCU: the first of @mailbox's owners that still lives, or NULL. */
static struct task_struct *living_owner(const struct bloom_mailbox *mailbox)
{
	int i;

	for (i = 0; i < MAX_OWNERS; i++) {
		struct task_struct *task = pid_task(mailbox->owners[i], PIDTYPE_TGID);

		if (task && !bloom_process_exited(task))
			return task;
	}
	return NULL;
}

/* How many generations above the current process the living owner is, or UNRELATED. */
static unsigned int distance(const struct bloom_mailbox *mailbox)
{
	unsigned int generations = 0, found = UNRELATED;
	struct task_struct *task, *owner;

	/* The host's init is an ancestor of every container, which must not get its mailboxes. */
	if (ns_of_pid(mailbox->owners[0]) != task_active_pid_ns(current))
		return UNRELATED;
	rcu_read_lock();
	owner = living_owner(mailbox);
	for_each_ancestor(task, current) {
		if (owner && same_thread_group(task, owner)) {
			found = generations;
			break;
		}
		generations++;
	}
	rcu_read_unlock();
	return found;
}

/* Move the current process's mailbox into the empty @answers. *@last gets the error after them. */
int bloom_mailbox_collect(const struct bloom_filter *filter, struct bloom_answers *answers,
			  int *last)
{
	unsigned int nearest = UNRELATED, count = 0;
	struct bloom_mailbox *mailbox;
	kuid_t user = current_euid();
	struct hlist_node *next;

	mutex_lock(&mailboxes_lock);
	hash_for_each_possible(mailboxes, mailbox, link, __kuid_val(user)) {
		bool mine = uid_eq(mailbox->user, user) && mailbox->filter == filter;

		/* The distance is kept, since an owner may exit before the second pass. */
		mailbox->distance = mine && !expired(mailbox) ? distance(mailbox) : UNRELATED;
		if (mailbox->distance < nearest) {
			nearest = mailbox->distance;
			count = 1;
		} else if (mailbox->distance == nearest && nearest != UNRELATED) {
			count++;
		}
		cond_resched();
	}
	hash_for_each_possible_safe(mailboxes, mailbox, next, link, __kuid_val(user)) {
		if (!count || mailbox->distance != nearest)
			continue;
		if (count == 1) {
			swap(mailbox->answers, *answers);
			*last = mailbox->err;
		}
		destroy(mailbox);
	}
	mutex_unlock(&mailboxes_lock);
	if (!count)
		return -ENODATA;
	return count == 1 ? 0 : -ENOTUNIQ;
}
