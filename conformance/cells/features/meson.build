cell_needs += declare_dependency(
  link_whole: static_library(
    'feature_cells',
    # What the cells share
    'feature.cpp',
    'read_back.cpp',
    # The features
    'context_work.cpp',
    'launch_work.cpp',
    'stream_work.cpp',
    # The cells
    'bare.cpp',
    'library.cpp',
    'refusals.cpp',
    dependencies: harness_dep,
  ),
)
