"""The documented Python API, which the command line and the app also use."""
