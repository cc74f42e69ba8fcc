"""The public functions: Orange tables in, Orange tables out. Widgets call them too."""
