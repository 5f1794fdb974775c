/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The timed kernel and its module are built with this file first, so that in User-Mode Linux
 * they pay what an x86 kernel pays.
 */

/* UML makes a fence of each barrier. x86 needs an instruction only for the full one. */
#define __smp_mb()			asm volatile("lock addl $0, -4(%%rsp)" : : : "memory", "cc")
#define __smp_rmb			barrier
#define __smp_wmb			barrier
#define __smp_mb__before_atomic		barrier
#define __smp_mb__after_atomic		barrier
#define __smp_store_release(at, value)	({ barrier(); WRITE_ONCE(*(at), value); })
#define __smp_load_acquire(at)		({ __auto_type got_ = READ_ONCE(*(at)); barrier(); got_; })

/* UML turns interrupts off to count on a CPU, which takes system calls. x86 has one instruction. */
#define this_cpu_add_8(count, step) \
	({ asm("addq %1, %0" : "+m" (*raw_cpu_ptr(&(count))) : "er" ((u64)(step))); })
