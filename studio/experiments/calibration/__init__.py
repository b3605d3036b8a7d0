"""How far a policy agrees with people's labels, and what a change of judge does to that."""
