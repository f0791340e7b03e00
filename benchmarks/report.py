"""Tables and targets, and their place in a page."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from benchmarks.race import Contender, Warm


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
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str | float]]) -> str:
    lines = [headings, ["---"] + ["---:"] * (len(headings) - 1), *rows]
    return "\n".join("| " + " | ".join(map(cell, line)) + " |" for line in lines)


def race_table(cold: Mapping[Contender, float], warm: Mapping[Contender, Warm]) -> str:
    rows = [
        (each.name, cold[each], at.ms, at.peak_mb, at.temp_mb, each.fetched_mb or "")
        for each, at in warm.items()
    ]
    return table(("function", "cold, ms", "warm, ms", "peak, MB", "/tmp, MB", "fetch, MB"), rows)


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
