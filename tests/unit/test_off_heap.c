#include "unit.h"

#include "agent/offheap/blocks.h"
#include "agent/sampler/weight.h"
#include "analysis/diagnosis/warning_policy.h"
#include "common/base/files.h"
#include "companion/memory/memory_limit.h"
#include "inspect/account/residency.h"
#include "report/verdict_json.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static void add_point(struct memory_account *account, double seconds, enum memory_part part, double megabytes) {
    struct memory_point point = memory_account_last(account);
    point.at_ms = (int64_t)(1000 * seconds);
    point.bytes[part] = (int64_t)(megabytes * MB);
    ARRAY_PUSH(account->points, point);
}

static void add_ramp(struct memory_account *account, enum memory_part part, double seconds, double to_megabytes) {
    struct memory_point from = memory_account_last(account);
    double from_megabytes = (double)from.bytes[part] / MB;
    for (int i = 1; i <= 20; i++)
        add_point(account, (double)from.at_ms / 1000 + seconds * i / 20, part,
                  from_megabytes + (to_megabytes - from_megabytes) * i / 20);
}

static struct memory_account new_account(int64_t limit_megabytes) {
    struct memory_account account = {.limit_bytes = limit_megabytes * MB, .limit_source = LIMIT_SETTING};
    add_point(&account, 0, PART_NATIVE, 20);
    return account;
}

static bool is_growing(const struct memory_account *account, enum memory_part part) {
    return forecast_trend((struct memory_series){account, account->points.count, PART_BIT(part)}).is_growing;
}

TEST(a_steady_rise_gives_its_time_left_at_any_pace) {
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        double seconds = 3 * pow(10, 4 * random_fraction(random_next(&seed)));
        struct memory_account account = new_account(1020);
        add_ramp(&account, PART_DIRECT, seconds, 750);
        struct forecast forecast = forecast_make(&account, 256 * MB);
        assert_true(forecast.has_end);
        assert_near(forecast.left_ms, 1000 * seconds / 3, 20 * seconds);
        memory_account_free(&account);
    }
}

TEST(a_level_a_sawtooth_and_a_late_load_are_not_growth) {
    struct memory_account account = new_account(1000);
    add_ramp(&account, PART_DIRECT, 10, 900);
    assert_true(is_growing(&account, PART_DIRECT));
    add_ramp(&account, PART_DIRECT, 6, 900);
    assert_false(is_growing(&account, PART_DIRECT));
    for (int tooth = 0; tooth < 3; tooth++) {
        add_ramp(&account, PART_DIRECT, 1, 100);
        add_ramp(&account, PART_DIRECT, 10, 890);
        assert_false(forecast_make(&account, 0).has_end);
    }
    add_ramp(&account, PART_CHILDREN, 36000, 0);
    add_ramp(&account, PART_CHILDREN, 10, 90);
    add_ramp(&account, PART_CHILDREN, 60, 90);
    assert_false(is_growing(&account, PART_CHILDREN));
    memory_account_free(&account);
}

TEST(a_slow_leak_is_seen_behind_a_large_load) {
    struct memory_account account = new_account(2400);
    add_ramp(&account, PART_NATIVE, 600, 2000);
    add_ramp(&account, PART_NATIVE, 18000, 2200);
    assert_true(is_growing(&account, PART_NATIVE));
    assert_true(forecast_make(&account, 0).has_end);
    memory_account_free(&account);
}

TEST(a_heap_is_not_forecast_past_its_maximum) {
    struct memory_account account = new_account(1000);
    add_ramp(&account, PART_HEAP, 2, 700);
    assert_false(forecast_make(&account, 800 * MB).has_end);
    assert_true(forecast_make(&account, 1000 * MB).has_end);
    memory_account_free(&account);
}

/* A day of random rises, rests and falls, each reading of which is judged. */
TEST(warnings_are_few_and_each_is_withdrawn_whatever_the_memory_does) {
    for (uint64_t round = 0; round < 50; round++) {
        uint64_t seed = round;
        struct warning_record record = {0};
        struct warning_facts facts = {.cooldown_ms = 600000, .room_share = 0.5};
        int reports = 0;
        for (; facts.now_ms < 86400000; facts.now_ms += 10000) {
            double change = (random_fraction(random_next(&seed)) - 0.5) / 10;
            facts.room_share = CLAMP(facts.room_share - change, 0.001, 0.5);
            facts.forecast = (struct forecast){change > 0, 1, (int64_t)(10000 * facts.room_share / MAX(change, 1e-9))};
            enum warning_step step = warning_policy_decide(&record, &facts);
            assert_true(step != WARNING_WITHDRAW || record.is_open);
            if (step) warning_policy_note(&record, &facts, step);
            assert_true(facts.forecast.has_end || !record.is_open);
            reports += step != WARNING_WAIT;
        }
        assert_in_range(reports, 2, 80);
    }
}

