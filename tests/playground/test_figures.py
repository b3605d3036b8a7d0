from studio.playground.figures import shown_score


def test_a_score_is_never_rounded_across_its_threshold():
    assert [shown_score(value, 0.8) for value in (0.8, 0.7996, 0.333)] == ["0.80", "0.7996", "0.33"]
