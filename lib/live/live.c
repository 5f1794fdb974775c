// SPDX-License-Identifier: GPL-2.0
/* Handles of live filters. A single question looks at a mapping, and all else is an ioctl. */
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "../descriptor.h"
#include "../error.h"
#include "../file/locks.h"
#include "../items.h"
#include "../stats.h"
#include "mapping.h"
#include "node.h"

#define COPY_BYTES	SZ_256K
#define SEND_BYTES	(8 * SZ_2M)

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

static int check_abi(struct kbloom *handle)
{
	return kb_node_check_abi(&live_of(handle)->node);
}

/* Do the ioctl @command, which does @op to items. It fails only if it has done none of them. */
static int call_with_items(struct kbloom *handle, unsigned long command, int op, void *args)
{
	while (ioctl(fd_of(handle), command, args)) {
		if (errno == EBADF)
			return kb_no_permission(-EBADF, "write to", handle->name);
		if (errno != EINTR)
			return kb_refused(handle, op, -errno);
	}
	return 0;
}

/* One call for the rest of @batch's text. It may stop short. */
static int run_some_text(struct kbloom *handle, struct kbloom_batch *batch)
{
	struct bloom_batch_args args = kb_batch_rest(batch);
	int err = call_with_items(handle, BLOOM_IOC_BATCH, batch->op, &args);

	if (err)
		return err;
	batch->done += args.done;
	batch->done_size += args.done_size;
	return 0;
}

/* Returns the filter's fold, or an error. */
static int fold_of(struct kbloom *handle)
{
	int fold = kb_mapping_fold(&live_of(handle)->mapping);

	if (fold < 0)
		return kb_fail_system(fold, "cannot read the statistics of %s", handle->name);
	if (fold >= BLOOM_FOLDS)
		return kb_fail(-EPROTONOSUPPORT, "%s has a fold of a later release", handle->name);
	return fold;
}

static noinline int one_by_ioctl(struct kbloom *handle, int op, const void *item, size_t size)
{
	u8 answer = 0;
	struct kbloom_batch batch = {
		.op = op,
		.width = size,
		.text = item,
		.size = size,
		.answers = &answer,
		.answers_size = 1,
	};
	int err, fold = fold_of(handle);

	if (unlikely(fold))
		return fold < 0 ? fold : kb_run_one(handle, op, item, size, fold);
	/* A width of 0 means that a NUL ends each item, so the empty item is a NUL alone. */
	if (!size) {
		batch.text = "";
		batch.size = 1;
	}
	err = run_some_text(handle, &batch);
	return err ? err : answer & 1;
}

static int live_ask(struct kbloom *handle, const void *item, u32 size)
{
	int result = kb_mapping_ask(&live_of(handle)->mapping, item, size, BLOOM_FOLD_NONE);

	return result == KB_UNMAPPED ? one_by_ioctl(handle, KBLOOM_ASK, item, size) : result;
}

/* An ioctl's answers start at a whole byte, but a short call may have ended within one. */
static bool answers_are_unaligned(const struct kbloom_batch *batch)
{
	return (bloom_op(batch->op) & BLOOM_ANSWERS) && batch->done % 8;
}

/* Do only as many items of @batch's text as fill up the last byte of its answers. */
static int fill_byte(struct kbloom *handle, struct kbloom_batch *batch)
{
	struct kbloom_batch few = *batch;
	size_t wanted = 8 - batch->done % 8, left = batch->size - batch->done_size;
	u8 answers = 0;
	int err;

	few.text += batch->done_size;
	if (batch->width) {
		few.size = min(left, wanted * batch->width);
	} else {
		size_t found;
		u32 ends[8];

		few.size = min_t(size_t, left, INT_MAX);
		found = kbloom_find_lines(few.text, few.size, batch->separator, ends, wanted);
		if (found)
			few.size = ends[found - 1];
	}
	few.answers = &answers;
	few.answers_size = 1;
	few.done = 0;
	few.done_size = 0;
	err = run_some_text(handle, &few);
	batch->answers[batch->done / 8] |= answers << batch->done % 8;
	batch->done += few.done;
	batch->done_size += few.done_size;
	return err;
}

/* This goes on from the batch's done and done_size. */
static int run_text(struct kbloom *handle, struct kbloom_batch *batch)
{
	int err;

	do {
		if (answers_are_unaligned(batch))
			err = fill_byte(handle, batch);
		else
			err = run_some_text(handle, batch);
	} while (!err && batch->done_size < batch->size);
	return err;
}

