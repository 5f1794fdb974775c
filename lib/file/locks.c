// SPDX-License-Identifier: GPL-2.0
/*
 * The locks by which processes share a file.
 *
 * Writers take turns by a futex, which is the first word after the header. It holds
 * its owner: a random number, whose byte that owner keeps locked. So a waiter can
 * tell that the owner has died, in any PID namespace and with any C library.
 */
#include <linux/futex.h>
#include <linux/time_types.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../../filter/snapshot.h"
#include "../error.h"
#include "../faults.h"
#include "inode.h"
#include "locks.h"

#define FIRST_BYTE	(1ULL << 62)
#define WAITERS		(1U << 31)
#define EXCLUSIVE	(1U << 30)
/* A single item takes about as long as a few of these. */
#define SPINS		200
/* A waiter looks this often whether the owner lives. */
#define NAP_NS		(NSEC_PER_SEC / 50)
/* Signals end only waits that have lasted this long, so that callers seldom meet EINTR. */
#define PATIENCE_NS	NSEC_PER_SEC
/* For what another process is just about to do, in steps of a millisecond. */
#define BRIEF_TRIES	2000
#define READ_TRIES	3

/* Where there are two, this one takes a struct __kernel_timespec, whatever time_t is. */
#ifdef SYS_futex_time64
#define FUTEX		SYS_futex_time64
#else
#define FUTEX		SYS_futex
#endif

/* ---- Descriptors that hold locks ---- */

/* A lock lasts while any process has its descriptor, so a new child closes all of these. */
struct lockable {
	struct lockable *next;
	int fd;
	u64 holder;	/* a thread's number, or 0 */
};

static struct lockable *lockables;
static pthread_mutex_t lockables_lock = PTHREAD_MUTEX_INITIALIZER;
/* Held for reading between an open() and its entry in the list, and for writing by a fork. */
static pthread_rwlock_t opening = PTHREAD_RWLOCK_INITIALIZER;
/* Unlike a pthread_t, it is never used again. It is 0 until the thread has held a file. */
static _Thread_local u64 this_thread;
static u64 last_thread;

int kb_open_for_locks(int directory, const char *path, int flags)
{
	struct lockable *entry = calloc(1, sizeof(*entry));
	int fd;

	if (!entry)
		return -ENOMEM;
	pthread_rwlock_rdlock(&opening);
	fd = kb_open_at(directory, path, flags);
	if (fd >= 0) {
		pthread_mutex_lock(&lockables_lock);
		entry->fd = fd;
		entry->next = lockables;
		lockables = entry;
		pthread_mutex_unlock(&lockables_lock);
	} else {
		free(entry);
	}
	pthread_rwlock_unlock(&opening);
	return fd;
}

/* What points to the entry of @fd, or to NULL. */
static struct lockable **find_lockable(int fd)
{
	struct lockable **link = &lockables;

	while (*link && (*link)->fd != fd)
		link = &(*link)->next;
	return link;
}

/* A close alone would leave the locks to a mapping, or to a child that is about to exec(). */
void kb_close_locks(int fd)
{
	struct flock all_bytes = { .l_type = F_UNLCK, .l_start = FIRST_BYTE };
	struct lockable *entry, **link;

	if (fd < 0)
		return;
	fcntl(fd, F_OFD_SETLK, &all_bytes);
	flock(fd, LOCK_UN);
	pthread_mutex_lock(&lockables_lock);
	link = find_lockable(fd);
	entry = *link;
	if (entry)
		*link = entry->next;
	pthread_mutex_unlock(&lockables_lock);
	free(entry);
	close(fd);
}

void kb_set_holder(int fd, bool holds)
{
	struct lockable *entry;

	pthread_mutex_lock(&lockables_lock);
	if (!this_thread)
		this_thread = ++last_thread;
	entry = *find_lockable(fd);
	if (entry)
		entry->holder = holds ? this_thread : 0;
	pthread_mutex_unlock(&lockables_lock);
}

static bool is_same_file(int fd, int other_fd)
{
	struct stat one, other;

	return !fstat(fd, &one) && !fstat(other_fd, &other) && one.st_dev == other.st_dev &&
	       one.st_ino == other.st_ino;
}

int kb_check_deadlock(int fd, const char *name)
{
	const struct lockable *entry;
	bool holds = false;

	if (!this_thread)
		return 0;
	pthread_mutex_lock(&lockables_lock);
	for (entry = lockables; entry && !holds; entry = entry->next)
		holds = entry->holder == this_thread && is_same_file(entry->fd, fd);
	pthread_mutex_unlock(&lockables_lock);
	if (!holds)
		return 0;
	return kb_fail(-EDEADLK, "this thread would wait for itself: it has the turn of %s, or has opened that for writing alone",
		       name);
}

void kb_locks_before_fork(void)
{
	pthread_rwlock_wrlock(&opening);
	pthread_mutex_lock(&lockables_lock);
}

