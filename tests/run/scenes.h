/* SPDX-License-Identifier: Apache-2.0 */
/* For programs that play the scenes named on their command line. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "tests/standin/calls.h"

#define EXPECT(condition)                                                                          \
	((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

struct scene {
	const char *name;
	void (*play)(void);
};

/* The list ends with a scene that has no name. */
static inline void play_scenes(const struct scene *scenes, char **names)
{
	for (; *names; names++) {
		const struct scene *scene = scenes;

		while (strcmp(scene->name, *names) != 0)
			EXPECT((++scene)->name);
		scene->play();
	}
}

static inline CUcontext enter_primary_context(void)
{
	CUcontext context;

	EXPECT(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxPushCurrent(context));
	return context;
}

/* Waits for the thread, and returns its result. `attributes` may be NULL. */
static inline void *on_new_thread(void *(*function)(void *), void *argument,
				  const pthread_attr_t *attributes)
{
	pthread_t thread;
	void *result;

	EXPECT(!pthread_create(&thread, attributes, function, argument));
	EXPECT(!pthread_join(thread, &result));
	return result;
}

static inline char *map(size_t bytes)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);

	EXPECT(memory != MAP_FAILED);
	return memory;
}

/* No byte is 0. */
static inline char *map_pattern(size_t bytes)
{
	uint64_t *words = (uint64_t *)map(bytes);

	for (size_t i = 0; i < bytes / sizeof(*words); i++)
		words[i] = i * 0x9e3779b97f4a7c15 | 0x0101010101010101;
	return (char *)words;
}
