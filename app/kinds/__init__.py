"""What differs between tables, programmable and learning cores."""