TEST(a_worker_that_stays_near_its_limit_is_never_warned_of_afresh) {
    struct warning_record record = {0};
    struct warning_facts facts = {.cooldown_ms = 600000, .room_share = 0.05};
    int warnings = 0;
    for (int i = 0; i < 100000; i++, facts.now_ms += 10000) {
        facts.forecast = (struct forecast){i % 2 == 0, 1, 60000};
        enum warning_step step = warning_policy_decide(&record, &facts);
        if (step) warning_policy_note(&record, &facts, step);
        warnings += step == WARNING_RAISE;
    }
    assert_int_equal(warnings, 1);
}

/* It stalls for one minute in two, all day. */
TEST(a_stall_that_comes_back_is_told_of_again_but_ever_more_seldom) {
    struct warning_record record = {0};
    struct warning_facts facts = {.cooldown_ms = 600000, .room_share = 0.01};
    int warnings = 0;
    for (; facts.now_ms < 86400000; facts.now_ms += 1000) {
        facts.is_stalled = facts.now_ms / 60000 % 2 == 0;
        enum warning_step step = warning_policy_decide(&record, &facts);
        if (step) warning_policy_note(&record, &facts, step);
        warnings += step == WARNING_RAISE;
        if (facts.now_ms < 300000 && facts.now_ms % 60000 == 0) assert_int_equal(record.is_open, facts.is_stalled);
    }
    assert_in_range(warnings, 3, 16);
}

struct scene {
    struct profile profile;
    struct evidence evidence;
    json_t *facts;
};

static void begin(struct scene *scene, int64_t limit_megabytes) {
    *scene = (struct scene){.facts = json_object()};
    profile_init(&scene->profile);
    scene->evidence = (struct evidence){.profile = &scene->profile,
                                        .jvm = {.max_heap_bytes = 8000 * MB, .has_last_call = true},
                                        .ending.has_ended = true,
                                        .readings[READING_LATEST].is_taken = true,
                                        .memory = new_account(limit_megabytes)};
}

/* One sample of a megabyte at a time, evenly over a span. */
static void add_blocks(struct scene *scene, const char *method, int megabytes, double from_s, double to_s) {
    struct frame frame = {.class_name = profile_add_string(&scene->profile, "com.acme.Job"),
                          .method = profile_add_string(&scene->profile, method)};
    uint32_t stack = profile_add_node(&scene->profile, 0, profile_add_frame(&scene->profile, frame));
    for (int i = 0; i < megabytes; i++) {
        int64_t time_ms = (int64_t)(1000 * (from_s + (to_s - from_s) * i / megabytes));
        ARRAY_PUSH(scene->evidence.memory.direct,
                   (struct sample){.stack = stack, .time_ms = time_ms, .value = MB, .objects = 1, .count = 1});
    }
}

static void expect(struct scene *scene, const char *kind, const char *part, const char *method) {
    static struct config config;
    config_set_defaults(&config);
    verdict_json_judge(scene->facts, &config, &scene->evidence, NULL);
    assert_string_equal(facts_text(scene->facts, "verdict.kind"), kind);
    assert_string_equal(facts_text(scene->facts, "verdict.off_heap.part"), part);
    if (method) assert_string_equal(facts_text(facts_culprit(scene->facts), "method"), method);
}

static void end(struct scene *scene) {
    json_decref(scene->facts);
    evidence_free(&scene->evidence);
    profile_free(&scene->profile);
}