void kb_locks_after_fork(bool in_child)
{
	while (in_child && lockables) {
		struct lockable *entry = lockables;

		lockables = entry->next;
		close(entry->fd);
		free(entry);
	}
	pthread_mutex_unlock(&lockables_lock);
	/* In the child this thread has another id, and so is not taken for the lock's writer. */
	if (in_child)
		pthread_rwlock_init(&opening, NULL);
	else
		pthread_rwlock_unlock(&opening);
}

/* ---- Bytes, and the whole file ---- */

int kb_lock_failed(int err, const char *name)
{
	if (err == -EINTR)
		return kb_fail(err, "a signal ended the wait for another writer of %s", name);
	return kb_fail_system(err, "cannot lock %s", name);
}

int kb_lock_byte(int fd, u32 byte, short type, bool wait)
{
	struct flock lock = { .l_type = type, .l_start = FIRST_BYTE + byte, .l_len = 1 };
	u64 start = bloom_now();

	while (fcntl(fd, wait ? F_OFD_SETLKW : F_OFD_SETLK, &lock))
		if (errno != EINTR || bloom_now() - start > PATIENCE_NS)
			return -errno;
	return 0;
}

int kb_byte_holder(int fd, u32 byte)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = FIRST_BYTE + byte, .l_len = 1 };

	return fcntl(fd, F_OFD_GETLK, &lock) ? -errno : lock.l_type;
}

/* F_GETLK also sees the lock of @fd itself, which kb_exclude_writers() takes beside theirs. */
bool kb_has_writers(int fd)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = FIRST_BYTE + KB_WRITERS, .l_len = 1 };

	return !fcntl(fd, F_GETLK, &lock) && lock.l_type == F_RDLCK;
}

/* Even a caller that does not wait lets a writer finish joining, which holds KB_MEMBERSHIP too. */
static int flock_soon(int fd, const char *name)
{
	int tries;

	for (tries = 0; flock(fd, LOCK_EX | LOCK_NB); tries++) {
		bool is_joining;

		if (errno != EWOULDBLOCK)
			return kb_lock_failed(-errno, name);
		is_joining = kb_byte_holder(fd, KB_MEMBERSHIP) == F_WRLCK && kb_can_share(fd) > 0;
		if (tries >= (is_joining ? BRIEF_TRIES : 2))
			return kb_fail(-EWOULDBLOCK, "%s is locked by another writer", name);
		usleep(1000);
	}
	return 0;
}

int kb_flock(int fd, const char *name, bool wait)
{
	int err;

	if (!wait)
		return flock_soon(fd, name);
	err = kb_check_deadlock(fd, name);
	if (!err && flock(fd, LOCK_EX))
		return kb_lock_failed(-errno, name);
	return err;
}

int kb_read_steadily(int fd, const char *name, int (*read)(void *context), void *context)
{
	int result, tries = 0;
	bool had_writers;
	off_t start;

	if (kb_can_share(fd) <= 0)
		return read(context);
	result = kb_lock_byte(fd, KB_MEMBERSHIP, F_RDLCK, true);
	if (result)
		return kb_lock_failed(result, name ?: "the snapshot");
	start = lseek(fd, 0, SEEK_CUR);
	do {
		/* Asked first, as a writer may be killed after it has changed the file. */
		had_writers = kb_has_writers(fd);
		result = read(context);
	} while (result == -EBADMSG && had_writers && ++tries < READ_TRIES &&
		 lseek(fd, start, SEEK_SET) == start);
	kb_lock_byte(fd, KB_MEMBERSHIP, F_UNLCK, false);
	return result;
}

/* ---- The writers' turn ---- */

int kb_turn_enrol(int fd, const char *name, bool exclusive, u32 *owner)
{
	int tries, err = -EAGAIN;

	for (tries = 0; tries < 100 && err == -EAGAIN; tries++) {
		*owner = get_random_u64() % EXCLUSIVE;
		if (exclusive)
			*owner |= EXCLUSIVE;
		if (*owner > KB_WRITERS)
			err = kb_lock_byte(fd, *owner, F_WRLCK, false);
	}
	return err ? kb_lock_failed(err, name) : 0;
}

