// SPDX-License-Identifier: GPL-2.0
/* Private filters, and their snapshots. */
#include "common.h"

TEST(items_come_and_go)
{
	struct kbloom *filter = opened(kbloom_new("n=1000 kind=fingerprint seed=1"));

	EQUAL(singly(filter, KBLOOM_CLAIM, 0, 100), 0);
	EQUAL(singly(filter, KBLOOM_CLAIM, 50, 100), 50);
	EQUAL(singly(filter, KBLOOM_DELETE, 0, 10), 0);
	EQUAL(together(filter, KBLOOM_DELETE, 140, 100), 0);
	EQUAL(singly(filter, KBLOOM_ASK, 0, 1000), 130);
	EQUAL(stats_of(filter).items, 130);
	EQUAL(kbloom_clear(filter), 0);
	EQUAL(singly(filter, KBLOOM_ASK, 0, 1000), 0);
	kbloom_close(filter);
}

TEST(refusals_name_their_cause)
{
	struct kbloom *filter = opened(kbloom_new("n=10k seed=1"));

	NO_HANDLE(kbloom_new("n=many"), EINVAL, "n=many");
	NO_HANDLE(kbloom_new("n=1T p=1e-9"), ENOMEM, "n=1000000000000");
	REFUSED(kbloom_delete(filter, "a", 1), EOPNOTSUPP, "kind=fingerprint");
	REFUSED(singly(filter, KBLOOM_CLAIM, 0, 10000), ENOSPC, "state a p");
	REFUSED(kbloom_suspend(filter, 0), EOPNOTSUPP, "live filters");
	REFUSED(kbloom_resume(filter), EOPNOTSUPP, "live filters");
	REFUSED(kbloom_set_owner(filter, 1), EOPNOTSUPP, "live filters");
	EQUAL(kbloom_seal(filter, true), 0);
	REFUSED(kbloom_add(filter, "a", 1), EROFS, "sealed");
	REFUSED(kbloom_clear(filter), EROFS, "sealed");
	EQUAL(kbloom_seal(filter, false), 0);
	EQUAL(kbloom_add(filter, "a", 1), 0);
	kbloom_close(filter);
	kbloom_close(NULL);
}

TEST(sizing_foretells_the_statistics)
{
	struct kbloom *filter = opened(kbloom_new("n=5000 p=1e-4 window=1h hash=siphash"));
	struct kbloom_stats sized, made = stats_of(filter);

	EQUAL(kbloom_size("n=5000 p=1e-4 window=1h hash=siphash", &sized), 1);
	CHECK(made.p == 1e-4 && made.n == 5000 && made.window == 3600 && made.layers == 3);
	CHECK(!made.live && made.owner == -1 && made.p_stated && !strcmp(made.hash, "siphash"));
	CHECK(sized.m == made.m && sized.k == made.k && sized.bytes == made.bytes);
	CHECK(sized.fpr > 1e-6 && sized.fpr < 1e-4);
	EQUAL(kbloom_size("n=5000", &sized), 0);
	REFUSED(kbloom_size("m=1k grow=1", &sized), EINVAL, "contradicts");
	kbloom_close(filter);
}

static void check_copy(struct kbloom *copy)
{
	EQUAL(together(opened(copy), KBLOOM_ASK, 0, 10000), 5000);
	CHECK(stats_of(copy).sealed);
	kbloom_close(copy);
}

TEST(snapshots_travel_by_memory_and_by_pipe)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizings); i++) {
		struct kbloom *filter = opened(kbloom_new(sizings[i]));
		struct kbloom *other = opened(kbloom_new("n=1"));
		struct blob blob;

		CONTEXT("%s", sizings[i]);
		EQUAL(together(filter, KBLOOM_ADD, 0, 5000), 0);
		EQUAL(kbloom_seal(filter, true), 0);
		blob = bytes_of(filter);
		check_copy(kbloom_from_bytes(blob.data, blob.size));
		check_copy(kbloom_read(pipe_of(blob)));
		EQUAL(kbloom_verify(pipe_of(blob)), FORMAT_VERSION);
		EQUAL(kbloom_load(other, pipe_of(blob)), 0);
		check_copy(other);
		free(blob.data);
		kbloom_close(filter);
	}
}

