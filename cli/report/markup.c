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
	const struct ct_gpu *gpu = &study->recording->origin.gpu;

	ct_markup_text(out, *gpu->name ? gpu->name : gpu->uuid);
	fprintf(out, " under CUDA %s", ct_cuda_text(gpu->cuda).text);
}

const char *ct_route_phrase(int route)
{
	static const char *const phrases[CT_ROUTE_END] = {
		[COPYTUNE_ROUTE_D2D] = "device to device",
		[COPYTUNE_ROUTE_H2D] = "pinned host to device",
		[COPYTUNE_ROUTE_D2H] = "device to pinned host",
		[COPYTUNE_ROUTE_PAGEABLE_H2D] = "pageable host to device",
		[COPYTUNE_ROUTE_PAGEABLE_D2H] = "device to pageable host",
	};

	return phrases[route];
}
