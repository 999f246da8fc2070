/* URLs, S3's addresses and its listings, as text. Nothing here opens a connection. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "io/remote/s3.h"

static void assert_holds(sm_buffer *text, const char *expected)
{
    sm_buffer_byte(text, 0);
    assert_string_equal(text->data, expected);
    sm_buffer_free(text);
}

static void secrets_are_cut_out_of_urls_only(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        { "https://ann:pw@h.test:8/a@b.csv?sig=1#x", "https://h.test:8/a@b.csv" },
        { "HTTP://ann:p/w?@x@h.test/a.csv", "HTTP://h.test/a.csv" },
        { "http://h.test:80/a@b.csv", "http://h.test:80/a@b.csv" },
        { "http://[::1]/a.csv?to=a@b", "http://[::1]/a.csv" },
        { "s3://key:se/cret@lake/what?#.csv", "s3://lake/what?#.csv" },
        { "maps/http://a?b", "maps/http://a?b" },
    };
    for (size_t i = 0; i < SM_COUNT(pairs); i++) {
        char text[64];
        snprintf(text, sizeof text, "%s", pairs[i][0]);
        sm_hide_secrets(text);
        assert_string_equal(text, pairs[i][1]);
    }
}

static void echoed_secrets_are_masked_however_they_are_escaped(void **state)
{
    (void)state;
    char text[] = "Signature Oats/Rye%2Fw, sig%3DOats, Sesame4242, Basic YW5u and /a?b=c";
    sm_mask_url_secrets(text, "http://ann:Sesame424242@h.test/a?Signature=Oats%2FRye", &(sm_budget){ 0 });
    assert_string_equal(text, "Signature ****/***%2Fw, sig%******, **********, Basic **** and /a?***");
}

static void addresses_follow_the_bucket_and_the_region(void **state)
{
    (void)state;
    static const char *const rows[][4] = {
        { NULL, "eu-north-1", "s3://lake/a=1/b c+\xC3\xBC~.csv",
          "https://lake.s3.eu-north-1.amazonaws.com/a%3D1/b%20c%2B%C3%BC~.csv" },
        { NULL, "us-east-1", "s3://lake", "https://lake.s3.us-east-1.amazonaws.com/" },
        { NULL, "us-west-2", "s3://my.lake/a", "https://s3.us-west-2.amazonaws.com/my.lake/a" },
        { NULL, "us-east-1", "s3://Old_Lake/a", "https://s3.us-east-1.amazonaws.com/Old_Lake/a" },
        { NULL, "cn-north-1", "s3://lake/a", "https://lake.s3.cn-north-1.amazonaws.com.cn/a" },
        { "http://127.0.0.1:9/", "auto", "s3://lake//a/../b", "http://127.0.0.1:9/lake//a/../b" },
    };
    for (size_t i = 0; i < SM_COUNT(rows); i++) {
        sm_buffer address = sm_buffer_on(&(sm_budget){ 0 });
        sm_url url;
        assert_true(sm_url_parse(rows[i][2], &url));
        sm_s3_put_address(rows[i][0], rows[i][1], &url, &address);
        assert_holds(&address, rows[i][3]);
    }
}

static void a_bucket_or_region_cannot_name_another_host(void **state)
{
    (void)state;
    sm_error error;
    sm_url good, bad;
    sm_url_parse("s3://lake/a", &good);
    sm_url_parse("s3://h.test#/a", &bad);
    assert_int_equal(sm_s3_check(&(sm_s3_settings){ 0 }, &good, NULL, &error), SM_OK);
    assert_int_equal(sm_s3_check(&(sm_s3_settings){ 0 }, &bad, NULL, &error), SM_ERROR_USAGE);
    assert_int_equal(sm_s3_check(&(sm_s3_settings){ .region = "h.test/" }, &good, NULL, &error),
                     SM_ERROR_USAGE);
}

static void the_query_of_a_listing_is_sorted_and_escaped(void **state)
{
    (void)state;
    sm_buffer query = sm_buffer_on(&(sm_budget){ 0 });
    sm_s3_put_listing_query(sm_span_of("a b/"), sm_span_of("+/="), true, &query);
    assert_holds(&query,
                 "?continuation-token=%2B%2F%3D&encoding-type=url&list-type=2&max-keys=1&prefix=a%20b%2F");
}

static sm_status note_object(void *keys, const sm_s3_object *object, sm_error *error)
{
    assert_true(object->etag == sm_hash_etag(sm_span_of("W/\"e\"")));
    sm_buffer_format(keys, "%s:%d;", object->key, (int)object->size);
    return sm_buffer_status(keys, error);
}

#define PAGE(more)                                                                                           \
    sm_span_of("<ListBucketResult><Contents><Key>a+%41&amp;&#x42;</Key><ETag>&#34;e&quot;</ETag>"            \
               "<Size>7</Size></Contents>" more "</ListBucketResult>")
#define GOES_ON "<IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken>"

static void keys_are_decoded_only_if_the_page_says_so(void **state)
{
    (void)state;
    sm_budget budget = { 0 };
    sm_buffer keys = sm_buffer_on(&budget), token = keys;
    sm_error error;
    assert_int_equal(sm_s3_read_page(PAGE(""), note_object, &keys, &token, &error), SM_OK);
    assert_int_equal(token.size, 0);
    assert_int_equal(
        sm_s3_read_page(PAGE("<EncodingType>url</EncodingType>" GOES_ON), note_object, &keys, &token, &error),
        SM_OK);
    /* The same token again would never end. */
    assert_int_equal(sm_s3_read_page(PAGE(GOES_ON), note_object, &keys, &token, &error), SM_ERROR_IO);
    assert_holds(&token, "t");
    assert_holds(&keys, "a+%41&B:7;a A&B:7;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_cut_out_of_urls_only),
        cmocka_unit_test(echoed_secrets_are_masked_however_they_are_escaped),
        cmocka_unit_test(addresses_follow_the_bucket_and_the_region),
        cmocka_unit_test(a_bucket_or_region_cannot_name_another_host),
        cmocka_unit_test(the_query_of_a_listing_is_sorted_and_escaped),
        cmocka_unit_test(keys_are_decoded_only_if_the_page_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
