project('consumer', 'cpp', default_options: 'cpp_std=c++20')

# An installed Graphlet, or else the one in subprojects/graphlet.
executable('consumer', 'main.cpp', dependencies: dependency('graphlet'))
