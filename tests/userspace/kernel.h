/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Enough of the kernel for the module's own files to run in one thread of a
 * process, from open() down to the bits, under a fuzzer or a profiler.
 * Locks and atomics cost what they do in the kernel; nothing ever waits.
 */
#ifndef BLOOM_USERSPACE_KERNEL_H
#define BLOOM_USERSPACE_KERNEL_H

#include <assert.h>
#include <endian.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/types.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>

#include "module.h"
#include "shim.h"

typedef unsigned short u16;
typedef int s32;
typedef long long s64;
typedef unsigned int gfp_t, fmode_t;
typedef void *fl_owner_t, poll_table;
typedef struct { s64 value; } atomic64_t;
typedef atomic64_t atomic_t, local64_t, refcount_t, wait_queue_head_t;

/* The compiler */
#define __user
#define __rcu
#define __percpu
#define __ro_after_init
#define __aligned(bytes)		__attribute__((__aligned__(bytes)))
#define noinline			__attribute__((__noinline__))
#define fallthrough			__attribute__((__fallthrough__))
#define barrier_data(at)		asm volatile("" : : "r" (at) : "memory")
#define OPTIMIZER_HIDE_VAR(x)		({ asm("" : "+r" (x)); })
#define RELOC_HIDE(at, offset)		((typeof(at))((uintptr_t)(at) + (offset)))
#undef static_assert
#define static_assert(test)		_Static_assert(test, #test)
#define likely(test)			__builtin_expect(!!(test), 1)
#define unlikely(test)			__builtin_expect(!!(test), 0)
#define container_of(at, type, field)	((type *)((char *)(at) - offsetof(type, field)))
#define IS_ENABLED(option)		1
#define IS_ALIGNED(value, size)		((value) % (size) == 0)
#define EXPORT_SYMBOL(name)
#define MODULE_LICENSE(text)
#define MODULE_DESCRIPTION(text)
#define THIS_MODULE			NULL
#define CONFIG_HAVE_EFFICIENT_UNALIGNED_ACCESS
#define BITS_PER_LONG			__LONG_WIDTH__
#define BLOOM_UNUSED(...)		((void)0)

/* Numbers */
#define U8_MAX				UINT8_MAX
#define U16_MAX				UINT16_MAX
#define BIT(bit)			(1UL << (bit))
#define BIT_ULL(bit)			(1ULL << (bit))
#define SZ_4K				(4 << 10)
#define SZ_16K				(16 << 10)
#define SZ_32K				(32 << 10)
#define SZ_64K				(64 << 10)
#define SZ_128K				(128 << 10)
#define SZ_256K				(256 << 10)
#define SZ_64M				(64 << 20)
#define NSEC_PER_SEC			1000000000L
#define ALIGN(value, size)		(DIV_ROUND_UP(value, size) * (size))
#define PTR_ALIGN(at, size)		((typeof(at))ALIGN((uintptr_t)(at), size))
#define min_t(type, a, b)		min((type)(a), (type)(b))
#define max_t(type, a, b)		max((type)(a), (type)(b))
#define swap(a, b)			({ __auto_type _s = (a); (a) = (b); (b) = _s; })
#define lower_32_bits(value)		((u32)(value))
#define upper_32_bits(value)		((u32)((value) >> 32))
#define roundup_pow_of_two(value)	BIT(fls64((value) - 1))
#define hweight64			__builtin_popcountll
#define __ffs64				__builtin_ctzll
#define cpu_to_le32			htole32
#define cpu_to_le64(value)		((u64)(value))
#define le32_to_cpu			le32toh
#define le64_to_cpu			le64toh
#define cpu_to_le64s(at)		(*(at) = htole64(*(at)))
#define le64_to_cpus(at)		(*(at) = le64toh(*(at)))
#define load_as(type, at)		({ type _v; memcpy(&_v, at, sizeof(_v)); _v; })
#define get_unaligned(at)		load_as(typeof(*(at) + 0), at)
#define get_unaligned_le16(at)		le16toh(load_as(u16, at))
#define get_unaligned_le32(at)		le32toh(load_as(u32, at))
#define get_unaligned_le64(at)		le64toh(load_as(u64, at))
#define put_unaligned_le64(value, at)	memcpy(at, &(u64){ htole64(value) }, 8)
#define le64_to_cpup			get_unaligned_le64
#define le32_to_cpup			get_unaligned_le32
#define le16_to_cpup			get_unaligned_le16
#define get_random_u64()		((u64)random())

