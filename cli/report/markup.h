/* SPDX-License-Identifier: Apache-2.0 */
/* What HTML and SVG share. */
#pragma once

#include <stdio.h>

#include "cli/report/report.h"

/* Prints text from outside so that it stays text, in an element or in an attribute. */
void ct_markup_text(FILE *out, const char *text);

/* "NVIDIA H100 under CUDA 13.2" */
void ct_markup_gpu(FILE *out, const struct ct_gpu *gpu);

/* "#2 0000:4b:00.0": its number in the plots, and its PCI address or the start of its UUID. */
void ct_markup_study(FILE *out, const struct ct_study *study);

/* The page's title goes between these two. */
void ct_page_begin(FILE *out);
void ct_page_begin_body(FILE *out);

/* Rules for plots, with the colours of both schemes; and those for the page around them. */
extern const char ct_plot_css[], ct_page_css[];
