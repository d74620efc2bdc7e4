"""How much work is done at once. These were measured on CPUs, and a GPU may prefer more."""

LANES = 256  # the most rows that the decode loop runs at once,
JOBS_PER_LANE = 4  # each of which should have this many sequences to write,
LANE_BYTES = 2**28  # and the most that their states may hold together
LARGE_STATE = 2**14  # bytes of one lane's, from which lanes are restarted one by one
CHUNK = 288  # live rows in one product, so that it stays in the cache
WINNERS = 2**21  # numbers in the winning windows whose gradients are gathered at once
