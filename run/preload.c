/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libcopytune-preload has no code. It is an ELF auxiliary filter (ld --auxiliary) that names
 * libcopytune-wrappers, which glibc's loader then puts in its place in the lookup order.
 *
 * Every child process inherits LD_PRELOAD, and the wrappers need glibc. musl's loader would refuse
 * to start a program that preloads them, but it ignores filters, so that program runs untuned.
 */
