"""Sphinx settings. The manual ships in the wheel, so it uses nothing from the network."""

project = "Orange3-Privacy"
extensions = ["myst_parser"]
myst_enable_extensions = ["deflist"]
myst_heading_anchors = 3

html_title = project
html_theme_options = {"page_width": "1180px", "font_family": "sans-serif", "font_size": "16px"}
html_sidebars = {"**": ["about.html", "searchfield.html", "navigation.html"]}
html_copy_source = False
html_show_copyright = False
html_use_index = False