TEST(a_worker_that_has_stalled_at_its_limit_has_not_levelled_off) {
    struct scene scene;
    begin(&scene, 1000);
    add_ramp(&scene.evidence.memory, PART_DIRECT, 100, 900);
    add_blocks(&scene, "leak", 900, 0, 100);
    scene.evidence.memory.stalled_at_ms = memory_account_last(&scene.evidence.memory).at_ms;
    scene.evidence.memory.stalled_share = 0.8;
    for (int seconds = 200; seconds < 1000; seconds += 100)
        add_point(&scene.evidence.memory, seconds, PART_DIRECT, 900);
    scene.evidence.ending.has_ended = false;
    scene.evidence.incident = (struct evidence_incident){.opener = OPENED_BY_THRASHING, .was_thrashing = true};
    expect(&scene, "off-heap", "direct", "leak");
    assert_string_equal(facts_text(scene.facts, "verdict.off_heap.trend"), "growing");
    assert_contains(facts_text(scene.facts, "verdict.summary"), "has stalled there: it waits 80% of the time");
    end(&scene);
}

TEST(a_leak_that_is_small_beside_the_heap_a_table_and_a_pool_is_still_blamed) {
    struct scene scene;
    begin(&scene, 9400);
    add_ramp(&scene.evidence.memory, PART_HEAP, 10, 8000);
    add_ramp(&scene.evidence.memory, PART_DIRECT, 10, 900);
    add_ramp(&scene.evidence.memory, PART_DIRECT, 1000, 1350);
    add_blocks(&scene, "table", 450, 10, 20);
    add_blocks(&scene, "pool", 450, 1015, 1020);
    add_blocks(&scene, "leak", 440, 20, 1020);
    expect(&scene, "off-heap", "direct", "leak");
    end(&scene);
}

TEST(the_collectors_own_tables_are_put_down_to_the_heap) {
    struct scene scene;
    begin(&scene, 8400);
    add_ramp(&scene.evidence.memory, PART_HEAP, 100, 7900);
    add_ramp(&scene.evidence.memory, PART_NATIVE, 10, 450);
    expect(&scene, "off-heap", "heap", "");
    assert_contains(facts_text(scene.facts, "verdict.advice"), "-Xmx7110m");

    add_point(&scene.evidence.memory, 1000, PART_HEAP, 5000);
    add_ramp(&scene.evidence.memory, PART_HEAP, 100, 5000);
    expect(&scene, "heap-healthy", "", NULL);
    scene.evidence.ending.oom_kills = 1;
    expect(&scene, "off-heap", "heap", "");
    end(&scene);
}

TEST(sigterm_to_a_level_worker_near_its_limit_is_a_scale_down) {
    struct scene scene;
    begin(&scene, 8800);
    scene.evidence.ending.signal = SIGTERM;
    add_ramp(&scene.evidence.memory, PART_HEAP, 10, 8000);
    add_ramp(&scene.evidence.memory, PART_HEAP, 1000, 8000);
    expect(&scene, "heap-healthy", "", NULL);
    add_ramp(&scene.evidence.memory, PART_DIRECT, 100, 700);
    expect(&scene, "off-heap", "direct", NULL);
    end(&scene);
}

TEST(memory_far_from_its_limit_is_blamed_only_while_it_grows) {
    struct scene scene;
    begin(&scene, 4000);
    add_ramp(&scene.evidence.memory, PART_DIRECT, 10, 600);
    add_blocks(&scene, "fill", 600, 0, 10);
    expect(&scene, "off-heap", "direct", "fill");
    assert_contains(facts_text(scene.facts, "verdict.inferred"), "may have had another cause");
    scene.evidence.ending = (struct evidence_ending){.has_ended = true, .is_orderly = true, .has_status = true};
    expect(&scene, "heap-healthy", "", NULL);
    scene.evidence.ending = (struct evidence_ending){.has_ended = true};
    add_ramp(&scene.evidence.memory, PART_DIRECT, 30, 600);
    expect(&scene, "heap-healthy", "", NULL);
    assert_contains(facts_text(scene.facts, "verdict.summary"), "was direct memory made in Job.fill");
    end(&scene);
}

TEST(blocks_that_come_and_go_are_not_blamed_for_growth_that_was_not_sampled) {
    struct scene scene;
    begin(&scene, 1000);
    add_ramp(&scene.evidence.memory, PART_DIRECT, 100, 950);
    add_blocks(&scene, "passing", 100, 99, 100);
    add_blocks(&scene, "table", 10, 0, 100);
    expect(&scene, "off-heap", "direct", "");
    end(&scene);
}

