"""What a user's app imports. Nothing here imports the rest of Studio."""
