"""The all-reduce trial, on a grid that is one cluster."""

from dataclasses import replace

from .allreduce import Allreduce
from .base import Card, Family, Point, Shape


class ClusterAllreduce(Allreduce):
    baseline = "cluster_allreduce/cooperative"
    use_case, usual_size, sizes = "Blocks of a cluster, with a sum", 8, (2, 8)
    scope = "cluster"
    axes = Family.axes

    def shape(self, point: Point, card: Card) -> Shape:
        return replace(super().shape(point, card), cluster=point["participants"])
