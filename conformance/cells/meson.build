subdir('driver')
