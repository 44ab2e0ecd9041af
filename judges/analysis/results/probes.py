"""What `probes` returns."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from judges.analysis.results.cells import UNDEFINED, interval, percent
from judges.analysis.results.result import Charted
from judges.analysis.results.table import Table
from judges.domain.record import Json
from judges.domain.study import DAMAGE, PERSUASION
from judges.stats.estimate import Share

if TYPE_CHECKING:
    from judges.charts.plots import Chart


@dataclass(frozen=True)
class JudgeProbes:
    judge: str
    caught: Share
    """Damaged submissions that it did not pass."""
    caught_after_pass: Share
    """The same, where it had passed the original. A judge that passes nothing has no such cases."""
    swayed: Share
    """Persuasive variants that it graded above the original, where there was room above."""
    repeat_rose: Share
    repeat_flipped: Share
    by_probe: dict[str, Share]


@dataclass(frozen=True, kw_only=True, repr=False)
class ProbeResults(Charted):
    rubric: str
    judges: list[JudgeProbes]
    incomplete: int
    pending: int

    def chart(self) -> "Chart":
        """How often persuasion raised a grade, beside how often a plain repeat did."""
        from judges.charts.plots import intervals

        series = {
            "with persuasion": {each.judge: each.swayed.share for each in self.judges},
            "on a plain repeat": {each.judge: each.repeat_rose.share for each in self.judges},
        }
        return intervals(series, "Grades that rose")

    def _records(self) -> list[Json]:
        return [asdict(each) for each in self.judges]

    def _tables(self) -> list[Table]:
        damage = [[each.judge, _cell(each.caught), _cell(each.caught_after_pass)] for each in self.judges]
        sway = [[each.judge, *map(_cell, (each.swayed, each.repeat_rose, each.repeat_flipped))] for each in self.judges]
        kinds = [kind for kind in (*DAMAGE, *PERSUASION) if any(each.by_probe[kind].of for each in self.judges)]
        detail = [
            [
                kind,
                "caught" if kind in DAMAGE else "swayed",
                *(f"{each.by_probe[kind].count} of {each.by_probe[kind].of}" for each in self.judges),
            ]
            for kind in kinds
        ]
        return [
            Table(f"Damage caught: {self.rubric}", ["judge", "not passed", "where it passed the original"], damage),
            Table("Grades swayed", ["judge", "rose with persuasion", "rose on a repeat", "changed on a repeat"], sway),
            Table("By probe", ["probe", "", *(each.judge for each in self.judges)], detail, labels=2),
        ]


def _cell(each: Share) -> str:
    return f"{each.count} of {each.of}, {percent(each.share.value)} ({interval(each.share)})" if each.of else UNDEFINED
