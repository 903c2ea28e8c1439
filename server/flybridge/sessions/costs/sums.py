"""Running sums of calls and requests, which are cheap to add to and can be kept as JSON."""

from dataclasses import dataclass, field

from flybridge.hosts.transcript_entries import Usage
from flybridge.model.effort import Effort, TokenCount
from flybridge.sessions.costs.model_prices import ListCost


@dataclass
class ModelSum:
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    dollars: float | None = None  # None while no request had a price
    is_floor: bool = False


@dataclass
class Sums:
    calls: int = 0
    failures: int = 0
    models: dict[str, ModelSum] = field(default_factory=dict)

    def add(self, usage: Usage, cost: ListCost | None) -> None:
        """Add a request, with its cost if that is known."""
        if usage.model not in self.models:
            self.models[usage.model] = ModelSum()
        spent, tokens = self.models[usage.model], usage.tokens
        spent.input += tokens.input
        spent.output += tokens.output
        spent.cache_read += tokens.cache_read
        spent.cache_write += tokens.cache_write
        spent.cache_write_1h += tokens.cache_write_1h
        if cost:
            spent.dollars = (spent.dollars or 0) + cost.dollars
        if cost is None or cost.is_floor:
            spent.is_floor = True

    def effort(self) -> Effort:
        """Return the sums as an effort, which is yet to be priced."""
        models, list_costs, underpriced = {}, {}, []
        for model, spent in self.models.items():
            models[model] = TokenCount(
                input=spent.input,
                output=spent.output,
                cache_read=spent.cache_read,
                cache_write=spent.cache_write,
                cache_write_1h=spent.cache_write_1h,
            )
            if spent.dollars is not None:
                list_costs[model] = round(spent.dollars, 8)
                if spent.is_floor:
                    underpriced.append(model)
        if not models:
            return Effort(calls=self.calls, failures=self.failures)
        return Effort(
            calls=self.calls,
            failures=self.failures,
            tokens=TokenCount(**sum(models.values(), TokenCount()).by_kind()),
            models=models,
            list_costs=list_costs,
            underpriced=tuple(sorted(underpriced)),
        )
