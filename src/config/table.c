#include "config/options.h"

#define FIELD(member) offsetof(struct config, member), sizeof(((struct config *)0)->member)

#define LIBRARY_PREFIXES                                                                                               \
    "java. javax. jdk. sun. com.sun. scala. kotlin. kotlinx. groovy. clojure. org.apache.spark. org.sparkproject. "    \
    "org.apache.beam. org.apache.flink. org.apache.hadoop. org.apache.hive. org.apache.kafka. org.apache.parquet. "    \
    "org.apache.orc. org.apache.avro. org.apache.arrow. org.apache.iceberg. org.apache.commons. org.apache.logging. "  \
    "org.apache.pekko. akka. org.slf4j. org.codehaus. org.json4s. org.xerial. org.rocksdb. org.objenesis. "            \
    "org.roaringbitmap. net.jpountz. net.bytebuddy. com.github.luben. com.esotericsoftware. com.twitter.chill. "       \
    "com.fasterxml. com.google.common. com.google.protobuf. com.google.gson. com.google.cloud.dataflow. "              \
    "com.github.benmanes.caffeine. it.unimi.dsi. io.netty. io.grpc. py4j."

const struct setting OPTIONS[] = {
    {"trigger.gc_percent", OPTION_PERCENT, FIELD(trigger.gc_percent), "50", "1", "100", NULL,
     "The share of the window lost to GC that counts as thrashing."},
    {"trigger.window", OPTION_DURATION, FIELD(trigger.window_ns), "5s", "100ms", "1h", NULL,
     "How far back the share is measured. It stretches to cover the last three pauses."},
    {"trigger.max_pause", OPTION_DURATION, FIELD(trigger.max_pause_ns), "30s", "1ms", "365d", NULL,
     "A single pause this long counts as thrashing by itself."},
    {"trigger.cooldown", OPTION_DURATION, FIELD(trigger.cooldown_ns), "10m", "0s", "365d", NULL,
     "The quiet time after a report of thrashing, or of a caught OutOfMemoryError. A death is always reported."},
    {"trigger.report_died", OPTION_BOOLEAN, FIELD(trigger.report_died), "true", NULL, NULL, NULL,
     "Report a JVM that vanishes while its heap is healthy."},
    {"profile.duration", OPTION_DURATION, FIELD(profile.duration_ns), "20s", "100ms", "1h", NULL,
     "The time box: how long allocations are profiled finely after a trigger."},
    {"profile.histogram_timeout", OPTION_DURATION, FIELD(profile.histogram_timeout_ns), "2s", "0s", "10m", NULL,
     "How long the class histogram may count, in a JVM that has no allocation history. 0s turns it off."},
    {"sampling.always_on", OPTION_BOOLEAN, FIELD(sampling.always_on), "true", NULL, NULL, NULL,
     "Sample allocations from JVM start. Turn it off to leave the JVM's one sampler to another agent."},
    {"sampling.overhead_percent", OPTION_PERCENT, FIELD(sampling.overhead_percent), "1", "0.01", "25", NULL,
     "The most CPU that sampling may take in the long run. It takes more for a moment while the heap fills."},
    {"sampling.max_depth", OPTION_COUNT, FIELD(sampling.max_depth), "256", "8", "1024", NULL,
     "The most frames kept of a stack, counted from the leaf."},
    {"verdict.skip_prefixes", OPTION_TEXT, FIELD(verdict.skip_prefixes), LIBRARY_PREFIXES, NULL, NULL, NULL,
     "Classes that are never blamed, as name prefixes separated by spaces or commas."},
    {"verdict.extra_skip_prefixes", OPTION_TEXT, FIELD(verdict.extra_skip_prefixes), "", NULL, NULL, NULL,
     "More prefixes to skip, such as your own collection library's."},
    {"verdict.app_prefixes", OPTION_TEXT, FIELD(verdict.app_prefixes), "", NULL, NULL, NULL,
     "Prefixes that are application code even though a skipped prefix covers them."},
    {"spool.dir", OPTION_TEXT, FIELD(spool.dir), "", NULL, NULL, NULL,
     "The upload queue, and the store when there is no URL. Empty means thrashcam-UID in TMPDIR or /tmp."},
    {"spool.max_size", OPTION_SIZE, FIELD(spool.max_size_bytes), "256MB", "64KB", "1024TB", NULL,
     "Past this size the oldest files in the spool are deleted, delivered ones first."},
    {"spool.max_age", OPTION_DURATION, FIELD(spool.max_age_ns), "14d", "1s", "3650d", NULL,
     "Files in the spool are deleted at this age."},
    {"spool.checkpoint_percent", OPTION_PERCENT, FIELD(spool.checkpoint_percent), "65", "1", "100", NULL,
     "While the heap is this full after GC, a checkpoint in the spool guards against the death of both processes."},
    {"upload.url", OPTION_URL, FIELD(upload.url), "", NULL, NULL, "file http https s3 gs az",
     "Where reports go. Empty means that they stay in the spool."},
    {"upload.exit_timeout", OPTION_DURATION, FIELD(upload.exit_timeout_ns), "30s", "0s", "1d", NULL,
     "How long delivery may go on after the JVM has ended."},
    {"upload.timeout", OPTION_DURATION, FIELD(upload.timeout_ns), "20s", "100ms", "1d", NULL,
     "The deadline for one request to the store."},
    {"upload.token_file", OPTION_TEXT, FIELD(upload.token_file), "", NULL, NULL, NULL,
     "A file that holds the bearer token for an http(s) or gs store. It is read for each request."},
    {"upload.ca_file", OPTION_TEXT, FIELD(upload.ca_file), "", NULL, NULL, NULL,
     "A PEM file of the certificate authorities to trust. Empty means the system's."},
    {"upload.tls_verify", OPTION_BOOLEAN, FIELD(upload.tls_verify), "true", NULL, NULL, NULL,
     "Check the store's certificate and host name."},
    {"upload.headers", OPTION_SECRET, FIELD(upload.headers), "", NULL, NULL, NULL,
     "Extra headers for an http(s) store, each as Name: value, separated by vertical bars."},
    {"upload.proxy", OPTION_URL, FIELD(upload.proxy), "", NULL, NULL, "http https socks5 socks5h",
     "The proxy for requests to the store. Empty means that https_proxy, http_proxy and no_proxy apply."},
    {"s3.endpoint", OPTION_URL, FIELD(s3.endpoint), "", NULL, NULL, "http https",
     "An S3-compatible server, such as MinIO. Empty means AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL, or else AWS."},
    {"s3.region", OPTION_TEXT, FIELD(s3.region), "", NULL, NULL, NULL,
     "The bucket's region. Empty means AWS_REGION, AWS_DEFAULT_REGION, or else whichever S3 says it is."},
    {"gs.endpoint", OPTION_URL, FIELD(gs.endpoint), "", NULL, NULL, "http https",
     "The Cloud Storage server. Empty means STORAGE_EMULATOR_HOST, or else Google's."},
    {"az.endpoint", OPTION_URL, FIELD(az.endpoint), "", NULL, NULL, "http https",
     "The account's Blob service URL. Empty means the account's name in Azure's public cloud."},
    {"az.sas_file", OPTION_TEXT, FIELD(az.sas_file), "", NULL, NULL, NULL,
     "A file that holds the SAS, for a URL that has none. Empty means AZURE_STORAGE_SAS_TOKEN."},
    {"pyroscope.url", OPTION_URL, FIELD(pyroscope.url), "", NULL, NULL, "http https",
     "A Pyroscope server that also gets each incident's profile."},
    {"pyroscope.token_file", OPTION_TEXT, FIELD(pyroscope.token_file), "", NULL, NULL, NULL,
     "A file that holds the bearer token for Pyroscope."},
    {"worker.job", OPTION_TEXT, FIELD(worker.job), "", NULL, NULL, NULL,
     "The job that reports are filed under. Empty means detected from Spark, Flink, YARN or Kubernetes, else the main "
     "class."},
    {"worker.name", OPTION_TEXT, FIELD(worker.name), "", NULL, NULL, NULL,
     "This worker's name. Empty means detected in the same way, else the host and process id."},
    {"log.level", OPTION_CHOICE, FIELD(log.level), "info", NULL, NULL, "off warning info debug",
     "How much the agent and its companion write to stderr."},
};

const size_t OPTION_TOTAL = COUNT_OF(OPTIONS);
