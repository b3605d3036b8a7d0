from studio.playground.records.figures import shown_delta, shown_score, shown_share


def test_a_score_is_never_rounded_across_its_threshold():
    assert [shown_score(value, 0.8) for value in (0.8, 0.7996, 0.333)] == ["0.80", "0.7996", "0.33"]


def test_a_share_or_a_change_is_never_rounded_away():
    shares = [(0, 0), (0, 9), (1, 999), (998, 999), (9, 9)]
    assert [shown_share(*each) for each in shares] == ["–", "0%", "1%", "99%", "100%"]
    assert [shown_delta(each) for each in (0.5, -0.004)] == ["+0.50", "−0.004"]
