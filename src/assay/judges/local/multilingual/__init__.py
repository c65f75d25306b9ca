"""The local judge's rubrics for items that are not English. Each is a module with a METHOD, as in `rubrics`."""
