"""Fit the token estimator to recorded calls, and measure it on repositories that the fit has not seen.

    python benchmarks/fit_tokens.py RECORDINGS [--dry-run]

RECORDINGS holds native logs with usage, at any depth, each named `<repository>--<anything>.jsonl`.

The recordings are not part of this project. They come from the test suites of pydantic-ai, Logfire, rig, dd-trace-js,
dd-trace-py, ruby_llm, Mirascope, OpenLLMetry (Python and JavaScript), Anthropic's Python and Go SDKs, ellmer, chatlas,
llm-anthropic, opentelemetry-python-contrib, langchaingo and fantasy, all under the MIT, Apache 2.0 or BSD licences.
"""

# ruff: noqa: C408 (the tables of priors read best as keywords)

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.optimize import least_squares

from inspector.engine.cache.prefix import Prefix
from inspector.engine.calls.call import Call
from inspector.engine.calls.request import Request
from inspector.engine.jsondata import as_dict, as_list, loads
from inspector.engine.tokens.estimate import WEIGHTS_FILE, generations, image_tier_of, request_features
from inspector.engine.tokens.features import BUILT_IN, EXACT, block_features

Weights = dict[str, float]

OLDER, NEWER = "pre-4.7", "4.7+"
LONG_PROMPT = 1024
# A weight stays near its prior unless the recordings say otherwise, since many features are rare in them.
PULL = 0.1
TEXT_PRIORS = dict(
    letter=0.02, letter_run=0.85, letter_from_4th=0.02, letter_from_8th=0.12, capital=0.2, capital_run=0.3,
    digit=0.33, digit_run=1.3, mark=0.38, mark_run=0.62, line_break=0.1, line_break_run=1.2, indent=0.08,
    character_of_2_bytes=0.6, character_of_3_bytes=1.2, character_of_4_bytes=2.8,
    json_field=0.5, sealed_character=0.2, encrypted_character=0.2, surfaced_tool=70,
)  # fmt: skip
FRAME_PRIORS = dict(
    request=4, message=3, system=1, tools=5, deferred_tools=30, tool=15, tool_call=25, argument=12, tool_result=15,
    thinking_block=15, other_block=15, compaction=90, image=4, document=30, pdf_page=1560,
    citations=540, thinking_budget=29, output_format=120, task_budget=40,
)  # fmt: skip
BUILT_IN_PRIORS = dict(
    computer=1200, memory=1000, web_search=1700, web_fetch=500, code_execution=1700, advisor=500,
    tool_search_tool_bm25=150, tool_search_tool_regex=150,
)  # fmt: skip
OTHER_BUILT_IN = 700
# Built-in tools with documented sizes, as (older, newer). The toolsets' figures leave out the tool prompt.
DOCUMENTED = dict(bash=(244, 325), text_editor=(745, 974), computer_toolset=(4230, 4230), browser_toolset=(6320, 6320))
NEWER_TEXT_RATIO = 1.3  # As documented. Digits and other scripts are taken to be split as before.


class Sample(NamedTuple):
    repository: str
    tokenizer: str
    features: dict[str, float]
    tokens: int
    plain: bool  # Only text and the application's own tools.


def samples_in(folder: Path) -> list[Sample]:
    """Requests that differ only in what the estimator ignores count once."""
    distinct = {}
    for path in sorted(folder.rglob("*.jsonl")):
        for call in _calls(path):
            if call.model.tokenizer and (tokens := _prompt_size(call)):
                features, plain = _features(call)
                sample = Sample(path.name.partition("--")[0], call.model.tokenizer, features, tokens, plain)
                distinct.setdefault((sample.tokenizer, tokens, *sorted(features.items())), sample)
    return list(distinct.values())


def _calls(path: Path) -> Iterator[Call]:
    for line in map(loads, filter(bytes.strip, path.read_bytes().splitlines())):
        yield Call(Request.from_json(line["request"]), line["response"], url=line.get("url", ""))


def _prompt_size(call: Call) -> int | None:
    """None where usage is a sum over several passes, or covers content that the request only points at."""
    blocks = [block for part in call.request.messages for block in part.blocks] if call.request else []
    items = [item for block in blocks for item in (block.value, *map(as_dict, as_list(block.value.get("content"))))]
    sources = {as_dict(item.get("source")).get("type") for item in items}
    if call.usage is None or sources & {"url", "file"} or "mcp_servers" in call.settings:
        return None
    searched = any(as_dict(call.reply["usage"].get("server_tool_use")).values())
    return call.first_pass.prompt if call.first_pass and not searched and not _compacts(call) else None


def _compacts(call: Call) -> bool:
    """The pass that writes a summary has instructions of its own."""
    return any(as_dict(block).get("type") == "compaction" for block in as_list(call.reply.get("content")))