static inline u32 rol32(u32 word, unsigned int shift)
{
	return word << shift | word >> (32 - shift);
}

static inline u64 rol64(u64 word, unsigned int shift)
{
	return word << shift | word >> (64 - shift);
}

u64 int_pow(u64 base, unsigned int exponent);
unsigned int bitmap_weight(const unsigned long *words, unsigned int bits);

/* Errors and the log */
#define ERESTARTSYS			512
#define ERR_PTR(err)			((void *)(long)(err))
#define PTR_ERR(pointer)		((long)(pointer))
#define IS_ERR(pointer)			((unsigned long)(pointer) > -4096UL)
#define PTR_ERR_OR_ZERO(pointer)	(IS_ERR(pointer) ? PTR_ERR(pointer) : 0)
#define pr_warn(...)			((void)snprintf(NULL, 0 * __LINE__, __VA_ARGS__))

/* Memory */
#define GFP_KERNEL			0
#define GFP_KERNEL_ACCOUNT		0
#define __GFP_NOWARN			0
#define __GFP_RETRY_MAYFAIL		0
#define __GFP_ZERO			1
#define PAGE_SHIFT			12
#define PAGE_SIZE			4096
#define PMD_SIZE			(2 << 20)
#define kzalloc(size, gfp)		calloc(1, size)
#define kvzalloc(size, gfp)		calloc(1, size)
#define kvmalloc(size, gfp)		malloc(size)
#define kfree				free
#define kvfree				free
#define vfree				free
#define vmalloc_huge			__vmalloc
#define si_mem_available()		(1L << 30)
#define alloc_percpu(type)		calloc(1, sizeof(type))
#define free_percpu			free
#define per_cpu_ptr(pointer, cpu)	(pointer)
#define get_cpu_ptr(pointer)		(pointer)
#define put_cpu_ptr			BLOOM_UNUSED
#define local64_add(amount, at)		((at)->value += (amount))
#define local64_read			atomic64_read
#define for_each_possible_cpu(cpu)	for ((cpu) = 0; (cpu) < 1; (cpu)++)

#define page_address(page)		((void *)(page))
#define kmap_local_page			page_address
#define kunmap_local			BLOOM_UNUSED

struct page;
void put_page(struct page *page);
void *__vmalloc(size_t size, gfp_t gfp);

/* Sharing */
struct mutex {
	int held;
};

#define READ_ONCE(x)			__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, to)		__atomic_store_n(&(x), to, __ATOMIC_RELAXED)
#define smp_load_acquire(at)		__atomic_load_n(at, __ATOMIC_ACQUIRE)
#define smp_store_release(at, to)	__atomic_store_n(at, to, __ATOMIC_RELEASE)
#define smp_mb()			__sync_synchronize()
#define data_race(expression)		({ expression; })
#define atomic64_read(at)		READ_ONCE((at)->value)
#define atomic64_set(at, to)		WRITE_ONCE((at)->value, to)
#define atomic64_add(amount, at)	__sync_add_and_fetch(&(at)->value, amount)
#define atomic64_sub(amount, at)	atomic64_add(-(amount), at)
#define atomic64_xchg(at, to)		__sync_lock_test_and_set(&(at)->value, to)
#define atomic64_read_acquire		atomic64_read
#define atomic64_set_release		atomic64_set
#define atomic_read			atomic64_read
#define atomic_read_acquire		atomic64_read
#define atomic_inc(at)			atomic64_add(1, at)
#define atomic_dec_and_test(at)		(!atomic64_sub(1, at))
#define refcount_set			atomic64_set
#define refcount_inc			atomic_inc
#define refcount_dec_and_test		atomic_dec_and_test
#define DEFINE_MUTEX(name)		struct mutex name
#define mutex_init(lock)		((lock)->held = 0)
#define mutex_turn(lock, to) \
	({ assert(__sync_bool_compare_and_swap(&(lock)->held, !(to), to)); 0; })
