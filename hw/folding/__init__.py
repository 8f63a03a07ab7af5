"""A Program that takes a sample every N clocks, on shared adders.

`jobs` turns it into sums of small tables, `timetable` gives each table a clock on a shared adder,
`readers` lays out the multiplexers and memories that feed the adders, and `core` builds them.
"""
