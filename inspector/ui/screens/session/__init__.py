"""The Session screen, and the parts and tabs that it is composed of."""