/* One call for the items of @column from @first on, which are @batch's next. It may stop short. */
static int run_some_column(struct kbloom *handle, struct kbloom_batch *batch,
			   const struct bloom_column *column, size_t first)
{
	struct bloom_batch_args rest = kb_batch_rest(batch);
	struct bloom_column_args args = {
		.data = (uintptr_t)column->data,
		.data_size = column->size,
		.offsets = (uintptr_t)(column->offsets + first),
		.lengths = column->lengths ? (uintptr_t)(column->lengths + first) : 0,
		.count = column->count - first,
		.answers = rest.answers,
		.answers_size = rest.answers_size,
		.op = batch->op,
	};
	bool unaligned = answers_are_unaligned(batch);
	u8 bits[KB_GATHERED_ITEMS / 8 + 1] = { };
	int err;

	if (unaligned) {
		/* This count ends at a whole byte, so that the next call can answer in place. */
		args.count = min_t(u64, args.count, KB_GATHERED_ITEMS - batch->done % 8);
		args.answers = (uintptr_t)bits;
		args.answers_size = sizeof(bits);
	}
	err = call_with_items(handle, BLOOM_IOC_COLUMN, batch->op, &args);
	if (err)
		return err;
	if (unaligned)
		kb_append_answers(batch, bits, args.done);
	batch->done += args.done;
	return 0;
}

static int run_column(struct kbloom *handle, struct kb_items *items)
{
	int err = 0;

	while (!err && items->batch.done < items->count)
		err = run_some_column(handle, &items->batch, &items->column, items->batch.done);
	return err;
}

static int run_array(struct kbloom *handle, struct kb_items *items)
{
	struct kb_gathered *gathered = malloc(sizeof(*gathered));
	int err = gathered ? 0 : kb_no_memory();

	while (!err && items->batch.done < items->count) {
		struct bloom_column column = kb_gather(items, gathered);

		err = run_some_column(handle, &items->batch, &column, 0);
	}
	free(gathered);
	return err;
}

/* A single question that has been folded comes as a column. Returns false if it needs the ioctl. */
static bool ask_folded(struct kbloom *handle, struct kb_items *items)
{
	const struct bloom_column *column = &items->column;
	int answer;

	if (!items->fold || items->form != KB_COLUMN || items->batch.op != KBLOOM_ASK ||
	    items->count != 1 || !items->batch.answers_size || column->offsets[0] ||
	    bloom_column_length(column, 0) != column->size || column->size > BLOOM_MAX_ITEM)
		return false;
	answer = kb_mapping_ask(&live_of(handle)->mapping, column->data, column->size, items->fold);
	if (answer == KB_UNMAPPED)
		return false;
	items->batch.answers[0] = answer;
	items->batch.done = 1;
	return true;
}

static int live_run(struct kbloom *handle, struct kb_items *items)
{
	int fold = fold_of(handle);
	int err = fold < 0 ? fold : kb_match_fold(items, fold);

	if (err || ask_folded(handle, items))
		return err;
	if (items->form == KB_TEXT)
		return run_text(handle, &items->batch);
	err = check_abi(handle);
	if (err)
		return err;
	return items->form == KB_COLUMN ? run_column(handle, items) : run_array(handle, items);
}

static int live_begin_turn(struct kbloom *handle, bool wait, u64 *room)
{
	while (ioctl(fd_of(handle), BLOOM_IOC_BEGIN_TURN, room)) {
		if (errno == EBADF)
			return kb_no_permission(-EBADF, "write to", handle->name);
		if (errno != EINTR)
			return kb_fail_system(-errno, "cannot take the turn of %s", handle->name);
	}
	return 0;
}

static int live_end_turn(struct kbloom *handle)
{
	if (!ioctl(fd_of(handle), BLOOM_IOC_END_TURN))
		return 0;
	return kb_fail(-ETIMEDOUT, "the turn of %s has lapsed", handle->name);
}

static int live_stats(struct kbloom *handle, struct kbloom_stats *stats)
{
	struct bloom_stats told;

	if (!ioctl(fd_of(handle), BLOOM_IOC_STATS, &told)) {
		kb_convert_stats(stats, &told);
		stats->live = true;
		return 0;
	}
	return kb_fail_system(-errno, "cannot read the statistics of %s", handle->name);
}

/* Returns the ioctl's result. */
static int control(int fd, unsigned long command, struct bloom_control_args *args)
{
	int result;

	do
		result = ioctl(fd, command, args);
	while (result < 0 && errno == EINTR);
	if (result >= 0)
		return result;
	if (*args->why)
		return kb_fail(-errno, "%.*s", (int)sizeof(args->why), args->why);
	if (errno == EPERM)
		return kb_fail(-EPERM, "this needs root (CAP_SYS_ADMIN)");
	return kb_fail_system(-errno, "the bloom module refuses");
}

