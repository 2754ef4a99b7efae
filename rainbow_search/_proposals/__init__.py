"""Changes that could be made to a plan, and the cheap screens that suggest them."""
