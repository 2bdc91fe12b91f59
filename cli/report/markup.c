#include "cli/report/markup.h"

#include <string.h>

#include "base/format.h"
#include "base/text.h"
#include "policy/locate.h"

void ct_markup_text(FILE *out, const char *text)
{
	struct ct_path clean; /* the longest text that there is */

	ct_text_copy(clean.text, sizeof(clean.text), text);
	for (const char *c = clean.text; *c; c++) {
		if (strchr("&<>\"'", *c))
			fprintf(out, "&#%d;", *c);
		else
			fputc(*c, out);
	}
}

void ct_markup_gpu(FILE *out, const struct ct_study *study)
{
	const struct ct_gpu *gpu = &study->recording.origin.gpu;

	ct_markup_text(out, *gpu->name ? gpu->name : gpu->uuid);
	fprintf(out, " under CUDA %s", ct_cuda_text(gpu->cuda).text);
}
