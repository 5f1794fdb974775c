/* SPDX-License-Identifier: GPL-2.0 */
/* An open device. */
#ifndef BLOOM_KERNEL_FILE_H
#define BLOOM_KERNEL_FILE_H

#include <linux/fs.h>

extern const struct file_operations bloom_file_operations;

#endif /* BLOOM_KERNEL_FILE_H */
