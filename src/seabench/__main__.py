"""`python -m seabench`."""

from seabench.cli import main

if __name__ == "__main__":
    main()
