// SPDX-License-Identifier: GPL-2.0
/*
 * A file's reader: it answers questions from an image, and keeps that up with the path.
 *
 * A question takes no lock. Before it, the reader catches up with the file if the header has
 * changed, or if a look at the path is due. After it, the reader makes sure that the file was
 * not cut or overwritten meanwhile, and otherwise asks again.
 */
#include "../../filter/item.h"
#include "../../filter/stats.h"
#include "../error.h"
#include "../items.h"
#include "../stats.h"
#include "inode.h"
#include "locks.h"
#include "reader.h"
#include "session.h"

/* In place of KB_LOOK_NS, where each look is a question to a server. */
#define REMOTE_LOOK_NS	(NSEC_PER_SEC / 2)
/* A file that is broken again and again under a question is given up on. */
#define TRIES		4

/* ---- Following the path ---- */

static int open_image(struct kb_reader *reader, bool was_wrong)
{
	const char *name = kb_reader_name(reader);
	struct stat status;
	int err, fd;

	/* A live filter's node would wait for ever for answers to read. */
	if (stat(reader->path, &status))
		return kb_fail_system(-errno, "cannot open %s", name);
	if (S_ISCHR(status.st_mode))
		return kb_fail(-EINVAL, "%s is a device, and not a snapshot", name);
	/* If a pipe has taken the file's place, opening that would wait for a writer. */
	if (reader->image.fd >= 0 && !S_ISREG(status.st_mode))
		return kb_fail_stale(name);
	fd = kb_open(reader->path, O_RDONLY);
	if (fd < 0)
		return kb_fail_system(fd, "cannot open %s", name);
	err = kb_image_read(&reader->image, fd, was_wrong);
	if (err) {
		close(fd);
		return err;
	}
	reader->is_remote = !kb_can_share(fd);
	/* Changes must go to the same file as questions do. */
	WRITE_ONCE(reader->writer_look, 0);
	return 0;
}

/* Catch up with the file that is at the path. One that has only been removed is kept. */
static int look(struct kb_reader *reader)
{
	struct kb_image *image = &reader->image;
	int result;

	kbloom_catch_faults();
	result = kb_compare_with_path(image->fd, reader->path);
	if (result == KB_MOVED)
		return open_image(reader, false);
	/* Its successor, which has the items that were added since, is out of reach. */
	if (result == -ESTALE && kb_is_mount_point(image->fd))
		return kb_fail_stale(kb_reader_name(reader));
	result = kb_image_update(image);
	return result == KB_IMAGE_REOPEN ? open_image(reader, true) : result;
}

/* The time counts from the @start of a look, as kb_await_looks() relies on. */
static void plan_look(struct kb_reader *reader, u64 start)
{
	if (reader->is_remote)
		WRITE_ONCE(reader->image.next_look, kb_coarse_now() + REMOTE_LOOK_NS);
	else
		WRITE_ONCE(reader->image.next_look, start + KB_LOOK_NS);
}

/* Look if that is due, or @now. */
noinline int kb_reader_follow(struct kb_reader *reader, bool now)
{
	struct kb_image *image = &reader->image;
	int err = 0;
	u64 start;

	mutex_lock(&reader->lock);
	start = kb_coarse_now();
	if (now || start >= image->next_look || kb_image_is_stale(image) ||
	    kb_image_was_cut(image)) {
		if (S_ISREG(image->status.st_mode))
			err = look(reader);
		if (err) {
			WRITE_ONCE(image->next_look, 0);
		} else {
			plan_look(reader, start);
			kb_image_expect(image, 0, 1);
		}
	}
	mutex_unlock(&reader->lock);
	return err;
}

/* Have the next question, and the writer's next change, look at the path first. */
void kb_reader_look_soon(struct kb_reader *reader)
{
	mutex_lock(&reader->lock);
	WRITE_ONCE(reader->image.next_look, 0);
	WRITE_ONCE(reader->writer_look, 0);
	mutex_unlock(&reader->lock);
}

int kb_reader_open(struct kb_reader *reader, const char *path, const char *name)
{
	u64 start = kb_coarse_now();
	int err;

	reader->path = path;
	mutex_init(&reader->lock);
	kb_image_init(&reader->image, name, false);
	err = open_image(reader, false);
	plan_look(reader, start);
	return err;
}

void kb_reader_close(struct kb_reader *reader)
{
	kb_image_destroy(&reader->image);
}

/* ---- Questions ---- */

static __always_inline bool needs_look(const struct kb_image *image)
{
	return unlikely(kb_coarse_now() >= READ_ONCE(image->next_look) || kb_image_is_stale(image));
}

static __always_inline int begin_reading(struct kb_reader *reader, u32 *breaks)
{
	struct kb_image *image = &reader->image;
	int err = 0;

	if (needs_look(image))
		err = kb_reader_follow(reader, false);
	/* Pairs with publish(): with a new count comes the new table. */
	*breaks = smp_load_acquire(&image->breaks);
	return err;
}

/* Whether what was read since then has to be read again. If not, *@result may become an error. */
static __always_inline bool reads_again(struct kb_reader *reader, u32 breaks, int *tries,
					int *result)
{
	struct kb_image *image = &reader->image;
	int err = 0;

	if (kb_image_was_cut(image) || kb_image_is_stale(image))
		err = kb_reader_follow(reader, false);
	if (likely(!err && breaks == READ_ONCE(image->breaks)))
		return false;
	if (!err && ++*tries < TRIES)
		return true;
	if (!err)
		err = kb_fail(-EIO, "%s cannot be read, or keeps being overwritten",
			      kb_reader_name(reader));
	*result = err;
	return false;
}