static bool exchange(u32 *word, u32 from, u32 to)
{
	return __atomic_compare_exchange_n(word, &from, to, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

/* Returns 0 once *@word is no longer @value, -ETIMEDOUT, or another errno. */
static int nap(u32 *word, u32 value)
{
	const struct __kernel_timespec time = { .tv_nsec = NAP_NS };

	if (!syscall(FUTEX, word, FUTEX_WAIT, value, &time))
		return 0;
	/* After EFAULT the file has been cut short, which the next read of the word finds out. */
	return errno == EAGAIN || errno == EFAULT ? 0 : -errno;
}

static noinline int wait_for_turn(u32 *word, u32 ours, int fd)
{
	u64 start = bloom_now();
	int slept = 0;

	for (;;) {
		u32 theirs = READ_ONCE(*word);
		int lock = theirs ? F_WRLCK : F_UNLCK;

		/* Asking whether the owner lives takes a system call, so a short wait does not. */
		if (theirs && (slept || (theirs & EXCLUSIVE)))
			lock = kb_byte_holder(fd, theirs & ~WAITERS);
		if (lock < 0)
			return lock;
		if (lock != F_WRLCK) {
			/* Others may be waiting too. */
			if (exchange(word, theirs, ours | WAITERS))
				return theirs ? KB_TURN_INHERITED : 0;
			continue;
		}
		if (theirs & EXCLUSIVE)
			return KB_TURN_EXCLUDED;
		if (!exchange(word, theirs, theirs | WAITERS))
			continue;
		slept = nap(word, theirs | WAITERS);
		if (slept == -EINTR && bloom_now() - start < PATIENCE_NS)
			continue;
		if (slept && slept != -ETIMEDOUT)
			return slept;
	}
}

int kb_turn_take(struct kb_turn *turn, u32 owner, int fd, const char *name)
{
	int i, result;

	for (i = 0; i < SPINS; i++) {
		if (!READ_ONCE(turn->owner) && exchange(&turn->owner, 0, owner))
			return 0;
		cpu_relax();
	}
	/* An exclusive writer's flock() is what others wait for, or refuse to. */
	if (!(READ_ONCE(turn->owner) & EXCLUSIVE)) {
		result = kb_check_deadlock(fd, name);
		if (result)
			return result;
	}
	result = wait_for_turn(&turn->owner, owner, fd);
	return result < 0 ? kb_lock_failed(result, name) : result;
}

void kb_turn_give(struct kb_turn *turn)
{
	if (__atomic_exchange_n(&turn->owner, 0, __ATOMIC_RELEASE) & WAITERS)
		syscall(FUTEX, &turn->owner, FUTEX_WAKE, 1);
}

/* Count as one of the writers, if there are any, so that none of them finds itself the last. */
static int join_writers(int fd, bool *has_writers)
{
	int holder = kb_byte_holder(fd, KB_WRITERS), err;
	struct kb_turn turn = { };
	ssize_t got;

	*has_writers = false;
	/* Where there are no such locks, nobody writes in place. */
	if (holder == -ENOLCK || holder == -EINVAL || holder == -EOPNOTSUPP)
		return 0;
	if (holder != F_RDLCK)
		return min(holder, 0);
	err = kb_lock_byte(fd, KB_MEMBERSHIP, F_RDLCK, true) ?:
	      kb_lock_byte(fd, KB_WRITERS, F_RDLCK, false) ?:
	      kb_lock_byte(fd, KB_MEMBERSHIP, F_UNLCK, false);
	if (err)
		return err;
	/* They may have just left, or another file may have been copied over theirs. */
	got = kb_read_at(fd, &turn, sizeof(turn), BLOOM_PART);
	*has_writers = turn.form;
	return got < 0 ? got : 0;
}

static int take_turn_for_good(struct kb_turn *turn, int fd, const char *name)
{
	int tries, result;
	u32 owner;

	result = kb_turn_enrol(fd, name, true, &owner);
	if (result)
		return result;
	for (tries = 0; tries < BRIEF_TRIES; tries++) {
		result = kb_turn_take(turn, owner, fd, name);
		if (result != KB_TURN_EXCLUDED)
			return min(result, 0);
		/* The last exclusive writer has let go of the flock(), and is about to end. */
		usleep(1000);
	}
	return kb_fail(-EWOULDBLOCK, "%s is locked by another writer", name);
}

/* New writers wait for the flock(). The turn is never given back, so they look at the file anew. */
int kb_exclude_writers(int fd, const char *name)
{
	struct kb_watch *watch;
	bool has_writers;
	u32 faults = 0;
	u8 *start;
	int err = join_writers(fd, &has_writers);

	if (err)
		return kb_lock_failed(err, name);
	if (!has_writers)
		return 0;
	start = mmap(NULL, 2 * BLOOM_PART, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (start == MAP_FAILED)
		return kb_lock_failed(-errno, name);
	/* A child's copy of the mapping would keep the locks of @fd alive. */
	madvise(start, 2 * BLOOM_PART, MADV_DONTFORK);
	watch = kb_watch_faults(start, 2 * BLOOM_PART, &faults);
	err = watch ? take_turn_for_good((void *)(start + BLOOM_PART), fd, name) : kb_no_memory();
	kb_unwatch_faults(watch);
	munmap(start, 2 * BLOOM_PART);
	if (!err && faults)
		return kb_lock_failed(-EIO, name);
	return err;
}

/* Whether an exclusive writer has had the file's last turn. */
bool kb_were_excluded(int fd)
{
	struct kb_turn turn = { };

	kb_read_at(fd, &turn, sizeof(turn), BLOOM_PART);
	return turn.form && (turn.owner & EXCLUSIVE);
}