TEST(children_that_the_same_signal_ended_first_still_count) {
    struct scene scene;
    begin(&scene, 1000);
    add_ramp(&scene.evidence.memory, PART_CHILDREN, 100, 970);
    add_point(&scene.evidence.memory, 100.1, PART_CHILDREN, 0);
    expect(&scene, "off-heap", "children", "");
    end(&scene);
}

TEST(what_a_huge_heap_may_have_been_misread_by_is_not_blamed) {
    struct scene scene;
    begin(&scene, 0);
    scene.evidence.memory.heap_error_bytes = 340 * MB;
    add_ramp(&scene.evidence.memory, PART_NATIVE, 10, 200);
    expect(&scene, "heap-healthy", "", NULL);
    add_ramp(&scene.evidence.memory, PART_NATIVE, 100, 2000);
    expect(&scene, "off-heap", "native", NULL);
    end(&scene);
}

TEST(gaps_are_exponential) {
    for (int i = 0; i < 1000; i++) assert_near(weight_gap(i / 1000.0), -log(1 - i / 1000.0), 1e-6);
}

/* Made-up addresses, of which one in ten stays. The others are freed at once and used again, as an allocator would. */
TEST(the_estimate_of_live_blocks_is_unbiased_under_churn) {
    struct error error;
    int fd = -1;
    static struct jvm jvm;
    jvm.tape = tape_create(&fd, &error);
    jvm.tape->origin.pid = getpid();
    blocks_open(&jvm, NULL);
    double ratios = 0;
    enum { ROUNDS = 12 };
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t seed = round;
        uintptr_t address = 1 << 20;
        double live_bytes = 0;
        for (int i = 0; i < 60000; i++) {
            size_t size = (size_t)1 << random_below(&seed, 17);
            blocks_note_new(BLOCK_DIRECT, NULL, (void *)address, size); // NOLINT(performance-no-int-to-ptr)
            if (random_below(&seed, 10)) {
                blocks_note_free((void *)address); // NOLINT(performance-no-int-to-ptr)
                continue;
            }
            live_bytes += (double)size;
            address += size + 16;
        }
        ratios += (double)jvm.tape->off_heap.direct_bytes / live_bytes;
        blocks_forget_all(BLOCK_DIRECT);
        assert_int_equal(jvm.tape->off_heap.direct_bytes, 0);
        for (size_t slot = 0; slot < TAPE_BLOCKS; slot++) assert_int_equal(jvm.tape->blocks[slot].words[0], 0);
    }
    assert_near(ratios / ROUNDS, 1, 0.12); /* over five standard errors */
    close(fd);
}

TEST(residency_is_estimated_in_a_range_of_any_size) {
    size_t size = 1024 * MB;
    char *range = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    madvise(range, size, MADV_NOHUGEPAGE);
    memset(range + 100 * MB, 1, 30 * MB);
    memset(range + 900 * MB, 1, 10 * MB);
    int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    assert_near(residency_bytes(fd, (uintptr_t)range, size, 384), 40 * MB, MB / 8.0);
    assert_int_equal(residency_bytes(fd, (uintptr_t)range + 129 * MB, 2 * MB, 0), MB);
    close(fd);
    munmap(range, size);
}

#define TASK_MANAGER                                                                                                   \
    "org.apache.flink.yarn.YarnTaskExecutorRunner -D taskmanager.memory.network.min=1b "                               \
    "-D taskmanager.memory.framework.heap.size=134217728b -D taskmanager.memory.task.heap.size=402653174b "            \
    "-D taskmanager.memory.framework.off-heap.size=134217728b -D taskmanager.memory.task.off-heap.size=0b "            \
    "-D taskmanager.memory.network.max=134217730b -D taskmanager.memory.managed.size=536870920b "                      \
    "-D taskmanager.memory.jvm-metaspace.size=268435456b -D taskmanager.memory.jvm-overhead.max=201326592b"
#define EXECUTOR "org.apache.spark.executor.YarnCoarseGrainedExecutorBackend --executor-id 1"

static struct memory_limit limit_of(const char *command, int64_t setting_megabytes, int64_t cgroup_megabytes) {
    static struct config config;
    static struct cgroup_memory cgroup;
    config.memory.limit_bytes = setting_megabytes * MB;
    cgroup.limit_bytes = cgroup_megabytes * MB;
    return memory_limit_find(&config, &cgroup, command, 4096 * MB);
}

