"""A dataset's cases, side by side in one worker."""
