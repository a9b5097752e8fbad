"""Runs the scenarios of host_program.cpp under the launcher: arguments are launcher and program."""
import os
import subprocess
import sys

launcher, program = sys.argv[1:]
LEFT = "peer 1 left by an exception"
SCENARIOS = [
    ("guest", 4, []),
    ("no_room", 2, []),
    ("idle_sender", 2, []),
    ("throw", 2, ["rank 1 gave up", LEFT]),
    ("throw_as_guest", 3, ["rank 1 gave up", LEFT]),
    ("busy", 2, ["rank 1 gave up", "the others have not followed"]),
    ("return", 2, ["peer 1 has finished"]),
]

# Without a single copy, the rest of a long message moves only while its sender calls MPI.
os.environ["OMPI_MCA_btl_vader_single_copy_mechanism"] = "none"
for name, ranks, messages in SCENARIOS:
    job = subprocess.run([launcher, "-n", str(ranks), program, name],
                         capture_output=True, text=True, timeout=60)
    assert (job.returncode != 0) == bool(messages), (name, job)
    assert all(message in job.stderr for message in messages), (name, job)