/* Returns the descriptor that the snapshot travels through. */
static int begin_transfer(int fd, unsigned long command, struct bloom_control_args *args)
{
	int transfer = control(fd, command, args);

	if (transfer < 0)
		return transfer;
	transfer = kb_above_stdio(transfer);
	return transfer < 0 ? kb_fail_system(transfer, "cannot move a snapshot") : transfer;
}

/* Pass all that is left in @from on to @output. */
static int copy(int from, struct kb_output *output)
{
	u8 *buffer = malloc(COPY_BYTES);
	int err = buffer ? 0 : kb_no_memory();
	ssize_t got;

	while (!err && (got = kb_read(from, buffer, COPY_BYTES)))
		err = got < 0 ? kb_read_failed(got, NULL) : kb_output_put(output, buffer, got);
	free(buffer);
	return err;
}

/*
 * End a transfer whose writing gave @err. If the module has refused a write, the commit is
 * still made, since it fails with the module's sentence about why.
 */
static int end_sending(struct kb_output *output, int err)
{
	if (!err || output->failed)
		err = control(output->fd, BLOOM_IOC_COMMIT, &(struct bloom_control_args){ });
	close(output->fd);
	return err;
}

struct sending {
	int fd;
	unsigned long command;
	struct bloom_control_args *args;
	int from;
};

static int send_once(void *context)
{
	const struct sending *sending = context;
	int from = sending->from;
	struct kb_output output = { .size = kb_bytes_left(from) };
	ssize_t sent;

	/* Told the size, the module refuses a cut file before it allocates anything. */
	sending->args->size = output.size;
	output.fd = begin_transfer(sending->fd, sending->command, sending->args);
	if (output.fd < 0)
		return output.fd;
	/*
	 * sendfile() spares a copy, but cannot read a pipe, or tell which side has failed.
	 * So copy() goes on from wherever it stops.
	 */
	while (output.size && (sent = sendfile(output.fd, from, NULL, SEND_BYTES)) > 0) {
		output.done += sent;
		kb_progress(output.done, output.size);
	}
	return end_sending(&output, copy(from, &output));
}

/* Do a @command that takes the snapshot in @from. */
static int send_snapshot(int fd, unsigned long command, struct bloom_control_args *args, int from)
{
	struct sending sending = { fd, command, args, from };
	off_t start = lseek(from, 0, SEEK_CUR);
	u8 flags = 0;
	int result;

	/*
	 * The module cannot see the writers of a file that is in use, and would excuse damage as
	 * the work of a power cut. So such a file is verified here first.
	 */
	if (kb_read_at(from, &flags, 1, start + BLOOM_FLAGS_OFFSET) > 0 && (flags & BLOOM_IN_USE)) {
		result = kbloom_verify(from);
		if (result < 0)
			return result;
		if (lseek(from, start, SEEK_SET) < 0)
			return kb_read_failed(-errno, NULL);
	}
	return kb_read_steadily(from, NULL, send_once, &sending);
}

static int manage(struct kbloom *handle, unsigned long command, u64 flags)
{
	return control(fd_of(handle), command, &(struct bloom_control_args){ .flags = flags });
}

static int live_clear(struct kbloom *handle)
{
	return manage(handle, BLOOM_IOC_CLEAR, 0);
}

static int live_seal(struct kbloom *handle, bool sealed)
{
	return manage(handle, sealed ? BLOOM_IOC_SEAL : BLOOM_IOC_UNSEAL, 0);
}

static int live_set_fold(struct kbloom *handle, u32 fold)
{
	return kb_fail(-EOPNOTSUPP, "%s is live, and gets its fold when it is made or loaded",
		       handle->name);
}

static int live_load(struct kbloom *handle, int fd)
{
	return send_snapshot(fd_of(handle), BLOOM_IOC_LOAD, &(struct bloom_control_args){ }, fd);
}

static int live_merge(struct kbloom *handle, struct kbloom *other, bool force)
{
	struct bloom_control_args args = { .flags = force ? BLOOM_MERGE_FORCE : 0 };
	struct kb_output output = { .fd = begin_transfer(fd_of(handle), BLOOM_IOC_MERGE, &args) };

	return output.fd < 0 ? output.fd : end_sending(&output, other->ops->write(other, &output));
}

static int live_write(struct kbloom *handle, struct kb_output *output)
{
	struct bloom_control_args args = { };
	int err, from = begin_transfer(fd_of(handle), BLOOM_IOC_SAVE, &args);

	if (from < 0)
		return from;
	err = kb_output_begin(output, args.size) ?: copy(from, output);
	close(from);
	return err;
}

static struct bloom_table *live_pin(struct kbloom *handle, struct bloom_allocator *alloc)
{
	int from = begin_transfer(fd_of(handle), BLOOM_IOC_SAVE, &(struct bloom_control_args){ });
	struct bloom_table *table;

