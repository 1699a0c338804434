"""The made-up data of the demo and the templates."""

from dataclasses import dataclass
from random import Random

type Value = str | float


@dataclass(frozen=True)
class Example:
    """A table of an ID, columns of numbers and a label. Its new rows have no label."""

    headers: tuple[str, ...]
    known: tuple[tuple[Value, ...], ...]
    new: tuple[tuple[Value, ...], ...]


def _noise(random: Random) -> float:
    """Bell-shaped, with an SD of 1. Only random() gives the same numbers in every Python."""
    return (random.random() + random.random() + random.random() - 1.5) * 2


def bag_shop(rows: int = 60, seed: int = 11) -> Example:
    """Customers who visit the app more and click on more products tend to buy."""
    random, known = Random(seed), []
    for number in range(1, rows + 1):
        visits = 1 + int(random.random() * 20)
        clicks = int(visits * 0.8 + random.random() * 60)
        interest = (visits - 11) / 6 + (clicks - 40) / 16 + 0.55 * _noise(random)
        known.append((f"C{number:03}", visits, clicks, "yes" if interest > 0 else "no"))
    visitors = [(12, 42), (18, 61), (3, 14), (5, 58), (16, 21)]
    new = tuple((f"C{number:03}", *row) for number, row in enumerate(visitors, rows + 1))
    return Example(("Customer ID", "App visits", "Product clicks", "Bought"), tuple(known), new)


def used_phones(rows: int = 60, seed: int = 5) -> Example:
    """Phones lose value with age and a worn battery, and gain it with storage."""
    random, known = Random(seed), []
    for number in range(1, rows + 1):
        months = 2 + int(random.random() * 46)
        wear = int(0.2 * months + random.random() * 22)
        doublings = int(random.random() * 3)
        price = (560 + 90 * doublings) * (1 - months / 75) - 5 * (wear - 15)
        price += 25 * _noise(random)
        known.append((f"P{number:03}", months, wear, 64 << doublings, 5 * round(price / 5)))
    offers = [(20, 14, 128), (6, 3, 256), (40, 24, 64)]
    new = tuple((f"P{number:03}", *row) for number, row in enumerate(offers, rows + 1))
    headers = ("Phone ID", "Age (months)", "Battery wear (%)", "Storage (GB)", "Price")
    return Example(headers, tuple(known), new)
