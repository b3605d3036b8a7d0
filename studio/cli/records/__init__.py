"""The commands about what runs left behind: scores, verdicts, labels and held answers."""
