# SPDX-License-Identifier: Apache-2.0
"""What the tests of files and of libcopytune's clients share."""

from support import BUILD, RECORDINGS, SOURCE, copytune, run

FORMAT_1 = SOURCE / "tests/formats/1"
RECORDING = RECORDINGS / "h100-coarse-cuda-13.2.csv"
LIBRARY = BUILD / "policy/.libs/libcopytune.so.1"
CLIENT = BUILD / "tests/policy/client"


def fitted(samples, folder):
    """The text of the policy that these samples give."""
    output = folder / "fitted.yaml"
    output.unlink(missing_ok=True)
    copytune("fit", samples, "--output", output)
    return output.read_text()


def threshold(policy):
    return int(copytune("threshold", "--policy", policy).stdout)


def ask_library(**env):
    """What a client sees: its locale's decimal mark, the host's threshold, and the reason."""
    result = run(CLIENT, LIBRARY, "once", env=env)
    assert result.stderr == ""
    mark, size, reason = result.stdout.splitlines()
    return mark, int(size), reason


def samples_crossing_at(size, uuid="GPU-1"):
    """Samples whose threshold is `size`."""
    return (
        f"# gpu: Example\n# uuid: {uuid}\n# cuda: 13.2\nroute,count,bytes,strategy,latency_us\n"
        f"d2d,1,64,batch,10\nd2d,1,{size},batch,10\nd2d,1,{size + 1},batch,10\n"
        f"d2d,1,64,overlap,5\nd2d,1,{size},overlap,5\nd2d,1,{size + 1},overlap,20\n"
    )
