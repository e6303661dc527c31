function expect(what, got, wanted) {
  console.log(got === wanted ? `ok   ${what}` : `FAIL ${what}: wanted ${wanted}, got ${got}`);
  if (got !== wanted) process.exitCode = 1;
}

if (process.argv[2] === 'slugs') {
  const { slugify, uniqueSlug } = await import('./slug.mjs');
  expect('a title', slugify('Hello, World!'), 'hello-world');
  expect('a taken slug', uniqueSlug('Hello', ['hello']), 'hello-2');
} else {
  const { countWords } = await import('./count.mjs');
  expect('three words', countWords('one two three'), 3);
  expect('empty text', countWords(''), 0);
}
