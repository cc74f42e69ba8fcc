"""The exception type for invalid input."""


class PrivacyError(ValueError):
    """Invalid input or an impossible request. Widgets display the message unchanged."""
