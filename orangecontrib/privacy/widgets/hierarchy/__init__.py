"""The tree editor of Sensitivity Hierarchy."""
