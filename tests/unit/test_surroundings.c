#include "unit.h"

#include "companion/cgroup.h"
#include "companion/identity.h"
#include "spool/drain.h"
#include "store/sigv4.h"

#include <curl/curl.h>

static struct config config;

TEST(workers_are_named_by_their_framework) {
    static const struct {
        const char *command, *variable, *value, *job, *worker;
    } CASES[] = {
        {"org.apache.spark.executor.CoarseGrainedExecutorBackend --executor-id 7 --cores 1 --app-id app-1 --x",
         "CONTAINER_ID", "container_1_2_3_4", "app-1", "7"},
        {"org.apache.flink.TaskManagerRunner -Dkubernetes.cluster-id=orders -Dtaskmanager.resource-id=tm-2", "X", "",
         "orders", "tm-2"},
        {"a.Main", "CONTAINER_ID", "container_e17_1410_0001_01_000005", "application_1410_0001",
         "container_e17_1410_0001_01_000005"},
        {"a.Main", "KUBERNETES_SERVICE_HOST", "127.0.0.1", "order-loader", "order-loader-7d9f8b6c54-x2v4q"},
        {"/opt/jobs/load.jar --app-id secret", "X", "", "load.jar", "-42"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        clearenv();
        setenv("POD_NAME", "order-loader-7d9f8b6c54-x2v4q", 1);
        setenv(CASES[i].variable, CASES[i].value, 1);
        struct identity identity;
        identity_detect(&identity, &config, CASES[i].command, 42);
        assert_string_equal(identity.job, CASES[i].job);
        assert_true(text_ends_with(identity.worker, CASES[i].worker));
    }
}

TEST(cgroups_of_both_versions) {
    struct cgroup_memory memory = cgroup_read_from("0::/pod/box\n", FIXTURES "/cgroup");
    assert_int_equal(memory.limit_bytes, 512 * MB);
    assert_int_equal(memory.oom_kills, 2);
    memory = cgroup_read_from("4:memory:/seen/from/the/host\n0::/\n", FIXTURES "/cgroup");
    assert_int_equal(memory.limit_bytes, 256 * MB);
    assert_int_equal(memory.oom_kills, 1);
    assert_int_equal(cgroup_read_from("0::/\n", FIXTURES "/cgroup").limit_bytes, 0);
}

/* The "list objects" example in S3's documentation of Signature Version 4, with its example keys. */
TEST(sigv4_matches_the_published_example) {
    struct credentials credentials = {0};
    struct transfer transfer = {.method = "GET"};
    buffer_add_text(&credentials.key_id, "AKIAIOSFODNN7EXAMPLE");
    buffer_add_text(&credentials.secret, "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY");
    buffer_add_text(&transfer.url, "https://examplebucket.s3.amazonaws.com/?max-keys=2&prefix=J");
    sigv4_sign(&transfer, &credentials, "us-east-1", 1369353600 * NS_PER_S);
    const struct curl_slist *last = transfer.headers;
    while (last->next) last = last->next;
    assert_contains(last->data, "Signature=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
    transfer_free(&transfer);
    credentials_free(&credentials);
}

TEST(back_off_grows_is_capped_and_obeys_the_store) {
    struct error error = {.kind = ERROR_TRANSIENT};
    assert_int_equal(drain_back_off_ns(1, &error, 0), SECONDS(0.25));
    assert_near(drain_back_off_ns(3, &error, UINT64_MAX), SECONDS(2), 10);
    assert_near(drain_back_off_ns(9999, &error, UINT64_MAX), SECONDS(300), 10);
    error.retry_after_s = 7;
    assert_int_equal(drain_back_off_ns(1, &error, 0), SECONDS(7));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_are_named_by_their_framework),
        cmocka_unit_test(cgroups_of_both_versions),
        cmocka_unit_test(sigv4_matches_the_published_example),
        cmocka_unit_test(back_off_grows_is_capped_and_obeys_the_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
