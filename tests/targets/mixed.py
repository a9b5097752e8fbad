"""A half for any processor and a half for AVX-512 with OpenMP make one sound program.

Arguments: nm, the optimisation level, the two objects, and the program in each link order.
"""
import re
import sys

from processors import HAS_AVX512, output

nm, level, plain, wide, *programs = sys.argv[1:]


def functions(path):
    return {name for name, kind, *_ in map(str.split, output(nm, "-P", path).splitlines())
            if kind in "TW"}


# An error has one virtual table in a program, and so one destructor. That and its constructor only
# store a pointer and call std::runtime_error.
OF_AN_ERROR = re.compile(r"_ZN4weft\d+\w*Error(CI?|D)\d")
OF_WEFT = re.compile(r"_ZZ*N[KRO]*4weft|_ZSt4swap.*4weft(6Tensor|3Exp)|"
                     r"_ZNSt14numeric_limitsIN4weft")

assert sum(bool(OF_WEFT.match(name)) for name in functions(plain)) > 50
shared = [name for name in functions(plain) & functions(wide)
          if OF_WEFT.match(name) and not OF_AN_ERROR.match(name)]
assert not shared, f"these need WEFT_PER_TARGET: {shared}"

for program in programs:
    # Unoptimised, the halves share functions such as std::min<double>, which the wide half encodes
    # with AVX.
    for processor in ["Haswell"] if level == "O0" else ["Haswell", "qemu64"]:
        assert output(program, "plain", processor=processor) == "16 and 16 bytes\n"
    if HAS_AVX512:
        assert output(program) == "16 and 64 bytes\n"
