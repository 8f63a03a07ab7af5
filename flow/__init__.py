"""Finding and running the tools that synthesize, place and pack."""
