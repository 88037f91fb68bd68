"""Check that all devices of all nodes reach each other: a one from each must add up to their number."""

import argparse
import sys

import jax
import jax.numpy as jnp
from jax.sharding import PartitionSpec

from trainers.jax_cluster import connect
from trainers.report import log_metrics


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    mesh = connect()
    # An array, not the literal 1: JAX works out the psum of a constant without sending anything.
    ones = jnp.ones(mesh.size, jnp.int32, device=jax.NamedSharding(mesh, PartitionSpec("data")))
    all_reduce = jax.shard_map(
        lambda one: jax.lax.psum(one, "data"),
        mesh=mesh,
        in_specs=PartitionSpec("data"),
        out_specs=PartitionSpec(),
    )
    total = jax.jit(all_reduce)(ones).item()
    log_metrics(rank=jax.process_index(), processes=jax.process_count(), devices=mesh.size, sum=total)
    if total != mesh.size:
        sys.exit(f"the sum is {total}, but there are {mesh.size} devices")


if __name__ == "__main__":
    main()
