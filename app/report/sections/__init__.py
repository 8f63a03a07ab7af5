"""The sections of the summary, a module for each topic. `summary` finds them all."""
