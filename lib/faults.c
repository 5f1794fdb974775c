// SPDX-License-Identifier: GPL-2.0
/*
 * Surviving a mapped file that is cut short, or whose disk is full. Either raises SIGBUS.
 * Those that are not about our own mappings go on to the handler that was there before.
 */
#include <kbloom.h>
#include <signal.h>
#include <sys/mman.h>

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

static bool mend(u8 *at)
{
	struct kb_watch *watch;

	/* Pairs with the exchange in kb_watch_faults(). */
	for (watch = smp_load_acquire(&watches); watch; watch = watch->next) {
		/* Pairs with the store in kb_watch_faults(). */
		u8 *base = smp_load_acquire(&watch->base);

		if (!base || at < base || at >= base + watch->size)
			continue;
		__atomic_add_fetch(watch->faults, 1, __ATOMIC_SEQ_CST);
		/* All in one call, so that whoever reads those zeros finds the header gone too. */
		return mmap(base, watch->size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == base;
	}
	return false;
}

static void on_fault(const struct sigaction *previous, int number, siginfo_t *info, void *context)
{
	bool is_sent = info->si_code <= 0;
	int saved = errno;

	if (!is_sent && mend(info->si_addr)) {
		errno = saved;
	} else if (previous->sa_handler == SIG_IGN && is_sent) {
		return;
	} else if (previous->sa_handler == SIG_DFL || previous->sa_handler == SIG_IGN) {
		signal(number, SIG_DFL);
		raise(number);
	} else if (previous->sa_flags & SA_SIGINFO) {
		previous->sa_sigaction(number, info, context);
	} else {
		previous->sa_handler(number);
	}
}

/*
 * A program may put its own handler over ours, and pass signals on to ours. When we go on
 * top again, one handler of ours would make a circle. So we have one for each that we displace.
 */
#define HANDLERS	4

static struct sigaction displaced[HANDLERS];
static u32 handlers_used;

#define DEFINE_HANDLER(i)							\
	static void handler_##i(int number, siginfo_t *info, void *context)	\
	{									\
		on_fault(&displaced[i], number, info, context);			\
	}

DEFINE_HANDLER(0)
DEFINE_HANDLER(1)
DEFINE_HANDLER(2)
DEFINE_HANDLER(3)

static void (*const handlers[HANDLERS])(int number, siginfo_t *info, void *context) = {
	handler_0, handler_1, handler_2, handler_3,
};

/* Which of ours is to go over @other; or HANDLERS if that is ours, or none is left. */
static u32 handler_over(const struct sigaction *other)
{
	u32 i, used = READ_ONCE(handlers_used);

	for (i = 0; i < HANDLERS; i++)
		if (other->sa_sigaction == handlers[i])
			return HANDLERS;
	for (i = 0; i < min(used, HANDLERS); i++)
		if (other->sa_sigaction == displaced[i].sa_sigaction)
			return i;
	if (used < HANDLERS)
		used = __atomic_fetch_add(&handlers_used, 1, __ATOMIC_RELAXED);
	if (used >= HANDLERS)
		return HANDLERS;
	displaced[used] = *other;
	return used;
}

void kbloom_catch_faults(void)
{
	struct sigaction now, ours = { .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART };
	u32 which;

	if (!READ_ONCE(watches) || sigaction(SIGBUS, NULL, &now))
		return;
	which = handler_over(&now);
	if (which == HANDLERS)
		return;
	ours.sa_sigaction = handlers[which];
	sigaction(SIGBUS, &ours, NULL);
}

struct kb_watch *kb_watch_faults(void *base, size_t size, u32 *faults)
{
	/* Pairs with the exchange below. */
	struct kb_watch *watch = smp_load_acquire(&watches);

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
	kbloom_catch_faults();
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
