"""The steps of a workflow's graph. Each takes the work so far, and says where to go with what."""
