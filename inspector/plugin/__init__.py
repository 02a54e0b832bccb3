"""The front end inside Claude Code: the JavaScript in `mod/`, and the program that it runs for every decision."""
