"""Finds resets that pose as steps. An environment may respawn, so a jump to a start proves nothing alone."""

import numpy as np
from numpy.typing import NDArray

from o2o.data.checks.findings import Findings
from o2o.data.checks.shadows import Shadows, Starts
from o2o.data.checks.simulator import Replayed, Simulator
from o2o.data.steps import Steps, sample_of

BLOCK, AT_A_TIME = 50_000, 100
OFF, FAR_OFF = 3, 25  # in the simulator's tolerances; the second is half a standard deviation
SUDDEN = 5  # times a feature's usual change, and that of the steps before and after
REMEDY = "If an episode ends there, flag it in timeouts or terminals, and store its own last observation"


class Resets:
    def __init__(self, steps: Steps, shadows: Starts) -> None:
        self._steps, self._shadows = steps, shadows
        self._is_step = steps.has_next & ~steps.terminals
        rows, own_starts = np.flatnonzero(self._is_step), steps.observations[steps.first_rows()]
        some = sample_of(rows, 20_000)
        changes, earlier = self._changes(some), self._changes(some - 1) > 0
        is_moving = (earlier & (changes > 0)).sum(0) > 0.3 * earlier.sum(0) + 3  # unlike a goal or a switch
        usual = changes.sum(0) / (changes > 0).sum(0).clip(1)
        self._usual = np.where(is_moving, usual, np.inf).astype(np.float32)

        blocks = [slice(start, start + BLOCK) for start in range(0, len(steps), BLOCK)]
        # The logarithm ranks a change in every feature above an angle that wraps around.
        self._sizes = np.concatenate([np.log1p(self._changes(b) / self._usual).sum(1) for b in blocks])
        self._at_fresh, at_own = (
            np.concatenate([shadows.hold(steps.next_observations[b], starts).all(1) for b in blocks])
            for starts in (shadows.starts, own_starts)
        )
        self._at_start = self._at_fresh | at_own
        lands = self._at_fresh | (at_own & (at_own.mean() < 0.1))
        elsewhere = changes[~lands[some]]
        too_far = np.where(is_moving & (len(elsewhere) >= 50), 1.5 * elsewhere.max(0, initial=0), np.inf)
        # Only suspects: they land at a start, from further than any step goes that lands elsewhere.
        self._jumps = rows[lands[rows]][(self._changes(rows[lands[rows]]) > too_far).any(1)]
        lasts = np.flatnonzero(steps.ends[:-1])
        self._joined = lasts[(steps.next_observations[lasts] == steps.observations[lasts + 1]).all(1)]
        self._seams = self._find_seams()
        self.ordinary = np.setdiff1d(rows, np.union1d(self._jumps, self._seams), assume_unique=True)

    def _changes(self, rows: NDArray | slice) -> NDArray:
        return np.abs(self._steps.next_observations[rows] - self._steps.observations[rows])

    def _every(self, period: int) -> NDArray:
        """The rows at which episodes that go on would have ended under that time limit."""
        steps = self._steps
        counts = np.arange(len(steps)) + 1 - np.repeat(steps.first_rows(), steps.lengths())
        return np.flatnonzero((counts % period == 0) & ~steps.ends)

    def _stand_alone(self, rows: NDArray, among_respawns: bool = False) -> bool:
        """Whether these rows, chosen by their place alone, lead to a start as hardly any other step does."""
        others = np.setdiff1d(np.flatnonzero(self._is_step), rows, assume_unique=True)
        if not len(rows) or len(others) < 10 + 3 * len(rows) or self._at_start[rows].mean() < 0.9:
            return False
        size, sizes = np.median(self._sizes[rows]), self._sizes[others]
        rivals = (sizes >= size) & (self._at_fresh[others] | (self._at_fresh[rows].mean() < 0.9))
        # In an environment that respawns, it is still no luck if every one of them does so.
        luck = (2 * self._at_fresh[others].mean()) ** min(len(rows), 50) if self._at_fresh[rows].all() else 1
        is_no_luck = among_respawns and luck < 1e-5 and size > np.quantile(sizes, 0.75)
        return bool(size > np.median(sizes) and (rivals.sum() < len(rows) / 2 or is_no_luck))

    def _find_seams(self) -> NDArray:
        """The resets that the file's own structure shows."""
        steps, lasts, starts = self._steps, np.flatnonzero(self._steps.ends[:-1]), self._shadows.starts
        is_joined = np.isin(lasts, self._joined)
        is_fresh = self._shadows.hold(steps.observations[lasts + 1], starts).all(1)
        is_unpaid = (is_joined | ~is_fresh) & (steps.rewards[lasts + 1] == 0) & self._at_fresh[lasts + 1]
        timed = self._every(self._shadows.task.env.collection_limit or len(steps))
        kinds = [timed] * self._stand_alone(timed)
        # A vector environment resets at every end: within the last step, or in an unpaid one after it.
        for rows, fits in ((lasts, is_joined), (lasts + 1, is_unpaid)):
            found, is_random = rows[fits & self._is_step[rows]], np.ptp(starts, axis=0).any()
            if len(found) > 0.9 * self._is_step[rows].sum() and self._stand_alone(found, is_random):
                files_last = self._jumps[self._jumps == len(steps) - 1]  # which has no row to be joined to
                kinds += [found, files_last] if rows is lasts else [found]
        # Rows that all hold a bonus are where the environment respawns, and a recorder may cut there.
        return np.unique(np.concatenate([lasts[:0], *(x for x in kinds if not steps.hold_bonuses(x).all())]))

    def check(
        self, simulator: Simulator | None, shadows: Shadows, sample: Replayed, findings: Findings
    ) -> None:
        proven = self._seams
        ranked = np.setdiff1d(np.flatnonzero(self._is_step), proven, assume_unique=True)
        ranked = ranked[np.argsort(-self._sizes[ranked], kind="stable")]
        landing = ranked[self._at_start[ranked]]
        if simulator:
            proven = np.union1d(proven, self._disowned(simulator, np.concatenate([self._jumps, landing])))
            replayed = (simulator.replay(ranked[: AT_A_TIME // 2]), sample)
            unasked = np.setdiff1d(self._jumps, simulator.replay(self._jumps).rows)  # as at a clipped speed
            suspects = np.concatenate([unasked, *(each.rows[each.errors > FAR_OFF] for each in replayed)])
        else:
            suspects = self._suspects(shadows, landing)
        self._act_on(proven, suspects, findings)

    def check_alone(self, findings: Findings) -> None:
        """The data's own starts are few, so a suspect must dwarf its neighbours, or come by the clock."""
        jumps = self._jumps
        beside = np.maximum(self._changes(jumps - 1), self._changes((jumps + 1) % len(self._steps)))
        is_sudden = (self._changes(jumps) > SUDDEN * np.maximum(beside, self._usual)).any(1)
        rows = np.setdiff1d(np.flatnonzero(self._is_step), self._seams)
        timed = self._by_the_clock(rows[np.argsort(-self._sizes[rows], kind="stable")[:3]])
        others = self._sizes[np.setdiff1d(rows, timed)]
        is_timed = 3 <= len(timed) < len(others) / 3 and np.median(self._sizes[timed]) > others.max()
        self._act_on(self._seams, timed if is_timed else jumps[is_sudden], findings)

    def _by_the_clock(self, rows: NDArray) -> NDArray:
        """The rows at which episodes would have ended under the longest time limit that all these fall on."""
        firsts = self._steps.first_rows()
        counts = rows + 1 - firsts[np.searchsorted(firsts, rows, side="right") - 1]
        return self._every(int(np.gcd.reduce(counts))) if len(rows) else rows

    def _act_on(self, proven: NDArray, suspects: NDArray, findings: Findings) -> None:
        steps = self._steps
        # Without a next observation a row is dropped, which must not cost the data a goal's reward.
        is_free = self._shadows.task.ends_at_goal or not steps.hold_bonuses(proven).any()
        for name, rows in (("resets", self._jumps), ("joins", np.intersect1d(self._jumps, self._joined))):
            if len(rows) and findings.may_guess(name):
                proven, is_free = np.union1d(proven, rows), True
        cause = f"A reset poses as a step, at {steps.named(proven)}. {REMEDY}." if len(proven) else ""
        if cause and findings.may_repair("resets", cause, is_proven=is_free):
            steps.disown_next(proven)
            steps.note(f"rows dropped where a reset posed as a step ({steps.named(proven)})", len(proven))
        if len(suspects := np.setdiff1d(suspects, proven)):
            cause = f"The state jumps further than a step can take it, at {steps.named(suspects)}"
            findings.add("resets", f"{cause}. {REMEDY}.")

    def _disowned(self, simulator: Simulator, ranked: NDArray) -> NDArray:
        """Goes down the ranking for as long as the simulator does something else."""
        wrong = [ranked[:0]]
        for start in range(0, len(ranked), AT_A_TIME):
            replayed = simulator.replay(ranked[start : start + AT_A_TIME])
            most = np.where(self._at_fresh[replayed.rows], OFF, FAR_OFF)
            wrong.append(replayed.rows[replayed.errors > most])
            if not len(wrong[-1]) and start >= len(self._jumps):
                break
        return np.concatenate(wrong)

    def _suspects(self, shadows: Shadows, landing: NDArray) -> NDArray:
        """Jumps that come by the clock, or where the environment terminates. No stock one respawns."""
        steps = self._steps
        if shadows.env.task.env.is_stock or not len(landing):
            return self._jumps
        timed = self._by_the_clock(landing[:5])
        is_timed = len(timed) >= 5 and self._stand_alone(timed) and not steps.hold_bonuses(timed).any()
        if not len(rows := timed if is_timed else self._jumps):
            return rows
        played = shadows.leading_to(rows)
        sizes = np.log1p(np.abs(played.after - played.before) / self._usual).sum(1)
        lands = ~played.terminated & shadows.hold(played.after, shadows.starts).all(1)
        if (lands & (sizes >= 0.9 * np.median(self._sizes[rows]))).any():
            return rows[:0]  # the environment jumps like that by itself
        ends_there = (played.terminated & played.is_near).sum() > max(2, played.is_first.sum() / 2)
        return rows if is_timed or (ends_there and not steps.terminals.any()) else rows[:0]
