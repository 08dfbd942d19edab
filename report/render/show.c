/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/render/show.h"

#include <stdlib.h>

static int write_words(FILE *out, const struct show_options *options, const struct profile *profile,
                       const struct judgement *judgement, struct error *error)
{
    struct wording *wording = calloc(1, sizeof(*wording));
    if (!wording)
        return fail(error, "out of memory");
    wording_init(wording, profile, judgement, options->fields);
    int result = options->layout.html ? show_html(out, wording, error)
                                      : show_text(out, options, wording, error);
    free(wording);
    return result;
}

int show_write(FILE *out, const struct show_options *options, struct profile *profile,
               struct error *error)
{
    struct judgement *judgement = judgement_make(profile, error);
    int result = judgement ? 0 : -1;

    if (result == 0 && options->layout.json)
        result = profile_load_devices(profile, error);
    if (result == 0 && options->layout.json)
        show_json(out, profile, judgement, options->fields);
    else if (result == 0)
        result = write_words(out, options, profile, judgement, error);
    free(judgement);
    return result;
}
