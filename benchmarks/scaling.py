"""How much a second core speeds a batch up."""

from statistics import median

from benchmarks.race import WARM_UP_CALLS, Contender, pinned_cores, started
from benchmarks.report import Goal, Scorecard, table


def scaling(function: Contender, payload: bytes, rounds: int) -> Scorecard:
    if len(pinned_cores(2)) < 2:
        return Scorecard(["Not measured: this machine has one core."], measured=False)
    with started(function) as one, started(function, cores=2) as two:
        turns = [
            (one.call(payload)[1], two.call(payload)[1]) for _ in range(WARM_UP_CALLS + rounds)
        ]
    single, double = map(median, zip(*turns[WARM_UP_CALLS:], strict=True))
    return Scorecard(
        [table(("function", "one core, ms", "two cores, ms"), [(function.name, single, double)])],
        [Goal("two cores, over one", double / single, 0.58)],
    )
