"""Where a requested trial runs, on Actions or Jenkins, and the work that each of its shards does."""
