"""The Python half of the bridge between the suite and a Python graph library."""
