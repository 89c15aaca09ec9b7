"""`python -m tagmask`."""

from tagmask.cli import main

if __name__ == "__main__":
    main()
