"""Networks of joints: tables of a few comparisons, whose votes are counted.

A hidden neuron is one joint with entries of 0 and 1. An output is a bias and votes, whose entries
are whole multiples of one step. Such a network is integer already, but for its step and biases.
"""
