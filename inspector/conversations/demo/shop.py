"""The prompts and tools of an invented shop: its support assistant, its purchasing agent and a nightly grader."""

from itertools import product

from inspector.engine.jsondata import Json

_RULES = """\
You are the support assistant of an online shop for outdoor equipment. You answer customers in chat.

## How to work
- Look an order up before you say anything about it. Never guess a date, a price or a stock level.
- Ask for one thing at a time, and only for what the tools cannot tell you.
- Answer in the customer's language, in at most four sentences unless they ask for detail.
- Say what you did and what happens next, with a date wherever there is one.
- Hand over to a person when a customer asks for one, mentions an injury, or disputes a charge with their bank.

## Deliveries
- Orders placed before 14:00 on a working day leave the warehouse that day.
- A parcel with no scan for five working days counts as lost. Offer a replacement or a refund, as the customer prefers.
- An address can be changed until the label is printed. After that, only the carrier can redirect the parcel.
- Gas cartridges and lithium batteries travel by road only, which adds up to three days for islands.

## Returns and refunds
- Unused goods can be returned within 30 days of delivery. Boots may have been worn indoors.
- Climbing ropes, harnesses and helmets cannot be returned once their seal is broken, because we cannot inspect them.
- Faulty goods are repaired or replaced for two years. Ask for a photo before you send a return label.
- Refund to the original payment method, never to another. A refund takes three to five working days to arrive.
- You may refund up to 150 euros yourself. Above that, open a ticket and tell the customer its number.

## Privacy
- Confirm the postcode on an order before you read out an address or change it.
- Never ask for a card number or a password, and never repeat one that a customer has typed.
"""
_COUNTRIES = ["Austria", "Belgium", "Denmark", "Finland", "France", "Germany", "Ireland", "Italy", "Poland", "Spain"]
_SERVICES = ["letter box", "standard parcel", "bulky parcel", "express"]
_SEASONS = ["spring", "summer", "autumn", "winter"]
GOODS = ["two-person tent", "down sleeping bag", "45-litre backpack", "camping stove", "rain jacket", "walking boots"]

_RATES = "".join(
    f"- {country}, {service}: {3.9 + 2.5 * (row % 4) + row // 4 % 3:.2f} euros, {1 + row * 7 % 5} working days.\n"
    for row, (country, service) in enumerate(product(_COUNTRIES, _SERVICES))
)
POLICY = f"{_RULES}\n## Shipping rates\n{_RATES}"
# One for each release.
STATUSES = (
    "returns are handled within two days. Snow delays parcels to the south.",
    "returns are handled within two days. The roads to the south are open again.",
    "returns take up to four days while the north warehouse moves.",
    "the north warehouse has moved, and the winter sale is on.",
    "returns are back to two days, and the winter sale is on.",
)
RUBRIC = f"You grade a day's support chats from 1 to 5. The assistant was given these instructions:\n\n{POLICY}"
_COVER = "".join(
    f"- {goods}, {country}, {season}: reorder below {2 + row % 3} weeks of sales, for {5 + row * 3 % 4} weeks.\n"
    for row, (goods, country, season) in enumerate(product(GOODS, _COUNTRIES, _SEASONS))
)
PURCHASING = f"You keep the warehouses stocked. Check sales, terms and open orders before you order.\n\n{_COVER}"

_ORDER = "The order number as the customer gave it, digits only."
_SKU = "The article number from the order or from a product search."


def _tool(name: str, description: str, **arguments: str) -> Json:
    properties = {argument: {"type": "string", "description": about} for argument, about in arguments.items()}
    schema = {"type": "object", "properties": properties, "required": list(arguments)[:1]}
    return {"name": name, "description": description, "input_schema": schema}


TOOLS = [
    _tool(
        "lookup_order",
        "Get an order's items, payment state and parcels. Use it before any other order tool.",
        order_id=_ORDER,
    ),
    _tool("track_parcel", "Get the carrier's scans for each parcel of an order, newest last.", order_id=_ORDER),
    _tool("check_stock", "Get the stock of an article in each warehouse, and the date of the next delivery.", sku=_SKU),
    _tool(
        "search_products",
        "Search the catalogue. Gives up to ten articles with price and sizes.",
        query="What the customer is looking for, in their own words.",
    ),
    _tool(
        "change_address",
        "Change where an order goes. Fails once its label is printed.",
        order_id=_ORDER,
        address="The whole new address, with postcode and country.",
    ),
    _tool(
        "create_return",
        "Send the customer a prepaid return label for one article of an order.",
        order_id=_ORDER,
        sku=_SKU,
        reason="One of: size, faulty, wrong_item, changed_mind.",
    ),
    _tool(
        "refund_order",
        "Refund all or part of an order to its original payment method. This cannot be undone.",
        order_id=_ORDER,
        amount="Euros, with two decimals. Leave it out to refund everything.",
    ),
    _tool(
        "open_ticket",
        "Hand the case to the support team, who answer within one working day.",
        summary="What happened and what the customer wants, for someone who has not read the chat.",
    ),
]
VOUCHER_TOOL = _tool(
    "issue_voucher", "Send the customer a voucher as a gesture of goodwill.", amount="Euros, at most 25."
)
PURCHASING_TOOLS = [
    _tool("sales_history", "Get an article's sales in each of the last weeks.", sku=_SKU),
    _tool("supplier_terms", "Get the carton size, lead time and discounts for an article.", sku=_SKU),
    _tool("open_orders", "List the purchase orders for an article that have not arrived.", sku=_SKU),
    _tool("place_order", "Order an article from its supplier.", sku=_SKU, cartons="How many cartons."),
]


def weekly_sales(sku: str) -> str:
    return "\n".join(f"{week} weeks ago: {14 + int(sku) * week % 13} sold" for week in range(1, 27))


def order_record(order_id: str) -> str:
    number = int(order_id)
    items = [
        f"  {70100 + 37 * index}  {GOODS[(number + index) % len(GOODS)]}, {49 + number * (index + 3) % 140}.90 euros"
        for index in range(4)
    ]
    return "\n".join([f"Order {order_id}: paid by card on 26 November, standard parcel to Germany.", "Items:", *items])


def parcel_scans(order_id: str) -> str:
    steps = ["label printed", "collected from the warehouse", "sorted at the origin hub", "left the origin hub"]
    steps += ["arrived at the destination hub", "held: road closed by snow", "sorted for delivery"]
    scans = [
        f"  {27 + index // 2} November {6 + index * 5 % 14:02}:{index * 17 % 60:02}  {step}"
        for index, step in enumerate(steps)
    ]
    return "\n".join([f"Order {order_id}, parcel 1 of 1:", *scans, "Expected: 2 December, 09:00 to 13:00."])
