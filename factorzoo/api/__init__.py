"""The Python interface: `Zoo`, and the two functions that need no workspace."""
