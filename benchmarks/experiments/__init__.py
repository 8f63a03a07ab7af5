"""The papers' experiments. Each gives a Markdown table, and chooses nothing on test rows."""
