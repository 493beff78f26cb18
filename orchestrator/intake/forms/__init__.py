"""One reader for each form in which people write down a fact."""
