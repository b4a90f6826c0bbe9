"""Every thread of a cluster gives a value and gets the sum, minimum or maximum."""

from dataclasses import replace

from ..card import Card, Shape
from .allreduce import Allreduce
from .base import Family, Point
from .cluster import Cluster


class ClusterAllreduce(Allreduce):
    """The all-reduce trial, on a grid that is one cluster."""

    baseline = "cluster_allreduce/cooperative"
    scope = "cluster"
    launch_bounds = Cluster.launch_bounds
    defaults = Family.defaults

    def headline(self, card: Card) -> dict[str, int]:
        return {"Blocks of a cluster, with a sum": 8}

    def default_participants(self, card: Card) -> list[int]:
        return [2, 8]

    def shape(self, point: Point, card: Card) -> Shape:
        return replace(super().shape(point, card), cluster=point["participants"])

    def examples(self) -> list[Point]:
        return [
            {"participants": 3, "threads": 64},
            {"participants": 2, "threads": 96, "dtype": "int32"},
            {"participants": 2, "threads": 32, "dtype": "float64"},
            {"participants": 2, "threads": 288, "dtype": "int64"},
        ]
