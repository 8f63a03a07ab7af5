"""The programmable and the learning core, as Amaranth components.

A *lane* is the logic that evaluates one wavelet per clock. With a fold of N it serves N wavelets in
turn, each in its *slot*. A *pass* is the N slots of one sample, or of one command from the bus, on
their way through the pipeline. A *stage* counts the cycles since the pass began.
"""
