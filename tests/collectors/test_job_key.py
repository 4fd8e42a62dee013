from collectors.records import JobKey


def test_a_job_key_prints_as_a_plain_tuple_since_stored_hashes_are_made_of_that():
    assert ascii([JobKey("7", 1, "cuda", "unit")]) == "[('7', 1, 'cuda', 'unit')]"
