/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that the server reads of a request before it can trust it: the head, and the sealed body. */
#include "common/net/seal.h"
#include "server/head.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t whole = head_size((const char *)data, size);
    struct buffer opened = {0};
    struct head head;

    if (whole == 0 || head_parse(&head, (const char *)data, whole, NULL) != HTTP_OK)
        return 0;
    if (head.body_size > REQUEST_MAX_BODY ||
        seal_open_request(&(struct seal_key){{1}}, head.path,
                          (struct bytes){data + whole, size - whole}, &opened) == 0)
        abort();
    free(opened.data);
    return 0;
}