TEST(a_bad_snapshot_changes_nothing)
{
	struct kbloom *filter = opened(kbloom_new(sizings[0]));
	struct blob blob = bytes_of(filter);

	EQUAL(kbloom_add(filter, "a", 1), 0);
	NO_HANDLE(kbloom_from_bytes(NULL, 0), EBADMSG, "cut short");
	NO_HANDLE(kbloom_from_bytes("hello", 5), EBADMSG, "not a bloom snapshot");
	NO_HANDLE(kbloom_read(-1), EBADF, "cannot read");
	REFUSED(kbloom_write(filter, -1), EBADF, "cannot write");
	REFUSED(kbloom_load(filter, pipe_of((struct blob){ blob.data, blob.size - 1 })), EBADMSG,
		"cut short");
	blob.data[3 * PART] ^= 1;
	REFUSED(kbloom_load(filter, pipe_of(blob)), EBADMSG, "damaged");
	REFUSED(kbloom_verify(pipe_of(blob)), EBADMSG, "damaged");
	EQUAL(kbloom_ask(filter, "a", 1), 1);
	free(blob.data);
	kbloom_close(filter);
}

TEST(merges_keep_within_the_rate)
{
	struct kbloom *a = opened(kbloom_new(sizings[0])), *b = opened(kbloom_new(sizings[0]));
	struct kbloom *stranger = opened(kbloom_new("n=20k p=1e-9 grow=0 seed=77"));

	EQUAL(together(a, KBLOOM_ADD, 0, 9000), 0);
	EQUAL(together(b, KBLOOM_ADD, 9000, 9000), 0);
	REFUSED(kbloom_merge(a, stranger, 0), EINVAL, "seed");
	EQUAL(kbloom_merge(a, a, 0), 0);
	EQUAL(kbloom_merge(a, b, 0), 0);
	EQUAL(together(b, KBLOOM_ADD, 18000, 9000), 0);
	REFUSED(kbloom_merge(a, b, 0), ERANGE, "above p");
	EQUAL(together(a, KBLOOM_ASK, 0, 27000), 18000);
	EQUAL(kbloom_merge(a, b, KBLOOM_FORCE), 0);
	EQUAL(together(a, KBLOOM_ASK, 0, 27000), 27000);
	REFUSED(kbloom_add(a, "x", 1), ENOSPC, "full");
	kbloom_close(a);
	kbloom_close(b);
	kbloom_close(stranger);
}

TEST(memory_is_not_blamed_for_a_rate_past_p)
{
	struct kbloom *all = opened(kbloom_new("n=10k p=0.01 seed=1"));
	uint64_t i;

	for (i = 0; i < 8; i++) {
		struct kbloom *part = opened(kbloom_new("n=10k p=0.01 seed=1"));

		EQUAL(together(part, KBLOOM_ADD, i * 9000, 9000), 0);
		EQUAL(kbloom_merge(all, part, KBLOOM_FORCE), 0);
		kbloom_close(part);
	}
	REFUSED(singly(all, KBLOOM_ADD, 100000, 1000), ENOSPC, "rate is past p");
	kbloom_close(all);
}

static uint64_t calls, last_done, last_total;

static void note_progress(uint64_t done, uint64_t total)
{
	calls++;
	last_done = done;
	last_total = total;
}

TEST(progress_reaches_the_end)
{
	struct kbloom *filter = opened(kbloom_new("m=8M"));
	struct blob blob;

	kbloom_watch(note_progress);
	blob = bytes_of(filter);
	CHECK(calls > 2 && last_done == blob.size && last_total == blob.size);
	calls = 0;
	kbloom_close(kbloom_from_bytes(blob.data, blob.size));
	CHECK(calls > 2 && last_done == blob.size && last_total == blob.size);
	free(blob.data);
	kbloom_close(filter);
}
