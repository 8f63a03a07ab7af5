"""Plots and web pages, as the report and the sweep share them."""
