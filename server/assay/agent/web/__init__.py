"""Reading a web page as text, for the model. It knows nothing of tasks or of approval."""
