"""The published models and learning rules. Each yields an ordinary Network."""
