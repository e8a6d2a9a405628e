"""Ward's method on a graph: the cheapest pair of linked clusters merges, one at a time.

A merge can be cheaper than an earlier one, so the links wait in a priority queue. A link belongs to
the newer of its clusters, which queues only its cheapest. A merge thus touches no neighbour: one
whose partner is gone finds that out when its turn comes, and queues its next link.

Equal costs go by the numbers of the newer and then the older node, as in scikit-learn.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Indices
from ..._core.kernels import kernel
from ..._core.unions import find_root
from ...neighbours.ragged import RaggedRows, adopt_union, room_for_union
from .merges import Merges, record
from .queue import Queue, new_queue, pop, push
from .stores import Store, merge_cost, unite

_GONE = 2**31 - 1
_LINKS_PER_CALL = 2**20


class _Graph(NamedTuple):
    """For each slot, its neighbours and their costs as they were when its cluster was formed."""

    links: RaggedRows
    #: The node in each slot, or `_GONE`, and the slot of each node.
    nodes: Indices
    slots: Indices
    #: For each slot, the one that it merged into or itself, and the last node that listed it.
    successors: Indices
    marks: Indices
    #: For each node, the node at the other end of the link that it has queued.
    partners: Indices


def merge_linked(
    store: Store, edges: Indices, merges: Merges, report: Callable[[], object]
) -> Indices:
    """Record merges until no two clusters are linked, and return the node in each slot."""
    n = len(store.weights)
    graph = _Graph(
        links=RaggedRows.of_lengths(np.bincount(edges.ravel(), minlength=n)),
        nodes=np.arange(n, dtype=np.int32),
        slots=np.arange(2 * n - 1, dtype=np.int32),
        successors=np.arange(n, dtype=np.int32),
        marks=np.full(n, -1, np.int32),
        partners=np.empty(2 * n - 1, np.int32),
    )
    queue = new_queue(2 * n - 1)
    _start(graph, queue, store, edges)
    while _merge_some(graph, queue, store, merges):
        report()
    return graph.nodes


@kernel(_nrt=False)
def _start(graph: _Graph, queue: Queue, store: Store, edges: Indices) -> None:
    """List each link at both ends, and queue each row's cheapest."""
    spans, others, costs, _ = graph.links
    for slot in range(len(spans)):
        spans[slot, 1] = spans[slot, 0]
    for edge in range(edges.shape[1]):
        for side in range(2):
            slot = edges[side, edge]
            others[spans[slot, 1]] = edges[1 - side, edge]
            spans[slot, 1] += 1
    for slot in range(len(spans)):
        end, graph.marks[slot] = spans[slot, 0], slot
        for entry in range(spans[slot, 0], spans[slot, 1]):
            others[end] = other = others[entry]
            if graph.marks[other] != slot:
                costs[end] = merge_cost(store, slot, other) if other < slot else np.inf
                end, graph.marks[other] = end + 1, slot
        spans[slot, 1] = end
        _queue_cheapest(graph, queue, slot)


@kernel(_nrt=False, forceinline=True)
def _queue_cheapest(graph: _Graph, queue: Queue, slot: int) -> None:
    """Queue a cluster's cheapest link to one that is older and has not merged since."""
    spans, others, costs, _ = graph.links
    node, partner, least = graph.nodes[slot], _GONE, np.inf
    for entry in range(np.uint64(spans[slot, 0]), np.uint64(spans[slot, 1])):
        if costs[entry] <= least:
            other = graph.nodes[np.uint32(others[entry])]
            if other < node and (costs[entry] < least or other < partner):
                partner, least = other, costs[entry]
    if partner != _GONE:
        graph.partners[node] = partner
        push(queue, node, least if least > 0 else 0.0)


@kernel(_nrt=False)
def _merge_some(graph: _Graph, queue: Queue, store: Store, merges: Merges) -> bool:
    """Work for a while, and say whether any link is left."""
    nodes, slots, spans, work = graph.nodes, graph.slots, graph.links.spans, 0
    while work < _LINKS_PER_CALL:
        node = pop(queue)
        if node < 0:
            return False
        a, partner = np.int64(slots[node]), graph.partners[node]
        b, work = np.int64(slots[partner]), work + spans[a, 1] - spans[a, 0]
        if nodes[b] == partner:
            queue.is_void[node] = queue.is_void[partner] = True
            node = record(merges, node, partner, np.sqrt(2 * queue.keys[node]))
            kept = unite(store, a, b)
            gone = a + b - kept
            nodes[kept], nodes[gone], slots[node], graph.successors[gone] = node, _GONE, kept, kept
            _unite_links(graph, store, kept, gone)
            a = kept
        _queue_cheapest(graph, queue, a)
    return True


@kernel(_nrt=False, forceinline=True)
def _unite_links(graph: _Graph, store: Store, kept: int, gone: int) -> None:
    """List the present neighbours of both parts, each once, with their costs."""
    spans, others, costs, _ = graph.links
    start = end = room_for_union(graph.links, kept, gone)
    graph.marks[kept] = node = graph.nodes[kept]
    for part in (kept, gone):
        for entry in range(np.uint64(spans[part, 0]), np.uint64(spans[part, 1])):
            others[end] = other = find_root(graph.successors, others[entry])
            end += graph.marks[other] != node
            graph.marks[other] = node
    for entry in range(np.uint64(start), np.uint64(end)):
        costs[entry] = merge_cost(store, kept, others[entry])
    adopt_union(graph.links, kept, gone, end)