static int64_t spark_limit_with(const char *settings) {
    struct buffer text = {0};
    struct error error;
    buffer_add_text(&text, settings);
    assert_true(files_commit("__spark_conf__/__spark_conf__.properties", &text, 0600, NULL, &error));
    buffer_free(&text);
    int64_t bytes = limit_of(EXECUTOR, 0, 0).bytes;
    unlink("__spark_conf__/__spark_conf__.properties");
    rmdir("__spark_conf__");
    return bytes / MB;
}

TEST(a_frameworks_size_is_the_limit_only_under_a_scheduler) {
    unsetenv("KUBERNETES_SERVICE_HOST");
    unsetenv("CONTAINER_ID");
    unsetenv("HADOOP_CONF_DIR");
    unsetenv("YARN_CONF_DIR");
    assert_int_equal(limit_of(TASK_MANAGER, 0, 0).bytes, 0);
    setenv("CONTAINER_ID", "container_1410901177871_0001_01_000005", 1);
    assert_int_equal(limit_of(TASK_MANAGER, 0, 0).bytes, 1728 * MB);
    assert_true(limit_of(TASK_MANAGER, 0, 0).counts_mapped);
    assert_int_equal(limit_of(TASK_MANAGER, 0, 64000).source, LIMIT_FLINK);
    assert_int_equal(limit_of(TASK_MANAGER, 0, 2048).bytes, 2048 * MB);
    assert_int_equal(limit_of(TASK_MANAGER, 3000, 2048).bytes, 3000 * MB);

    char folder[] = "/tmp/thrashcam-limit-XXXXXX";
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    assert_int_equal(limit_of(EXECUTOR, 0, 0).bytes, 0);
    assert_int_equal(spark_limit_with("spark.app.name=x\n"), 4096 + 409);
    assert_int_equal(spark_limit_with("spark.executor.memoryOverheadFactor=0.5\n"), 4096 + 2048);
    assert_int_equal(spark_limit_with("spark.executor.minMemoryOverhead=1g\n"), 4096 + 1024);
    assert_int_equal(spark_limit_with("spark.executor.memoryOverhead=600\r\nspark.memory.offHeap.size=1g\r\n"), 4696);
    assert_int_equal(spark_limit_with("spark.executor.memoryOverhead=1g\nspark.memory.offHeap.enabled=true\n"
                                      "spark.memory.offHeap.size=2g\nspark.yarn.isPython=true\n"
                                      "spark.executor.pyspark.memory=512m"),
                     4096 + 1024 + 2048 + 512);
    assert_true(chdir("/") == 0 && rmdir(folder) == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_rise_gives_its_time_left_at_any_pace),
        cmocka_unit_test(a_level_a_sawtooth_and_a_late_load_are_not_growth),
        cmocka_unit_test(a_slow_leak_is_seen_behind_a_large_load),
        cmocka_unit_test(a_heap_is_not_forecast_past_its_maximum),
        cmocka_unit_test(warnings_are_few_and_each_is_withdrawn_whatever_the_memory_does),
        cmocka_unit_test(a_worker_that_stays_near_its_limit_is_never_warned_of_afresh),
        cmocka_unit_test(a_stall_that_comes_back_is_told_of_again_but_ever_more_seldom),
        cmocka_unit_test(a_worker_that_has_stalled_at_its_limit_has_not_levelled_off),
        cmocka_unit_test(a_leak_that_is_small_beside_the_heap_a_table_and_a_pool_is_still_blamed),
        cmocka_unit_test(the_collectors_own_tables_are_put_down_to_the_heap),
        cmocka_unit_test(sigterm_to_a_level_worker_near_its_limit_is_a_scale_down),
        cmocka_unit_test(memory_far_from_its_limit_is_blamed_only_while_it_grows),
        cmocka_unit_test(blocks_that_come_and_go_are_not_blamed_for_growth_that_was_not_sampled),
        cmocka_unit_test(children_that_the_same_signal_ended_first_still_count),
        cmocka_unit_test(what_a_huge_heap_may_have_been_misread_by_is_not_blamed),
        cmocka_unit_test(gaps_are_exponential),
        cmocka_unit_test(the_estimate_of_live_blocks_is_unbiased_under_churn),
        cmocka_unit_test(residency_is_estimated_in_a_range_of_any_size),
        cmocka_unit_test(a_frameworks_size_is_the_limit_only_under_a_scheduler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
