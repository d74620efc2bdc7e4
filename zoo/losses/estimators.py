"""Gradients through a categorical choice, with a relaxed control variate: REBAR and RELAX.

Tucker et al. 2017, arXiv:1703.07370, and Grathwohl et al. 2018, arXiv:1711.00123.
"""

from collections.abc import Callable

import tensorflow as tf

from zoo.ops.derivatives import differentiate


def gumbel_given(log_probs: tf.Tensor, chosen: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
    """A draw of `log_probs + Gumbel noise`, given that its largest entry is at the one-hot `chosen`:

    z_b = -log(-log v_b)       z_i = -log(-log v_i / p_i - log v_b)
    """
    own = tf.math.log(-tf.math.log(tf.clip_by_value(uniform, 1e-20, 1 - 1e-7)))
    winners = tf.reduce_sum(chosen * own, axis=-1, keepdims=True)
    return -winners - (1 - chosen) * tf.nn.softplus(own - log_probs - winners)


def controlled_gradient(
    logits: tf.Tensor,
    chosen: tf.Tensor,
    rewards: tf.Tensor,
    control: Callable[[tf.Tensor], tf.Tensor] | None,
    uniform: tf.Tensor,
) -> tf.Tensor:
    """An unbiased estimate of the gradient of the expected reward, for each row of `logits` `[n, words]`:

        (f - c(z~)) grad log p(b) + grad c(z) - grad c(z~)

    `chosen` is the one-hot b that earned the `rewards` f `[n]`. z is the Gumbel draw that chose it, and z~
    another that would have; `uniform` `[2, n, words]` makes them. `control` is c, from `[n, words]` to `[n]`,
    and must not depend on b or on what followed it. With none, this is REINFORCE.
    """
    score = chosen - tf.nn.softmax(logits)
    if control is None:
        return rewards[:, None] * score
    fixed = tf.nn.log_softmax(logits)
    noise, own = tf.stop_gradient(gumbel_given(fixed, chosen, uniform[0]) - fixed), tf.identity(logits)

    def difference() -> tuple[tf.Tensor, tf.Tensor]:
        log_probs = tf.nn.log_softmax(own)
        conditional = control(gumbel_given(log_probs, chosen, uniform[1]))
        return control(log_probs + noise) - conditional, conditional

    _, conditional, slopes = differentiate(difference, own)
    return (rewards - conditional)[:, None] * score + slopes
