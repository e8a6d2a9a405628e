"""A priority queue of nodes by costs that mostly rise. Of equal costs the lower node comes first.

Nodes wait unsorted in buckets, by the leading bits of their costs. Only the buckets that have been
reached are in a binary heap, which so stays small and never sees most nodes that became void.
"""

from typing import NamedTuple

import numpy as np

from ..._core.arrays import Floats, Indices, Mask
from ..._core.kernels import kernel

# A float's exponent and seven bits of its mantissa make a bucket.
_SHIFT = 45


class Queue(NamedTuple):
    """Each node is queued at most once at a time. One that ``is_void`` is skipped."""

    #: Each node's cost, which is not negative, and the same bits as an integer of the same order.
    keys: Floats
    bits: Indices
    is_void: Mask
    #: Each bucket is a linked list that ends in -1.
    firsts: Indices
    nexts: Indices
    #: Rows of bits and node.
    heap: Indices
    #: The size of the heap, and the last bucket that was moved into it.
    state: Indices


def new_queue(nodes: int) -> Queue:
    """An empty queue."""
    keys, heap = np.empty(nodes), np.empty((nodes + 1, 2), np.int64)
    firsts, nexts = np.full(2 ** (63 - _SHIFT), -1, np.int32), np.empty(nodes, np.int32)
    state = np.array([0, -1])
    return Queue(keys, keys.view(np.int64), np.zeros(nodes, bool), firsts, nexts, heap, state)


@kernel(_nrt=False, forceinline=True)
def push(queue: Queue, node: int, key: float) -> None:
    """Add a node."""
    queue.keys[node] = key
    bucket = queue.bits[node] >> _SHIFT
    if bucket > queue.state[1]:
        queue.nexts[node], queue.firsts[bucket] = queue.firsts[bucket], node
    else:
        _rise(queue.heap, queue.state[0], queue.bits[node], node)
        queue.state[0] += 1


@kernel(_nrt=False)
def pop(queue: Queue) -> int:
    """Remove and return the first node, or -1 if none is left."""
    heap, state = queue.heap, queue.state
    while True:
        while not state[0]:
            if state[1] + 1 == len(queue.firsts):
                return -1
            state[1] += 1
            node = queue.firsts[state[1]]
            while node >= 0:
                if not queue.is_void[node]:
                    push(queue, node, queue.keys[node])
                node = queue.nexts[node]
        first, size, hole = heap[0, 1], state[0] - 1, 0
        while 2 * hole + 1 < size:  # The hole sinks to the bottom, and the last entry rises.
            child = 2 * hole + 1
            child += _precedes(heap[child + 1, 0], heap[child + 1, 1], heap, child)
            heap[hole, 0], heap[hole, 1], hole = heap[child, 0], heap[child, 1], child
        _rise(heap, hole, heap[size, 0], heap[size, 1])
        state[0] = size
        if not queue.is_void[first]:
            return first


@kernel(_nrt=False, forceinline=True)
def _precedes(bits: int, node: int, heap: Indices, place: int) -> bool:
    return bits - (node < heap[place, 1]) < heap[place, 0]


@kernel(_nrt=False, forceinline=True)
def _rise(heap: Indices, hole: int, bits: int, node: int) -> None:
    """Put an entry into a hole of the heap, or as far above it as it belongs."""
    while hole and _precedes(bits, node, heap, (hole - 1) >> 1):
        parent = (hole - 1) >> 1
        heap[hole, 0], heap[hole, 1], hole = heap[parent, 0], heap[parent, 1], parent
    heap[hole, 0], heap[hole, 1] = bits, node
