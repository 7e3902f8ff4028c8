"""Hold an int8 file to a Dice budget: by better ranges, then by the fewest layers in float32."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from kerasseg.conversion.calibrate import PLAIN, clipped_ranges, full_ranges
from kerasseg.conversion.diagnose import diagnose, float_company, scale_owners
from kerasseg.conversion.network import Network, Ranges, Stage
from kerasseg.quantization import Attempt, LayerLoss

# Past this share of the arithmetic in float32, the FP32 file is the better one to ship.
MOST_IN_FLOAT = 0.75
_MOST_RETURNS = 24
_STANDARD_ERRORS = 1.645


@dataclass(frozen=True)
class Plan:
    """A name in `Repairer.ranges`, and the stages that stay in float32."""

    ranges: str = PLAIN
    in_float: tuple[Stage, ...] = ()


class Repairer:
    """Searches for an int8 file that loses at most `max_dice_drop`.

    Args:
        network: The FP32 graph.
        calibration: uint8 (N, H, W, 3) training images.
        probes: Validation images of that form and their masks, for the diagnosis.
        score: Gives a file's Dice on each validation image.
        exact: Those of the FP32 file.
        max_dice_drop: The budget.
    """

    def __init__(
        self,
        network: Network,
        calibration: np.ndarray,
        probes: tuple[np.ndarray, np.ndarray],
        score: Callable[[bytes], list[float]],
        exact: list[float],
        max_dice_drop: float,
    ) -> None:
        self.network, self.calibration, self.probes = network, calibration, probes
        self.score, self.exact, self.least_dice = score, exact, fmean(exact) - max_dice_drop
        self._errors: dict[Plan, float] = {}
        self.ranges: dict[str, Ranges] = {PLAIN: full_ranges(network, calibration)}
        self.attempts: dict[Plan, Attempt] = {}

    @cached_property
    def diagnosis(self) -> dict[Stage, LayerLoss]:
        return diagnose(self.network, self.ranges[PLAIN], *self.probes)

    def build(self, plan: Plan) -> bytes:
        return self.network.quantize(self.ranges[plan.ranges], plan.in_float)

    def dice(self, plan: Plan) -> float:
        if plan not in self.attempts:
            names = tuple(stage.layers[0] for stage in plan.in_float)
            share, dices = self.network.float_share(plan.in_float), self.score(self.build(plan))
            self.attempts[plan] = Attempt(plan.ranges, names, share, fmean(dices))
            self._errors[plan] = np.subtract(dices, self.exact).std() / np.sqrt(len(dices))
        return self.attempts[plan].dice

    def passes(self, plan: Plan) -> bool:
        return self.dice(plan) >= self.least_dice

    def _surely_passes(self, plan: Plan) -> bool:
        """Among dozens of noisy files one passes by luck, and fails on new images."""
        return self.dice(plan) - _STANDARD_ERRORS * self._errors[plan] >= self.least_dice

    def repair(self) -> Plan:
        """Return the cheapest plan found that passes or, if none does, the most accurate."""
        self.ranges.update(clipped_ranges(self.network, self.calibration, self.ranges[PLAIN]))
        best = max(map(Plan, self.ranges), key=self.dice)
        if self.passes(best):
            return best
        # Among files that have all collapsed the best is best by chance, and clipping does harm.
        helps = self.least_dice - self.dice(best) < (self.least_dice - self.dice(Plan())) / 2
        for method in dict.fromkeys([best.ranges if helps else PLAIN, PLAIN]):
            if plan := self._first_passing(self._ladder(method)):
                return self._trimmed(plan)
        return max(self.attempts, key=self.dice)

    def _ladder(self, method: str) -> list[Plan]:
        """List plans with ever more in float32, the most harmful stages first."""
        ranges = self.ranges[method]
        owned = scale_owners(self.network, ranges)
        ranked = self.diagnosis if method == PLAIN else diagnose(self.network, ranges, *self.probes)
        plans = [Plan(method)]
        for stage in ranked:
            company = float_company(self.network, stage, owned[stage])
            kept = tuple(dict.fromkeys([*plans[-1].in_float, *company]))
            if kept != plans[-1].in_float and self.network.float_share(kept) <= MOST_IN_FLOAT:
                plans.append(Plan(method, kept))
        return plans

    def _first_passing(self, plans: Sequence[Plan]) -> Plan | None:
        """Double, then bisect: one or two layers are usually all that is wrong."""
        failed, last = 0, len(plans) - 1
        while failed < last:
            tried = min(last, max(1, 2 * failed))
            if self._surely_passes(plans[tried]):
                return plans[bisect_left(plans, True, failed + 1, tried, key=self._surely_passes)]
            failed = tried
        return None

    def _trimmed(self, plan: Plan) -> Plan:
        """Return stages to int8 while the budget holds, the dearest first."""
        by_cost = sorted(plan.in_float, key=lambda stage: -self.network.float_share([stage]))
        for stage in by_cost[:_MOST_RETURNS]:
            fewer = Plan(plan.ranges, tuple(kept for kept in plan.in_float if kept != stage))
            plan = fewer if self._surely_passes(fewer) else plan
        return plan
