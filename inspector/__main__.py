from inspector.cli.main import run

run()
