// SPDX-License-Identifier: GPL-2.0
/*
 * Ask, then cat: the answers that a write-only file leaves when it is closed.
 *
 * A shell opens the device once to ask, and again to read, often from two
 * processes of its own. So the answers wait in a parcel, addressed to the
 * process that opened the first file or else to its nearest living ancestor,
 * and a reader collects the parcel that is nearest among its own ancestors.
 */
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/pid_namespace.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "caller.h"
#include "parcel.h"

#define LIFETIME	(60 * HZ)
#define USER_PARCELS	1024
#define USER_BYTES	SZ_32M

struct bloom_parcel {
	struct hlist_node link;
	const struct bloom_filter *filter;
	kuid_t user;
	unsigned long expires;
	unsigned int distance;	/* from the reader that is looking */
	int err;
	struct bloom_answers answers;
	struct bloom_lineage lineage;	/* of the opener */
};

/* By user, newest first. */
static DEFINE_HASHTABLE(parcels, 6);
static DEFINE_MUTEX(parcels_lock);

static void bloom_parcel_sweep(struct work_struct *work);
static DECLARE_DELAYED_WORK(sweeper, bloom_parcel_sweep);

/* An empty parcel from the current process. */
struct bloom_parcel *bloom_parcel_create(const struct bloom_filter *filter)
{
	struct bloom_parcel *parcel = kzalloc(sizeof(*parcel), GFP_KERNEL_ACCOUNT);

	if (!parcel)
		return NULL;
	parcel->filter = filter;
	parcel->user = current_euid();
	bloom_answers_init(&parcel->answers, BLOOM_MAX_UNREAD);
	bloom_lineage_init(&parcel->lineage);
	return parcel;
}

struct bloom_answers *bloom_parcel_answers(struct bloom_parcel *parcel)
{
	return &parcel->answers;
}

void bloom_parcel_destroy(struct bloom_parcel *parcel)
{
	hash_del(&parcel->link);
	bloom_lineage_destroy(&parcel->lineage);
	bloom_answers_destroy(&parcel->answers);
	kfree(parcel);
}

static struct pid *opener_of(const struct bloom_parcel *parcel)
{
	return parcel->lineage.processes[0];
}

static bool expired(const struct bloom_parcel *parcel)
{
	return time_after_eq(jiffies, parcel->expires);
}

/* Discard what has expired, and everything of @filter. Returns true if any parcel remains. */
static bool discard(const struct bloom_filter *filter)
{
	struct bloom_parcel *parcel;
	struct hlist_node *next;
	bool remain;
	int bucket;

	mutex_lock(&parcels_lock);
	hash_for_each_safe(parcels, bucket, next, parcel, link) {
		if (expired(parcel) || parcel->filter == filter)
			bloom_parcel_destroy(parcel);
		cond_resched();
	}
	remain = !hash_empty(parcels);
	mutex_unlock(&parcels_lock);
	return remain;
}

static void bloom_parcel_sweep(struct work_struct *work)
{
	if (discard(NULL))
		schedule_delayed_work(&sweeper, LIFETIME / 4);
}

void bloom_parcel_forget(const struct bloom_filter *filter)
{
	discard(filter);
}

void bloom_parcel_exit(void)
{
	cancel_delayed_work_sync(&sweeper);
}

/* Leave @parcel to be collected, with @err to follow its answers. A user's oldest make way. */
void bloom_parcel_leave(struct bloom_parcel *parcel, int err)
{
	size_t count = 1, bytes = parcel->answers.size;
	struct bloom_parcel *old;
	struct hlist_node *next;

	parcel->err = err;
	parcel->expires = jiffies + LIFETIME;
	mutex_lock(&parcels_lock);
	hash_for_each_possible_safe(parcels, old, next, link, __kuid_val(parcel->user)) {
		if (!uid_eq(old->user, parcel->user))
			continue;
		if ((old->filter == parcel->filter && opener_of(old) == opener_of(parcel)) ||
		    ++count > USER_PARCELS) {
			bloom_parcel_destroy(old);
		} else if (bytes + old->answers.size > USER_BYTES) {
			/* Its reader is told so, and does not go on to somebody else's. */
			bloom_answers_destroy(&old->answers);
			bloom_answers_init(&old->answers, 0);
			old->err = -ENOBUFS;
		} else {
			bytes += old->answers.size;
		}
	}
	hash_add(parcels, &parcel->link, __kuid_val(parcel->user));
	mutex_unlock(&parcels_lock);
	schedule_delayed_work(&sweeper, LIFETIME);
}

/* How many generations above the current process @parcel's owner is, or BLOOM_UNRELATED. */
static unsigned int distance(const struct bloom_parcel *parcel)
{
	/* Every container descends from the host's init, which inherits what nobody collects. */
	if (ns_of_pid(opener_of(parcel)) != task_active_pid_ns(current))
		return BLOOM_UNRELATED;
	return bloom_ancestor_distance(bloom_lineage_heir(&parcel->lineage));
}

/* Take the current process's parcel, and the *@err that follows it. Fails with ERR_PTR(). */
struct bloom_parcel *bloom_parcel_collect(const struct bloom_filter *filter, int *err)
{
	struct bloom_parcel *parcel, *found = ERR_PTR(-ENODATA);
	unsigned int nearest = BLOOM_UNRELATED, count = 0;
	kuid_t user = current_euid();
	struct hlist_node *next;

	mutex_lock(&parcels_lock);
	hash_for_each_possible(parcels, parcel, link, __kuid_val(user)) {
		bool mine = uid_eq(parcel->user, user) && parcel->filter == filter;

		/* Noted, since an owner may exit between this pass and the next. */
		parcel->distance = mine && !expired(parcel) ? distance(parcel) : BLOOM_UNRELATED;
		if (parcel->distance < nearest)
			count = 0;
		nearest = min(nearest, parcel->distance);
		count += nearest < BLOOM_UNRELATED && parcel->distance == nearest;
		cond_resched();
	}
	hash_for_each_possible_safe(parcels, parcel, next, link, __kuid_val(user)) {
		if (!count || parcel->distance != nearest)
			continue;
		if (count == 1) {
			hash_del(&parcel->link);
			found = parcel;
			*err = parcel->err;
		} else {
			bloom_parcel_destroy(parcel);
			found = ERR_PTR(-ENOTUNIQ);
		}
	}
	mutex_unlock(&parcels_lock);
	return found;
}
