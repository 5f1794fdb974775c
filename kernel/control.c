// SPDX-License-Identifier: GPL-2.0
/* The ioctls that manage filters. */
#include "../filter/admin.h"
#include "../filter/words.h"
#include "control.h"
#include "registry.h"
#include "transfer.h"

static int create(struct bloom_call *call)
{
	struct bloom_sizing sizing = { };
	struct bloom_table *table;
	int err = bloom_registry_check_name(call->args.name, &call->why) ?:
		  bloom_sizing_parse(&sizing, call->args.words, &call->why);

	if (err)
		return err;
	table = bloom_table_create(&sizing, bloom_now(), &call->why);
	if (IS_ERR(table))
		return PTR_ERR(table);
	return PTR_ERR_OR_ZERO(bloom_registry_add(call->args.name, table, false, &call->why));
}

/* The blocks are wiped in place, so saves must first be done with them. */
static int clear(struct bloom_device *device, struct bloom_why *why)
{
	for (;;) {
		int ended = atomic_read_acquire(&device->saves_ended);
		int err = bloom_filter_clear(&device->filter, why);

		if (err != -EBUSY)
			return err;
		if (wait_event_interruptible(device->saved,
					     atomic_read(&device->saves_ended) != ended))
			return -ERESTARTSYS;
	}
}

static int dispatch(struct bloom_device *device, unsigned int command, struct bloom_call *call)
{
	switch (command) {
	case BLOOM_IOC_CREATE:
		return create(call);
	case BLOOM_IOC_REMOVE:
		return bloom_registry_remove(call->args.name, &call->why);
	case BLOOM_IOC_CLEAR:
		return clear(device, &call->why);
	case BLOOM_IOC_SEAL:
	case BLOOM_IOC_UNSEAL:
		bloom_filter_seal(&device->filter, command == BLOOM_IOC_SEAL);
		return 0;
	case BLOOM_IOC_SUSPEND:
	case BLOOM_IOC_RESUME:
		if (call->args.flags & BLOOM_SUSPEND_DISCARD)
			return bloom_filter_discard(&device->filter, &call->why);
		bloom_filter_suspend(&device->filter, command == BLOOM_IOC_SUSPEND);
		return 0;
	case BLOOM_IOC_CREATE_FROM:
		return bloom_registry_check_name(call->args.name, &call->why) ?:
		       bloom_transfer_begin(device, command, call);
	case BLOOM_IOC_SAVE:
	case BLOOM_IOC_LOAD:
	case BLOOM_IOC_MERGE:
		return bloom_transfer_begin(device, command, call);
	default:
		return -ENOTTY;
	}
}

int bloom_control(struct bloom_device *device, unsigned int command,
		  struct bloom_control_args __user *user)
{
	struct bloom_call *call;

	if (command != BLOOM_IOC_CONTROL(_IOC_NR(command)))
		return -ENOTTY;
	if (!bloom_call_allowed(device, command))
		return -EPERM;
	call = bloom_call_begin(command, user);
	if (IS_ERR(call))
		return PTR_ERR(call);
	return bloom_call_end(call, dispatch(device, command, call));
}
