/* SPDX-License-Identifier: Apache-2.0 */
/* A library whose constructor pins and copies memory before those of copytune have run. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/run/scenes.h"

#define BYTES (4 * CT_MIB)

static void copy_and_read(char *memory, int file)
{
	static volatile size_t half = BYTES / 2;

	memset(memory, 1, half);
	EXPECT(memcpy(memory + half, memory, half) == memory + half && memory[BYTES - 1] == 1);
	EXPECT(pread(file, memory, half, 0) == (ssize_t)half && !memchr(memory, 1, half));
	EXPECT(memmove(memory + 1, memory, BYTES - half / 2) && !memory[half] && memory[half + 1]);
}

__attribute__((constructor)) static void start_early(void)
{
	static char pageable[BYTES];
	int file = memfd_create("early", 0);
	void *pinned;

	EXPECT(ftruncate(file, BYTES) == 0);
	copy_and_read(pageable, file);
	enter_primary_context();
	EXPECT(!cuMemHostAlloc(&pinned, BYTES, 0));
	copy_and_read(pinned, file);
	EXPECT(!cuMemFreeHost(pinned));
	close(file);
	puts("the constructor has run");
}
