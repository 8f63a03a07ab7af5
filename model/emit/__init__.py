"""A model as text for software: C, or a formula."""
