// SPDX-License-Identifier: GPL-2.0
/* Handles of live filters. A single question looks at a mapping, and all else is an ioctl. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "control.h"
#include "error.h"
#include "figures.h"
#include "fork.h"
#include "items.h"
#include "mapping.h"
#include "node.h"

struct live {
	struct kbloom handle;
	struct kb_mapping mapping;
	struct kb_node node;
};

static struct live *live_of(struct kbloom *handle)
{
	return container_of(handle, struct live, handle);
}

static int fd_of(struct kbloom *handle)
{
	return live_of(handle)->node.fd;
}

/* One call for the rest of @batch. It may stop short, and fails only if it has done nothing. */
static int run_some(struct kbloom *handle, struct kbloom_batch *batch)
{
	struct bloom_batch_args args = kb_batch_rest(batch);

	while (ioctl(fd_of(handle), BLOOM_IOC_BATCH, &args)) {
		if (errno == EBADF)
			return kb_no_permission(-EBADF, "write to", handle->name);
		if (errno != EINTR)
			return kb_refused(handle, batch->op, -errno);
	}
	batch->done += args.done;
	batch->done_size += args.done_size;
	return 0;
}

static noinline int one_by_ioctl(struct kbloom *handle, int op, const void *item, size_t size)
{
	u8 answer = 0;
	struct kbloom_batch batch = {
		.op = op,
		.width = size,
		/* The empty item is a separator alone. */
		.text = size ? item : "",
		.size = size ?: 1,
		.answers = &answer,
		.answers_size = 1,
	};

	return run_some(handle, &batch) ?: answer & 1;
}

static int live_ask(struct kbloom *handle, const void *item, u32 size)
{
	int result = kb_mapping_ask(&live_of(handle)->mapping, item, size);

	return result == KB_UNMAPPED ? one_by_ioctl(handle, KBLOOM_ASK, item, size) : result;
}

static int live_run(struct kbloom *handle, struct kbloom_batch *batch)
{
	bool answered = bloom_op(batch->op) & BLOOM_ANSWERS;
	int err;

	/* The ioctl's answers begin a byte, so after a short call single items fill up the last. */
	do
		err = answered && batch->done % 8 ?
		      kb_run_singly(handle, batch, ALIGN(batch->done, 8), one_by_ioctl) :
		      run_some(handle, batch);
	while (!err && batch->done_size < batch->size);
	return err;
}

static int live_stats(struct kbloom *handle, struct kbloom_stats *stats)
{
	struct bloom_stats figures;

	if (!ioctl(fd_of(handle), BLOOM_IOC_STATS, &figures)) {
		kb_convert_stats(stats, &figures);
		stats->live = true;
		return 0;
	}
	if (errno == ENOTTY)
		return kb_module_too_old();
	return kb_fail_system(-errno, "cannot read the statistics of %s", handle->name);
}

static int control(struct kbloom *handle, unsigned long command, u64 flags)
{
	return kb_control(fd_of(handle), command, &(struct bloom_control_args){ .flags = flags });
}

static int live_clear(struct kbloom *handle)
{
	return control(handle, BLOOM_IOC_CLEAR, 0);
}

static int live_seal(struct kbloom *handle, bool sealed)
{
	return control(handle, sealed ? BLOOM_IOC_SEAL : BLOOM_IOC_UNSEAL, 0);
}

static int live_load(struct kbloom *handle, int fd)
{
	return kb_control_send(fd_of(handle), BLOOM_IOC_LOAD, &(struct bloom_control_args){ }, fd);
}

static int live_merge(struct kbloom *handle, struct kbloom *other, bool force)
{
	return kb_control_merge(fd_of(handle), other, force);
}

static int live_write(struct kbloom *handle, struct kb_output *output)
{
	return kb_control_save(fd_of(handle), output);
}

static struct bloom_table *live_pin(struct kbloom *handle)
{
	return kb_control_copy(fd_of(handle));
}

static void live_destroy(struct kbloom *handle)
{
	struct live *live = live_of(handle);

	kb_mapping_destroy(&live->mapping);
	close(live->node.fd);
	free(live);
}

static const struct kb_sort live_sort = {
	.ask = live_ask,
	.change = one_by_ioctl,
	.run = live_run,
	.stats = live_stats,
	.clear = live_clear,
	.seal = live_seal,
	.load = live_load,
	.merge = live_merge,
	.write = live_write,
	.pin = live_pin,
	.destroy = live_destroy,
};

struct kbloom *kbloom_open(const char *name)
{
	struct live *live = calloc(1, sizeof(*live));
	int err = live ? kb_node_open(&live->node, name ?: "") : kb_no_memory();

	if (err) {
		free(live);
		return kb_null(err);
	}
	kb_mapping_init(&live->mapping, live->node.fd);
	live->handle = (struct kbloom){ &live_sort, live->node.path, &live->mapping.lock };
	kb_enlist(&live->handle);
	return &live->handle;
}

static int check_live(const struct kbloom *handle)
{
	if (handle->sort == &live_sort)
		return 0;
	return kb_fail(-EOPNOTSUPP, "this is for live filters, and %s is not one", handle->name);
}

int kbloom_set_owner(struct kbloom *filter, int64_t uid)
{
	int err = check_live(filter);

	if (err)
		return err;
	if (uid < -1 || uid >= BLOOM_NO_OWNER)
		return kb_fail(-EINVAL, "%lld is not a user's number", (s64)uid);
	if (!ioctl(fd_of(filter), BLOOM_IOC_SET_OWNER, &(u32){ uid }))
		return 0;
	if (errno == EPERM)
		return kb_fail(-EPERM, "only root (CAP_SYS_ADMIN) can set a filter's owner");
	if (errno == ENOTTY)
		return kb_module_too_old();
	return kb_fail_system(-errno, "cannot set the owner of %s", filter->name);
}

int kbloom_suspend(struct kbloom *filter, unsigned int flags)
{
	return check_live(filter) ?: kb_check_flags(flags, KBLOOM_DISCARD) ?:
	       control(filter, BLOOM_IOC_SUSPEND, flags ? BLOOM_SUSPEND_DISCARD : 0);
}

int kbloom_resume(struct kbloom *filter)
{
	return check_live(filter) ?: control(filter, BLOOM_IOC_RESUME, 0);
}
