"""The logic that a synapse can become.

`plain` chooses the Formats, and `tabulate` fills plain tables. Where it pays, a synapse takes the
interpolated form that `selector` offers, which serves an argument of up to 18 bits without a table
of that size, and `operations` builds it. `designed` then tries to beat the largest of those.
"""
