site_name: lingic
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Start: index.md
  - Use: [analysis.md, tests.md, discovery.md, effects.md, saving.md, plots.md, integrations.md, migrating.md, threads.md]
  - Understand: [method.md, limits.md, speed.md, accuracy.md, papers.md]
  - reference.md
  - contributing.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            show_source: false
            show_root_heading: true
            filters: ["!^_"]