static noinline int follow_and_ask(struct kb_reader *reader, const void *item, u32 size)
{
	int result, tries = 0;
	u32 breaks;
	u8 fold;

	do {
		result = begin_reading(reader, &breaks);
		if (result)
			break;
		fold = READ_ONCE(reader->image.fold);
		if (unlikely(fold))
			return kb_run_one(reader->handle, KBLOOM_ASK, item, size, fold);
		result = bloom_filter_ask(&reader->image.filter, item, size);
	} while (reads_again(reader, breaks, &tries, &result));
	return result;
}

/* The usual case has no loop around it, which is worth 6%. */
int kb_reader_ask(struct kb_reader *reader, const void *item, u32 size)
{
	struct kb_image *image = &reader->image;
	u32 breaks;
	int result;

	if (needs_look(image) || unlikely(READ_ONCE(image->fold)))
		return follow_and_ask(reader, item, size);
	/* Pairs with publish(): with a new count comes the new table. */
	breaks = smp_load_acquire(&image->breaks);
	result = bloom_filter_try_ask(&image->filter, item, size);
	if (unlikely(result == -ESTALE || kb_image_was_cut(image) || kb_image_is_stale(image) ||
		     breaks != READ_ONCE(image->breaks) || READ_ONCE(image->fold)))
		return follow_and_ask(reader, item, size);
	return result;
}

/* Many questions are faster once all parts are checked, if they are enough to pay for that. */
static void expect(struct kb_reader *reader, const struct kb_items *items)
{
	if (READ_ONCE(reader->image.filter.fetch) && mutex_trylock(&reader->lock)) {
		kb_image_expect(&reader->image, kb_items_left(items), 1);
		mutex_unlock(&reader->lock);
	}
}

int kb_reader_ask_many(struct kb_reader *reader, struct kb_items *items)
{
	const struct kbloom_batch before = items->batch;
	int refusal, err, tries = 0;
	u32 breaks;

	do {
		items->batch = before;
		err = begin_reading(reader, &breaks) ?:
		      kb_match_fold(items, READ_ONCE(reader->image.fold));
		if (err)
			return err;
		expect(reader, items);
		refusal = kb_stream_items(&reader->image.filter, items);
	} while (reads_again(reader, breaks, &tries, &err));
	if (err) {
		/* A file that is broken has given no answers. */
		items->batch = before;
		return err;
	}
	return refusal ? kb_refused(reader->handle, KBLOOM_ASK, refusal) : 0;
}

/* ---- The filter as a whole ---- */

/* The image's own table does not know the loads, so a copy of it is given them. */
static void read_stats(struct kb_image *image, struct bloom_stats *stats)
{
	struct bloom_table table = *bloom_locked_table(&image->filter);
	struct bloom_header header;
	u32 i;

	if (image->map) {
		header = image->map->header;
		if ((header.use & BLOOM_IN_USE) && !kb_read_writers_state(image->fd, &header))
			kb_map_count(image->map, &header.state);
		atomic64_set(&header.state.changes, header.changes);
		table.state = &header.state;
		for (i = 0; i < table.count; i++)
			table.layers[i].record = &header.state.layers[i];
	}
	bloom_table_stats(&table, bloom_table_now(&table), stats);
}

int kb_reader_stats(struct kb_reader *reader, struct kbloom_stats *stats)
{
	int err = kb_reader_follow(reader, false);
	struct bloom_stats found;

	if (err)
		return err;
	mutex_lock(&reader->lock);
	read_stats(&reader->image, &found);
	mutex_unlock(&reader->lock);
	kb_convert_stats(stats, &found);
	stats->in_place = true;
	stats->outdated = kb_reader_is_outdated(reader);
	return 0;
}

/* A pipe cannot be read twice, so all that there is of it is the image's table. */
static bool is_pipe(const struct kb_reader *reader)
{
	return !READ_ONCE(reader->image.version);
}

/* Another descriptor of the file, at its start, which @open has given unless the file is gone. */
static int open_again(struct kb_reader *reader, int (*open)(int directory, const char *, int))
{
	int fd, err = kb_reader_follow(reader, true);

	if (err)
		return err;
	fd = open(AT_FDCWD, reader->path, O_RDONLY);
	/* It has been removed, so nobody else will need this descriptor's offset. */
	if (fd == -ENOENT && !lseek(reader->image.fd, 0, SEEK_SET))
		fd = kb_duplicate(reader->image.fd);
	return fd < 0 ? kb_fail_system(fd, "cannot open %s", kb_reader_name(reader)) : fd;
}

/* The file as it is now, read and checked anew, until bloom_table_put(); or ERR_PTR(). */
struct bloom_table *kb_reader_copy(struct kb_reader *reader, struct bloom_allocator *alloc)
{
	struct kb_input input = { .name = kb_reader_name(reader) };
	struct bloom_table *table;

	if (is_pipe(reader))
		return bloom_filter_pin(&reader->image.filter);
	input.fd = open_again(reader, kb_open_for_locks);
	if (input.fd < 0)
		return ERR_PTR(input.fd);
	table = kb_input_table(&input, alloc);
	kb_close_locks(input.fd);
	return table;
}

/* Hand out a snapshot, through an image of its own, in which each part is checked anew. */
int kb_reader_write(struct kb_reader *reader, struct kb_output *output)
{
	struct kb_image image;
	int fd, err;

	if (is_pipe(reader))
		return kb_output_filter(output, &reader->image.filter);
	fd = open_again(reader, kb_open_at);
	if (fd < 0)
		return fd;
	kb_image_init(&image, kb_reader_name(reader), false);
	err = kb_image_read(&image, fd, false);
	if (err)
		close(fd);
	else
		err = kb_image_write(&image, output);
	kb_image_destroy(&image);
	return err;
}
