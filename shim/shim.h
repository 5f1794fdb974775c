/* SPDX-License-Identifier: GPL-2.0 */
/* As much of the kernel's API as filter/ uses, for a process. */
#ifndef BLOOM_SHIM_H
#define BLOOM_SHIM_H

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <linux/types.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __s32 s32;
typedef unsigned long long u64;
typedef long long s64;

/* ---- The compiler and the CPU ---- */

#define __rcu
#define __read_mostly
#define __aligned(bytes)		__attribute__((__aligned__(bytes)))
#define __packed			__attribute__((__packed__))
#define __printf(string, first)		__attribute__((__format__(printf, string, first)))
#undef __always_inline
#define __always_inline			inline __attribute__((__always_inline__))
#define noinline			__attribute__((__noinline__))
#undef static_assert
#define static_assert(test)		_Static_assert(test, #test)
#define likely(test)			__builtin_expect(!!(test), 1)
#define unlikely(test)			__builtin_expect(!!(test), 0)
#define OPTIMIZER_HIDE_VAR(x)		({ asm("" : "+r" (x)); })
#define container_of(at, type, member)	((type *)((char *)(at) - offsetof(type, member)))
#define ARRAY_SIZE(array)		(sizeof(array) / sizeof(*(array)))

#ifdef __x86_64__
#define CONFIG_X86_64			1
#define boot_cpu_has(feature)		(__builtin_cpu_init(), __builtin_cpu_supports(feature))
#define X86_FEATURE_AVX			"avx"
#define X86_FEATURE_AVX2		"avx2"
#define X86_FEATURE_BMI1		"bmi"
#define X86_FEATURE_BMI2		"bmi2"
#define X86_FEATURE_POPCNT		"popcnt"
#define X86_FEATURE_AVX512F		"avx512f"
#define X86_FEATURE_AVX512BW		"avx512bw"
#define X86_FEATURE_AVX512DQ		"avx512dq"
#define X86_FEATURE_AVX512VL		"avx512vl"
#define X86_FEATURE_AVX512CD		"avx512cd"
#define X86_FEATURE_AVX512_BF16		"avx512bf16"
#define X86_FEATURE_AVX512_VBMI2	"avx512vbmi2"
/* __builtin_cpu_supports() also checks that the kernel saves the registers. */
#define cpu_has_xfeatures(mask, name)	true
#define cpu_relax			__builtin_ia32_pause
#else
/* Linux's ABI on arm64 has NEON. */
#define cpu_have_named_feature(name)	true
#define cpu_relax()			((void)0)
#endif
#define kernel_fpu_begin()		((void)0)
#define kernel_fpu_end()		((void)0)
#define BLOOM_STAGES_FOR_ONE		true
#define BLOOM_HAS_RCU			false

/* ---- Numbers ---- */

#define U8_MAX				UINT8_MAX
#define U32_MAX				(~0U)
#define U64_MAX				(~0ULL)
#define SZ_4K				(4 << 10)
#define SZ_16K				(16 << 10)
#define SZ_32K				(32 << 10)
#define SZ_64K				(64 << 10)
#define SZ_128K				(128 << 10)
#define SZ_256K				(256 << 10)
#define SZ_2M				(2 << 20)
#define NSEC_PER_SEC			1000000000LL
#define BIT(bit)			(1UL << (bit))
#define BIT_ULL(bit)			(1ULL << (bit))
#define DIV_ROUND_UP(n, d)		(((n) + (d) - 1) / (d))
#define ALIGN(value, size)		(DIV_ROUND_UP(value, size) * (size))
#define PTR_ALIGN(at, size)		((at) + -(uintptr_t)(at) % (size))
#define min(a, b)	({ __auto_type _x = (a); __auto_type _y = (b); _x < _y ? _x : _y; })
#define max(a, b)	({ __auto_type _p = (a); __auto_type _q = (b); _p > _q ? _p : _q; })
#define min_t(type, a, b)		min((type)(a), (type)(b))
#define max_t(type, a, b)		max((type)(a), (type)(b))
#define swap(a, b)	({ __auto_type _s = (a); (a) = (b); (b) = _s; })
#define clamp(value, low, high)		min(max(value, low), high)
#define clamp_t(type, value, low, high)	clamp((type)(value), (type)(low), (type)(high))
#define lower_32_bits(value)		((u32)(value))
#define upper_32_bits(value)		((u32)((u64)(value) >> 32))
#define check_add_overflow		__builtin_add_overflow
#define check_mul_overflow		__builtin_mul_overflow
#define div_u64(n, d)			((u64)(n) / (u32)(d))
#define div64_u64(n, d)			((u64)(n) / (u64)(d))
#define fls64(value)			(64 - __builtin_clzll(value))
#define __ffs64				__builtin_ctzll
#define hweight16			__builtin_popcount
#define hweight64			__builtin_popcountll
#define roundup_pow_of_two(value)	BIT(fls64((value) - 1))
#define rol32(word, shift)		((word) << (shift) | (word) >> (32 - (shift)))
#define ror64(word, shift)		((word) >> (shift) | (word) << (-(shift) & 63))

