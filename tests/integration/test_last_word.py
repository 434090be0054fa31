"""Platforms that act on a JVM's exit at once: a termination message, the end of stderr, and a deleted folder."""

import shutil

import pytest

from harness import aws, hdfs, needs, shapes
from harness.jvm import facts, wait_for

FATAL = ["-XX:+ExitOnOutOfMemoryError"]
POD = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "THRASHCAM_LOG_TERMINATION_FILE": "message"}
YARN = {"CONTAINER_ID": "container_1_0001_01_000002"}
UNDER_INIT = [*needs.AS_PID_1, "sh", "-c", '"$@"; exit $?', "sh"]


@pytest.mark.parametrize(("flags", "status"), [(FATAL, 3), ([], 1)])
def test_a_pod_that_ends_with_its_jvm_keeps_the_verdict(java, tmp_path, flags, status):
    needs.namespaces()
    (tmp_path / "message").touch()
    jvm = java(
        "Shapes queue",
        heap="32m",
        prefix=UNDER_INIT,
        flags=flags,
        env=POD,
        settings={"memory.warnings": False, **shapes.UNHURRIED},
    )
    assert jvm.finish() == status
    incident, message = jvm.incidents()[-1], (tmp_path / "message").read_text()
    assert incident["ending"] and not incident["recovered"]
    assert message.startswith("thrashcam: oom at ") and "Shapes.QUEUE" in message
    assert incident["verdict"]["advice"] in message and incident["id"] in message


@pytest.mark.parametrize("own", ["", "the program's own"])
def test_a_success_takes_our_message_back_and_the_programs_stays(java, tmp_path, own):
    message = tmp_path / "message"
    message.write_text(own)
    jvm = java("LateStart direct", heap="32m", agent=None, flags=["-XX:MaxDirectMemorySize=8m"], env=POD)
    jvm.wait_for_line("First report")
    wait_for(lambda: message.read_text().startswith(own or "thrashcam: oom"), "the message")
    assert jvm.finish() == 0 and message.read_text() == own


@pytest.mark.parametrize(("end", "status"), [("return", 0), ("throw", 1)])
@pytest.mark.parametrize(("duration", "seen"), [("1h", "First report"), ("100ms", "Full report")])
def test_the_end_of_main_decides_whether_our_message_stays(java, tmp_path, end, status, duration, seen):
    message = tmp_path / "message"
    message.touch()
    env = {**POD, "THRASHCAM_PROFILE_DURATION": duration}
    jvm = java(f"LateStart direct {end}", heap="32m", agent=None, flags=["-XX:MaxDirectMemorySize=8m"], env=env)
    jvm.wait_for_line(seen)
    assert jvm.finish() == status
    statuses = [incident["ending"]["exit_status"] for incident in jvm.incidents() if incident["ending"]]
    assert statuses == ([status] if status or duration == "1h" else [])
    assert message.read_text().startswith("thrashcam: oom") == bool(status)


def test_on_yarn_the_verdict_is_the_end_of_stderr_when_the_jvm_has_gone(java):
    jvm = java("Shapes queue", heap="32m", env=YARN, settings=shapes.UNHURRIED)
    assert jvm.wait() == 1
    last = jvm.log.splitlines()[-1]
    assert last.startswith("thrashcam: ") and "Shapes.QUEUE" in last and "What to do" in last


def kill_without_its_folder(java, tmp_path, files, settings, variables):
    folder = tmp_path / "container"
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    jvm = java("Probe idle", settings=settings, env=variables)
    wait_for(jvm.spool.exists, "the companion to start work")
    shutil.rmtree(folder)
    jvm.kill()


def test_the_last_upload_has_the_identity_in_a_file_that_was_deleted(java, serve, tmp_path):
    store, node = serve(aws.Bucket()), serve(aws.Identities())
    config = f"[default]\naws_access_key_id = job\naws_secret_access_key = {aws.secret_of('job')}\n"
    variables = {
        "AWS_CONFIG_FILE": "container/aws.config",
        "AWS_ENDPOINT_URL_S3": store.url,
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": node.url,
        "AWS_EC2_METADATA_DISABLED": "false",
    }
    kill_without_its_folder(java, tmp_path, {"aws.config": config}, {"upload.url": "s3://bucket/gc"}, variables)
    assert [writer[0] for writer in store.writers] == ["job"] and not node.requests


def test_the_last_upload_has_a_token_that_was_deleted(java, serve, tmp_path):
    node = serve(hdfs.NameNode(serve(hdfs.DataNode())))
    node.token = "right"
    settings = {"upload.url": f"webhdfs://{node.address}/gc", "upload.token_file": "container/token"}
    kill_without_its_folder(java, tmp_path, {"token": "right"}, settings, {})
    assert [facts(data)["reason"] for data in node.objects.values()] == ["died"]


def test_a_credential_file_that_was_never_there_is_named(java):
    jvm = java("Probe idle", settings={"upload.url": "s3://bucket/gc"}, env={"AWS_CONFIG_FILE": "aws.config"})
    assert "other credentials" in jvm.wait_for_line("AWS_CONFIG_FILE")
