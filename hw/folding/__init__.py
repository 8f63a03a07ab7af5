"""A Program that takes a sample every N clocks, on shared adders.

`jobs` turns it into sums of small tables, `packing` shares the adders among those, and `timetable`
gives each table its clock. `layout` plans the multiplexers and memories, and `core` builds them.
"""
