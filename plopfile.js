// At the package's root because plop.load() does not read "exports".
export { default } from './dist/scaffold/plopfile.js';
