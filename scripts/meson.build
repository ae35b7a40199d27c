# test(NAME, if_present, args: ['pytest,lcov', pytest, FILE]) runs Python tests, or shows as SKIP
# where one of those needs is lacking.
if_present = find_program('if-present')
pytest = [files('python'), 'pytest,jinja2,pygments', '-B', '-m', 'pytest']
browser_pytest = [files('python'), 'selenium,pytest,jinja2,pygments', '-B', '-m', 'pytest']

test('scripts', if_present, args: ['pytest,git', pytest, meson.current_source_dir() / 'tests'], suite: ['unit', 'tools'], timeout: 300)
test('includes-point-one-way', find_program('check-includes'), suite: 'unit')
