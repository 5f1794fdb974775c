// SPDX-License-Identifier: GPL-2.0
/*
 * Surviving a mapped file that is cut short, or whose disk is full. Either raises SIGBUS.
 * Those that are not about our own mappings go on to the handler that was there before.
 */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "faults.h"

/* The handler reads the list at any moment, so it only grows, and its entries are used again. */
struct kb_watch {
	struct kb_watch *next;
	bool taken;
	u8 *base;		/* or NULL */
	size_t size;
	u32 *faults;
};

static struct kb_watch *watches;
static pthread_once_t handler_once = PTHREAD_ONCE_INIT;
static struct sigaction previous;
static size_t page_size;

static bool make_zeros(u8 *at)
{
	return mmap(at - (uintptr_t)at % page_size, page_size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static bool mend(u8 *at)
{
	struct kb_watch *watch;

	/* Both pair with kb_watch_faults(). */
	for (watch = smp_load_acquire(&watches); watch; watch = watch->next) {
		/* As above. */
		u8 *base = smp_load_acquire(&watch->base);

		if (!base || at < base || at >= base + watch->size)
			continue;
		/* In this order, so that whoever reads those zeros can tell. */
		__atomic_add_fetch(watch->faults, 1, __ATOMIC_SEQ_CST);
		return make_zeros(base) && make_zeros(at);
	}
	return false;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	int saved = errno;

	if (info->si_code > 0 && mend(info->si_addr)) {
		errno = saved;
	} else if (previous.sa_flags & SA_SIGINFO) {
		previous.sa_sigaction(number, info, context);
	} else if (previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN) {
		previous.sa_handler(number);
	} else if (previous.sa_handler == SIG_DFL || info->si_code > 0) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void set_handler(void)
{
	const struct sigaction action = {
		.sa_sigaction = on_fault,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART,
	};

	page_size = sysconf(_SC_PAGESIZE);
	sigaction(SIGBUS, &action, &previous);
}

struct kb_watch *kb_watch_faults(void *base, size_t size, u32 *faults)
{
	/* Pairs with the exchange below. */
	struct kb_watch *watch = smp_load_acquire(&watches);

	pthread_once(&handler_once, set_handler);
	while (watch && __atomic_exchange_n(&watch->taken, true, __ATOMIC_ACQUIRE))
		watch = watch->next;
	if (!watch) {
		watch = calloc(1, sizeof(*watch));
		if (!watch)
			return NULL;
		watch->taken = true;
		while (!__atomic_compare_exchange_n(&watches, &watch->next, watch, false,
						    __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
			;
	}
	watch->size = size;
	watch->faults = faults;
	/* Pairs with mend(). */
	smp_store_release(&watch->base, (u8 *)base);
	return watch;
}

void kb_unwatch_faults(struct kb_watch *watch)
{
	if (!watch)
		return;
	WRITE_ONCE(watch->base, NULL);
	/* Pairs with kb_watch_faults(). */
	smp_store_release(&watch->taken, false);
}
