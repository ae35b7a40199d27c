"""Runs graphlet-bench, and turns its JSON into ratios and a page."""
