"""Labels for a block of code, and the calling line."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest

from prefix_capture import conversation, labels
from prefix_capture.context import current_labels
from tests.capture.conftest import ASK


def here():
    return f"tests/capture/test_context.py:{sys._getframe(1).f_lineno}"


def test_the_innermost_label_wins_and_ends_with_its_block(log):
    client = log.client()
    with labels({"service.name": "web"}, customer="cedar"), conversation(41):
        with labels(customer=7, app=None):
            client.messages.create(**ASK)
        with pytest.raises(KeyError), labels(customer="lost"):
            raise KeyError
        client.messages.create(**ASK)
    client.messages.create(**ASK)
    assert [(line["labels"], line.get("session_id")) for line in log.lines()] == [
        ({"service.name": "web", "customer": "7"}, "41"),
        ({"app": "shop", "service.name": "web", "customer": "cedar"}, "41"),
        ({"app": "shop"}, None),
    ]


def test_tasks_keep_their_own_labels(log):
    @labels(feature="chat")
    async def serve(client, customer):
        with labels(customer=customer):
            await asyncio.sleep(0)
            await client.messages.create(**ASK | {"messages": [{"role": "user", "content": customer}]})

    async def run():
        async with log.client(anthropic.AsyncAnthropic) as client:
            await asyncio.gather(*(serve(client, customer) for customer in "abc"))

    asyncio.run(run())
    assert {line["request"]["messages"][0]["content"]: line["labels"] for line in log.lines()} == {
        customer: {"app": "shop", "feature": "chat", "customer": customer} for customer in "abc"
    }


def test_a_decorated_function_labels_its_calls_from_many_threads(log):
    client = log.client()
    ask = labels(feature="chat")(lambda _: client.messages.create(**ASK))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, range(20)))
    assert [line["labels"]["feature"] for line in log.lines()] == ["chat"] * 20


def test_a_decorated_generator_is_labelled_and_its_consumer_is_not():
    @labels(feature="chat")
    def answers():
        sent = yield current_labels({})
        try:
            yield sent
        except KeyError:
            return current_labels({})

    generator = answers()
    assert (next(generator), current_labels({}), generator.send("sent")) == ({"feature": "chat"}, {}, "sent")
    with pytest.raises(StopIteration) as end:
        generator.throw(KeyError())
    assert end.value.value == {"feature": "chat"}


def test_a_decorated_async_generator_is_labelled_until_it_is_closed():
    seen = []

    @labels(feature="chat")
    async def answers():
        try:
            yield current_labels({})
        finally:
            seen.append(current_labels({}))

    async def run():
        generator = answers()
        seen.extend([await anext(generator), current_labels({})])
        await generator.aclose()

    asyncio.run(run())
    assert seen == [{"feature": "chat"}, {}, {"feature": "chat"}]


def test_the_calling_line_is_not_that_of_other_middleware(log):
    client = log.client(middleware=[lambda request, call_next: call_next(request), log.capture])
    _, line = client.messages.create(**ASK), here()
    assert log.lines()[0]["caller"] == line


def test_the_calling_line_of_a_task_is_the_one_that_waits_for_it(log):
    async def run():
        async with log.client(anthropic.AsyncAnthropic) as client:
            _, awaited = await client.messages.create(**ASK), here()
            _, gathered = await asyncio.gather(client.messages.create(**ASK)), here()
            _, limited = await asyncio.wait_for(client.messages.create(**ASK), 60), here()
            _, task = await asyncio.create_task(client.messages.create(**ASK)), here()
            async with asyncio.TaskGroup() as group:
                group.create_task(client.messages.create(**ASK))
                _, grouped = await asyncio.sleep(0), here()
        return [awaited, gathered, limited, task, grouped]

    assert asyncio.run(run()) == [line["caller"] for line in log.lines()]


@pytest.mark.parametrize(("above", "expected"), [("/srv/shop/chat.py", "chat.py:1"), (None, "wrapper/llm.py:1")])
def test_an_installed_package_is_the_caller_only_if_no_other_code_is(log, above, expected):
    scope = {"create": log.client().messages.create, "ASK": ASK}
    ask = scope["ask"] = eval(compile("lambda: create(**ASK)", "/env/site-packages/wrapper/llm.py", "eval"), scope)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(eval(compile("lambda: ask()", above, "eval"), scope) if above else ask).result()
    assert log.lines()[0]["caller"] == expected


def test_a_value_that_cannot_be_made_text_costs_only_its_label(log, caplog):
    class Detached:
        def __str__(self):
            raise RuntimeError

    with labels(customer=Detached(), plan="pro"), conversation(Detached()):
        log.client().messages.create(**ASK)
    (line,) = log.lines()
    assert (line["labels"], line.get("session_id")) == ({"app": "shop", "plan": "pro"}, None)
    assert "RuntimeError" in caplog.text
