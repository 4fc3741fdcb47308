"""The data behind the paper's figures, and behind the tests of its claims."""
