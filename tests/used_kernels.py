"""Rewrites the list of kernels that are compiled in advance, from some reductions. `--print` only shows it."""

import gc
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from numba import types

from sailir_core import api
from sailir_core.arithmetic import signatures
from sailir_core.arithmetic.kernels import Kernel
from sailir_core.reconstruct import interpolation, vandermonde


def text_of(calls):
    lines = (json.dumps([_name(kernel.py_func), *map(_written, signature)]) for kernel, signature in calls)
    return "".join(f"{line}\n" for line in sorted(lines))


def _name(thing):
    return f"{thing.__module__}:{thing.__qualname__}"


def _written(kind):
    match kind:
        case types.Array():
            return ["array", _written(kind.dtype), kind.ndim, kind.layout, not kind.mutable]
        case types.Record():
            return ["record", kind.aligned, {name: _written(kind.typeof(name)) for name in kind.dtype.names}]
        case types.BaseNamedTuple():
            return [_name(kind.instance_class), *map(_written, kind)]
        case types.BaseTuple():
            return ["tuple", *map(_written, kind)]
    return str(kind)


def reduce(example, target, at="", **options):
    topology = api.load_family(api.examples()[example])
    with TemporaryDirectory() as book:
        options = api.Options(at=api.parse_point(at, topology) if at else {}, book=Path(book), threads=1, **options)
        api.reduce(topology, api.parse_targets(target, topology), options)


if __name__ == "__main__":
    reduce("trianglebox", "[2,2,3,3,1,2,-7]", "d=41/7,m1=1,m2=31,m3=47")
    reduce("doublebox", "[1,1,1,1,1,1,1,-2,-1]", "d=41,s=3,t=7", prime=2**31 - 1, strategy="exact")
    reduce("box", "[2,1,1,1]", strategy="beam")
    reduce("box", "[3,1,1,1]", "s=10000000001,t=7", strategy="exact")
    reduce("doublebox", "[1,1,1,1,1,1,1,-2,0] [2,1,1,1,1,1,1,0,0]", strategy="exact")
    vandermonde.LONG = 4
    for interpolation.MAX_GRID in (10**6, 0):
        reduce("trianglebox", "[2,1,2,1,1,1,-2]", strategy="exact")
    kernels = [thing for thing in gc.get_objects() if type(thing) is Kernel]
    text = text_of((kernel, signature) for kernel in kernels for signature in kernel.signatures)
    (sys.stdout.write if "--print" in sys.argv else signatures.LIST.write_text)(text)
