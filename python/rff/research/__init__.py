"""The paper's models and experiments."""
