"""Jobs run a judge over a study's items, or over items in memory."""
