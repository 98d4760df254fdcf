"""A worker node, in namespaces of its own: it has none of the driver's files, and ends whole."""

import os
import signal
import subprocess
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams

hidden, name = sys.argv[1:]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", hidden], check=True)
own = f"{hidden}/{name}"
os.mkdir(own)  # noqa: PTH102
os.chdir(own)
os.environ.update(TMPDIR=own, NODE=name)
# As `ray.cluster_utils` does. `ray start --address` runs only where Ray may look up its own outside
# address.
Node(
    RayParams(
        gcs_address="127.0.0.1:6379",
        node_ip_address="127.0.0.1",
        num_cpus=1,
        object_store_memory=100_000_000,
        node_manager_port=0,
        min_worker_port=0,
        max_worker_port=0,
        dashboard_agent_listen_port=0,
        include_log_monitor=False,
    ),
    head=False,
)
print("ready", flush=True)
signal.pause()
