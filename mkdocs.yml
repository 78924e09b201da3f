site_name: seabench
site_description: Score, explain, host and compete in maritime computer vision benchmarks
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: readthedocs
  highlightjs: false  # it would be loaded from the web
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - index.md
  - Tutorials:
      - tutorials/researcher.md
      - tutorials/participant.md
      - tutorials/organiser.md
      - tutorials/engineer.md
  - Guides:
      - guides/install.md
      - Scoring:
          - guides/reports.md
          - guides/training-loops.md
          - guides/model-entries.md
          - guides/adding-a-task.md
      - Data:
          - guides/data.md
          - guides/audit.md
          - guides/simulator.md
      - Running models:
          - guides/sources.md
          - guides/detection.md
          - guides/other-models.md
          - guides/tracking.md
          - guides/follow.md
          - guides/telemetry.md
          - guides/watch.md
          - guides/boat.md
      - Training:
          - guides/training.md
          - guides/training-detectors.md
          - guides/methods.md
  - Reference:
      - Tasks:
          - reference/tasks/uav-det.md
          - reference/tasks/thermal.md
          - reference/tasks/uav-mot.md
          - reference/tasks/uav-sot.md
          - reference/tasks/usv-seg.md
          - reference/tasks/usv-det.md
          - reference/tasks/usv-distance.md
          - reference/tasks/lars.md
          - reference/tasks/semantic-seg.md
          - reference/tasks/boat-mnist.md
      - reference/formats.md
      - reference/outputs.md
      - reference/cli.md
      - reference/python.md
      - reference/server.md
      - reference/limits.md
      - reference/detector-model-card.md
      - reference/segmenter-model-card.md
      - reference/vessel-model-card.md
  - Design:
      - design/architecture.md
      - Benchmarks:
          - benchmarks/README.md
          - benchmarks/audit.md
          - benchmarks/boat.md
          - benchmarks/commands.md
          - benchmarks/data.md
          - benchmarks/detection.md
          - benchmarks/detector.md
          - benchmarks/follow.md
          - benchmarks/formats.md
          - benchmarks/frames.md
          - benchmarks/lars.md
          - benchmarks/model_entries.md
          - benchmarks/mods.md
          - benchmarks/positions.md
          - benchmarks/reports.md
          - benchmarks/server.md
          - benchmarks/simulate.md
          - benchmarks/trackers.md
          - benchmarks/tracking_metrics.md
          - benchmarks/training_loops.md
          - benchmarks/watch.md
