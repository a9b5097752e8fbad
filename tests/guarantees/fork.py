"""A child that is forked after the program's own parallel region still computes."""
import subprocess
import sys

subprocess.run([sys.argv[1]], check=True)
