"""Stand-alone benches, which run without wavelut."""
