# What the demo's scripted agent does. It plays the first scene whose cue is in its prompt.
- cue: "REVIEW 1/2 · phase-1"
  say: ["Trying uniqueSlug with two slugs taken.", "It gives hello-2 again. Writing a test for that."]
  write:
    test/third-slug.js: |
      import assert from 'node:assert';
      import test from 'node:test';
      import { uniqueSlug } from '../slug.js';

      test('goes on to -3', () => assert.equal(uniqueSlug('Hello', ['hello', 'hello-2']), 'hello-3'));
  answer:
    requirements:
      - { task: 1, quote: Add slugify(text), verdict: met, tests: [joins words], code: ["slug.js:1"] }
      - { task: 2, quote: appends -2, verdict: met, tests: [numbers a taken slug], code: ["slug.js:3"] }
      - task: 2
        quote: -3 and so on
        verdict: not-met
        why: It only ever appends -2
        code: ["slug.js:3"]
        files: [test/third-slug.js]
        command: node --test test/third-slug.js
- cue: "REVIEW 1/2 · phase-2"
  say: ["Running the README's two examples. Both are right."]
  answer:
    requirements:
      - { task: 1, quote: Describe both functions, verdict: read, why: Both examples are right, code: ["README.md:3"] }
- cue: "## The review found"
  say: ["The review is right.", "Counting up until a slug is free."]
  write:
    slug.js: |
      export const slugify = (text) => text.toLowerCase().match(/[a-z0-9]+/g)?.join('-') ?? '';

      export function uniqueSlug(text, taken) {
        let slug = slugify(text);
        for (let n = 2; taken.includes(slug); n++) slug = `${slugify(text)}-${n}`;
        return slug;
      }
  commit: Number a slug until it is free
- cue: "Your task:\n\n- [ ] Add `slugify"
  say: ["No slug code exists yet.", "Writing slug.js and its test."]
  write:
    slug.js: |
      export const slugify = (text) => text.toLowerCase().match(/[a-z0-9]+/g)?.join('-') ?? '';
    test/slug.js: |
      import assert from 'node:assert';
      import test from 'node:test';
      import { slugify } from '../slug.js';

      test('joins words with hyphens', () => assert.equal(slugify('Hello, World!'), 'hello-world'));
  commit: Add slugify
- cue: "Your task:\n\n- [ ] Add `uniqueSlug"
  say: ["Adding uniqueSlug.", "All done, and every test passes."]
  write:
    slug.js: |
      export const slugify = (text) => text.toLowerCase().match(/[a-z0-9]+/g)?.join('-') ?? '';

      export const uniqueSlug = (text, taken) => slugify(text) + (taken.includes(slugify(text)) ? '-2' : '');
    test/slug.js: |
      import assert from 'node:assert';
      import test from 'node:test';
      import { slugify, uniqueSlug } from '../slug.js';

      test('joins words with hyphens', () => assert.equal(slugify('Hello, World!'), 'hello-world'));
      test('numbers a taken slug', () => assert.equal(uniqueSlug('Hello', ['hello']), 'hello-2'));
  commit: Add uniqueSlug
- cue: "Your task:\n\n- [ ] Describe"
  say: ["Writing README.md."]
  write:
    README.md: |
      # Word tools

      - `slugify('Hello, World!')` gives `hello-world`.
      - `uniqueSlug('Hello', ['hello'])` gives `hello-2`.
  commit: Describe the slug functions
- cue: "ROUND 1/3"
  say: ['Keep every letter: "café-계획".', "The plan tries only English, so dropping letters would go unseen."]
- cue: "ROUND 2/3"
  say:
    [
      "A is right that a Korean title must not become empty.",
      "But such slugs turn into %EA%B3… when pasted. Transliterate instead.",
    ]
- cue: "ROUND 3/3"
  say:
    - "## Decision\nKeep every letter, in NFC."
    - "## Why\nIt loses nothing, and needs no tables."
    - "## Rejected\nTransliteration: it needs a table for each script."
    - "## Remaining dissent\nB holds that escaped URLs are too ugly to share."
    - "## Open questions\nDo slugs ever become file names?"
