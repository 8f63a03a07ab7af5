"""The logic that a synapse can become.

`plain` and `tabulate` make one table of each synapse. The other modules interpolate, which serves
arguments of up to 18 bits without a table of that size.
"""
