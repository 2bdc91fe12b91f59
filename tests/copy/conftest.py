# SPDX-License-Identifier: Apache-2.0
import pytest
from support import write_policy


@pytest.fixture
def start(standin, start_client, policy_path):
    """Starts a client on GPU 0 whose policy has these entries; returns it and a stream.

    With entries it also loads the kernel, unless told otherwise.
    """

    def start(*entries, env=None, load=True, configured=None, **scenario):
        standin.play(log=True, **scenario)
        if entries:
            write_policy(policy_path, *entries, configured=configured or {})
        client = start_client(**(env or {}))
        client.start_cuda()
        client.enter(0)
        stream = client.stream()
        if entries and load:
            client.call("copytune_load_kernel", stream)
        return client, stream

    return start
