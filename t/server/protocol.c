/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a request passes before a worker gets it: its head, its seal and its sender's quota. */
#include "t/unit.h"

#include "server/head.h"
#include "server/nonces.h"
#include "server/quota.h"

static int parse(struct head *head, const char *text)
{
    assert_int_equal(head_size(text, strlen(text) - 1), 0);
    assert_int_equal(head_size(text, strlen(text)), strlen(text));
    return head_parse(head, text, strlen(text), NULL);
}

static void a_head_is_read_however_it_is_typed(void **state)
{
    struct head head;

    assert_int_equal(parse(&head, "POST /v2/query?x=1 HTTP/1.1\r\ncontent-LENGTH:\t12 \r\n"
                                  "Authorization: MUNGE a:b:\r\n\r\n"),
                     HTTP_OK);
    assert_string_equal(head.method, "POST");
    assert_string_equal(head.path, "/v2/query");
    assert_string_equal(head.authorization, "MUNGE a:b:");
    assert_int_equal(head.body_size, 12);
    assert_true(head.takes_chunks);
    assert_int_equal(parse(&head, "GET http://head:6831/metrics HTTP/1.0\n\n"), HTTP_OK);
    assert_string_equal(head.path, "/metrics");
    assert_false(head.takes_chunks);
}

static void a_head_that_leaves_its_bodys_size_in_doubt_is_refused(void **state)
{
    static const struct {
        const char *headers;
        int status;
    } cases[] = {
        {"Content-Length: 1048576", HTTP_OK},
        {"Content-Length: 1048577", HTTP_ENTITYTOOLARGE},
        {"Content-Length: 18446744073709551617", HTTP_ENTITYTOOLARGE},
        {"Content-Length: -1", HTTP_BADREQUEST},
        {"Content-Length:", HTTP_BADREQUEST},
        {"Content-Length: 1\r\nContent-Length: 2", HTTP_BADREQUEST},
        {"Transfer-Encoding: chunked", HTTP_LENGTH_REQUIRED},
        {"Content-Length 1", HTTP_BADREQUEST},
    };
    struct head head;
    char text[256];

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        snprintf(text, sizeof text, "POST / HTTP/1.1\r\n%s\r\n\r\n", cases[i].headers);
        assert_int_equal(parse(&head, text), cases[i].status);
    }
    assert_int_equal(parse(&head, "GET /\r\n\r\n"), HTTP_BADREQUEST);
}

static void a_body_opens_whole_from_pieces_of_any_size(void **state)
{
    static unsigned char plain[3 * SEAL_MAX_FRAME];
    struct buffer sealed = {0}, opened = {0};
    struct seal_key key = {{1}};
    struct seal sender, reader;
    size_t taken = 0;

    srand48(1);
    randombytes_buf_deterministic(plain, sizeof plain, key.bytes);
    seal_init(&sender, &key, SEAL_ANSWER, "/a");
    seal_init(&reader, &key, SEAL_ANSWER, "/a");
    seal_put(&sender, (struct bytes){plain, 0}, false, &sealed);
    seal_put(&sender, (struct bytes){plain, 5}, false, &sealed);
    seal_put(&sender, (struct bytes){plain + 5, sizeof plain - 5}, true, &sealed);
    for (size_t come = 0; come < sealed.size;) {
        assert_false(reader.has_ended);
        come += 1 + (come < 200 ? 0 : (size_t)lrand48() % 99999);
        come = come < sealed.size ? come : sealed.size;
        struct bytes in = {sealed.data + taken, come - taken};
        int rc;

        while ((rc = seal_take(&reader, &in, &opened)) > 0)
            continue;
        assert_int_equal(rc, 0);
        taken = come - in.size;
    }
    assert_true(reader.has_ended);
    assert_int_equal(opened.size, sizeof plain);
    assert_memory_equal(opened.data, plain, sizeof plain);
    free(sealed.data);
    free(opened.data);
}

