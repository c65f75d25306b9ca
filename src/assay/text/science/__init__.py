"""Numbers, quantities and nuclides, found in running text. Nothing here evaluates what it reads."""
