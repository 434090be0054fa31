"""Real Spark and Flink daemons on loopback."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
import uuid

from . import spark, tools
from .jvm import kill_marked, wait_for
from .servers import free_port


class Cluster:
    def __init__(self, scratch, variables):
        self.scratch, self.mark, self.processes = scratch, uuid.uuid4().hex, []
        self.variables = {**variables, "TEST_MARK": self.mark}

    def start(self, name, command, ready=None):
        log = self.scratch / f"{name}.log"
        with log.open("wb") as stream:
            environment = tools.environment(self.scratch, **self.variables)
            process = subprocess.Popen(
                command, cwd=self.scratch, env=environment, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream
            )
        self.processes.append(process)
        if ready:
            wait_for(lambda: ready in log.read_text() or process.poll() is not None, f"the {name}", 120, 0.2)
            assert process.poll() is None, log.read_text()
        return process

    def close(self):
        kill_marked(self.mark)
        for process in self.processes:
            process.wait()


def start_spark_daemons(cluster, worker_mb=1536):
    """A master, and a worker with three cores. Returns the master's URL."""
    home, variables = spark.make_home(cluster.scratch)
    cluster.variables |= {**variables, "SPARK_DAEMON_MEMORY": "256m", "PARTITIONS": 3}
    port = str(free_port())
    url = f"spark://127.0.0.1:{port}"
    launch = ["bash", home / "bin/spark-class"]
    local = ["--host", "127.0.0.1", "--webui-port", "0"]
    cluster.start("master", [*launch, "org.apache.spark.deploy.master.Master", *local, "--port", port], "ALIVE")
    worker = [
        "org.apache.spark.deploy.worker.Worker",
        *local,
        "--cores",
        "3",
        "--memory",
        f"{worker_mb}m",
        "--work-dir",
        cluster.scratch / "work",
        url,
    ]
    cluster.start("worker", [*launch, *worker], "Successfully registered")
    return url


def start_spark(cluster, executor_options):
    """Those, and a driver that runs Memo on each executor. Returns the driver."""
    url = start_spark_daemons(cluster)
    settings = {
        "spark.executor.cores": 1,
        # Three heaps have to fill, so they are half the least size that Spark's usual reserve allows.
        "spark.executor.memory": "225m",
        "spark.testing.reservedMemory": 150 << 20,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.cores.max": 3,
        "spark.task.maxFailures": 4,
    }
    return cluster.start("driver", spark.submission(cluster.scratch, "Memo", url, executor_options, settings))


def flink_libraries():
    return next((tools.TOOLS / os.environ.get("TEST_FLINK", "flink")).glob("**/pyflink/lib"), None)


def start_flink(cluster, agent_option, job="Sessions", sources=tools.ROOT / "tests/workloads/flink", labels=False):
    """A JobManager that runs the job, and one TaskManager named tm-1. Returns the TaskManager. With `labels`, the
    JobManager has the jar as a plugin, and keeps the job's exception history."""
    classes = cluster.scratch / "classes"
    path = f"{flink_libraries()}/*:{classes}"
    tools.javac("-cp", path, "-d", classes, sources / f"com/acme/{job}.java")
    memory = {
        "task.heap": 128,
        "framework.heap": 64,
        "task.off-heap": 0,
        "framework.off-heap": 64,
        "managed": 0,
        "jvm-metaspace": 256,
    }
    settings = {
        **dict.fromkeys(
            [
                "jobmanager.rpc.address",
                "jobmanager.bind-host",
                "taskmanager.host",
                "taskmanager.bind-host",
                "rest.address",
                "rest.bind-address",
            ],
            "127.0.0.1",
        ),
        "jobmanager.rpc.port": free_port(),
        "rest.bind-port": 0,
        "taskmanager.cpu.cores": 1,
        **{f"taskmanager.memory.{part}.size": f"{size}m" for part, size in memory.items()},
        **{f"taskmanager.memory.{part}.{end}": "64m" for part in ("network", "jvm-overhead") for end in ("min", "max")},
        "io.tmp.dirs": cluster.scratch,
    }
    if labels:
        (cluster.scratch / "plugins/thrashcam").mkdir(parents=True)
        shutil.copy(tools.JAR, cluster.scratch / "plugins/thrashcam")
        cluster.variables["FLINK_PLUGINS_DIR"] = cluster.scratch / "plugins"
        settings |= {
            "jobmanager.failure-enrichers": "io.thrashcam.FlinkLabels",
            "env.java.opts.taskmanager": agent_option,
            "kubernetes.cluster-id": "clicks",
            "restart-strategy.type": "fixed-delay",
            "restart-strategy.fixed-delay.delay": "1h",
            "rest.bind-port": free_port(),
        }
    (cluster.scratch / "config.yaml").write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))
    java = [
        tools.default_home() / "bin/java",
        "--add-opens=java.base/java.util=ALL-UNNAMED",
        f"-Djava.io.tmpdir={cluster.scratch}",
        "-cp",
        path,
    ]
    entry = "org.apache.flink.container.entrypoint.StandaloneApplicationClusterEntryPoint"
    cluster.start(
        "jobmanager",
        [
            *java,
            *tools.QUICK_START,
            "-Xmx256m",
            entry,
            "--configDir",
            cluster.scratch,
            "--job-classname",
            f"com.acme.{job}",
        ],
    )
    runner = ["org.apache.flink.runtime.taskexecutor.TaskManagerRunner", "--configDir", cluster.scratch]
    names = ["-D", "taskmanager.resource-id=tm-1", "-D", "kubernetes.cluster-id=clicks"]
    return cluster.start("taskmanager", [*java, "-Xms192m", "-Xmx192m", agent_option, *runner, *names])


def flink_failure_labels(cluster):
    """Those of the newest failure in the exception history, by the JobManager's REST API."""
    port = re.search(r"rest.bind-port: (\d+)", (cluster.scratch / "config.yaml").read_text())[1]

    def get(path):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}/jobs{path}"
        ) as reply:
            return json.load(reply)

    try:
        entries = [
            entry for job in get("")["jobs"] for entry in get(f"/{job['id']}/exceptions")["exceptionHistory"]["entries"]
        ]
    except OSError:
        return {}
    return entries[0]["failureLabels"] if entries else {}
