"""Questions: the strategies that answer them, the modes that follow them, and when to stop."""
