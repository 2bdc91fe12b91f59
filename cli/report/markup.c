/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/report/markup.h"

#include <string.h>

#include "base/format.h"
#include "base/text.h"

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

void ct_markup_gpu(FILE *out, const struct ct_gpu *gpu)
{
	ct_markup_text(out, *gpu->name ? gpu->name : gpu->uuid);
	fprintf(out, " under CUDA %s", ct_cuda_text(gpu->cuda).text);
}

void ct_markup_study(FILE *out, const struct ct_study *study)
{
	const struct ct_gpu *gpu = &study->entry.origin.gpu;
	char start[sizeof("GPU-1472f18e")];

	ct_text_copy(start, sizeof(start), gpu->uuid);
	fprintf(out, "#%zu ", study->number);
	ct_markup_text(out, *gpu->pci ? gpu->pci : start);
}

void ct_page_begin(FILE *out)
{
	fputs("<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'/>\n"
	      "<meta name='viewport' content='width=device-width,initial-scale=1'/>\n"
	      "<meta http-equiv='Content-Security-Policy' "
	      "content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n"
	      "<meta name='generator' content='" PACKAGE_STRING "'/>\n<title>copytune: ",
	      out);
}

void ct_page_begin_body(FILE *out)
{
	fprintf(out, "</title>\n<style>\n%s%s</style>\n</head>\n<body>\n<h1>copytune report</h1>\n",
		ct_plot_css, ct_page_css);
}
