"""The groups of an expression, which a verb takes in place of a frame, and only labels."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.threads import checkpoint, run_large_tasks
from pdcluster.frames.base import Frame
from pdcluster.methods.base import Method
from pdcluster.prepare.groups import Group, are_small_and_plain, prepared_groups
from pdcluster.prepare.options import Options, missing_policy
from pdcluster.prepare.origins import EagerOrigin
from pdcluster.results.models.partition import Partition
from pdcluster.verbs.reading.inputs import Input, metric_or_default, read_for

# Smaller fits are half Python, so one thread can run kernels while another holds the GIL. More
# threads would only pass it to and fro.
_MOST_ROWS_OF_A_SMALL_GROUP, _THREADS_FOR_SMALL_GROUPS = 500, 2
_BYTES_PER_GROUP = 1000  # the Python objects that describe it

Result = TypeVar("Result")


class GroupError(Exception):
    """The group of this `number` is at fault. The error's cause says how."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def _in_group(number: int, work: Callable[..., Result], *given: Any) -> Result:
    try:
        return work(*given)
    except ValueError as error:
        raise GroupError(number) from error


@dataclass(frozen=True, eq=False)
class Grouped:
    """The rows of `frame`, one group after another. No group is empty."""

    frame: Frame
    sizes: Ints

    def frames(self) -> Iterator[Frame]:
        for stop, size in zip(np.cumsum(self.sizes).tolist(), self.sizes.tolist(), strict=True):
            checkpoint()
            frame = type(self.frame)(self.frame.native[stop - size : stop])
            frame.has_row_order = self.frame.has_row_order
            yield frame

    def map(self, work: Callable[[Frame], Result]) -> list[Result]:
        return [_in_group(number, work, frame) for number, frame in enumerate(self.frames())]

    def read_for(
        self,
        method: Method,
        options: Options,
        metric: object = None,
        p: object = None,
        *,
        weights: Any = None,
        with_recipes: bool = False,
    ) -> list[Input]:
        """As the function `read_for`. Only `with_recipes` is `Input.fitted` sure to be there."""
        measure = metric_or_default(metric, p)
        method.check(measure, missing_policy(options.get("missing")))
        memory.set_aside(_BYTES_PER_GROUP * len(self.sizes))
        groups: list[Group | None] = [None] * len(self.sizes)
        origin = EagerOrigin(self.frame, weights)
        if not with_recipes and are_small_and_plain(origin, self.sizes):
            with suppress(ValueError):  # the group at fault raises it again, with its own rows
                groups = prepared_groups(origin, self.sizes, options, measure)
        frames = [self.frame] * len(groups) if all(groups) else self.frames()

        def read(frame: Frame) -> Input:
            return read_for(method, frame, options, metric, p, weights=weights)

        return [
            _in_group(number, read, frame)
            if group is None
            else Input(type(frame), group.points, group.rows, None)
            for number, (group, frame) in enumerate(zip(groups, frames, strict=True))
        ]

    def labels(
        self,
        method: Method,
        fit: Callable[[Input], Partition],
        groups: list[Input],
        numbering: str,
        threads_for_small: int = _THREADS_FOR_SMALL_GROUPS,
    ) -> Any:
        """One column with the labels that `fit` finds in each of the `groups`."""
        found: dict[int, Ints] = {}

        def label(numbers: list[int]) -> None:
            for number in numbers:
                checkpoint()
                group = groups[number]
                codes = _in_group(number, fit, group).numbered_codes(numbering, group.rowset)
                found[number] = group.held_rows.spread_codes(codes)

        is_small = self.sizes <= _MOST_ROWS_OF_A_SMALL_GROUP
        small = np.flatnonzero(is_small).tolist()
        tasks = np.flatnonzero(~is_small)[:, None].tolist()
        tasks += [small[first::threads_for_small] for first in range(threads_for_small)]
        largest, width = int(self.sizes.max()), len(self.frame.names)
        # A metric may copy the group's rows.
        needed = method.working_bytes(largest, width) + 8 * largest * width
        run_large_tasks(label, list(filter(None, tasks)), needed)
        codes = np.concatenate([found[number] for number in range(len(groups))], dtype=np.int64)
        return self.frame.series("cluster", codes + 1, null=codes < 0)
