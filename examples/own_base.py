"""A base of one's own: whole days, a quiet day between clusters, and weekends that count half."""

import sympy as sp

import measureclust as mc

x = sp.Symbol("x")


class WholeDays(mc.Family):
    """Intervals with whole numbers as ends."""

    dimension = 1

    def __contains__(self, A: mc.Set) -> bool:
        return A in mc.Intervals() and all(end == int(end) for end in A.bounds)


class DayBetween(mc.Separation):
    """Sets are separated if at least a day lies between all of one and all of the other."""

    reach = 1

    def separated(self, A: mc.Set, B: mc.Set) -> bool:
        return A.bounds[1] + 1 <= B.bounds[0] or B.bounds[1] + 1 <= A.bounds[0]


def working_time(A: mc.Interval) -> mc.Measure:
    days = range(int(A.lo), int(A.hi))
    return sum((1 if day % 7 > 4 else 2) * mc.Indicator(mc.Interval(day, day + 1)) for day in days)


def building_up(A: mc.Interval) -> mc.Measure:
    return mc.Density(x - A.lo, (x, A.lo, A.hi))


base = mc.ClusteringBase(WholeDays(), DayBetween(), measures=working_time)
print("The base", mc.check_base(base, trials=20))
print("cluster", mc.check_clustering(mc.cluster, base, trials=12))

visits = {mc.Interval(0, 14): 24, mc.Interval(1, 4): 12, mc.Interval(8, 13): 9}
forest = mc.cluster(mc.SimpleMeasure(base, visits))
print(forest)

print("With measures that build up over each set,", end=" ")
print(mc.check_base(mc.ClusteringBase(WholeDays(), DayBetween(), measures=building_up)))

forest.plot().figure.savefig("own_base.png", dpi=100)
print("Saved own_base.png")
