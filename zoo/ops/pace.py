"""How much work is done at once. This is the one place where the device changes a program."""

import math
from typing import NamedTuple

import tensorflow as tf


class Pace(NamedTuple):
    lanes: int  # the most rows that the decode loop runs at once,
    jobs_per_lane: int  # each of which should have this many sequences to write,
    lane_bytes: int  # and the most that their states may hold together
    large_state: float  # bytes of one lane's, from which lanes are restarted one by one
    chunk: int  # live rows in one product


CPU = Pace(
    lanes=256, jobs_per_lane=4, lane_bytes=2**28, large_state=2**14, chunk=288
)  # a product stays in the cache
GPU = Pace(
    lanes=4096, jobs_per_lane=1, lane_bytes=2**31, large_state=math.inf, chunk=4096
)  # a loop's turns cost more than rows


def pace() -> Pace:
    return GPU if tf.config.get_visible_devices("GPU") else CPU
