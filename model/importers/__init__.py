"""Models that were trained elsewhere, as Networks."""
