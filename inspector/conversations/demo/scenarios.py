"""What is said in the demo's conversations."""

from datetime import timedelta

from inspector.conversations.demo import shop
from inspector.conversations.demo.chat import Chat, text_block
from inspector.engine.jsondata import Json

_BETAS = "mid-conversation-tool-changes-2026-07-01,mid-conversation-output-config-2026-07-01"


def _system(*blocks: Json, **fields: Json) -> Json:
    return {"role": "system", "content": list(blocks), **fields}


def _tool_change(kind: str, name: str) -> Json:
    return {"type": kind, "tool": {"type": "tool_reference", "name": name}}


def size_swap(chat: Chat) -> None:
    chat.ask(f"Can I swap the boots in order {chat.order} for a size larger?").look_up()
    chat.use("check_stock", "Size 43: 12 in the north warehouse, 3 in the south.", sku="70211")
    chat.answer("Size 43 is in stock. Shall I send a return label for the pair that you have?")
    chat.ask("Yes please. I only wore them indoors.")
    chat.use(
        "create_return",
        "Label sent. Return 88213 is open for 30 days.",
        order_id=chat.order,
        sku="70211",
        reason="size",
    )
    chat.answer("The label is in your inbox. The larger pair leaves as soon as the carrier scans your parcel.")
    chat.ask("And has the rest of the order left yet?").track().answer(
        "It has, and it should reach you tomorrow morning."
    )


def delayed_parcel(chat: Chat) -> None:
    chat.ask(f"Where is order {chat.order}?").look_up().track()
    chat.answer("Snow held it at the last hub, but it is moving again and should arrive tomorrow before 13:00.")
    chat.ask("I'm at work tomorrow. Can it go to my office instead?")
    chat.use(
        "change_address", "Refused: the label is already printed.", order_id=chat.order, address="the customer's office"
    )
    chat.answer("I can no longer change it, but the link in the carrier's message lets you redirect the parcel.")
    chat.ask("That link says that the parcel is unknown.").track()
    chat.use(
        "open_ticket", "Ticket 30417 opened.", summary=f"The carrier's redirect link fails for order {chat.order}."
    )
    chat.answer("I have asked our team to redirect it with the carrier. Your ticket number is 30417.")


def late_for_a_trip(chat: Chat) -> None:
    """It changes instructions, tools and effort midway, in the ways that keep the cache."""
    chat.headers |= {"anthropic-beta": _BETAS}
    chat.tools.append(shop.VOUCHER_TOOL | {"defer_loading": True})
    chat.ask(f"Order {chat.order} is late for my trip. What can you do?").look_up().track()
    chat.answer("It should arrive tomorrow morning. When do you leave?")
    business = _system(text_block("This customer has a business account. From now on, quote prices without tax."))
    chat.ask("Tomorrow evening. What would express have cost?", business).answer(
        "Express to Germany is 11.26 euros before tax."
    )
    swap = _system(_tool_change("tool_removal", "refund_order"), _tool_change("tool_addition", "issue_voucher"))
    chat.ask("I'll keep the order, but I'm not happy about the wait.", swap)
    chat.use("issue_voucher", "Voucher for 15.00 euros sent.", amount="15.00").answer(
        "I understand. I have sent you a 15 euro voucher."
    )
    chat.ask("Thanks. How long is it valid?", _system(output_config={"effort": "low"})).answer("For twelve months.")


def winter_tent(chat: Chat) -> None:
    """The customer pauses until the cache has expired."""
    chat.ask(f"Is the tent in order {chat.order} good for winter camping?").look_up()
    chat.use("search_products", "70544 four-season tent, 389.90 euros, 2.9 kg.", query="winter tent")
    chat.answer("It is a three-season tent. For snow I would take the four-season one, at 389.90 euros.")
    chat.now += timedelta(minutes=7)
    chat.ask("I've talked it over at home. Is the winter one in stock?")
    chat.use("check_stock", "4 in the south warehouse.", sku="70544").answer(
        "Yes, we have four. Shall I start the return?"
    )
    chat.now += timedelta(minutes=11)
    chat.ask("Sorry, I was on the phone. Yes, go ahead.")
    chat.use(
        "create_return", "Label sent. Return 88291 is open.", order_id=chat.order, sku="70100", reason="changed_mind"
    )
    chat.answer("Done: the label is in your inbox, and the refund follows when the tent is back with us.")


def restocking(chat: Chat) -> None:
    """Its tools come from a set, so each process lists them in another order."""
    sku, goods = str(70100 + int(chat.order) % 800), shop.GOODS[int(chat.order) % len(shop.GOODS)]
    chat.prompt, chat.tools = shop.PURCHASING, list(shop.PURCHASING_TOOLS)
    chat.ask(f"Alert {chat.order}: the {goods}, article {sku}, is running low.")
    chat.use("sales_history", shop.weekly_sales(sku), sku=sku)
    chat.tools.reverse()
    chat.use("supplier_terms", "Cartons of 12, 9 working days, 3% off from 10 cartons.", sku=sku)
    chat.use("open_orders", "None.", sku=sku)
    chat.tools.sort(key=lambda tool: tool["name"])
    chat.use("place_order", f"Purchase order {chat.order} is placed.", sku=sku, cartons="10")
    chat.answer("I ordered 10 cartons, which covers six weeks and earns the discount.")


def grading(chat: Chat) -> None:
    """Every call repeats the rubric, and none marks it."""
    chat.prompt, chat.tools, chat.has_breakpoints = shop.RUBRIC, [], False
    chat.ask(f"Grade the chat about order {chat.order}.\n{shop.parcel_scans(chat.order)}\nAssistant: It is on its way.")
    chat.answer("3 of 5. It is true, but it gives no date.")
