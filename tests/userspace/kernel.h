/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the device's files need beyond shim/shim.h, to run in one thread of a
 * process under a fuzzer or a profiler. Nothing ever waits.
 */
#ifndef BLOOM_USERSPACE_KERNEL_H
#define BLOOM_USERSPACE_KERNEL_H

#include <assert.h>
#include <fcntl.h>
#include <sys/epoll.h>

#include "list.h"

#undef static_assert
#define static_assert(test)		_Static_assert(test, #test)
#define NOTHING(...)			((void)0)

typedef unsigned int fmode_t, gfp_t, kuid_t;
typedef void *poll_table;
typedef atomic64_t atomic_t, wait_queue_head_t, spinlock_t, raw_spinlock_t;

#define IS_ENABLED(option)		0
/* kernel/compat.h must leave these to this file. */
#define HAVE_iov_iter_get_pages2
#define HAVE_iov_iter_ubuf
#define HAVE_kmap_local_page
#define HAVE_vmalloc_huge
#define __user
#define __percpu
#define ____cacheline_aligned
#define THIS_MODULE			NULL
#define ERESTARTSYS			512
#define GFP_KERNEL			0
#define __GFP_ZERO			0
#define __GFP_NOWARN			0
#define __GFP_RETRY_MAYFAIL		0
#define strscpy(to, from, size)		snprintf(to, size, "%s", from)
#undef cpu_to_le64
#define cpu_to_le64(value)		((__le64)(value))

/* Sharing. A lock that is free costs what the kernel's does, and one that is not is a bug. */
#undef BLOOM_HAS_RCU
#undef rcu_read_lock
#undef rcu_read_unlock
#define BLOOM_HAS_RCU			true
#define mutex_trylock(lock)		__sync_bool_compare_and_swap((int *)(lock), 0, 1)
#define mutex_lock(lock)		assert(mutex_trylock(lock))
#define mutex_unlock(lock)		assert(__sync_bool_compare_and_swap((int *)(lock), 1, 0))
#define count_in_task(field, step)	WRITE_ONCE(current->field, current->field + (step))
#define rcu_read_lock()			count_in_task(rcu_depth, 1)
#define rcu_read_unlock()		count_in_task(rcu_depth, -1)
#define alloc_percpu(type)		calloc(1, sizeof(type))
#define free_percpu			free
#define per_cpu_ptr(pointer, cpu)	(pointer)
#define for_each_possible_cpu(cpu)	for ((cpu) = 0; (cpu) < 1; (cpu)++)
#define this_cpu_add(count, step)	((count) += (step))
#define this_cpu_inc(count)		this_cpu_add(count, 1)
#define atomic_inc_unless_negative(at)	(++(at)->value)
#define atomic_dec_return_release(at)	(--(at)->value)
#define atomic_set			atomic64_set
#define atomic_xchg(at, new)		__atomic_exchange_n(&(at)->value, new, __ATOMIC_SEQ_CST)
#define atomic_read_acquire		atomic64_read
#define atomic64_add(amount, at)	((at)->value += (amount))
#define atomic64_sub(amount, at)	((at)->value -= (amount))
#define DEFINE_SPINLOCK(name)		spinlock_t name __attribute__((__unused__))
#define spin_lock			NOTHING
#define spin_unlock			NOTHING
#define init_waitqueue_head		NOTHING
#define DEFINE_WAIT_FUNC		NOTHING
#define add_wait_queue			NOTHING
#define remove_wait_queue		NOTHING
#define wake_up_interruptible		NOTHING
#define INIT_DELAYED_WORK(work, run)	((void)(run))
#define schedule_delayed_work		NOTHING
#define cancel_delayed_work_sync	NOTHING
#define poll_wait			NOTHING
#define waitqueue_active		atomic64_read
#define wait_woken(wait, state, time)	abort()
#define TASK_UNINTERRUPTIBLE		2
#define TASK_KILLABLE			0x102
#define HZ				1000
#define jiffies				0
#define time_after_eq(a, b)		((a) >= (b))

struct delayed_work {
	struct work_struct {
		void (*func)(struct work_struct *work);
	} work;
};

/* Writers that cannot sleep. The worker runs as soon as it is woken. */
extern void (*module_irq_watcher)(bool off);
#define watch_irq(off)			(module_irq_watcher ? module_irq_watcher(off) : (void)0)
#define local_irq_save(flags)		((flags) = 0, watch_irq(true))
#define local_irq_restore(flags)	((void)(flags), watch_irq(false))
#define preempt_disable			NOTHING
#define preempt_enable			NOTHING
#define __acquire			NOTHING
#define __release			NOTHING
#define raw_spin_lock_init		NOTHING
#define raw_spin_trylock		mutex_trylock
#define raw_spin_unlock(lock)		WRITE_ONCE(*(int *)(lock), 0)
#define raw_spin_is_locked		atomic64_read
#define DEFINE_PER_CPU(type, name)	type name
#define this_cpu_inc_return(count)	(++(count))
#define this_cpu_dec(count)		(--(count))
#define init_irq_work(work, run)	((work)->func = (run))
#define irq_work_queue(work)		((work)->func(work))
#define irq_work_sync			NOTHING
#define INIT_WORK			init_irq_work
#define queue_work(queue, work)		irq_work_queue(work)
#define cancel_work_sync		NOTHING
#define alloc_workqueue(...)		NULL
#define destroy_workqueue		NOTHING

