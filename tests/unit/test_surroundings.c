#include "unit.h"

#include "companion/evidence/identity.h"
#include "companion/memory/stall_watch.h"
#include "inspect/cgroup.h"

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
        {"org.apache.spark.deploy.yarn.ApplicationMaster --class a.Main", "CONTAINER_ID",
         "container_1410_0001_01_000001", "application_1410_0001", "driver"},
        {"org.apache.spark.deploy.SparkSubmit job.jar --app-id mine", "SPARK_APPLICATION_ID", "spark-7", "spark-7",
         "driver"},
        {"/opt/jobs/load.jar --app-id secret", "X", "", "load.jar", "-42"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        clearenv();
        setenv("POD_NAME", "order-loader-7d9f8b6c54-x2v4q", 1);
        setenv(CASES[i].variable, CASES[i].value, 1);
        struct identity identity;
        identity_detect(&identity, &config, CASES[i].command, "", 42);
        assert_string_equal(identity.job, CASES[i].job);
        assert_true(text_ends_with(identity.worker, CASES[i].worker));
    }
}

TEST(cgroups_of_both_versions) {
    struct cgroup_memory memory = cgroup_read_from("0::/pod/box\n", FIXTURES "/cgroup");
    assert_int_equal(memory.limit_bytes, 512 * MB);
    assert_int_equal(cgroup_read_oom_kills(memory.oom_kills_path), 2);
    memory = cgroup_read_from("4:memory:/seen/from/the/host\n0::/\n", FIXTURES "/cgroup");
    assert_int_equal(memory.limit_bytes, 256 * MB);
    assert_int_equal(cgroup_read_oom_kills(memory.oom_kills_path), 1);
    assert_int_equal(cgroup_read_from("0::/\n", FIXTURES "/cgroup").limit_bytes, 0);
}

TEST(a_limit_can_be_on_a_hidden_parent_or_only_throttle) {
    struct cgroup_memory memory = cgroup_read_from("4:memory:/ecs/task/box\n", FIXTURES "/cgroup/hidden");
    assert_int_equal(memory.limit_bytes, 512 * MB);
    assert_int_equal(memory.room_bytes, (512 - 310) * MB);
    memory = cgroup_read_from("0::/\n", FIXTURES "/cgroup/throttled");
    assert_true(memory.is_throttling);
    assert_int_equal(memory.limit_bytes, 200 * MB);
    assert_int_equal(memory.room_bytes, (300 - 190) * MB);
    struct cgroup_stalls stalls = cgroup_read_stalls(memory.directory);
    assert_int_equal(stalls.stalled_us, 4200000);
    assert_int_equal(stalls.hits, 35);
    assert_int_equal(stalls.cpu_us, 9000000);
    assert_int_equal(stalls.kernel_us, 8000000);
    assert_int_equal(stalls.pages_taken, 1000);
    assert_int_equal(stalls.pages_taken_back, 900);
}

TEST(reading_pages_back_is_lost_time_but_other_work_in_the_kernel_is_not) {
    static const struct {
        const char *name;
        struct cgroup_stalls second;
        long percent;
    } CASES[] = {
        {"pages that go round in a circle", {450000, 1, 920000, 880000, 36000, 36000}, 88},
        {"a new file that is read once", {200000, 1, 1000000, 900000, 36000, 0}, 20},
        {"files that are sent again from a cache too small for them", {50000, 1, 1000000, 900000, 9000, 9000}, 10},
        {"eight cores that mostly compute", {300000, 1, 8000000, 1600000, 9000, 9000}, 30},
        {"waiting for a disk", {700000, 1, 100000, 50000, 9000, 9000}, 70},
        {"a kernel with pressure figures alone", {600000, 1, 0, 0, 0, 0}, 60},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct stall_reading first = {.at_ms = 5000};
        long percent = lround(100 * stall_watch_lost_share(&first, &(struct stall_reading){6000, CASES[i].second}));
        if (percent != CASES[i].percent) fail_msg("%s: %ld%%", CASES[i].name, percent);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_are_named_by_their_framework),
        cmocka_unit_test(cgroups_of_both_versions),
        cmocka_unit_test(a_limit_can_be_on_a_hidden_parent_or_only_throttle),
        cmocka_unit_test(reading_pages_back_is_lost_time_but_other_work_in_the_kernel_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
