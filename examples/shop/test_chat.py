from chat import CHATS, chat


def test_the_cache_holds(prompt_cache):
    for questions in CHATS:
        chat(prompt_cache.client, questions)
    prompt_cache.check()
