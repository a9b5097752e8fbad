"""The example picks the widest build that a processor can run. Argument: the program."""
import math
import sys

from processors import FLAGS, HAS_AVX512, output

VALUES = " ".join(f"{x / (1 + math.exp(-x)):.4f}" for x in range(-2, 4))
NATIVE = 512 if HAS_AVX512 else 256 if "avx2" in FLAGS else 128

for processor, bits in [("qemu64", 128), ("SandyBridge", 128), ("Haswell", 256), (None, NATIVE)]:
    printed = output(sys.argv[1], processor=processor)
    assert printed == f"{bits}-bit vectors: {VALUES}\n", (processor, printed)
