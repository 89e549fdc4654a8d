import json
import random
import tracemalloc
from unittest.mock import Mock

import pytest
import zstandard
from django.db import OperationalError, connection

from inspector.conversations.models import StoredVerdict
from inspector.conversations.storage.deleting import delete_calls
from inspector.formats import native
from inspector.jobs import lifecycle, schedule
from inspector.jobs.locks import Busy
from inspector.projects.sealing import unpack
from inspector.projects.tokens import recording_secret
from inspector.recorder import spool, spool_uploader, stopping, storing
from inspector.recorder.recording import Recording
from inspector.recorder.spool_writer import PIECE_BYTES, SpoolWriter
from tests.recorder.calls import KEY, SYSTEM, body, request
from tests.support import stand_in as answers
from tests.support.services import spare_port


def test_a_call_is_stored_with_its_times_and_analysed_like_any_other(send, stored):
    responses = [send(body(system=f"It is 09:0{minute}. {SYSTEM}", stream=True)) for minute in (1, 2)]
    first, second = stored()
    assert second.request.to_json() == request(system=f"It is 09:02. {SYSTEM}", stream=True)
    assert second.reply["content"] == [{"type": "text", "text": answers.REPLY}]
    assert (second.request_id, second.cut_short) == (responses[1]["request-id"], False)
    assert first.started < second.started
    assert 0 <= second.first_byte_ms <= second.duration_ms
    assert [row.finding.partition("/")[0] for row in StoredVerdict.objects.order_by("pk")] == [
        "",
        "system_changed:system[0]",
    ]


def test_the_spool_is_encrypted_and_never_holds_the_callers_key_and_what_is_stored_is_masked(send, stored, project):
    send(body(f"My key is {KEY}"), path="v1/messages?key=hunter3", headers={"authorization": "Bearer hunter2"})
    [file] = spool.files()
    spooled = b"".join(unpack(line) for line in file.read_bytes().split() if line != b".")
    assert b"My key is" in spooled
    assert spooled.count(KEY.encode()) == 1  # In the body, and not as the header that it also was.
    assert [secret for secret in ("hunter2", "hunter3", recording_secret(project)) if secret.encode() in spooled] == []
    kept = native.write(stored()[0])
    assert (b"My key is [masked:" in kept, KEY.encode() in kept) == (True, False)


def test_many_calls_make_one_job_and_one_upload(send, stored, project):
    for _ in range(2):
        for _ in range(5):
            send()
            spool_uploader.upload()
        assert project.jobs.count() == 1
        stored()
    assert [(upload.origin, upload.added) for upload in project.uploads.all()] == [("recorder", 10)]
    assert project.sources.get().last_call == project.calls.latest("started").started
    assert (project.waiting_calls.count(), spool.files()) == (0, [])


def test_a_call_that_arrives_while_the_job_runs_gets_another(send, project, monkeypatch, run_jobs):
    send()
    spool_uploader.upload()
    store = storing._store
    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(storing, "_store", lambda *arguments: (store(*arguments), send(), spool_uploader.upload()))
        lifecycle.run(project.jobs.get().pk)
    run_jobs()
    assert project.calls.filter(analysed=True).count() == 2


def test_a_call_that_is_delivered_again_after_a_crash_is_stored_once(send, stored):
    send()
    [file] = spool.files()
    packed = file.read_bytes()
    spool_uploader.upload()
    for _ in range(2):
        file.write_bytes(packed)
        assert len(stored()) == 1


def test_calls_that_a_gateway_gives_one_id_stay_apart(send, stand_in, stored):
    message = json.dumps({"id": "msg_0", "type": "message", "usage": {"input_tokens": 7}}).encode()
    stand_in.script(*[answers.raw(200, message, {"request-id": "none"})] * 2)
    for count in (1, 2):
        send()
        assert len(stored()) == count


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:100],
        lambda data: data[: data.index(b"\n") + 1],
        lambda data: data[:-100] + bytes(99) + b"\n",
        lambda data: bytes(100) + data[100:],
        lambda data: zstandard.FRAME_HEADER,
    ],
)
def test_a_damaged_recording_is_reported_and_the_rest_is_stored(send, stored, project, damage):
    send(body("Where? " * 200_000)), send()
    spool.files()[0].write_bytes(damage(spool.files()[0].read_bytes()))
    assert len(stored()) == 1
    assert project.uploads.get().skipped[0]["reason"] == "The recording is damaged."


def test_a_call_of_several_megabytes_is_stored_whole(send, stored):
    question = " ".join(map(str, random.Random(1).choices(range(1000), k=600_000)))
    send(body(question))
    assert [call.request.to_json() for call in stored()] == [request(question)]


