"""Run by test_families.py in a process of its own, since devices are split before TensorFlow starts."""

import numpy as np
import tensorflow as tf

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])

from helpers import SHAPE, random_ids, tiny  # noqa: E402

import zoo  # noqa: E402
from zoo.ops.noise import Noise  # noqa: E402
from zoo.training.checkpoint import snapshot  # noqa: E402

first, second = strategy.experimental_local_results(
    tf.function(lambda: strategy.run(Noise(0).uniform, ([50],)))()
)
assert len(np.intersect1d(first, second)) == 0

# Both halves of the batch hold as many tokens, so the mean of their gradients is the whole batch's.
ids = np.concatenate([random_ids(7, seed=0), random_ids(7, seed=1)])
data = tf.data.Dataset.from_tensor_slices({"ids": ids}).batch(14, drop_remainder=True).repeat(3)
results = []
for scope in (strategy.scope(), tf.distribute.get_strategy().scope()):
    with scope:
        model = zoo.families.MLE(SHAPE, preset="smoke")
        model.compile({"mle": "sgd"})
    start = snapshot(model)
    model.fit(data, verbose=0)
    results.append({name: value - start[name] for name, value in snapshot(model).items()})
for name, change in results[0].items():
    assert change.any()
    np.testing.assert_allclose(change, results[1][name], rtol=1e-2, atol=1e-7)

with strategy.scope():
    gan = tiny("leakgan")  # it has rollouts, a discriminator, and two learners in one update
history = gan.fit(data, verbose=0).history
assert np.isfinite(list(history.values())).all()
for weight in gan.trainable_weights:
    np.testing.assert_array_equal(
        *(copy.numpy() for copy in strategy.experimental_local_results(weight.value))
    )
