"""The "How to read this" of each Fisher view, with the formulas of the log's own family."""

from banditcore.families.beliefs import Beliefs

# By the name of the family's first parameter.
_FAMILIES = {
    "alpha": {
        "BELIEF": "An arm's belief about its rate is a Beta(α, β) distribution. A success moves it "
        "right, and a failure moves it up. Along a grey dashed line the rate is the same.",
        "METRIC": r"\psi_1(\alpha)\,d\alpha^2 + \psi_1(\beta)\,d\beta^2"
        r" - \psi_1(\alpha+\beta)\,(d\alpha + d\beta)^2",
        "ENTROPY": r"\ln B(\alpha,\beta) - (\alpha-1)\psi(\alpha) - (\beta-1)\psi(\beta)"
        r" + (\alpha+\beta-2)\psi(\alpha+\beta)",
        "RISES": "At a rate of 5% nearly every success raises the entropy.",
    },
    "mu": {
        "BELIEF": "An arm's belief about its mean reward is a Normal(μ, σ²) distribution. Rewards "
        "move it sideways, and it sinks as evidence builds.",
        "METRIC": r"(d\mu^2 + 2\,d\sigma^2) \,/\, \sigma^2",
        "ENTROPY": r"\tfrac12 \ln(2\pi e \sigma^2)",
        "RISES": "One large reward shows that rewards vary more than it seemed.",
    },
}

PATHS = """
BELIEF Each path ends at the dot that its name points to. Point at a path or a name, or tap it, to
pick it out. A red diamond marks where a finding began, and a grey one where an arm was last served
or last moved. A red dashed line is the leap back at a reset.

**Speed** is how far one update moved the belief, in Fisher distance, which measures how well data
could tell two beliefs apart. It is the length of the shortest path under

$$ds^2 = METRIC$$

Speed always cools as evidence builds. **Surprise** does not: it is how far a stretch of the path
moved the belief, over how far the same pulls would have moved a steady arm's. Chance alone gives
up to about 3×.

- The frame begins where the arms start to differ. **Whole paths** goes back to the prior.
- The chart against **evidence** spreads close arms apart. Its bars are 95% credible intervals,
  which are good for one look. The Overview's are wider, so that you can look every day.
- **Circles** all have one radius. Where they are thin, a small move across them is a large change.
- **Path length** grows with the number of updates, so it depends on how often you log. Distance
  from the start and information gained do not.
- A long path is thinned for drawing, and each stretch takes the speed of its fastest update.
  Narrow the window to see every update. The table always uses all of them.
"""

DISTANCES = """
The **Fisher distance** between two beliefs says how well data could tell them apart. Below 1 they
largely overlap. Two beliefs of one width are 2.45 apart when their means differ by 1.96 standard
errors. It is the length of the shortest path between them, the **geodesic**, under

$$ds^2 = METRIC$$

- **A large distance need not mean different rewards.** With 100 times the evidence on one side,
  two arms with the same mean are 3.26 apart. That is the part **from evidence**, and the rest is
  from their means.
- These are the bandit's own beliefs, as they stood at the window's end. For which arm is better,
  allowing for when each was served, see the Overview.
- The geodesic bends towards less evidence, where changing one's mind is cheap. The **straight
  line** in the two parameters, measured with the same ruler, is never shorter.
- **Euclidean** distance compares the parameters as plain numbers. A pair is **misleading** when
  its ratio of the two distances is far from the median pair's.
- The **map** keeps the distances as well as a flat page can. Its directions mean nothing.
"""

CURVES = """
**Frozen, reset, surprised, flagged, not moving** and **no longer served** come from the checks of
the log. Any other arm is **learning**, or has **settled**: the last fifth of the traffic added
under 5% to its evidence, or its mean is known to within 1%.

**Entropy** is how unsure a belief is. It falls by about 1.15 for each tenfold gain in evidence.

$$H = ENTROPY$$

**A rise is not an alarm**, since an unlikely result widens a belief. RISES

**Speed** is the Fisher distance between one state and the next. Dots are single updates, and the
line is the mean of those just before. **Path length** is the sum of the speeds.

Each line ends at its arm's last row. Fine grey dots only lead from there to its name.

**Dotted lines** in colour show a steady arm: one that learned from all the same pulls, and always
had the arm's overall mean. A frozen, reset or forgetful arm leaves its dotted line. Long curves are
thinned for drawing, keeping each stretch's highest and lowest point; tables use every update.
"""


def for_family(text: str, family: Beliefs) -> str:
    for field, words in _FAMILIES[family.names[0]].items():
        text = text.replace(field, words)
    return text
