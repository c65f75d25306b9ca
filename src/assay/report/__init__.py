"""Results as people read them: tables, the verdict in words, and the HTML report."""
