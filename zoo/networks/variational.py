"""A variational autoencoder, with a posterior and a decoder that can be changed."""

import math
from typing import Any, ClassVar

import tensorflow as tf

from zoo.networks.autoencoder import Autoencoder, RecurrentEncoder, Sizes
from zoo.networks.layers import NEVER
from zoo.ops.noise import Noise
from zoo.ops.sequences import scored_mask


class Posterior:
    """A kind of distribution q over codes, with its prior p. `parameters` are `[batch, parts * width]`."""

    parts: ClassVar[int]
    prior_variance: float  # of one entry of a code

    def mean(self, parameters: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def draw(self, parameters: tf.Tensor, noise: Noise) -> tf.Tensor:
        """A code for each row, with gradients."""
        raise NotImplementedError

    def kl(self, parameters: tf.Tensor) -> tf.Tensor:
        """`KL(q || p)`, `[batch]`."""
        raise NotImplementedError

    def log_ratio(self, parameters: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
        """`log q(code) - log p(code)`, `[batch]`."""
        raise NotImplementedError


class Gaussian(Posterior):
    """Means and log variances, against a standard normal."""

    parts, prior_variance = 2, 1.0

    def _both(self, parameters: tf.Tensor) -> tuple[Any, Any]:
        import tensorflow_probability as tfp

        mean, log_variance = tf.split(parameters, 2, axis=1)
        return tfp.distributions.Normal(mean, tf.exp(log_variance / 2)), tfp.distributions.Normal(0.0, 1.0)

    def mean(self, parameters: tf.Tensor) -> tf.Tensor:
        return parameters[:, : parameters.shape[1] // 2]

    def draw(self, parameters: tf.Tensor, noise: Noise) -> tf.Tensor:
        q, _ = self._both(parameters)
        return q.loc + q.scale * noise.normal(q.loc.shape)

    def kl(self, parameters: tf.Tensor) -> tf.Tensor:
        q, prior = self._both(parameters)
        return tf.reduce_sum(q.kl_divergence(prior), axis=1)

    def log_ratio(self, parameters: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
        q, prior = self._both(parameters)
        return tf.reduce_sum(q.log_prob(code) - prior.log_prob(code), axis=1)


class Variational(Autoencoder):
    """A subclass sets the decoder. A text's code is the mean of its posterior."""

    abilities = Autoencoder.abilities | {"likelihood", "bound", "posterior"}

    def __init__(
        self, sizes: Sizes, posterior: Posterior | None = None, encoder: Any = None, **shape: int
    ) -> None:
        super().__init__(sizes, sizes["latent"], **shape)
        self.posterior = posterior or Gaussian()
        self.encoder = encoder or RecurrentEncoder(sizes, self.posterior.parts * self.code_width)

    def encode(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        return self.posterior.mean(self.summary(ids, noise))

    def infer(self, ids: tf.Tensor) -> tf.Tensor:
        """The posterior's parameters, for the measures below."""
        return self.summary(ids)

    def log_probs(self, ids: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        """One draw's estimate of the lower bound."""
        parameters = self.infer(ids)
        code = self.posterior.draw(parameters, noise or Noise(0))
        return self.less_kl(self.log_probs_given(code, ids, noise), self.posterior.kl(parameters), ids)

    def less_kl(self, log_probs: tf.Tensor, kl: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        """A sentence's KL is shared among its tokens."""
        scored = tf.cast(scored_mask(ids), tf.float32)
        return log_probs - scored * (kl / tf.maximum(tf.reduce_sum(scored, axis=1), 1.0))[:, None]

    def spread(self, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each text's KL, and its posterior's mean in deviations of the prior."""
        parameters = self.infer(ids)
        return self.posterior.kl(parameters), self.posterior.mean(
            parameters
        ) / self.posterior.prior_variance**0.5

    def slack(self, ids: tf.Tensor, draws: int) -> tf.Tensor:
        """`log mean_k w_k - mean_k log w_k` for `w = p(x, z) / q(z | x)`: the gain over the bound."""
        parameters = self.infer(ids)

        def log_weight(draw: tf.Tensor) -> tf.Tensor:
            code = self.posterior.draw(parameters, Noise(0, draw, "importance"))
            log_probs = self.log_probs_given(code, ids)
            possible = tf.where(log_probs > NEVER / 2, log_probs, 0.0)  # as in nll, an early end is left out
            return tf.reduce_sum(possible, axis=1) - self.posterior.log_ratio(parameters, code)

        weights = tf.map_fn(log_weight, tf.range(draws), fn_output_signature=tf.float32)
        return tf.reduce_logsumexp(weights, axis=0) - math.log(draws) - tf.reduce_mean(weights, axis=0)
