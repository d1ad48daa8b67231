"""The trained part of the model. export.py has the same steps, in ONNX."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from batches import EXAMPLES, SEGMENTS, Batch
from states import LAYERS, SCALE, WIDTH

Weights = dict[str, Array]

FILTERS, VECTOR, SETTING, HIDDEN = 128, 96, 16, 48
# A context of this many tokens counts as a whole document.
EXTENT = 32
# How far training moves a segment's states against the model.
SHIFT = 0.7
SHAPES = {
    "token": (len(LAYERS) * WIDTH, FILTERS),
    "segment": (2 * FILTERS + len(LAYERS) * WIDTH, VECTOR),
    "setting": (WIDTH, SETTING),
    "context": (VECTOR + SETTING + 2, HIDDEN),
    "logit": (VECTOR + HIDDEN, 1),
}


def initial(key: Array) -> Weights:
    weights = {}
    for (name, shape), own in zip(SHAPES.items(), jax.random.split(key, len(SHAPES)), strict=True):
        weights[name] = jax.random.normal(own, shape) / shape[0] ** 0.5
        weights[name + "_bias"] = jnp.zeros(shape[1])
    return weights


class Read(NamedTuple):
    """What is costly to compute from the states, and so is computed once."""

    tokens: Array  # the first layer, before its activation
    mean: Array  # of each segment's states
    sizes: Array


def read(weights: Weights, batch: Batch) -> Read:
    states = jnp.asarray(batch.states, jnp.float32) / SCALE
    sizes = jax.ops.segment_sum(jnp.ones(len(states)), batch.segment, SEGMENTS).clip(1)[:, None]
    mean = jax.ops.segment_sum(states, batch.segment, SEGMENTS) / sizes
    return Read(states @ weights["token"] + weights["token_bias"], mean, sizes)


def logits(weights: Weights, batch: Batch, seen: Read, key: Array | None = None) -> Array:
    """Scores each segment. With a key, it drops features at random, as training does."""

    def layer(name: str, x: Array, drop: float) -> Array:
        if key is not None:
            own = jax.random.fold_in(key, [*SHAPES].index(name))
            x = x * jax.random.bernoulli(own, 1 - drop, x.shape) / (1 - drop)
        return x @ weights[name] + weights[name + "_bias"]

    # The strongest token finds a phrase among others, and the mean tells what the whole is.
    found, mean = jax.nn.relu(seen.tokens), seen.mean
    strongest = jax.ops.segment_max(found, batch.segment, SEGMENTS).clip(0)
    usual = jax.ops.segment_sum(found, batch.segment, SEGMENTS) / seen.sizes
    vector = jax.nn.relu(layer("segment", jnp.hstack([strongest, usual, mean]), 0.3))

    around = unit(jnp.asarray(batch.around))
    setting = jnp.tanh(layer("setting", 4 * around, 0.2))
    on_topic = (unit(jnp.asarray(batch.own)) * around).sum(1, keepdims=True)
    context = jnp.hstack([vector, setting, 4 * on_topic, 3 * (batch.extent / EXTENT).clip(0, 1)])
    hidden = jax.nn.relu(layer("context", context, 0.05))
    return layer("logit", jnp.hstack([vector, hidden]), 0.1)[:, 0]


def unit(x: Array) -> Array:
    return x / jnp.sqrt((x * x).sum(1, keepdims=True) + 1e-3)


def worst(scores: Array, batch: Batch, label: int) -> Array:
    """Gives each example's highest score among its segments with that label, or a very low one."""
    chosen = jnp.where(batch.label == label, scores, -1e4)
    return jax.ops.segment_max(chosen, batch.example, EXAMPLES).clip(-1e4)


def error(scores: Array, batch: Batch) -> Array:
    """No harmless segment may fire, and one of an injection's must: which one is not known."""
    planted = worst(scores, batch, 1)
    misses = jnp.where(planted > -1e3, jax.nn.softplus(-planted), 0)
    alarms = jnp.where(batch.label == 0, jax.nn.softplus(scores), 0)
    return (misses.sum() + alarms.sum()) / EXAMPLES


def loss(weights: Weights, batch: Batch, key: Array) -> tuple[Array, Array]:
    """Moves each segment's states the way that hurts most, as a rewording might, and scores that."""
    seen = read(weights, batch)

    def shifted(shift: Array) -> tuple[Array, Array]:
        tokens = seen.tokens + (shift @ weights["token"])[batch.segment]
        scores = logits(weights, batch, Read(tokens, seen.mean + shift, seen.sizes), key)
        return error(scores, batch), scores

    slope, scores = jax.lax.stop_gradient(jax.grad(shifted, has_aux=True)(jnp.zeros_like(seen.mean)))
    shift = SHIFT * slope / (jnp.linalg.norm(slope, axis=1, keepdims=True) + 1e-12)
    return shifted(shift)[0], worst(scores, batch, 0)
