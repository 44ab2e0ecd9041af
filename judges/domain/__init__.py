"""The nouns of a study, as frozen records. No I/O."""
