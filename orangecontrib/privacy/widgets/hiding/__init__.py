"""Views and models of Hide Rules, and the parts that Compare Methods shares."""
