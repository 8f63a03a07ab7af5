"""The programmable and the learning core, as Amaranth components."""
