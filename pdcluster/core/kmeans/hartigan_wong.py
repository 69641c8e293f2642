"""Moving single rows between clusters: Hartigan and Wong (1979), Algorithm AS 136."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.jit import kernel, subroutine


@subroutine
def distance(points: Floats, row: int, centers: Floats, cluster: int) -> float:
    total = 0.0
    for column in range(points.shape[1]):
        gap = points[row, column] - centers[cluster, column]
        total += gap * gap
    return total


@subroutine
def transfer(
    point: Floats, weight: float, source: int, target: int, centers: Floats, mass: Floats
) -> None:
    left, joined = mass[source] - weight, mass[target] + weight
    for column in range(len(point)):
        share = weight * point[column]
        centers[source, column] = (centers[source, column] * mass[source] - share) / left
        centers[target, column] = (centers[target, column] * mass[target] + share) / joined
    mass[source], mass[target] = left, joined


@kernel
def hartigan_wong(
    points: Floats,
    weights: Floats,
    centers: Floats,
    mass: Floats,
    sizes: Ints,
    labels: Ints,
    rivals: Ints,
    iter_max: int,
) -> tuple[int, bool]:
    count, k = len(points), len(centers)
    live_until = np.full(k, count)
    calm = 0
    for iteration in range(1, iter_max + 1):
        for row in range(count):
            calm += 1
            own, weight = labels[row], weights[row]
            if sizes[own] > 1:
                rival = first = rivals[row]
                cost = distance(points, row, centers, rival) * (
                    mass[rival] / (mass[rival] + weight)
                )
                for other in range(k):
                    if other not in (own, first) and row < max(live_until[own], live_until[other]):
                        factor = mass[other] / (mass[other] + weight)
                        gap = distance(points, row, centers, other)
                        if gap < cost / factor:
                            cost, rival = gap * factor, other
                rivals[row] = rival
                if cost < distance(points, row, centers, own) * (mass[own] / (mass[own] - weight)):
                    calm = 0
                    live_until[own] = live_until[rival] = count + row
                    transfer(points[row], weight, own, rival, centers, mass)
                    sizes[own] -= 1
                    sizes[rival] += 1
                    labels[row], rivals[row] = rival, own
            if calm == count:
                return iteration, True
        live_until -= count
        idle = 0
        for step in range(50 * count):
            row = step % count
            idle += 1
            own, rival, weight = labels[row], rivals[row], weights[row]
            if sizes[own] > 1:
                gain = distance(points, row, centers, own) * (mass[own] / (mass[own] - weight))
                factor = mass[rival] / (mass[rival] + weight)
                if distance(points, row, centers, rival) < gain / factor:
                    idle = calm = 0
                    live_until[own] = live_until[rival] = count
                    transfer(points[row], weight, own, rival, centers, mass)
                    sizes[own] -= 1
                    sizes[rival] += 1
                    labels[row], rivals[row] = rival, own
            if idle == count:
                break
        if k == 2 and idle == count:
            return iteration, True
    return iter_max, False


@kernel
def macqueen(
    points: Floats,
    weights: Floats,
    centers: Floats,
    mass: Floats,
    sizes: Ints,
    labels: Ints,
    iter_max: int,
) -> tuple[int, bool]:
    for iteration in range(1, iter_max + 1):
        moved = False
        for row in range(len(points)):
            own, best, least = labels[row], 0, np.inf
            for other in range(len(centers)):
                gap = distance(points, row, centers, other)
                if gap < least:
                    best, least = other, gap
            if best != own and sizes[own] > 1:
                transfer(points[row], weights[row], own, best, centers, mass)
                sizes[own] -= 1
                sizes[best] += 1
                labels[row], moved = best, True
        if not moved:
            return iteration, True
    return iter_max, False
