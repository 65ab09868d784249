"""The templates, styles and ES modules of the site. There is no build step."""
