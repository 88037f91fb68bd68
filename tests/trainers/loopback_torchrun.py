"""torchrun, with its store on loopback. Left alone, it listens on every interface."""

import os
import socket

from torch.distributed import TCPStore, run

if os.environ["PET_NODE_RANK"] == "0":
    host, port = os.environ["PET_MASTER_ADDR"], int(os.environ["PET_MASTER_PORT"])
    listener = socket.create_server((host, port)).detach()
    # torchrun takes over a multi-tenant store that its process already serves on that port.
    store = TCPStore(host, port, is_master=True, multi_tenant=True, master_listen_fd=listener)
run.main()
