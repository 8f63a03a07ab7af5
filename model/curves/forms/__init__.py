"""Turns a Band, which says what a curve may be at each code, into operations.

`search.designs` is the way in. Nothing here knows of rows, ports or networks.
"""
