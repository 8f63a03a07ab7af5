"""Boards: their platforms, a top level around the core, and the host that talks to it."""
