"""The tables of families and of stored generator kinds. Reading them imports nothing heavy."""

import pkgutil
from typing import Any, NamedTuple

from zoo.errors import unknown


class Entry(NamedTuple):
    group: str
    path: str  # module:class, below zoo.families
    summary: str
    takes: str = ""  # the conditions that its models can take
    columns: str = ""  # those that it can read from a table
    unlabelled: bool = False  # it learns from rows with an empty label too
    ordered: bool = False  # it learns from each text's neighbours


FAMILIES = {
    "mle": Entry(
        "baseline",
        "mle:MLE",
        "LSTM language model, trained by maximum likelihood",
        "label source",
        "label source",
    ),
    "gsgan": Entry(
        "relaxed", "relaxed.gsgan:GSGAN", "Gumbel-softmax samples between two LSTMs (Kusner et al. 2016)"
    ),
    "relgan": Entry(
        "relaxed", "relaxed.relgan:RelGAN", "Relational memory against many representations (Nie et al. 2019)"
    ),
    "meta-cotgan": Entry(
        "relaxed",
        "relaxed.meta_cotgan:MetaCoTGAN",
        "RelGAN with a mediator as its meta-task (Yin et al. 2020)",
    ),
    "maligan": Entry(
        "direct",
        "direct.maligan:MaliGAN",
        "Likelihood of samples, weighted by the discriminator's odds (Che et al. 2017)",
    ),
    "textgan": Entry(
        "direct", "direct.textgan:TextGAN", "Matching the discriminator's features by MMD (Zhang et al. 2017)"
    ),
    "fmgan": Entry(
        "direct", "direct.fmgan:FMGAN", "Matching features by optimal transport (Chen et al. 2018)"
    ),
    "wgan-gp": Entry(
        "direct",
        "direct.wgan_gp:WGANGP",
        "Softmax rows against one-hots, with a gradient penalty (Gulrajani et al. 2017)",
    ),
    "altgan": Entry(
        "direct",
        "direct.altgan:AltGAN",
        "Recurrent WGAN-GP with a curriculum and teacher helping (Press et al. 2017)",
    ),
    "agnl": Entry(
        "direct",
        "direct.agnl:AGNL",
        "Word-level WGAN, with attributes (Rajeswar et al. 2017)",
        "label",
        "label",
    ),
    "sobolev-gan": Entry(
        "direct",
        "direct.sobolev_gan:SobolevGAN",
        "A constraint on the critic's mean squared gradient (Mroueh et al. 2018)",
    ),
    "jsdgan": Entry(
        "direct", "direct.jsdgan:JSDGAN", "The best discriminator, in closed form (Li et al. 2019)"
    ),
    "dgsan": Entry(
        "direct", "direct.dgsan:DGSAN", "A model against its own earlier copy (Montahaei et al. 2021)"
    ),
    "cot": Entry("direct", "direct.cot:CoT", "Cooperative training with a mediator (Lu et al. 2019)"),
    "seqgan": Entry(
        "policy", "policy.seqgan:SeqGAN", "Monte Carlo rollouts value each token (Yu et al. 2017)"
    ),
    "leakgan": Entry(
        "policy",
        "policy.leakgan:LeakGAN",
        "A Manager and a Worker read the discriminator's features (Guo et al. 2018)",
    ),
    "rankgan": Entry(
        "policy", "policy.rankgan:RankGAN", "A ranker compares samples with real references (Lin et al. 2017)"
    ),
    "bgan": Entry(
        "policy", "policy.bgan:BGAN", "Draws from one code, weighted by their odds (Hjelm et al. 2018)"
    ),
    "organ": Entry(
        "policy", "policy.organ:ORGAN", "Your own objective beside the discriminator (Guimaraes et al. 2017)"
    ),
    "irl": Entry(
        "policy", "policy.irl:IRL", "A learned reward for each token, plus entropy (Shi et al. 2018)"
    ),
    "dpgan": Entry(
        "policy", "policy.dpgan:DPGAN", "A language model's surprise rewards new text (Xu et al. 2018)"
    ),
    "regan": Entry("policy", "policy.regan:ReGAN", "REINFORCE, REBAR or RELAX (Balagopalan et al. 2018)"),
    "vgan": Entry("policy", "policy.vgan:VGAN", "A latent vector before every token (Wang et al. 2018)"),
    "trangan": Entry(
        "policy", "policy.trangan:TranGAN", "A Transformer, trained by actor and critic (Zhang et al. 2019)"
    ),
    "qugan": Entry("policy", "policy.qugan:QuGAN", "A quasi-recurrent generator (Sun et al. 2019)"),
    "c-seqgan": Entry(
        "policy", "policy.c_seqgan:CSeqGAN", "Adapted word vectors, and self-attention (Rizzo and Van 2020)"
    ),
    "tg-seqgan": Entry(
        "policy", "policy.tg_seqgan:TGSeqGAN", "A reward for lying near real text (Wu and Wang 2020)"
    ),
    "sal": Entry(
        "policy", "policy.sal:SAL", "A reward for beating its own earlier samples (Zhou et al. 2020)"
    ),
    "fggan": Entry(
        "policy",
        "policy.fggan:FGGAN",
        "Guidance by features, and a mask on the vocabulary (Yang et al. 2020)",
    ),
    "scratchgan": Entry(
        "policy",
        "policy.scratchgan:ScratchGAN",
        "Dense rewards, and no pretraining (de Masson d'Autume et al. 2019)",
    ),
    "actor-critic": Entry(
        "policy",
        "policy.actor_critic:ActorCritic",
        "A critic that reads the reference (Bahdanau et al. 2017)",
        "source",
        "source",
    ),
    "textgail": Entry("policy", "policy.textgail:TextGAIL", "GPT-2 against RoBERTa, by PPO (Wu et al. 2021)"),
    "sentigan": Entry(
        "conditional",
        "conditional.sentigan:SentiGAN",
        "A generator for each class, under a penalty (Wang and Wan 2018)",
        takes="label",
        columns="label",
    ),
    "c-sentigan": Entry(
        "conditional",
        "conditional.sentigan:CSentiGAN",
        "SentiGAN that answers a source (Wang and Wan 2019)",
        takes="label source",
        columns="label source",
    ),
    "csgan": Entry(
        "conditional",
        "conditional.csgan:CSGAN",
        "Rewards from a discriminator and a classifier (Li et al. 2018)",
        takes="label",
        columns="label",
    ),
    "ctgan": Entry(
        "conditional",
        "conditional.ctgan:CTGAN",
        "A labelled SeqGAN, with keyword replacement (Chen et al. 2020)",
        takes="label keywords",
        columns="label",
    ),
    "catgan": Entry(
        "conditional",
        "conditional.catgan:CatGAN",
        "Relativistic losses by class, and evolution (Liu et al. 2020)",
        takes="label",
        columns="label",
    ),
    "fagan": Entry(
        "conditional",
        "conditional.fagan:FAGAN",
        "Writing from a class and a sentence's features (Li et al. 2023)",
        takes="label source",
        columns="label",
    ),
    "maskgan": Entry(
        "conditional",
        "conditional.maskgan:MaskGAN",
        "Filling in blanks, with a critic for each token (Fedus et al. 2018)",
        takes="source",
    ),
    "bfgan": Entry(
        "conditional",
        "conditional.bfgan:BFGAN",
        "Writing backward and forward from keywords (Liu et al. 2019)",
        takes="keywords",
    ),
    "cdgan": Entry(
        "conditional",
        "conditional.cdgan:CDGAN",
        "Changing a sentence's sentiment, across domains (Zhang et al. 2019)",
        takes="label source",
        columns="label",
        unlabelled=True,
    ),
    "dialogue-gan": Entry(
        "conditional",
        "conditional.dialogue_gan:DialogueGAN",
        "Replies, with a reward for every step (Li et al. 2017)",
        takes="source",
        columns="source",
    ),
    "arae": Entry(
        "latent", "latent.arae:ARAE", "An autoencoder and a GAN on its code, together (Zhao et al. 2018)"
    ),
    "latextgan": Entry(
        "latent",
        "latent.latextgan:LaTextGAN",
        "WGAN-GP on a frozen autoencoder's codes (Donahue and Rumshisky 2018)",
    ),
    "textkd-gan": Entry(
        "latent",
        "latent.textkd_gan:TextKDGAN",
        "Real text as an autoencoder's softmax (Haidar and Rezagholizadeh 2019)",
    ),
    "stgan": Entry(
        "latent", "latent.stgan:STGAN", "A GAN on skip-thought vectors (Ahamad 2019)", ordered=True
    ),
    "concretegan": Entry(
        "latent", "latent.concretegan:ConcreteGAN", "A game on codes and a game on text (Kim et al. 2020)"
    ),
    "arn": Entry(
        "latent", "latent.arn:ARN", "A VAE for the first token, in a Gumbel game (Hossam et al. 2021)"
    ),
    "fcgan": Entry(
        "latent",
        "latent.fcgan:FCGAN",
        "Text at a requested feedback score (Kuznetsov 2023)",
        takes="score",
        columns="label score",
    ),
    "vae": Entry("latent", "latent.vae:VAE", "KL annealing and word dropout (Bowman et al. 2016)"),
    "dilated-vae": Entry(
        "latent", "latent.dilated_vae:DilatedVAE", "A decoder of dilated convolutions (Yang et al. 2017)"
    ),
    "hybrid-vae": Entry(
        "latent",
        "latent.hybrid_vae:HybridVAE",
        "Deconvolutions that must predict the text alone (Semeniuta et al. 2017)",
    ),
    "sa-vae": Entry(
        "latent", "latent.sa_vae:SAVAE", "Gradient steps refine each posterior (Kim et al. 2018)"
    ),
    "skip-vae": Entry("latent", "latent.skip_vae:SkipVAE", "The code joins every layer (Dieng et al. 2019)"),
    "vmf-vae": Entry("latent", "latent.vmf_vae:VMFVAE", "A fixed KL, on a sphere (Xu and Durrett 2018)"),
}

