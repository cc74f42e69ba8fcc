"""The hiding methods of the literature, each as its paper defines it."""
