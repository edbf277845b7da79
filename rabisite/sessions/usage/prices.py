"""What a reply cost, by the prices that come with `genai-prices`. Nothing is fetched.

The library takes long over one reply. So it is asked for a model's rates, and each reply is multiplied out here.
"""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache
from importlib import metadata
from typing import TYPE_CHECKING

from rabisite.sessions.local.replies import UsedTokens

if TYPE_CHECKING:  # Loading it takes half a second, which waits until there is something to price.
    from genai_prices.types import ModelInfo, ModelPrice

_SLOT_MS = 15 * 60 * 1000  # Some prices depend on the time of day.


@dataclass(frozen=True, slots=True)
class Rates:
    """Dollars for one token."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    long_cache_write: float


@dataclass(frozen=True, slots=True)
class PriceList:
    """A request whose input is larger than a threshold pays the next rates for all its tokens."""

    thresholds: list[int]
    rates: list[Rates]


_lists: dict[int, PriceList] = {}  # by the identity of the library's price, which lives as long as the process


@cache
def edition() -> str:
    return metadata.version("genai-prices")


def cost_of(used: UsedTokens) -> float | None:
    """None if the model is unknown."""
    listed = _price_list(used.model, used.at // _SLOT_MS)
    if listed is None:
        return None
    rates = listed.rates[bisect_left(listed.thresholds, used.input + used.cache_read + used.cache_write)]
    return (
        used.input * rates.input
        + used.output * rates.output
        + used.cache_read * rates.cache_read
        + used.cache_write * rates.cache_write
        + min(used.long_cache_write, used.cache_write) * (rates.long_cache_write - rates.cache_write)
    )


@lru_cache(maxsize=1024)
def _price_list(model: str, slot: int) -> PriceList | None:
    info = _model_info(model)
    if info is None:
        return None
    price = info.get_prices(datetime.fromtimestamp(slot * _SLOT_MS / 1000, UTC))
    if id(price) not in _lists:
        thresholds = sorted({tier.start for each in vars(price).values() for tier in getattr(each, "tiers", ())})
        _lists[id(price)] = PriceList(thresholds, [_rates(price, above + 1000) for above in (0, *thresholds)])
    listed = _lists[id(price)]
    if any(each.input or each.output for each in listed.rates):
        return listed
    return None  # A model without a price is not free.


@lru_cache(maxsize=256)
def _model_info(model: str) -> "ModelInfo | None":
    import genai_prices

    try:  # A gateway puts the maker ahead of the name.
        return genai_prices.calc_price(genai_prices.Usage(), model.rpartition("/")[2]).model
    except LookupError:
        return None


def _rates(price: "ModelPrice", size: int) -> Rates:
    from genai_prices import Usage

    def for_one(**kinds: int) -> float:
        return float(price.calc_price(Usage(input_tokens=size, **kinds))["total_price"]) / size

    return Rates(
        input=for_one(),
        output=for_one(output_tokens=size) - for_one(),
        cache_read=for_one(cache_read_tokens=size),
        cache_write=for_one(cache_write_tokens=size),
        long_cache_write=for_one(cache_write_tokens=size, cache_write_1h_tokens=size),
    )