	if (from < 0)
		return ERR_PTR(from);
	table = kb_input_table(&(struct kb_input){ .fd = from }, alloc);
	close(from);
	return table;
}

static int live_destroy(struct kbloom *handle)
{
	struct live *live = live_of(handle);

	kb_mapping_destroy(&live->mapping);
	close(live->node.fd);
	free(live);
	return 0;
}

static const struct kb_ops live_ops = {
	.ask = live_ask,
	.change = one_by_ioctl,
	.run = live_run,
	.begin_turn = live_begin_turn,
	.end_turn = live_end_turn,
	.stats = live_stats,
	.clear = live_clear,
	.seal = live_seal,
	.set_fold = live_set_fold,
	.load = live_load,
	.merge = live_merge,
	.write = live_write,
	.pin = live_pin,
	.destroy = live_destroy,
};

struct kbloom *kbloom_open(const char *name)
{
	struct live *live = calloc(1, sizeof(*live));
	int err;

	if (!live)
		return kb_null(kb_no_memory());
	err = kb_node_open(&live->node, name ? name : "");
	if (err) {
		free(live);
		return kb_null(err);
	}
	kb_mapping_init(&live->mapping, live->node.fd);
	live->handle = (struct kbloom){
		.ops = &live_ops, .name = live->node.path, .lock = &live->mapping.lock,
	};
	kb_enlist(&live->handle);
	return &live->handle;
}

static int check_live(const struct kbloom *handle)
{
	if (handle->ops == &live_ops)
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
	return kb_fail_system(-errno, "cannot set the owner of %s", filter->name);
}

int kbloom_suspend(struct kbloom *filter, unsigned int flags)
{
	return check_live(filter) ?: kb_check_flags(flags, KBLOOM_DISCARD) ?:
	       manage(filter, BLOOM_IOC_SUSPEND, flags ? BLOOM_SUSPEND_DISCARD : 0);
}

int kbloom_resume(struct kbloom *filter)
{
	return check_live(filter) ?: manage(filter, BLOOM_IOC_RESUME, 0);
}

static int set_words(struct bloom_control_args *args, const char *words)
{
	if (words && snprintf(args->words, sizeof(args->words), "%s", words) >= sizeof(args->words))
		return kb_fail(-EINVAL, "the sizing words are longer than %zu bytes",
			       sizeof(args->words) - 1);
	return 0;
}

int kbloom_allow_bpf(struct kbloom *filter, bool allowed)
{
	int err = check_live(filter) ?: check_abi(filter);

	if (err || !ioctl(fd_of(filter), BLOOM_IOC_SET_BPF, &(u32){ allowed }))
		return err;
	if (errno == EPERM)
		return kb_fail(-EPERM, "only root (CAP_SYS_ADMIN) can let BPF programs change a filter");
	if (errno == ENOMEM)
		return kb_fail(-ENOMEM, BLOOM_NO_SPARE);
	return kb_fail_system(-errno, "cannot let BPF programs change %s", filter->name);
}

int kbloom_set_checkpoint(struct kbloom *filter, uint64_t seconds)
{
	int err = check_live(filter) ?: check_abi(filter);

	if (err || !ioctl(fd_of(filter), BLOOM_IOC_SET_CHECKPOINT, &seconds))
		return err;
	return kb_fail_system(-errno, "cannot note the checkpoint of %s", filter->name);
}

int kbloom_resize(struct kbloom *filter, const char *words)
{
	struct bloom_control_args args = { };

	return check_live(filter) ?: check_abi(filter) ?: set_words(&args, words) ?:
	       control(fd_of(filter), BLOOM_IOC_RESIZE, &args);
}

/* Do a @command about the filter of that @name, through the default filter's node. */
static int control_by_name(unsigned long command, const char *name, const char *words, int from)
{
	struct bloom_control_args args = { };
	struct kb_node node;
	int err;

	err = set_words(&args, words) ?: kb_check_name(name) ?: kb_node_open(&node, "");
	if (err)
		return err;
	snprintf(args.name, sizeof(args.name), "%s", name);
	if (command == BLOOM_IOC_CREATE_FROM)
		err = send_snapshot(node.fd, command, &args, from);
	else
		err = control(node.fd, command, &args);
	close(node.fd);
	return err;
}

int kbloom_create(const char *name, const char *words)
{
	return control_by_name(BLOOM_IOC_CREATE, name, words, -1);
}

int kbloom_create_from(const char *name, int fd)
{
	return control_by_name(BLOOM_IOC_CREATE_FROM, name, "", fd);
}

int kbloom_remove(const char *name)
{
	return control_by_name(BLOOM_IOC_REMOVE, name, "", -1);
}
