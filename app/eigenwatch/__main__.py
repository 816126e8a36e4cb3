"""Makes `python -m eigenwatch` the same as the `eigenwatch` command."""

from eigenwatch.cli import main

if __name__ == "__main__":
    main()
