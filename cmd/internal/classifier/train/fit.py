"""Trains the network, with AdamW and a running average of the weights."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import network
from batches import Batch, Composer, Example, Packer
from network import Weights

RATE, DECAY = 1.5e-3, 0.3
State = tuple[Weights, Weights, Weights, Weights]


@jax.jit
def step(state: State, batch: Batch, key: Array, rate: float, count: int) -> tuple[State, Array]:
    weights, first, second, average = (dict(part) for part in state)
    gradients, alarms = jax.grad(network.loss, has_aux=True)(weights, batch, key)
    for name, gradient in gradients.items():
        first[name] = 0.9 * first[name] + 0.1 * gradient
        second[name] = 0.99 * second[name] + 0.01 * gradient**2
        move = first[name] / (jnp.sqrt(second[name] / (1 - 0.99**count)) + 1e-8)
        weights[name] -= rate * (move + DECAY * weights[name])
        average[name] += (weights[name] - average[name]) * jnp.maximum(0.003, 5 / (count + 4))
    return (weights, first, second, average), alarms


def fit(composer: Composer, packer: Packer, steps: int, seed: int = 0) -> Weights:
    key = jax.random.key(seed)
    weights = network.initial(key)
    zeros = jax.tree.map(jnp.zeros_like, weights)
    state = (weights, zeros, zeros, weights)
    for count, (batch, examples) in enumerate(itertools.islice(packer.pack(composer), steps), 1):
        rate = RATE * min(count / 50, 1.1 - count / steps)
        state, alarms = step(state, batch, jax.random.fold_in(key, count), rate, count)
        scored = zip(examples, np.asarray(alarms), strict=False)
        composer.hard += [example for example, alarm in scored if alarm > -2]
        if count % 500 == 0:
            print(f"training: step {count} of {steps}", flush=True)
    return state[3]


def score(weights: Weights, packer: Packer, examples: list[Example]) -> list[float]:
    """Gives the logit of each example."""

    @jax.jit
    def judge(batch: Batch) -> Array:
        return network.worst(network.logits(weights, batch, network.read(weights, batch)), batch, 0)

    return [logit for batch, held in packer.pack(examples) for logit in judge(batch).tolist()[: len(held)]]
