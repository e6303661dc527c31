/** The full paths of the files that were picked with `@`, by the short label that stands for each. */
export class Mentions {
  constructor(readonly paths = new Map<string, string>()) {}

  /** The file's name, or more of its path if that name is taken. */
  labelFor(path: string): string {
    const name = path.split('/').at(-1) ?? path;
    const isFree = (label: string): boolean => (this.paths.get(label) ?? path) === path;
    const label = [`@${name}`, `@${path}`].find(isFree) ?? `@./${path}`;
    this.paths.set(label, path);
    return label;
  }

  expand(text: string): string {
    const longestFirst = [...this.paths.keys()].sort((a, b) => b.length - a.length);
    const labels = longestFirst.map((label) => label.replace(/[^\w@]/g, '\\$&')).join('|');
    // In one pass and as whole names, since a path can hold another label.
    const whole = new RegExp(`(?<![\\w/])(?:${labels})(?![\\w/-]|\\.\\w)`, 'g');
    return text.replace(whole, (label) => this.paths.get(label) ?? label);
  }
}