def test_a_large_call_that_never_reached_the_upstream_is_stored_whole(send, stored, settings):
    settings.UPSTREAM_URL = f"http://127.0.0.1:{spare_port()}"
    send(body("Where? " * 100_000))
    assert [(call.status, call.request.to_json()) for call in stored()] == [(502, request("Where? " * 100_000))]


def test_a_request_is_never_whole_in_memory(project, in_this_thread):
    pieces = (random.Random(number).randbytes(PIECE_BYTES) for number in range(40))
    writer = SpoolWriter(project.slug, Recording.begin(1, "/v1/messages", {}), pieces)
    tracemalloc.start()
    sent = sum(map(len, writer))
    writer.finish()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sent / 3 < spool.files()[0].stat().st_size


def test_what_a_killed_server_left_of_open_calls_is_removed_and_open_calls_are_not(send, stored):
    send()
    old, fresh = spool.files()[0].with_name("1-0a0b0c0d.default.part"), spool.new_draft("default")
    old.touch(), fresh.touch()
    assert (len(stored()), old.exists(), fresh.exists()) == (1, False, True)


def test_storing_that_runs_out_of_time_at_a_stop_leaves_the_calls_in_the_database(send, stored, capsys):
    send()
    stopping.empty_spool(storing_seconds=1e-9)
    assert (spool.files(), "The next start stores the other 1." in capsys.readouterr().out) == ([], True)
    assert len(stored()) == 1


def test_a_stop_stores_the_calls_although_nobody_reads_its_output(send, project, monkeypatch):
    send()
    with monkeypatch.context() as piped:
        piped.setattr("sys.stdout", Mock(write=Mock(side_effect=BrokenPipeError)))
        stopping.empty_spool(storing_seconds=60)
    assert project.calls.count() == 1


def test_a_batch_is_limited_by_its_bytes_and_by_its_calls():
    assert [len(batch) for batch in spool.in_batches(enumerate([9 * 2**20] * 3 + [1] * 60))] == [2, 50, 11]


def test_what_the_first_release_left_waiting_is_stored(send, stored, project):
    def line(question):
        return zstandard.compress(json.dumps({"status": 200, "request": request(question)}).encode())

    send(body("New"))
    spool.files()[0].with_name("1-0a0b0c0d.default.zst").write_bytes(line("On disk"))
    project.waiting_calls.create(name="0-0a0b0c0d.default.zst", packed=line("In the database"))
    assert [call.request.to_json() for call in stored()] == list(map(request, ["In the database", "On disk", "New"]))


def test_calls_wait_for_the_right_secret_key_and_hold_up_no_others(send, stored, project, settings, run_jobs):
    send(body("Under the right key"))
    right, settings.SECRET_KEY = settings.SECRET_KEY, "another"
    send(body("Under another"))
    assert len(stored()) == 1
    assert "INSPECTOR_SECRET_KEY" in project.jobs.get().error

    settings.SECRET_KEY = right
    project.jobs.update(ended_at="2020-01-01T00:00Z")
    schedule.queue_due()  # No further call has to come.
    assert len(stored()) == 2


def test_calls_under_a_key_that_stays_lost_are_reported(send, stored, project, settings):
    send()
    spool.files()[0].rename(spool.files()[0].with_name("1-0a0b0c0d.default.zst"))
    settings.SECRET_KEY = "another"
    assert (stored(), project.waiting_calls.count(), project.uploads.get().skipped_count) == ([], 0, 1)


def test_a_job_that_finds_an_import_at_work_gives_its_place_back(send, stored, project, monkeypatch):
    send()
    spool_uploader.upload()
    with monkeypatch.context() as importing:
        importing.setattr(storing, "project_lock", Mock(side_effect=Busy))
        for _ in range(3):
            lifecycle.run(project.jobs.get().pk)
    assert (project.jobs.get().state, project.waiting_calls.count()) == ("queued", 1)
    assert len(stored()) == 1


def test_a_failure_to_record_does_not_fail_the_call(send, tmp_path, caplog):
    (tmp_path / "recorded").write_text("A file in the folder's place.")
    assert answers.REPLY.encode() in send().whole
    assert "A call was not recorded" in caplog.text


def test_recording_goes_on_after_the_days_upload_is_deleted(send, stored, project):
    send(body("First"))
    stored()
    delete_calls(project, [], project.uploads.get())
    send(body("Second"))
    assert [call.request.to_json() for call in stored()] == [request("Second")]


def test_a_call_goes_only_to_the_project_of_its_token(send, stored, other_project):
    send()
    assert (len(stored()), other_project.calls.count()) == (1, 0)


def test_calls_pass_while_the_database_is_down_and_are_stored_afterwards(client, send, stored, project):
    def down(*arguments):
        raise OperationalError("connection refused")

    send()
    address = f"/record/{recording_secret(project)}/v1/messages"
    with connection.execute_wrapper(down):
        assert answers.REPLY.encode() in client.post(address, body(), "application/json").getvalue()
    assert len(stored()) == 2
