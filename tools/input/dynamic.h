/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Libraries that are loaded only when the input needs them. A script may run "check -F" once for
 * each question, and nearly all of that is start-up: it takes 1.1 ms as it is, 1.5 ms linked with
 * the decoders and yajl, and 3 ms with libarchive too.
 */
#ifndef INPUT_DYNAMIC_H
#define INPUT_DYNAMIC_H

#include <dlfcn.h>

/* Returns NULL, and leaves the reason to dlerror(), if the library is not installed. */
#define DYNAMIC_OPEN(soname)		dlopen(soname, RTLD_NOW)

/* A function of an open library, with the type that the library's header gives it. */
#define DYNAMIC(library, function)	((typeof(&function))dlsym(library, #function))

#endif /* INPUT_DYNAMIC_H */
