"""Labels: a person's word on whether a score or a verdict was right. None ever changes a score."""
