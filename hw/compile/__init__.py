"""From a Program to scheduled word-level logic, and what that logic costs."""
