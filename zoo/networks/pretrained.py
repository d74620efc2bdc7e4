"""Copying GPT-2's and RoBERTa's published weights into our Transformers, for a corpus's own vocabulary."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from zoo.data.hub import Checkpoint
from zoo.data.vocabulary import END, RESERVED
from zoo.errors import ZooError
from zoo.networks.transformer import TransformerBody, TransformerGenerator


def load_gpt2(name: str, cell: TransformerGenerator, tokens: Sequence[str]) -> None:
    stored = Checkpoint(name)
    places = stored.array("wpe.weight")
    _require_sizes(stored, cell, len(places), hidden="n_embd", layers="n_layer", heads="n_head")
    cell.words.embedding.assign(_table(stored, tokens, "<|endoftext|>"))
    cell.places.assign(places[: cell.places.shape[0]])
    _copy(stored, "ln_f", cell.norm)
    for number, block in enumerate(cell.blocks):
        parts = [block.attention, block.mix, block.widen, block.narrow, *block.norms]
        names = ["attn.c_attn", "attn.c_proj", "mlp.c_fc", "mlp.c_proj", "ln_1", "ln_2"]
        for part, theirs in zip(parts, names, strict=True):
            _copy(stored, f"h.{number}.{theirs}", part)


def load_roberta(name: str, body: TransformerBody, tokens: Sequence[str]) -> None:
    """Its positions count from 2. The layer that pools is new, as in any classifier made from it."""
    stored = Checkpoint(name)
    places = stored.array("position_embeddings.weight")[2:] + stored.array("token_type_embeddings.weight")[0]
    sizes = {"critic_hidden": "hidden_size", "critic_layers": "num_hidden_layers"}
    _require_sizes(stored, body, len(places), **sizes, critic_heads="num_attention_heads")
    body.embedding.assign(_table(stored, tokens, "</s>"))
    places[0] += _row(stored, "<s>")
    body.places.assign(places[: body.places.shape[0]])
    _copy(stored, "embeddings.LayerNorm", body.norm)
    for number, block in enumerate(body.blocks):
        layer = f"layer.{number}"
        _copy(
            stored,
            [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")],
            block.attention,
            True,
        )
        parts = [block.mix, block.widen, block.narrow, *block.norms]
        names = ["attention.output.dense", "intermediate.dense", "output.dense"]
        for part, theirs in zip(
            parts, [*names, "attention.output.LayerNorm", "output.LayerNorm"], strict=True
        ):
            _copy(stored, f"{layer}.{theirs}", part, True)


def _copy(stored: Checkpoint, names: str | list[str], layer: Any, transposed: bool = False) -> None:
    """Into a dense layer or a layer norm. Several of theirs are laid side by side."""
    for weight, kind in zip(layer.weights, ("weight", "bias"), strict=True):
        parts = [stored.array(f"{name}.{kind}") for name in ([names] if isinstance(names, str) else names)]
        weight.assign(np.concatenate([part.T if transposed else part for part in parts], axis=-1))


def _row(stored: Checkpoint, token: str) -> np.ndarray:
    if (id_ := stored.tokenizer.token_to_id(token)) is None:
        raise ZooError(
            f"{stored.name} is not the kind of model that is needed here: it has no token {token}."
        )
    return stored.embedding[id_]


def _table(stored: Checkpoint, tokens: Sequence[str], end: str) -> np.ndarray:
    reserved = np.tile(stored.embedding.mean(axis=0), (RESERVED, 1))
    reserved[END] = _row(stored, end)
    return np.concatenate([reserved, stored.rows_for(tokens)])


def _require_sizes(stored: Checkpoint, network: Any, places: int, **keys: str) -> None:
    """`keys` are our settings for the width, the layers and the heads, with their names in its config."""
    config = stored.read("config.json", lambda path: json.loads(Path(path).read_bytes()))
    theirs = {ours: config.get(key) for ours, key in keys.items()}
    if [*theirs.values()] != [network.places.shape[1], len(network.blocks), network.blocks[0].heads]:
        options = " ".join(f"--set {name}={value}" for name, value in theirs.items())
        raise ZooError(f"{stored.name} has other sizes than this run. Add: {options}")
    if network.places.shape[0] > places:
        raise ZooError(f"{stored.name} has {places} positions. Cut the texts below that with --max-length.")