# Stored models name their generator by these keys, so a key never changes.
GENERATORS = {
    "lstm": "zoo.networks.lstm:LSTMGenerator",
    "relational": "zoo.networks.relational:RelationalGenerator",
    "noisy-start": "zoo.networks.recurrent:NoisyStart",
    "coded-lstm": "zoo.networks.recurrent:CodedLSTM",
    "residual": "zoo.networks.residual:ResidualGenerator",
    "leakgan": "zoo.families.policy.leakgan:LeakGenerator",
    "conditional": "zoo.networks.conditioning:ConditionalGenerator",
    "mixture": "zoo.networks.mixture:Mixture",
    "infiller": "zoo.networks.infilling:Infiller",
    "customizer": "zoo.families.conditional.ctgan:Customizer",
    "two-way": "zoo.families.conditional.bfgan:TwoWay",
    "transformer": "zoo.networks.transformer:TransformerGenerator",
    "qrnn": "zoo.families.policy.qugan:QRNNGenerator",
    "guided": "zoo.families.policy.fggan:GuidedGenerator",
    "variational": "zoo.families.policy.vgan:VariationalLSTM",
    "arae": "zoo.families.latent.arae:SphericalAutoencoder",
    "latextgan": "zoo.families.latent.latextgan:ResidualAutoencoder",
    "student": "zoo.families.latent.textkd_gan:Student",
    "first-token": "zoo.families.latent.arn:FirstTokenVAE",
    "feedback": "zoo.families.latent.fcgan:FeedbackAutoencoder",
    "vae": "zoo.families.latent.vae:SentenceVAE",
    "dilated-vae": "zoo.families.latent.dilated_vae:DilatedAutoencoder",
    "hybrid-vae": "zoo.families.latent.hybrid_vae:HybridAutoencoder",
    "sa-vae": "zoo.families.latent.sa_vae:RefiningAutoencoder",
    "skip-vae": "zoo.families.latent.skip_vae:SkipAutoencoder",
    "vmf-vae": "zoo.families.latent.vmf_vae:SphericalVAE",
}


def family_entry(name: str) -> Entry:
    if name not in FAMILIES:
        raise unknown("family", name, FAMILIES)
    return FAMILIES[name]


def families_that_take(condition: str, what: str = "takes") -> str:
    return ", ".join(name for name, entry in FAMILIES.items() if condition in getattr(entry, what).split())


def families_in(group: str) -> str:
    return ", ".join(name for name, entry in FAMILIES.items() if entry.group == group)


def get_family(name: str) -> Any:
    return pkgutil.resolve_name(f"zoo.families.{family_entry(name).path}")


def get_generator(kind: str) -> Any:
    if kind not in GENERATORS:
        raise unknown("kind of generator", kind, GENERATORS)
    return pkgutil.resolve_name(GENERATORS[kind])
