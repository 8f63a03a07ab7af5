"""Interpolated synapses: arguments of up to 18 bits, without a table of that size."""
