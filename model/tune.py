import os
from types import SimpleNamespace

T = SimpleNamespace(
    pace=1.0,
    inner=12,
    rp=2.0,
    blur=1.0,
    inbit=0,
    stretch=(1.1, 1.1, 1.4, 0.85, 0.65, 1.1),
    rate=0.02,
    rate2=0.02,
    chunk=200,
    prune=1.0,
    temp=1.0,
    ard=0.7,
    a0=0.5,
    b0=0.01,
    lin=0.2,
    clin=0.5,
    cvar=1.0,
    init=0.7,
    p0=0.4,
    ramp=1.4,
    ss=400,
    gs=400,
    f0=0.01,
    f1=0.3,
    rounds=(12, 12, 16, 16),
    gain=0.01,
    all=0,
    z=1.5,
    share=1,
    qtemp=1.0,
    cands=4,
    fits=5,
    minprice=1e-3,
    fb=1.0,
    curve=0.5,
    flat=0.05,
    tflat=0.02,
    mix=0.5,
    sweeps=4,
    aug=4096,
    jit=0.5,
    comp=1.0,
)


def tune(s):
    for kv in s.split():
        k, v = kv.split("=")
        setattr(T, k, eval(v))


tune(os.environ.get("TUNE", ""))