static inline u64 div_u64_rem(u64 n, u32 d, u32 *rest)
{
	*rest = n % d;
	return n / d;
}

/* For a @shift of 1 to 64. */
static inline u64 mul_u64_u64_shr(u64 a, u64 b, unsigned int shift)
{
#ifdef __SIZEOF_INT128__
	return (__uint128_t)a * b >> shift;
#else
	u64 inner = (a >> 32) * (u32)b + ((u64)(u32)a * (u32)b >> 32);
	u64 outer = (b >> 32) * (u32)a + (u32)inner;
	u64 high = (a >> 32) * (b >> 32) + (inner >> 32) + (outer >> 32);

	/* The right shift is in two steps, because one by all 64 bits is undefined. */
	return high << (64 - shift) | a * b >> 1 >> (shift - 1);
#endif
}

u64 int_pow(u64 base, unsigned int exponent);
u32 int_sqrt64(u64 value);
u64 get_random_u64(void);

/* ---- Bytes ---- */

#define cpu_to_le16			htole16
#define cpu_to_le32			htole32
#define cpu_to_le64			htole64
#define le16_to_cpu			le16toh
#define le32_to_cpu			le32toh
#define le64_to_cpu			le64toh
#define load_as(type, at)		({ type _v; memcpy(&_v, at, sizeof(_v)); _v; })
#define get_unaligned_le16(at)		le16toh(load_as(u16, at))
#define get_unaligned_le32(at)		le32toh(load_as(u32, at))
#define get_unaligned_le64(at)		le64toh(load_as(u64, at))
#define put_unaligned_le32(value, at)	memcpy(at, &(u32){ htole32(value) }, 4)
#define put_unaligned_le64(value, at)	memcpy(at, &(u64){ htole64(value) }, 8)

const void *memchr_inv(const void *bytes, int byte, size_t size);
bool sysfs_streq(const char *text, const char *word);

/* ---- Hashes ---- */

/* The rounds of Bob Jenkins's lookup3, which is in the public domain. They work on vectors too. */
#define JHASH_INITVAL			0xdeadbeef
#define mix_step(x, y, z, shift)	((x) = ((x) - (z)) ^ rol32(z, shift), (z) += (y))
#define __jhash_mix(a, b, c)		(mix_step(a, b, c, 4), mix_step(b, c, a, 6),	\
					 mix_step(c, a, b, 8), mix_step(a, b, c, 16),	\
					 mix_step(b, c, a, 19), mix_step(c, a, b, 4))
#define final_step(x, y, shift)		((x) = ((x) ^ (y)) - rol32(y, shift))
#define __jhash_final(a, b, c)		(final_step(c, b, 14), final_step(a, c, 11),	\
					 final_step(b, a, 25), final_step(c, b, 16),	\
					 final_step(a, c, 4), final_step(b, a, 14),	\
					 final_step(c, b, 24))

typedef struct {
	u64 key[2];
} siphash_key_t;

/* Room for libxxhash's XXH64_state_t. */
struct xxh64_state {
	u64 opaque[11];
};

u64 siphash(const void *bytes, size_t size, const siphash_key_t *key);
u64 xxh64(const void *bytes, size_t size, u64 seed);
void xxh64_reset(struct xxh64_state *state, u64 seed);
void xxh64_update(struct xxh64_state *state, const void *bytes, size_t size);
u64 xxh64_digest(const struct xxh64_state *state);

/* ---- Errors and memory ---- */

