"""Games whose generator reads the discriminator's features as it writes."""

from pydantic import PositiveInt
from pydantic.dataclasses import dataclass

from zoo.families.adversarial import AdversarialFamily, AdversarialSettings
from zoo.families.base import Roles
from zoo.families.schedule import Batch, Logs, Phase, Turn
from zoo.networks.critic import Body

LEAK_SIZES = ("critic_embedding", "critic_widths", "critic_filters")


@dataclass(frozen=True, kw_only=True)
class LeakingSettings(AdversarialSettings):
    cycles: PositiveInt = 10  # pretraining alternates discriminator rounds and MLE this often


class Leaking(AdversarialFamily):
    """The generator's `leak` is the discriminator's body, and is stored with it."""

    unfit = {
        "minibatch": "a rollout's reward must not depend on the rest of its batch",
        "critics": "its generator reads the features of one discriminator",
    }
    settings: LeakingSettings

    def build_body(self) -> Body:
        return self.generator.leak

    def head_step(self, batch: Batch) -> Logs:
        """A discriminator update that leaves its features, and so the generator, as they are."""
        return self.discriminator_step(batch, "head")

    def roles(self, epoch_steps: int | None) -> Roles:
        """No loss of the generator's moves the leak."""
        leak = set(map(id, self.generator.leak.weights))
        roles = {
            name: (
                weights if name == "discriminator" else [w for w in weights if id(w) not in leak],
                optimizer,
            )
            for name, (weights, optimizer) in super().roles(epoch_steps).items()
        }
        return roles | {"head": (self.critic.head, self.player_adam(self.settings.critic_rate, clip=False))}

    def phases(self, epoch_steps: int) -> list[Phase]:
        """The generator reads the discriminator, so the two are pretrained in alternation."""
        settings, cycles = self.settings, self.settings.cycles
        epochs = Turn(self.mle_step, -(-settings.mle_epochs * epoch_steps // cycles))
        rounds = self.critic_turns(-(-settings.critic_pretraining // cycles))
        pretraining = Phase("pretraining", cycles, [*rounds, epochs], keep_best=settings.keep_best)
        if not settings.mle_epochs:  # it starts from a finished generator, whose features must stay
            rounds = self.critic_turns(1, self.head_step)
            pretraining = Phase("discriminator", settings.critic_pretraining, rounds, watched=False)
        return [pretraining, Phase("adversarial", settings.iterations, self.game_turns(), adversarial=True)]
