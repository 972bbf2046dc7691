"""Training the agent, and fitting the photo describer that it is trained with."""
