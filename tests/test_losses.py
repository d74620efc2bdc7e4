import math

import numpy as np
import pytest
import tensorflow as tf

from zoo.losses.adversarial import binary_cross_entropy
from zoo.losses.likelihood import negative_log_likelihood
from zoo.losses.policy import mean_of_others, policy_gradient, rank_rescale, value_gains
from zoo.ops.compiling import compiled

LOG_PROBS = [[-1.0, -2.0], [-3.0, -50.0]]
MASK = [[True, True], [True, False]]


@pytest.fixture(params=["eager", "compiled"])
def call(request):
    def call(function, *arguments, **constants):
        function = compiled(function) if request.param == "compiled" else function
        return function(*map(tf.constant, arguments), **constants).numpy()

    return call


def test_nll_averages_over_live_tokens(call):
    assert call(negative_log_likelihood, LOG_PROBS, MASK) == pytest.approx((1 + 2 + 3) / 3)
    assert call(negative_log_likelihood, LOG_PROBS, [[False, False]] * 2) == 0


def test_the_policy_gradient_sums_over_time_and_averages_over_rows(call):
    assert call(policy_gradient, LOG_PROBS, [[0.5, 1.0], [2.0, 9.0]], MASK) == pytest.approx(
        (0.5 + 2 + 6) / 2
    )


def test_no_gradient_reaches_the_advantages():
    advantages = tf.Variable(LOG_PROBS)
    with tf.GradientTape() as tape:
        loss = policy_gradient(tf.constant(LOG_PROBS), advantages, tf.constant(MASK))
    assert tape.gradient(loss, advantages) is None


def test_a_high_logit_means_real(call):
    assert call(binary_cross_entropy, [0.0], [0.0]) == pytest.approx(math.log(2))
    assert call(binary_cross_entropy, [50.0], [-50.0]) == pytest.approx(0, abs=1e-9)
    assert call(binary_cross_entropy, [-200.0], [200.0]) == pytest.approx(200)


def test_baselines_never_read_the_rows_own_reward(call):
    rewards, mask = [[1.0, 4.0], [2.0, 9.0], [6.0, 8.0]], [[True, True], [True, False], [True, True]]
    assert call(mean_of_others, rewards, mask).tolist() == [[4, 8], [3.5, 6], [1.5, 4]]
    assert call(value_gains, rewards).tolist() == [[1 - 4, 3], [2 - 3.5, 7], [6 - 1.5, 2]]


def test_ranks_are_sorted_and_ties_are_equal(call):
    def expected(*ranks):
        return [1 / (1 + math.exp(-12 * (0.5 - rank / 4))) for rank in ranks]

    rescaled = call(rank_rescale, [[0.9, 0.7], [0.1, 0.7], [0.5, 0.8], [0.3, 0.0]], slope=12.0)
    assert rescaled[:, 0] == pytest.approx(expected(1, 4, 2, 3), rel=1e-5)
    assert rescaled[:, 1] == pytest.approx(expected(2.5, 2.5, 1, 4), rel=1e-5)


def test_rank_rescaling_sees_only_the_order(call):
    rng = np.random.default_rng(0)
    values, shuffle = rng.random((16, 5), np.float32), rng.permutation(16)
    rescaled = call(rank_rescale, values, slope=12.0)
    np.testing.assert_array_equal(call(rank_rescale, np.exp(3 * values), slope=12.0), rescaled)
    np.testing.assert_array_equal(call(rank_rescale, values[shuffle], slope=12.0), rescaled[shuffle])
    assert np.ptp(rescaled.mean(axis=0)) < 1e-6
