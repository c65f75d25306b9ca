"""Text processing that needs no model: parsing, citations, terms, numbers and units, redaction and formatting."""