struct irq_work {
	void (*func)(struct irq_work *work);
};

/* There is one task, which never ends. */
struct pid;
struct task_struct {
	int flags;
	int rcu_depth;
	int pagefault_disabled;
	struct signal_struct {
		atomic_t live;
		int flags, group_exit_code;
	} *signal;
};

extern struct task_struct *current;
#define PF_EXITING			4
#define PF_IO_WORKER			16
#define SIGNAL_GROUP_EXIT		4
#define same_thread_group(a, b)		((a)->signal == (b)->signal)
#define get_task_struct(task)		(task)
#define put_task_struct			NOTHING
#define task_tgid(task)			NULL
#define current_euid()			0
#define get_pid(pid)			(pid)
#define put_pid(pid)			((void)(pid))
#define signal_pending(task)		false
#define INVALID_UID			(~0U)
#define uid_valid(uid)			((uid) != INVALID_UID)
#define from_kuid_munged(space, uid)	(uid)

/* The vector registers */
extern void (*module_fpu_watcher)(bool beginning);
#undef kernel_fpu_begin
#undef kernel_fpu_end
#undef BLOOM_STAGES_FOR_ONE
#define BLOOM_STAGES_FOR_ONE		false
#define kernel_fpu_begin()		(module_fpu_watcher ? module_fpu_watcher(true) : (void)0)
#define kernel_fpu_end()		(module_fpu_watcher ? module_fpu_watcher(false) : (void)0)

/* Files */
struct attribute_group;
struct inode;
struct vm_area_struct;
struct hlist_node { };
struct miscdevice { };

struct file {
	fmode_t f_mode;
	int f_flags;
	void *private_data;
};

struct kiocb {
	struct file *ki_filp;
	int ki_flags;
};

struct iov_iter {
	u8 *at;
	size_t count;
};

struct file_operations {
	void *owner, *poll, *compat_ioctl, *mmap;
	int (*open)(struct inode *inode, struct file *file);
	int (*release)(struct inode *inode, struct file *file);
	ssize_t (*read_iter)(struct kiocb *iocb, struct iov_iter *to);
	ssize_t (*write_iter)(struct kiocb *iocb, struct iov_iter *from);
	long (*unlocked_ioctl)(struct file *file, unsigned int command, unsigned long argument);
};

#define FMODE_READ			1
#define FMODE_WRITE			2
#define FMODE_NOWAIT			4
#define IOCB_NOWAIT			1
#define DEFAULT_POLLMASK		0
#define ITER_SOURCE			0
#define ITER_DEST			0
#define compat_ptr_ioctl		NULL
#define stream_open(inode, file)	0
#define pagefault_disable()		count_in_task(pagefault_disabled, 1)
#define pagefault_enable()		count_in_task(pagefault_disabled, -1)
#define access_ok(at, size)		true
#define u64_to_user_ptr(address)	((void *)(uintptr_t)(address))
#define copy_from_user(to, from, size)	(!memcpy(to, from, size))
#define clear_user(to, size)		(!memset(to, 0, size))
#define put_user(value, to)		(*(to) = (value), 0)
#define iov_iter_ubuf(iter, way, a, n)	(*(iter) = (struct iov_iter){ a, n })
#define iov_iter_count(iter)		((iter)->count)
#define iov_iter_single_seg_count	iov_iter_count
#define iov_iter_truncate(iter, size)	((iter)->count = min_t(size_t, (iter)->count, size))
#define iov_iter_alignment(iter)	((uintptr_t)(iter)->at | (iter)->count)
#define user_backed_iter(iter)		true

/* A page is its address. */
#define PAGE_SIZE			4096
#define PAGE_SHIFT			12
#define PMD_SIZE			SZ_2M
#define si_mem_available()		(1L << 30)
#define __vmalloc(size, gfp)		((void)(gfp), vmalloc(size, false))
#define vmalloc_huge(size, gfp)		vmalloc(size, size >= 32 * PMD_SIZE)
#define vfree				free
#define page_address(page)		((void *)(page))
#define kmap_local_page			page_address
#define kunmap_local			NOTHING

struct page;
void *vmalloc(size_t size, bool huge);
void put_page(struct page *page);
ssize_t iov_iter_get_pages2(struct iov_iter *iter, struct page **pages, size_t size,
			    unsigned int most, size_t *offset);
size_t copy_from_iter(void *to, size_t size, struct iov_iter *from);
size_t copy_to_iter(const void *from, size_t size, struct iov_iter *to);
size_t iov_iter_zero(size_t size, struct iov_iter *to);
void iov_iter_revert(struct iov_iter *iter, size_t size);

#endif /* BLOOM_USERSPACE_KERNEL_H */
