"""The entry for a checkout and for Hugging Face Spaces."""

from sercue.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
