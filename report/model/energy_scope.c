/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/model/energy_scope.h"

#include <string.h>

scope_set energy_scope(const struct amount of[NQUANTITIES])
{
    unsigned scope = 0, bit = 1;
    for (int q = 0; q < NQUANTITIES; q++) {
        if (quantities[q].energy_domain) {
            scope |= amount_has_value(&of[q]) ? bit : 0;
            bit <<= 1;
        }
    }
    return amount_has_value(&of[Q_ENERGY]) && scope ? BIT(scope) : 0;
}

static char *describe(char *out, scope_set scopes, bool for_people)
{
    char *end = stpcpy(out, scopes & (scopes - 1) ? "mixed" : "");
    unsigned scope = scopes && !*out ? first_bit(scopes) : 0;
    for (bit_set left = energy_domains(); scope; left &= left - 1, scope >>= 1) {
        if (!(scope & 1))
            continue;
        if (end > out)
            end = stpcpy(end, !for_people ? "+" : scope == 1 ? " and " : ", ");
        end = stpcpy(end, for_people ? quantities[first_bit(left)].energy_label
                                     : quantities[first_bit(left)].energy_domain);
        if (for_people && scope == 1)
            stpcpy(end, " only");
    }
    return out;
}

char *scope_name(char out[SCOPE_TEXT_SIZE], scope_set scopes)
{
    return describe(out, scopes, false);
}

char *scope_words(char out[SCOPE_TEXT_SIZE], scope_set scopes)
{
    return describe(out, scopes, true);
}
