"""A bench for each kind of design: a core, its bus, a board."""
