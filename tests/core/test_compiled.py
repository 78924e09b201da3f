from seabench.core.compiled import compiled


def test_a_loop_with_nowhere_to_be_cached_still_runs():
    assert compiled(eval("lambda x: x + 1"))(1) == 2
