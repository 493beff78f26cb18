"""`bisect`. A step is an ordinary run of one test, with another lock."""
