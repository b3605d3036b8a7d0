"""Hill climbing: from recorded verdicts to a proposal, which a person applies or doesn't."""
