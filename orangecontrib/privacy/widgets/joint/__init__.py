"""The view and the tasks of Joint Mining."""
