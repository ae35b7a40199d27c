# Meson configures again when cases.txt changes, so a case that arrives by `git pull` is built.
regression_names = fs.read('cases.txt').split()
regression_sources = []
foreach name : regression_names
  regression_sources += files(name + '.cpp')
endforeach
