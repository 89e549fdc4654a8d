from tests.recorder.calls import KEY


def test_labels_and_the_calling_line_are_stored_and_never_forwarded(send, stand_in, stored):
    as_wsgi_gives_it = f"app=shop, customer=Müller, note={KEY}".encode().decode("latin-1")
    send(headers={"X-Prefix-Labels": as_wsgi_gives_it, "X-Prefix-Caller": "shop/chat.py:88", "Helicone-User-Id": "ada"})
    [received], [call] = stand_in.received, stored()
    assert [name for name in received.headers if name.lower().startswith(("x-prefix", "heli"))] == ["helicone-user-id"]
    assert KEY not in call.labels.pop("note")
    assert (call.labels, call.caller) == ({"app": "shop", "customer": "Müller", "user": "ada"}, "shop/chat.py:88")


def test_a_bad_label_costs_no_call_and_is_reported_once(send, stored, project):
    for number in range(3):
        assert send(headers={"X-Prefix-Labels": f"app=shop, oops{number}"}).status_code == 200
    assert [call.labels for call in stored()] == [{"app": "shop"}] * 3
    upload = project.uploads.get()
    assert (upload.skipped_count, "“oops2” is not KEY=VALUE" in upload.skipped[0]["reason"]) == (1, True)
