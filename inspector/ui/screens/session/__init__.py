"""The Session screen, in layers: the view, the planning keys, and the tools."""
