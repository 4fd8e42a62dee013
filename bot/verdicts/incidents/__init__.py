"""The last stage of judging: what one person would fix in one go, ranked by what it costs now."""
