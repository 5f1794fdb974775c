// SPDX-License-Identifier: GPL-2.0
/*
 * The locks by which processes share a file.
 *
 * Writers take turns by a futex, which is the first word after the header. It holds
 * its owner's name: a random number, whose byte that owner keeps locked. So a waiter
 * can tell that the owner has died, in any PID namespace and with any C library.
 */
#include <linux/futex.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "../filter/snapshot.h"
#include "locks.h"

#define FIRST_BYTE	(1ULL << 62)
#define WAITERS		(1U << 31)
#define EXCLUSIVE	(1U << 30)
/* A single item takes about as long as a few of these. */
#define SPINS		200
/* A waiter looks this often whether the owner lives. It heeds signals only after a long wait. */
#define LOOK_NS		(NSEC_PER_SEC / 50)
#define PATIENT_LOOKS	100
#define READ_TRIES	3

bool kb_can_share(int fd)
{
	/* Those without a name here are GFS2, Lustre, GPFS, BeeGFS and VirtualBox's folders. */
	static const u32 of_networks[] = {
		NFS_SUPER_MAGIC, V9FS_MAGIC, AFS_FS_MAGIC, OCFS2_SUPER_MAGIC, HOSTFS_SUPER_MAGIC,
		0xff534d42 /* CIFS */, 0xfe534d42 /* SMB2 */, 0x00c36400 /* Ceph */,
		0x65735546 /* FUSE */, 0x01161970, 0x0bd00bd0, 0x47504653, 0x19830326, 0x786f4256,
	};
	struct statfs system;
	struct stat status;
	size_t i;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || fstatfs(fd, &system))
		return false;
	for (i = 0; i < ARRAY_SIZE(of_networks); i++)
		if ((u32)system.f_type == of_networks[i])
			return false;
	return true;
}

int kb_lock_byte(int fd, u32 byte, short type, bool wait)
{
	struct flock lock = { .l_type = type, .l_start = FIRST_BYTE + byte, .l_len = 1 };

	while (fcntl(fd, wait ? F_OFD_SETLKW : F_OFD_SETLK, &lock))
		if (errno != EINTR)
			return -errno;
	return 0;
}

short kb_byte_holder(int fd, u32 byte)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = FIRST_BYTE + byte, .l_len = 1 };

	return fcntl(fd, F_OFD_GETLK, &lock) ? F_WRLCK : lock.l_type;
}

/* F_GETLK also sees the lock of @fd itself, which kb_exclude_writers() takes beside theirs. */
bool kb_has_writers(int fd)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = FIRST_BYTE + KB_WRITERS, .l_len = 1 };

	return kb_can_share(fd) && !fcntl(fd, F_GETLK, &lock) && lock.l_type == F_RDLCK;
}

u32 kb_turn_name(int fd, bool exclusive)
{
	u32 name;
	int err;

	do {
		name = get_random_u64() % EXCLUSIVE | (exclusive ? EXCLUSIVE : 0);
		err = name <= KB_WRITERS ? -EAGAIN : kb_lock_byte(fd, name, F_WRLCK, false);
	} while (err == -EAGAIN);
	return err ? 0 : name;
}

static bool change(u32 *word, u32 from, u32 to)
{
	return __atomic_compare_exchange_n(word, &from, to, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

static noinline int wait_for_turn(u32 *word, u32 name, int fd)
{
	const struct timespec look = { .tv_nsec = LOOK_NS };
	bool suspects = false;
	u32 looks = 0;

	for (;;) {
		u32 owner = READ_ONCE(*word);
		bool is_gone = !owner || ((suspects || (owner & EXCLUSIVE)) &&
					  kb_byte_holder(fd, owner & ~WAITERS) == F_UNLCK);

		/* Others may be waiting too. */
		if (is_gone && change(word, owner, name | WAITERS))
			return owner ? KB_TURN_INHERITED : 0;
		if (!is_gone && (owner & EXCLUSIVE))
			return -EWOULDBLOCK;
		if (is_gone || !change(word, owner, owner | WAITERS))
			continue;
		suspects = syscall(SYS_futex, word, FUTEX_WAIT, owner | WAITERS, &look) &&
			   errno != EAGAIN;
		if (suspects && errno == EINTR && looks >= PATIENT_LOOKS)
			return -EINTR;
		looks += suspects;
	}
}

int kb_turn_take(u32 *word, u32 name, int fd)
{
	int i;

	for (i = 0; i < SPINS; i++) {
		if (!READ_ONCE(*word) && change(word, 0, name))
			return 0;
		cpu_relax();
	}
	return wait_for_turn(word, name, fd);
}

void kb_turn_give(u32 *word)
{
	if (__atomic_exchange_n(word, 0, __ATOMIC_RELEASE) & WAITERS)
		syscall(SYS_futex, word, FUTEX_WAKE, 1);
}

int kb_read_steadily(int fd, int (*read)(void *context), void *context)
{
	int result, tries = 0;
	off_t start;

	if (!kb_can_share(fd) || kb_lock_byte(fd, KB_DOOR, F_RDLCK, true))
		return read(context);
	start = lseek(fd, 0, SEEK_CUR);
	do
		result = read(context);
	while (result == -EBADMSG && ++tries < READ_TRIES && kb_has_writers(fd) &&
	       lseek(fd, start, SEEK_SET) == start);
	kb_lock_byte(fd, KB_DOOR, F_UNLCK, false);
	return result;
}

/* New writers wait for the flock(). The turn is never given back, so they look at the file anew. */
int kb_exclude_writers(int fd)
{
	bool has_writers;
	u32 name, in_use = 0;
	u8 *start;
	int err;

	if (!kb_can_share(fd) || kb_lock_byte(fd, KB_DOOR, F_RDLCK, true))
		return 0;
	has_writers = kb_byte_holder(fd, KB_WRITERS) != F_UNLCK &&
		      !kb_lock_byte(fd, KB_WRITERS, F_RDLCK, false);
	kb_lock_byte(fd, KB_DOOR, F_UNLCK, false);
	/* The word after the turn's is 0 in a file that has been copied over theirs. */
	if (has_writers)
		kb_read_at(fd, &in_use, sizeof(in_use), BLOOM_PART + sizeof(name));
	if (!in_use)
		return 0;
	name = kb_turn_name(fd, true);
	start = name ? mmap(NULL, 2 * BLOOM_PART, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) :
		       MAP_FAILED;
	if (start == MAP_FAILED)
		return -errno;
	/* The last exclusive writer has let go of the flock(), and is about to close the file. */
	while ((err = kb_turn_take((u32 *)(start + BLOOM_PART), name, fd)) == -EWOULDBLOCK)
		usleep(1000);
	munmap(start, 2 * BLOOM_PART);
	return min(err, 0);
}
