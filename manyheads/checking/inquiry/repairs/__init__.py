"""Find the small change, or the two, that make an answer's own code right. Running it is the proof."""
