/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A trend as bars in HTML and SVG, which fit any width and keep the size of their text. */
#ifndef JOBMETER_TREND_CHART_H
#define JOBMETER_TREND_CHART_H

#include "report/model/trend.h"
#include "report/render/legend.h"

/* The peak is what the hardware could do, or NULL. The legend gets the marks and the reasons. */
void chart_trend(FILE *out, const struct trend *trend, enum trend_track track,
                 const struct amount *peak, struct legend *legend);

#endif
