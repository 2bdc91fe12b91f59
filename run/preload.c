/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libcopytune-preload has no code. It is an ELF auxiliary filter (ld --auxiliary) that names
 * libcopytune-wrappers. glibc's loader then loads the wrappers as if they had been preloaded.
 *
 * Every child process inherits LD_PRELOAD, and the wrappers need glibc. musl's loader would refuse
 * to start a program that preloads them, but it ignores filters, so that program runs untuned.
 */
