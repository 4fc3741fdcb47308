"""The paper's figures, and those that test its claims."""
