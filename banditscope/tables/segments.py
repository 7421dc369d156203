"""Each segment's winner, for the page, the report and the terminal."""

import pandas as pd

from banditcore.bandit import Bandit
from banditcore.text.numbers import chance, percent
from banditcore.text.rewards import mean_text


def segment_table(bandit: Bandit) -> pd.DataFrame | None:
    """Ready-formatted text, with each segment's leader beside its strongest rival."""
    if (standings := bandit.segments) is None:
        return None
    is_amount = bandit.log.is_amount
    overall = standings.arms[standings.overall]

    def row(place: int, found: dict) -> dict[str, str]:
        cells = {"Segment": found["segment"], "Traffic": percent(found["share"])}
        if (leader := found["leader"]) is None:
            return cells | {"Note": "nothing to compare"}
        rival = standings.arms[standings.rival[place]]
        note = "" if leader == overall else "not yet shown to reverse the overall leader"
        return cells | {
            "Leader": leader,
            "Its estimate": mean_text(found["rates"][leader], is_amount),
            "P(best)": chance(found["p_best"]),
            "Rival": rival,
            "Rival's estimate": mean_text(found["rates"][rival], is_amount),
            "Note": "reverses the overall leader" if found["reverses"] else note,
        }

    rows = [row(place, found) for place, found in enumerate(standings.to_records())]
    order = ["Segment", "Traffic", "Leader", "Its estimate", "P(best)", "Rival", "Rival's estimate"]
    table = pd.DataFrame(rows, columns=[*order, "Note"]).fillna("")
    return table if table["Note"].any() else table.drop(columns="Note")
