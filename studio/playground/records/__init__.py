"""Reading what runs recorded: lists, scores, comparisons and exports, and deleting it."""
