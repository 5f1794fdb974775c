// SPDX-License-Identifier: GPL-2.0
/*
 * A module that changes a filter from softirqs, hard interrupts and NMIs on every CPU, for
 * tests/e2e/interrupts.c. It does so while /dev/ledger is open. A mapping of that has the calls.
 */
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/vmalloc.h>
#include <asm/apic.h>
#include <asm/nmi.h>

#include "bloom.h"
#include "tests/ledger.h"

#define CALLS_AN_INTERRUPT	13
#define LEAST_REST_NS		(200 * NSEC_PER_USEC)

static DEFINE_PER_CPU(struct hrtimer, soft_timer);
static DEFINE_PER_CPU(struct hrtimer, hard_timer);
static DEFINE_PER_CPU(atomic_t, nmi_is_ours);
static struct bloom_filter *filter;
static struct ledger *ledger;
static atomic_t is_open;

static int change(char op, u64 item)
{
	switch (op) {
	case '+':
		return bloom_add_atomic(filter, &item, sizeof(item));
	case '-':
		return bloom_delete_atomic(filter, &item, sizeof(item));
	default:
		return bloom_claim_atomic(filter, &item, sizeof(item));
	}
}

static u64 now(void)
{
	/* The clock has a latch, which KCSAN takes for a race on 6.12. */
	return data_race(ktime_get_boot_fast_ns());
}

static void make_calls(enum writer writer)
{
	int i;

	for (i = 0; i < CALLS_AN_INTERRUPT; i++)
		ledger_step(ledger, writer, raw_smp_processor_id(), change, now);
}

/* However slow the kernel is, processes keep about half of the time. */
static enum hrtimer_restart call_and_rest(struct hrtimer *timer, enum writer writer)
{
	u64 start = ktime_get_ns(), rest;

	make_calls(writer);
	rest = clamp_t(u64, 4 * (ktime_get_ns() - start), LEAST_REST_NS, 20 * NSEC_PER_MSEC);
	hrtimer_forward_now(timer, ns_to_ktime(rest));
	return HRTIMER_RESTART;
}

static enum hrtimer_restart on_softirq(struct hrtimer *timer)
{
	WARN_ON_ONCE(!in_serving_softirq());
	return call_and_rest(timer, SOFTIRQ);
}

/* The NMI goes to another CPU, so that it finds that one at any point of its work. */
static enum hrtimer_restart on_hardirq(struct hrtimer *timer)
{
	unsigned int other = cpumask_any_but(cpu_online_mask, smp_processor_id());

	WARN_ON_ONCE(!hardirq_count());
	if (other < nr_cpu_ids && !atomic_xchg(per_cpu_ptr(&nmi_is_ours, other), 1))
		apic->send_IPI_mask(cpumask_of(other), NMI_VECTOR);
	return call_and_rest(timer, HARDIRQ);
}

static int on_nmi(unsigned int type, struct pt_regs *registers)
{
	if (!atomic_read(this_cpu_ptr(&nmi_is_ours)))
		return NMI_DONE;
	make_calls(NMI);
	atomic_set_release(this_cpu_ptr(&nmi_is_ours), 0);
	return NMI_HANDLED;
}

static void start_timer(struct hrtimer *timer, enum hrtimer_restart (*callback)(struct hrtimer *),
			enum hrtimer_mode mode)
{
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = callback;
	hrtimer_start(timer, ns_to_ktime(LEAST_REST_NS), mode);
}

static long start_timers(void *unused)
{
	start_timer(raw_cpu_ptr(&soft_timer), on_softirq, HRTIMER_MODE_REL_PINNED_SOFT);
	start_timer(raw_cpu_ptr(&hard_timer), on_hardirq, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static int ledger_open(struct inode *inode, struct file *file)
{
	int cpu;

	if (atomic_xchg(&is_open, 1))
		return -EBUSY;
	filter = bloom_get(LEDGER_FILTER);
	if (!filter) {
		atomic_set(&is_open, 0);
		return -ENOENT;
	}
	for_each_online_cpu(cpu)
		work_on_cpu(cpu, start_timers, NULL);
	return 0;
}

static int ledger_release(struct inode *inode, struct file *file)
{
	int cpu;

	for_each_online_cpu(cpu) {
		hrtimer_cancel(per_cpu_ptr(&soft_timer, cpu));
		hrtimer_cancel(per_cpu_ptr(&hard_timer, cpu));
	}
	for_each_online_cpu(cpu)
		while (atomic_read_acquire(per_cpu_ptr(&nmi_is_ours, cpu)))
			cond_resched();
	bloom_put(filter);
	atomic_set_release(&is_open, 0);
	return 0;
}

static int ledger_mmap(struct file *file, struct vm_area_struct *area)
{
	return remap_vmalloc_range(area, ledger, area->vm_pgoff);
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = ledger_open,
	.release = ledger_release,
	.mmap = ledger_mmap,
};

static struct miscdevice node = { MISC_DYNAMIC_MINOR, "ledger", &operations };

static int __init interrupts_init(void)
{
	int err;

	ledger = vmalloc_user(sizeof(*ledger));
	if (!ledger)
		return -ENOMEM;
	err = register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME);
	if (err)
		goto free_ledger;
	err = misc_register(&node);
	if (err)
		goto unregister_handler;
	return 0;

unregister_handler:
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
free_ledger:
	vfree(ledger);
	return err;
}
module_init(interrupts_init);

static void __exit interrupts_exit(void)
{
	misc_deregister(&node);
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	vfree(ledger);
}
module_exit(interrupts_exit);

MODULE_DESCRIPTION("Tests bloom's exports for callers that cannot sleep");
MODULE_LICENSE("GPL");