static void no_changed_bit_and_no_part_of_a_body_opens(void **state)
{
    struct buffer sealed = {0}, opened = {0};
    struct seal_key key = {{1}};
    struct seal as_answer;

    seal_request(&key, "/a", (struct bytes){(const unsigned char *)"a job", 5}, &sealed);
    struct bytes whole = {sealed.data, sealed.size};

    assert_int_equal(sealed.size, 5 + SEAL_OVERHEAD);
    for (size_t bit = 0; bit < 8 * sealed.size; bit++) {
        sealed.data[bit / 8] ^= 1 << bit % 8;
        assert_int_equal(seal_open_request(&key, "/a", whole, &opened), -1);
        sealed.data[bit / 8] ^= 1 << bit % 8;
        assert_int_equal(
            seal_open_request(&key, "/a", (struct bytes){whole.data, bit / 8}, &opened), -1);
    }
    assert_int_equal(seal_open_request(&key, "/b", whole, &opened), -1);
    assert_int_equal(opened.size, 0);
    assert_int_equal(seal_open_request(&key, "/a", whole, &opened), 0);
    /* Or a relay could give a client its own request back. */
    seal_init(&as_answer, &key, SEAL_ANSWER, "/a");
    assert_int_equal(seal_take(&as_answer, &whole, &opened), -1);
    free(sealed.data);
    free(opened.data);
}

static void a_key_is_taken_once(void **state)
{
    struct nonces *nonces = nonces_create();
    struct seal_key key = {0};

    for (int round = 0; round < 2; round++) {
        for (uint64_t i = 0; i < 20000; i++) {
            memcpy(key.bytes + 20, &i, sizeof i);
            assert_int_equal(nonces_add(nonces, &key), round == 0);
        }
    }
    nonces_destroy(nonces);
}

#define NTICKETS 40
#define NSENDERS 3

static void leave_now_and_then(void *ticket)
{
    if (lrand48() % 4 == 0)
        quota_leave(ticket);
}

/* Ticket i is sender i % NSENDERS's. */
static void check_share(const struct ticket *tickets, struct quota *quota, int sender)
{
    size_t count = 0, open = 0, bytes = 0;

    for (int i = sender; i < NTICKETS; i += NSENDERS) {
        count += tickets[i].share != NULL;
        open += tickets[i].share && tickets[i].is_open;
        bytes += tickets[i].share && tickets[i].is_open ? tickets[i].bytes : 0;
    }
    assert_int_equal(quota_count(quota, (char[]){(char)('a' + sender), 0}), count);
    assert_true(open <= quota->max_open && bytes <= quota->max_bytes);
    /* Nobody waits beside room for the largest ticket, whatever other senders do. */
    assert_true(open == count || open == quota->max_open || bytes > quota->max_bytes - 50);
}

static void a_sender_never_exceeds_its_share_and_never_waits_in_vain(void **state)
{
    struct quota quota = {.max_open = 4, .max_bytes = 100};
    struct ticket tickets[NTICKETS] = {0};

    srand48(1);
    for (int round = 0; round < 20000; round++) {
        int i = (int)(lrand48() % NTICKETS);
        struct ticket *ticket = &tickets[i];

        if (ticket->share) {
            quota_leave(ticket);
        } else {
            *ticket = (struct ticket){(size_t)lrand48() % 51, leave_now_and_then, ticket};
            assert_int_equal(quota_enter(&quota, (char[]){(char)('a' + i % NSENDERS), 0}, ticket),
                             0);
        }
        for (int sender = 0; sender < NSENDERS; sender++)
            check_share(tickets, &quota, sender);
    }
    for (int i = 0; i < NTICKETS; i++)
        quota_leave(&tickets[i]);
    assert_null(quota.shares);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_head_is_read_however_it_is_typed),
        cmocka_unit_test(a_head_that_leaves_its_bodys_size_in_doubt_is_refused),
        cmocka_unit_test(a_body_opens_whole_from_pieces_of_any_size),
        cmocka_unit_test(no_changed_bit_and_no_part_of_a_body_opens),
        cmocka_unit_test(a_key_is_taken_once),
        cmocka_unit_test(a_sender_never_exceeds_its_share_and_never_waits_in_vain),
    };

    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
