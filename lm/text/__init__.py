"""Training text, and the policy of what is held out of it."""
