"""Runs a Ray cluster of two one-core nodes on loopback, until its input closes.

It prints the environment in which a command can join it.
"""

import json
import os
import sys

from keeneye.adapters.ray import contained

os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112 - or a busy machine starves them

with contained():
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        size = {"num_cpus": 1, "object_store_memory": 80 << 20, "resources": {"TPU": 0}}
        cluster.add_node(include_dashboard=False, no_monitor=True, **size)
        cluster.add_node(**size)
        token = {key: os.environ[key] for key in ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN")}
        print(json.dumps({"address": cluster.address, "environment": token}), flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()
