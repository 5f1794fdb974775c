// SPDX-License-Identifier: GPL-2.0
/* The ioctls that manage live filters, and the snapshots that travel with them. */
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "control.h"
#include "descriptor.h"
#include "error.h"
#include "node.h"

#define COPY_BYTES	SZ_256K
#define SEND_BYTES	(8 * SZ_2M)

/* Returns the ioctl's result. */
int kb_control(int fd, unsigned long command, struct bloom_control_args *args)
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
	if (errno == ENOTTY)
		return kb_module_too_old();
	return kb_fail_system(-errno, "the bloom module refuses");
}

/* Returns the descriptor that the snapshot travels through. */
static int begin_transfer(int fd, unsigned long command, struct bloom_control_args *args)
{
	int transfer = kb_control(fd, command, args);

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

/* After a snapshot has been written, with the result @err. The commit explains a refusal too. */
static int end_sending(struct kb_output *output, int err)
{
	if (!err || output->failed)
		err = kb_control(output->fd, BLOOM_IOC_COMMIT, &(struct bloom_control_args){ });
	close(output->fd);
	return err;
}

/* Do a @command that takes the snapshot in @from. */
int kb_control_send(int fd, unsigned long command, struct bloom_control_args *args, int from)
{
	struct kb_output output = { .size = kb_bytes_left(from) };
	ssize_t sent;

	/* Told the size, the module refuses a cut file before it allocates anything. */
	args->size = output.size;
	output.fd = begin_transfer(fd, command, args);
	if (output.fd < 0)
		return output.fd;
	/* This saves a copy. What follows takes a pipe too, and tells whose an error is. */
	while (output.size && (sent = sendfile(output.fd, from, NULL, SEND_BYTES)) > 0)
		kb_progress(output.done += sent, output.size);
	return end_sending(&output, copy(from, &output));
}

int kb_control_merge(int fd, struct kbloom *other, bool force)
{
	struct bloom_control_args args = { .flags = force ? BLOOM_MERGE_FORCE : 0 };
	struct kb_output output = { .fd = begin_transfer(fd, BLOOM_IOC_MERGE, &args) };

	return output.fd < 0 ? output.fd : end_sending(&output, other->sort->write(other, &output));
}

int kb_control_save(int fd, struct kb_output *output)
{
	struct bloom_control_args args = { };
	int err, from = begin_transfer(fd, BLOOM_IOC_SAVE, &args);

	if (from < 0)
		return from;
	err = kb_output_begin(output, args.size) ?: copy(from, output);
	close(from);
	return err;
}

/* A copy of the filter's table, or ERR_PTR(). */
struct bloom_table *kb_control_copy(int fd)
{
	int from = begin_transfer(fd, BLOOM_IOC_SAVE, &(struct bloom_control_args){ });
	struct bloom_table *table;

	if (from < 0)
		return ERR_PTR(from);
	table = kb_input_table(&(struct kb_input){ .fd = from });
	close(from);
	return table;
}

/* Do a @command about the filter of that @name, through the default filter's node. */
static int control_by_name(unsigned long command, const char *name, const char *words, int from)
{
	struct bloom_control_args args = { };
	struct kb_node node;
	int err;

	if (snprintf(args.words, sizeof(args.words), "%s", words) >= sizeof(args.words))
		return kb_fail(-EINVAL, "the sizing words are longer than %zu bytes",
			       sizeof(args.words) - 1);
	err = kb_check_name(name) ?: kb_node_open(&node, "");
	if (err)
		return err;
	snprintf(args.name, sizeof(args.name), "%s", name);
	err = command == BLOOM_IOC_CREATE_FROM ? kb_control_send(node.fd, command, &args, from) :
						 kb_control(node.fd, command, &args);
	close(node.fd);
	return err;
}

int kbloom_create(const char *name, const char *words)
{
	return control_by_name(BLOOM_IOC_CREATE, name, words ?: "", -1);
}

int kbloom_create_from(const char *name, int fd)
{
	return control_by_name(BLOOM_IOC_CREATE_FROM, name, "", fd);
}

int kbloom_remove(const char *name)
{
	return control_by_name(BLOOM_IOC_REMOVE, name, "", -1);
}
