"""The requests to the model that a message in Claude Code's transcript stands for."""

from collections.abc import Iterator

from flybridge.hosts.transcript_entries import Terms, Usage
from flybridge.hosts.transcript_values import Json, count, require_counts, word
from flybridge.model.effort import TokenCount

_BILLED_APART = ("advisor_message", "compaction")  # the kinds of iteration that a message's own totals leave out


def usage_in(message: Json, time: float | None, counted: Json) -> Iterator[Usage]:
    """Yield what a message's line adds to the tokens. `counted` has the output so far of each recent request.

    Every line of a message repeats its usage, and one that was written while the answer streamed has too little output.
    """
    usage = message.get("usage", {})
    require_counts(usage, "input_tokens", "output_tokens")
    key, model = word(message["id"]), word(message.get("model") or "")
    terms = _terms(usage)
    for number, iteration in enumerate(usage.get("iterations") or ()):
        if iteration.get("type") in _BILLED_APART and f"{key} {number}" not in counted:
            counted[f"{key} {number}"] = 0
            tokens, other_model = _tokens(iteration), word(iteration.get("model") or model)
            its_terms = terms._replace(is_fast=terms.is_fast and other_model == model)
            yield Usage(time, other_model, tokens, request_id=key, terms=its_terms, billed_input=tokens.all_input)

    tokens, earlier_output = _tokens(usage), counted.get(key)
    counted[key] = max(tokens.output, earlier_output or 0)
    if earlier_output is None:
        searches = count(usage.get("server_tool_use") or {}, "web_search_requests")
        yield Usage(time, model, tokens, context=tokens.all_input, request_id=key, terms=terms, searches=searches)
    elif tokens.output > earlier_output:
        more = TokenCount(output=tokens.output - earlier_output)
        yield Usage(time, model, more, request_id=key, terms=terms, billed_input=tokens.all_input)


def _tokens(usage: Json) -> TokenCount:
    written = count(usage, "cache_creation_input_tokens")
    return TokenCount(
        input=count(usage, "input_tokens"),
        output=count(usage, "output_tokens"),
        cache_read=count(usage, "cache_read_input_tokens"),
        cache_write=written,
        cache_write_1h=min(written, count(usage.get("cache_creation") or {}, "ephemeral_1h_input_tokens")),
    )


def _terms(usage: Json) -> Terms:
    terms = Terms(is_fast=usage.get("speed") == "fast")
    if usage.get("inference_geo") == "us":
        terms = terms._replace(region="us")
    if usage.get("service_tier") == "batch":  # its `priority` is capacity bought in advance, at no price by the token
        terms = terms._replace(tier="batch")
    return terms
