/* SPDX-License-Identifier: Apache-2.0 */
/* Prints the host's threshold, with both installed libraries linked. */
#include <copytune.h>
#include <copytune_cuda.h>
#include <stdio.h>

int main(void)
{
	printf("%zu\n", copytune_threshold(COPYTUNE_ANY_DEVICE));
	return copytune_memcpy_batch_async(NULL, NULL, NULL, 0, NULL);
}
