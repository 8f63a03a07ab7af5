"""The vectors that a bench plays, and the results that it expects."""
