"""Counts each value of a column once, such as each store, where its rows lie in many parts."""

from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import pandas as pd

from banditcore.arrays import Integers
from banditcore.history import History
from banditcore.history.metrics import Metric
from banditcore.history.records import Outcome
from banditcore.history.reduced import MOMENTS
from banditcore.reduce.spill import Spill

_PLACE = ["period", "arm", "segment"]


class Clusters:
    """The cells of `Clustered`'s version. Made in each part, it would count a store once a part."""

    def __init__(self, files: ExitStack) -> None:
        self.spill = Spill("cluster", files)
        self.metrics: dict[str, Metric] = {}
        self.labels: dict[str, dict[str, int]] = {"arm": {}, "segment": {}}

    def add(self, history: History, values: np.ndarray, period: Integers, line: Integers) -> None:
        records = history.records
        assert records is not None
        cluster = pd.util.hash_array(values) | np.uint64(1 << 63)
        code = pd.factorize(cluster)[0]
        is_commonest = code == np.bincount(code).argmax()
        if np.bincount(records.arm[is_commonest]).max() < 0.9 * is_commonest.sum():  # a blank
            own = pd.util.hash_array(line)
            own = own if records.unit is None else np.where(records.unit == 0, own, records.unit)
            cluster = np.where(is_commonest, own, cluster)
        segment = 0 * line if records.segment is None else records.segment
        rows = {
            "cluster": cluster,
            "period": period,
            "arm": self._numbers("arm", history.arms)[records.arm],
            "segment": self._numbers("segment", records.segments or ("",))[segment],
        }
        for each in (Outcome(history.metric, records.successes), *records.outcomes):
            self.metrics.setdefault(each.metric.name, each.metric)
            pulls = (records.pulls if each.pulls is None else each.pulls) * ~np.isnan(each.sums)
            sums = _by_cluster(pd.DataFrame(rows | {"pulls": pulls, "sum": each.sums}))
            sums["metric"] = list(self.metrics).index(each.metric.name)
            self.spill.put({str(name): cells.to_numpy() for name, cells in sums.items()})

    def _numbers(self, role: str, names: tuple[str, ...]) -> Integers:
        known = self.labels[role]
        return np.array([known.setdefault(name, len(known)) for name in names])

    def cells(self) -> Iterator[pd.DataFrame]:
        """By `metric`, which is "" for the traffic, and by period, arm and segment."""
        for group in self.spill.groups():
            for place, parts in pd.DataFrame(group).groupby("metric"):
                metric = list(self.metrics.values())[int(str(place))]
                rows = _by_cluster(parts.sort_values("period", kind="stable")).query("pulls > 0")
                adds_up = place != 0 and metric.is_amount and metric.visitor_rule == "sum"
                reward = rows["sum"] / (1 if adds_up else rows["pulls"])
                rows = rows.assign(rows=np.nan, trials=1.0, sum=reward, squares=reward**2)
                cells = rows.groupby(_PLACE, as_index=False)[MOMENTS].sum(min_count=1)
                for role, labels in self.labels.items():
                    cells[role] = np.array(list(labels), object)[cells[role]]
                yield cells.assign(metric=metric.name)
                if place == 0:
                    yield cells.assign(metric="", sum=0.0, squares=0.0)


def _by_cluster(rows: pd.DataFrame) -> pd.DataFrame:
    """Each counts where its first row is."""
    how = dict.fromkeys(_PLACE, "first") | {"pulls": "sum", "sum": "sum"}
    return rows.groupby("cluster", as_index=False, sort=False).agg(how)