def _features(call: Call) -> tuple[dict[str, float], bool]:
    prefix = Prefix(call)
    slots = [slot for slot in prefix.slots if slot.item is not None]
    features = Counter(request_features(prefix.request, call.model, citations=prefix.history.has_citations))
    features["message"] = sum(slot.section == "messages" and slot.item == 0 for slot in slots)
    for slot in slots:
        features.update(block_features(slot.block.value, image_tier_of(call.model)))
    other = ("image", "document", "thinking_block", "other_block", "compaction", "surfaced_tool", BUILT_IN)
    return dict(+features), not any(name.startswith(other) for name in +features)


def fit(samples: list[Sample]) -> dict[str, Weights]:
    """The newer tokenizer has few recordings, so it starts from the older one's fit."""
    built_in = {BUILT_IN + name: tokens for name, tokens in BUILT_IN_PRIORS.items()} | {BUILT_IN: OTHER_BUILT_IN}
    older = _fit_one([s for s in samples if s.tokenizer == OLDER], TEXT_PRIORS | FRAME_PRIORS | built_in, 0)
    priors = {name: older[name] * NEWER_TEXT_RATIO for name in (*TEXT_PRIORS, *built_in)}
    priors |= {name: older[name] for name in older if name in FRAME_PRIORS or name.startswith(("digit", "character"))}
    return {OLDER: older, NEWER: _fit_one([s for s in samples if s.tokenizer == NEWER], priors, 1)}


def _fit_one(samples: list[Sample], priors: Weights, generation: int) -> Weights:
    """Least relative error, robust to outliers. A large repository counts for less than its share."""
    fixed = {EXACT: 1.0} | {BUILT_IN + name: float(tokens[generation]) for name, tokens in DOCUMENTED.items()}
    if not samples:
        return priors | fixed
    prior = np.array(list(priors.values()), dtype=float)
    tokens = np.array([sample.tokens for sample in samples])
    shares = np.array([[sample.features.get(name, 0) for name in priors] for sample in samples]) / tokens[:, None]
    target = 1 - np.array([sum(s.features.get(name, 0) * w for name, w in fixed.items()) for s in samples]) / tokens
    sizes = Counter(sample.repository for sample in samples)
    trust = np.array([(10 / max(sizes[sample.repository], 10)) ** 0.25 for sample in samples])

    def residuals(logs: np.ndarray) -> np.ndarray:
        errors = shares @ (prior * np.exp(logs)) - target
        return np.concatenate([trust * errors / (1 + (errors / 0.05) ** 2) ** 0.25, PULL * logs])

    weights = prior * np.exp(least_squares(residuals, np.zeros(len(prior))).x)
    return {name: float(f"{weight:.4g}") for name, weight in zip(priors, weights, strict=True)} | fixed


def held_out_errors(samples: list[Sample]) -> list[tuple[Sample, float]]:
    errors = []
    for repository in sorted({sample.repository for sample in samples}):
        fitted = fit([sample for sample in samples if sample.repository != repository])
        for sample in (sample for sample in samples if sample.repository == repository):
            weights = fitted[sample.tokenizer]
            estimate = sum(count * weights.get(name, weights[BUILT_IN]) for name, count in sample.features.items())
            errors.append((sample, estimate / sample.tokens - 1))
    return errors


def print_errors(errors: list[tuple[Sample, float]]) -> None:
    groups = {
        "all": lambda sample: True,
        "text and client tools": lambda sample: sample.plain,
        "other content": lambda sample: not sample.plain,
        f"{LONG_PROMPT:,} tokens or more": lambda sample: sample.tokens >= LONG_PROMPT,
    }
    print(f"{'Tokenizer':10} {'Prompts':24} {'Count':>6} {'Median':>7} {'p90':>7}")
    for tokenizer in (OLDER, NEWER):
        for name, belongs in groups.items():
            if sizes := [abs(error) for sample, error in errors if sample.tokenizer == tokenizer and belongs(sample)]:
                median, p90 = np.percentile(sizes, [50, 90])
                print(f"{tokenizer:10} {name:24} {len(sizes):6} {median:7.1%} {p90:7.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--dry-run", action="store_true", help="measure without writing the weights")
    arguments = parser.parse_args()
    if not (samples := samples_in(arguments.recordings)):
        parser.error(f"{arguments.recordings} holds no calls with a request and usage")
    print_errors(held_out_errors(samples))
    if not arguments.dry_run:
        for tokenizer, weights in fit(samples).items():
            generations()[tokenizer].weights = weights
        WEIGHTS_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(generations())) + b"\n")


if __name__ == "__main__":
    main()
