/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/show.h"

#include <stdlib.h>

int show_write(FILE *out, const struct show_options *options, struct profile *profile,
               const struct rules *rules, struct error *error)
{
    struct verdict verdict;

    profile_judge(profile, rules, &verdict);
    if (options->layout.json) {
        if (profile_load_devices(profile, error) < 0)
            return -1;
        show_json(out, profile, &verdict, options->fields);
        return 0;
    }
    struct wording *wording = calloc(1, sizeof(*wording));
    if (!wording)
        return fail(error, "out of memory");
    wording_init(wording, profile, &verdict, options->fields);
    int result = options->layout.html ? show_html(out, wording, error)
                                      : show_text(out, options, wording, error);
    free(wording);
    return result;
}