#define ERR_PTR(err)			((void *)(long)(err))
#define PTR_ERR(pointer)		((long)(pointer))
#define IS_ERR(pointer)			((unsigned long)(pointer) > -4096UL)
#define PTR_ERR_OR_ZERO(pointer)	(IS_ERR(pointer) ? PTR_ERR(pointer) : 0)
/* A library has no log. */
#define pr_warn_ratelimited(...)	((void)(0 && printf(__VA_ARGS__)))

#define kmalloc(size, gfp)		malloc(size)
#define kzalloc(size, gfp)		calloc(1, size)
#define kcalloc(count, size, gfp)	calloc(count, size)
#define kvmalloc			kmalloc
#define kvzalloc			kzalloc
#define kfree				free
#define kvfree				free

/* ---- Sharing ---- */

typedef struct {
	s64 value __aligned(8);
} atomic64_t;

typedef struct {
	int value;
} refcount_t;

struct mutex {
	pthread_mutex_t posix;
	bool taken;		/* a hint for those who spin; posix is the lock */
};

#define READ_ONCE(x)			__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, to)		__atomic_store_n(&(x), to, __ATOMIC_RELAXED)
#define smp_load_acquire(at)		__atomic_load_n(at, __ATOMIC_ACQUIRE)
#define smp_store_release(at, to)	__atomic_store_n(at, to, __ATOMIC_RELEASE)
#define smp_mb()			__atomic_thread_fence(__ATOMIC_SEQ_CST)
#define smp_rmb()			__atomic_thread_fence(__ATOMIC_ACQUIRE)
#define data_race(expression)		({ expression; })
#define atomic64_read(at)		READ_ONCE((at)->value)
#define atomic64_set(at, to)		WRITE_ONCE((at)->value, to)
#define atomic64_read_acquire(at)	smp_load_acquire(&(at)->value)
#define atomic64_set_release(at, to)	smp_store_release(&(at)->value, to)
#define refcount_read			atomic64_read
#define refcount_set			atomic64_set
#define refcount_inc(at)		__atomic_add_fetch(&(at)->value, 1, __ATOMIC_RELAXED)
#define refcount_dec_and_test(at)	(!__atomic_sub_fetch(&(at)->value, 1, __ATOMIC_ACQ_REL))

#define mutex_init(lock)		(*(lock) = (struct mutex){ PTHREAD_MUTEX_INITIALIZER })
#define mutex_destroy(lock)		pthread_mutex_destroy(&(lock)->posix)
#define mutex_lock_killable(lock)	(mutex_lock(lock), 0)
#define lockdep_assert_held(lock)	((void)(lock))

/* Spins first, as the kernel's does, for about as long as another writer's batch takes. */
static inline void mutex_lock(struct mutex *lock)
{
	int spins;

	for (spins = 2000; unlikely(READ_ONCE(lock->taken)) && spins; spins--)
		cpu_relax();
	pthread_mutex_lock(&lock->posix);
	WRITE_ONCE(lock->taken, true);
}

static inline bool mutex_trylock(struct mutex *lock)
{
	if (pthread_mutex_trylock(&lock->posix))
		return false;
	WRITE_ONCE(lock->taken, true);
	return true;
}

static inline void mutex_unlock(struct mutex *lock)
{
	WRITE_ONCE(lock->taken, false);
	pthread_mutex_unlock(&lock->posix);
}

/* There is no RCU. What readers may be looking at stays readable; see struct bloom_allocator. */
#define rcu_read_lock()			((void)0)
#define rcu_read_unlock()		((void)0)
#define synchronize_rcu()		((void)0)
#define rcu_dereference(x)		smp_load_acquire(&(x))
#define rcu_dereference_protected(x, c)	(x)
#define rcu_assign_pointer(x, to)	smp_store_release(&(x), to)
#define RCU_INIT_POINTER		WRITE_ONCE

/* ---- The task and the clocks ---- */

#define cond_resched()			((void)0)
#define fatal_signal_pending(task)	false
#define ktime_get_boot_fast_ns()	shim_clock_ns(CLOCK_BOOTTIME)
#define ktime_get_real_ns()		shim_clock_ns(CLOCK_REALTIME)

u64 shim_clock_ns(clockid_t clock);
/* The same in all processes that have the same CLOCK_BOOTTIME, and in no others; or 0. */
u64 bloom_boot_id(void);

#endif /* BLOOM_SHIM_H */
