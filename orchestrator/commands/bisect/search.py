"""A binary search for the first bad item, where some items cannot be tried."""

from collections.abc import Callable


def narrow(count: int, is_bad: Callable[[int, int], bool | None]) -> tuple[int, int]:
    """The last good place and the first bad one. None of those between them could be tried.

    Place 0 is good and the last is bad. `is_bad` gets a place and the number of suspects.
    """
    good, bad = 0, count - 1
    skipped: set[int] = set()
    while (place := _next_place(good, bad, skipped)) is not None:
        answer = is_bad(place, bad - good)
        if answer is None:
            skipped.add(place)
        elif answer:
            bad = place
        else:
            good = place
    return good, bad


def _next_place(good: int, bad: int, skipped: set[int]) -> int | None:
    """A broken build tends to stay broken for a while, so each skip doubles the distance."""
    inside = {place for place in skipped if good < place < bad}
    distance = min(2 ** len(inside) // 2, (bad - good) // 4) or 1
    from_middle = sorted(range(good + 1, bad), key=lambda place: abs(2 * place - good - bad))
    untried = [place for place in from_middle if place not in inside]
    while distance:
        for place in untried:
            if all(abs(place - other) >= distance for other in inside):
                return place
        distance //= 2
    return None