#define mutex_lock(lock)		mutex_turn(lock, 1)
#define mutex_unlock(lock)		mutex_turn(lock, 0)
#define mutex_lock_interruptible	mutex_lock
#define mutex_is_locked(lock)		((lock)->held)
#define mutex_destroy			BLOOM_UNUSED
#define lockdep_assert_held(lock)	assert(mutex_is_locked(lock))
#define rcu_read_lock			BLOOM_UNUSED
#define rcu_read_unlock			BLOOM_UNUSED
#define synchronize_rcu			BLOOM_UNUSED
#define rcu_dereference			READ_ONCE
#define rcu_dereference_protected(x, c)	(x)
#define rcu_replace_pointer(x, to, c)	__atomic_exchange_n(&(x), to, __ATOMIC_RELEASE)
#define RCU_INIT_POINTER		WRITE_ONCE
#define init_waitqueue_head		BLOOM_UNUSED
#define wake_up_all			BLOOM_UNUSED
#define wake_up_interruptible_poll	BLOOM_UNUSED
#define poll_wait			BLOOM_UNUSED
#define wq_has_sleeper(queue)		(smp_mb(), false)
#define wait_event_interruptible(q, on)	((on) ? 0 : -ERESTARTSYS)

/* The task, the clocks and the CPU */
struct pid;
struct task_struct {
	int flags, exit_code;
};

#define current				(&(struct task_struct){ })
#define PF_EXITING			4
#define task_tgid(task)			((struct pid *)1)
#define get_pid(pid)			(pid)
#define put_pid(pid)			((void)(pid))
#define signal_pending(task)		false
#define fatal_signal_pending(task)	false
#define cond_resched			BLOOM_UNUSED
#define ktime_get_boot_fast_ns()	clock_ns(CLOCK_BOOTTIME)
#define ktime_get_real_ns()		clock_ns(CLOCK_REALTIME)
#define kernel_fpu_begin()		(module_fpu_watcher ? module_fpu_watcher(true) : (void)0)
#define kernel_fpu_end()		(module_fpu_watcher ? module_fpu_watcher(false) : (void)0)
#define boot_cpu_has			__builtin_cpu_supports
#define X86_FEATURE_AVX			"avx"
#define X86_FEATURE_AVX2		"avx2"
#define X86_FEATURE_BMI1		"bmi"
#define X86_FEATURE_BMI2		"bmi2"
#define X86_FEATURE_POPCNT		"popcnt"

u64 clock_ns(clockid_t clock);

/* Files */
struct attribute_group;
struct inode;
struct hlist_node { };
struct miscdevice { };

struct file {
	fmode_t f_mode;
	int f_flags;
	void *private_data;
};

struct kiocb {
	struct file *ki_filp;
};

struct iov_iter {
	u8 *at;
	size_t count;
};

struct file_operations {
	void *owner, *poll, *compat_ioctl, *flush;
	int (*open)(struct inode *inode, struct file *file);
	int (*release)(struct inode *inode, struct file *file);
	ssize_t (*read_iter)(struct kiocb *iocb, struct iov_iter *to);
	ssize_t (*write_iter)(struct kiocb *iocb, struct iov_iter *from);
	long (*unlocked_ioctl)(struct file *file, unsigned int command, unsigned long argument);
};

#define FMODE_READ			1
#define FMODE_WRITE			2
#define DEFAULT_POLLMASK		0
#define ITER_SOURCE			0
#define ITER_DEST			0
#define compat_ptr_ioctl		NULL
#define stream_open(inode, file)	0
#define access_ok(at, size)		true
#define u64_to_user_ptr(address)	((void *)(uintptr_t)(address))
#define copy_from_user(to, from, size)	(!memcpy(to, from, size))
#define clear_user(to, size)		(!memset(to, 0, size))
#define put_user(value, to)		(*(to) = (value), 0)
#define iov_iter_ubuf(iter, way, a, n)	(*(iter) = (struct iov_iter){ a, n })
#define iov_iter_count(iter)		((iter)->count)
#define iov_iter_single_seg_count	iov_iter_count
#define user_backed_iter(iter)		true
#define copy_from_iter_full(to, n, i)	(copy_from_iter(to, n, i) == (n))

size_t copy_from_iter(void *to, size_t size, struct iov_iter *from);
size_t copy_to_iter(const void *from, size_t size, struct iov_iter *to);
size_t iov_iter_zero(size_t size, struct iov_iter *to);
ssize_t iov_iter_get_pages2(struct iov_iter *iter, struct page **pages, size_t size,
			    unsigned int most, size_t *offset);
void iov_iter_revert(struct iov_iter *iter, size_t size);

#endif /* BLOOM_USERSPACE_KERNEL_H */
