"""Views of Compare Methods."""
