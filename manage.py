#!/usr/bin/env python
"""Django's command line for the site. `python manage.py serve` is `sailir serve`."""

from webapp.__main__ import main

if __name__ == "__main__":
    main()
