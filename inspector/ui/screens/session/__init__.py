"""The Session screen, in layers: the view, the forecast, the planning keys, and the tools."""
