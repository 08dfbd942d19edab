/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The small files of the agent's state folder, and the lines of the program that does known work.
 * A self-check that was read must come back the same from its own JSON. */
#include <stdlib.h>
#include <string.h>

#include "common/self_check.h"
#include "common/slurm_names.h"
#include "common/verify/known_work.h"
#include "t/input_files.h"

static void read_state(void *arg)
{
    struct self_check check, again;

    slurm_names_load(input_folder(), &(struct slurm_names){"n1", ""});
    if (self_check_load(&check, input_folder()) < 0)
        return;
    json_t *json = self_check_to_json(&check);

    if (self_check_from_json(&again, json) < 0 || again.result != check.result ||
        again.passed != check.passed || again.failed != check.failed)
        abort();
    json_decref(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *line = strndup((const char *)data, size);
    struct known_work work = known_work_parse(line);

    kernel_name_parse(&(struct kernel_name){0}, line);
    for (int q = 0; q < NQUANTITIES; q++)
        known_work_expect(&work, (enum quantity)q, false);
    free(line);
    input_files_play(data, size, (const char *[]){SELF_CHECK_FILE, "names.json", NULL}, read_state,
                     NULL);
    return 0;
}
