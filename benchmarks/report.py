"""Tables and targets, and their place in a page."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from benchmarks.race import Contender, Warm
from torchcdk.target import TARGET

# On x86-64 in us-east-1.
_DOLLARS_A_MILLION = 0.20
_DOLLARS_A_GB_SECOND = 0.0000166667


@dataclass(frozen=True)
class Goal:
    name: str
    measured: float
    at_most: float

    @property
    def met(self) -> bool:
        return self.measured <= self.at_most


@dataclass(frozen=True)
class Scorecard:
    """What one workload found."""

    tables: Sequence[str]
    targets: Sequence[Goal] = ()
    chart: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    """Cold ms, warm ms and peak MB, by function."""
    measured: bool = True

    def figures(self) -> str:
        return "\n\n".join(self.tables)

    def markdown(self) -> str:
        """The figures and the verdicts."""
        rows = [
            (target.name, target.measured, f"{target.at_most:g}", "met" if target.met else "MISSED")
            for target in self.targets
        ]
        verdicts = [table(("target", "measured", "at most", "verdict"), rows)] if rows else []
        return "\n\n".join([*self.tables, *verdicts])


def cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    if abs(value) >= 100 or value == 0:
        return f"{value:,.0f}"
    if abs(value) < 0.1:
        return f"{value:.2g}"
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str | float]]) -> str:
    lines = [headings, ["---"] + ["---:"] * (len(headings) - 1), *rows]
    return "\n".join("| " + " | ".join(map(cell, line)) + " |" for line in lines)


def million_dollars(warm_ms: float, cores: int) -> float:
    """For a million warm requests, at the memory size that buys those cores."""
    gb_seconds = math.ceil(warm_ms) / 1000 * cores * TARGET.core_mb / 1024
    return _DOLLARS_A_MILLION + 1e6 * gb_seconds * _DOLLARS_A_GB_SECOND


def race_table(
    cold: Mapping[Contender, float], warm: Mapping[Contender, Warm], *, cores: int = 1
) -> str:
    headings = (
        "function",
        "cold, ms",
        "warm, ms",
        "peak, MB",
        "/tmp, MB",
        "fetch, MB",
        "$ a million",
    )
    rows = [
        (
            each.name,
            cold[each],
            at.ms,
            at.peak_mb,
            at.temp_mb,
            each.fetched_mb or "",
            million_dollars(at.ms, cores),
        )
        for each, at in warm.items()
    ]
    return table(headings, rows)


def sections(page: str) -> list[str]:
    return re.findall(r"<!-- bench:(\S+) -->", page)


def with_section(page: str, name: str, text: str) -> str:
    """Replace what stands between the page's two markers for `name`."""
    start, end = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
    pattern = re.compile(f"{re.escape(start)}.*?{re.escape(end)}", re.DOTALL)
    page, count = pattern.subn(lambda _: f"{start}\n{text}\n{end}", page)
    if count != 1:
        raise ValueError(f"The page needs one {start} and one {end}.")
    return page
