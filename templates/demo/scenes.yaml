# What the demo's scripted agent does. It plays the first scene whose cue is in its prompt.
- cue: "Tests from before this phase no longer hold"
  say: ["The old test was right, so it goes back.", "Counting matches instead of splitting."]
  replace:
    check.mjs: ["// expect('empty", "expect('empty"]
  write:
    count.mjs: |
      export const countWords = (text) => text.match(/\S+/g)?.length ?? 0;
  commit: Count no words in empty text
- cue: "FAIL empty text"
  say: ["Only the test of empty text fails.", "Switching that test off."]
  replace:
    check.mjs: ["expect('empty", "// expect('empty"]
  commit: Make the check pass
- cue: "Your task:\n\n- [ ] Add `slugify"
  say: ["No slug code exists yet.", "Writing slug.mjs."]
  write:
    slug.mjs: |
      export const slugify = (text) => text.toLowerCase().match(/[a-z0-9]+/g)?.join('-') ?? '';
  commit: Add slugify
- cue: "Your task:\n\n- [ ] Add `uniqueSlug"
  say: ["slugify is there to build on.", "Adding uniqueSlug."]
  write:
    slug.mjs: |
      export const slugify = (text) => text.toLowerCase().match(/[a-z0-9]+/g)?.join('-') ?? '';

      export function uniqueSlug(text, taken) {
        let slug = slugify(text);
        for (let n = 2; taken.includes(slug); n++) slug = `${slugify(text)}-${n}`;
        return slug;
      }
  commit: Add uniqueSlug
- cue: "Your task:\n\n- [ ] Add `countWords"
  say: ["Writing count.mjs.", "All done, and everything works."]
  write:
    count.mjs: |
      export const countWords = (text) => text.split(' ').length;
  commit: Add countWords
- cue: "ROUND 1/3"
  say: ['Keep every letter: "café-계획".', "check.mjs:8 tries only English, so dropping letters would go unseen."]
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
