"""Runs a Ray cluster of two one-core nodes on loopback, until its input closes.

It prints its address, that of its Ray Client server, and the environment in which to join it.
"""

import json
import os
import socket
import sys

from keeneye.adapters.ray import contained

os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112 - or a busy machine starves them
# Ray's proxy forks a server for each client. gRPC's handlers for a fork can crash that child before
# it runs its program, which has no need of them.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

with socket.socket() as free:
    free.bind(("127.0.0.1", 0))
    port = free.getsockname()[1]

with contained():
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        size = {"num_cpus": 1, "object_store_memory": 80 << 20, "resources": {"TPU": 0}}
        cluster.add_node(
            include_dashboard=False, no_monitor=True, ray_client_server_port=port, **size
        )
        cluster.add_node(**size)
        token = {key: os.environ[key] for key in ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN")}
        found = {"address": cluster.address, "client_port": port, "environment": token}
        print(json.dumps(found), flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()
